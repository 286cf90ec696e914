import pytest

from surefoot.research.claims import check, contradictions, without_references
from surefoot.research.labels import CHINESE, ENGLISH, JAPANESE, KOREAN, labels_for
from surefoot.research.planning import own_questions


def note(title, quote):
    return {"source": f"{title}.md", "title": title, "quote": quote}


CAPTAIN = note("Grey Petrel", "The captain of the Grey Petrel is Ilsa Varrow.")
BORN = note("Ilsa Varrow", "Ilsa Varrow was born in Quillhaven in 1901.")
OTHER = note("Tobren Maske", "Tobren Maske was born in Dunmarrow.")
DENIED = note("Amber Heron", "The Amber Heron does not carry passengers.")
NOTES = [CAPTAIN, BORN, OTHER, DENIED]


@pytest.mark.parametrize(
    ("draft", "quotes"),
    [
        ("Ilsa Varrow was born in Quillhaven.", [BORN]),
        ("Ilsa Varrow was born in Quillhaven [3].", [BORN]),
        ("- **Ilsa Varrow** was born in Quillhaven. [99]", [BORN]),
        ("Ilsa Varrow, captain of the Grey Petrel, was born in 1901.", [CAPTAIN, BORN]),
        ("The Amber Heron does not carry passengers.", [DENIED]),
    ],
)
def test_code_attaches_the_quotes_that_state_a_sentence(draft, quotes):
    (claim,) = check(draft, NOTES, keep_unmatched=False).claims
    assert claim["citations"] == quotes
    assert "[" not in claim["text"]


@pytest.mark.parametrize(
    "draft",
    [
        "Ilsa Varrow was born in Dunmarrow.",
        "Ilsa Varrow, captain of the Grey Petrel, was born in Dunmarrow.",
        "Ilsa Varrow was born in Quillhaven in 1910.",
        "Ilsa Varrow was not born in Quillhaven.",
        "The Amber Heron does carry passengers.",
    ],
)
def test_an_unsupported_sentence_is_dropped(draft):
    assert check(draft, NOTES, keep_unmatched=False) == ([], [], 1)


@pytest.mark.parametrize("keep_unmatched", [True, False])
def test_one_relative_does_not_stand_for_another(keep_unmatched):
    notes = [note("Ilsa Varrow", "Ilsa Varrow is the daughter of Runa Varrow.")]
    draft = "Ilsa Varrow is the mother of Runa Varrow. Ilsa Varrow is Runa Varrow's daughter."
    (claim,) = check(draft, notes, keep_unmatched=keep_unmatched).claims
    assert claim["text"].endswith("daughter.")


def test_a_writer_held_to_the_words_of_the_notes_may_add_none():
    draft = "Ilsa Varrow, captain, owns the Grey Petrel. Captain Ilsa Varrow owns the Grey Petrel."
    assert not check(draft, NOTES, keep_unmatched=False).claims
    assert check(draft, NOTES, keep_unmatched=True).claims


def test_a_translation_is_marked_if_it_cites_a_real_note_with_its_numbers():
    checked = check("她生于1901年。[2]她生于1910年[2]。她很高[9]。", NOTES, keep_unmatched=True)
    assert checked.claims == [{"text": "她生于1901年。", "kind": "unmatched", "citations": [BORN]}]
    assert checked.dropped == 2


@pytest.mark.parametrize(
    "text",
    [
        "It sails [12].",
        "It sails [1, 2][^3]【4】.",
        "It [sails](https://made.up/a).",
        "It sails (https://made.up/a?b=1).",
        "It sails www.made.up.",
        "It sails made.org/page.",
    ],
)
def test_references_and_urls_are_removed(text):
    assert without_references(text) == "It sails."


def test_a_reported_conflict_needs_two_sources():
    draft = "Conflict: The birthplaces differ [2][3].\nConflict: The records differ [2]."
    (disagreement,) = check(draft, NOTES, keep_unmatched=True).disagreements
    assert disagreement["citations"] == [BORN, OTHER]


def test_other_numbers_contradict_only_about_the_same_subject():
    rival = note("Register", "Ilsa Varrow was born in Quillhaven in 1903.")
    sister = note("Register", "Runa Varrow was born in Quillhaven in 1905.")
    (found,) = contradictions([BORN, rival], [BORN, rival, sister])
    assert found["citations"] == [BORN, rival]


@pytest.mark.parametrize(
    ("brief", "questions"),
    [
        ("Answer these:\n1. Who is Ann?\n2. Who is Bo?\nBe brief.", ["Who is Ann?", "Who is Bo?"]),
        ("Who is Ann? Where was she born?", ["Who is Ann? Where was she born?"]),
        ("Ann sails. On what ship? Who is Bo?", ["Ann sails. On what ship?", "Who is Bo?"]),
        (
            "Who is Ann? Who is Bo? Is Cy in? Is Di?",
            ["Who is Ann?", "Who is Bo?", "Is Cy in? Is Di?"],
        ),
        ("???", ["???"]),
    ],
)
def test_a_brief_splits_into_its_own_questions(brief, questions):
    assert own_questions(brief, 3)["questions"] == questions


def test_labels_follow_the_script_of_the_question():
    asked = [
        "Who founded the city of 北京?",
        "分析 LangGraph 的优点",
        "배는 언제?",
        "船はいつですか",
    ]
    assert list(map(labels_for, asked)) == [ENGLISH, CHINESE, KOREAN, JAPANESE]
