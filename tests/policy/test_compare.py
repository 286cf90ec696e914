import pytest

from surefoot.policy.compare import compare
from surefoot.policy.question import analyse

FACTS = {
    "Grey Tide": "Grey Tide is a 1988 Estonian novel written by Mara Voss.",
    "Last Light": "Last Light is a 1975 Estonian novel written by Otto Renn.",
    "Salt Road": "Salt Road is a 1988 Dutch novel.",
    "Mara Voss": "Mara Voss (3 May 1921 – 2 June 1990) was a novelist.",
    "Otto Renn": "Otto Renn (March 9, 1930 – January 4, 2015) was a novelist.",
    "Orla": "Orla is a genus of about 1,200 species.",
    "Lenn": "Lenn is a genus with 90 species.",
}
EVIDENCE = [{"source": title, "title": title, "text": text} for title, text in FACTS.items()]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which was published first, Grey Tide or Last Light?", "Last Light"),
        ("Which was published more recently, Grey Tide or Last Light?", "Grey Tide"),
        ("which was published first, grey tide or last light?", "last light"),
        ("Who is younger, Mara Voss or Otto Renn?", "Otto Renn"),
        ("Who died first, Otto Renn or Mara Voss?", "Mara Voss"),
        ("Who lived longer, Mara Voss or Otto Renn?", "Otto Renn"),
        ("Which novel has the writer who was born first, Last Light or Grey Tide?", "Grey Tide"),
        ("Which genus has more species, Lenn or Orla?", "Orla"),
        ("Was Grey Tide published before Last Light?", "no"),
        ("Was Last Light published before Grey Tide?", "yes"),
        ("Are Grey Tide and Last Light from the same country?", "yes"),
        ("Are Grey Tide and Salt Road from the same country?", "no"),
    ],
)
def test_a_comparison_is_settled_with_verbatim_quotes(question, answer):
    verdict = compare(analyse(question), EVIDENCE)
    assert verdict.answer == answer
    assert len(verdict.citations) >= 2
    assert all(citation["quote"] in FACTS[citation["title"]] for citation in verdict.citations)


@pytest.mark.parametrize(
    "question",
    [
        "Which was published first, Grey Tide or Salt Road?",  # a tie
        "Which was published first, Grey Tide or Blue Hour?",  # one side unknown
        "Which novel has the writer who was born first, Salt Road or Grey Tide?",  # no writer
        "Who married first, Mara Voss or Otto Renn?",  # not the dates at hand
        "Who published a novel first, Mara Voss or Otto Renn?",  # nor here
        "Which was not published first, Grey Tide or Last Light?",
        "Who wrote Grey Tide?",
    ],
)
def test_no_verdict_where_the_values_do_not_settle_it(question):
    assert compare(analyse(question), EVIDENCE) is None


@pytest.mark.parametrize(
    ("question", "acme", "borel", "answer"),
    [
        (
            "Which was founded first, Acme or Borel?",
            "Acme reported record sales in 2023. It was founded in 1950.",
            "Borel was founded in 1990.",
            "Acme",
        ),
        (
            "Which has more users, Acme or Borel?",
            "Acme has 2 million users.",
            "Borel has 5,000 users.",
            "Acme",
        ),
        (
            "Which has more users, Acme or Borel?",
            "Acme has 2 million users. It lost 300 users.",
            "Borel has 5,000 users.",
            None,
        ),
        (
            "Are Acme and Borel in the same country?",
            "Acme is a firm in Munich.",
            "Borel is a firm in Berlin.",
            None,
        ),
    ],
)
def test_documents_that_are_no_encyclopedia(question, acme, borel, answer):
    evidence = [{"source": t, "title": t, "text": x} for t, x in (("Acme", acme), ("Borel", borel))]
    verdict = compare(analyse(question), evidence)
    assert (verdict and verdict.answer) == answer
