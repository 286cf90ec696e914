import pytest

from surefoot.policy.question import analyse
from surefoot.policy.values import fits_type


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Why is the sea salty?", "explain"),
        ("How does a lighthouse work?", "explain"),
        ("바다는 왜 짠가요?", "explain"),
        ("How many ships are there?", "number"),
        ("Is Orla a river?", "polar"),
        ("Can you tell me the capital?", "other"),
        ("In what year was it built?", "year"),
        ("when did she die", "date"),
        ("In which town was she born?", "place"),
        ("Who built it?", "person"),
        ("Quelle est la capitale ?", "other"),
    ],
)
def test_kind(question, kind):
    assert analyse(question).kind == kind


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Which is older, Orla or the Lenn Canal?", ("Orla", "Lenn Canal")),
        ("which is older, orla or lenn?", ("orla", "lenn")),
        ("Which ship, Kite 4 or Grey Petrel, has more masts?", ("Kite 4", "Grey Petrel")),
        ("Was Mara Voss or Ilsa Varrow born first?", ("Mara Voss", "Ilsa Varrow")),
        ("Between Mara Voss and Ilsa Varrow who was born earlier?", ("Mara Voss", "Ilsa Varrow")),
        ("Did it sink in 1931 or later?", ()),
    ],
)
def test_options(question, options):
    assert analyse(question).options == options


def test_a_chain_is_more_compositional_than_a_lookup():
    questions = ["Who wrote Grey Tide?", "Where was the author of Grey Tide born?"]
    assert [analyse(question).compositional for question in questions] == [0.1, 0.5]


@pytest.mark.parametrize(
    ("question", "fitting", "unfitting"),
    [
        ("Where was Mara Voss born?", "Tartu", "3 May 1951"),
        ("When was Mara Voss born?", "1951", "Tartu"),
        ("Is Orla a river?", "No.", "Orla"),
        ("Which is older, Orla or Lenn?", "Lenn", "Tartu"),
        ("Who is Mara Voss's father?", "Jon Voss", "Mara Voss"),
    ],
)
def test_type_fit(question, fitting, unfitting):
    assert fits_type(analyse(question), fitting)
    assert not fits_type(analyse(question), unfitting)
