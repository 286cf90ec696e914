"""The free hop, trimming, narrowing and grounding, on one small library."""

import pytest

from surefoot.policy.excerpts import excerpts
from surefoot.policy.hop import next_query
from surefoot.policy.narrow import last_hop
from surefoot.policy.question import analyse
from surefoot.policy.support import ground

NOVEL = {
    "source": "novel.md",
    "title": "Grey Tide",
    "text": "Grey Tide is a novel written by Mara Voss. It sold poorly. Otto Renn drew the cover.",
}
AUTHOR = {
    "source": "author.md",
    "title": "Mara Voss",
    "text": "Mara Voss is a novelist. She keeps bees and likes sailing. She was born in Tartu.",
}
OTHER = {
    "source": "other.md",
    "title": "Piet Lund",
    "text": "Piet Lund is a painter of harbours. He works in oils. He lives in Ghent.",
}
TEXT = "Where was the author of Grey Tide born?"
QUESTION = analyse(TEXT)


@pytest.mark.parametrize("text", [TEXT, TEXT.lower()])
@pytest.mark.parametrize("titled", [True, False])
def test_the_hop_follows_the_bridge_without_capitals_or_titles(text, titled):
    evidence = [p if titled else p | {"title": ""} for p in (NOVEL, OTHER)]
    query = next_query(analyse(text), evidence, [text])
    assert query.startswith("Mara Voss")
    assert "born" in query


def test_a_name_is_followed_once():
    assert "Mara Voss" not in (next_query(QUESTION, [NOVEL], [TEXT, "mara voss born"]) or "")


def test_a_script_without_capitals_leaves_the_query_to_the_model():
    passage = {"source": "a", "title": "회색 물결", "text": "회색 물결은 마라 보스의 소설이다."}
    question = "회색 물결의 작가는 어디에서 태어났나요?"
    assert next_query(analyse(question), [passage], [question]) is None


def test_evidence_that_fits_is_sent_whole():
    assert excerpts(QUESTION, [NOVEL, OTHER, AUTHOR], 1000) == [NOVEL, OTHER, AUTHOR]


def test_trimming_keeps_both_hops_within_the_limit():
    text = " ".join(p["text"] for p in excerpts(QUESTION, [NOVEL, OTHER, AUTHOR], 100))
    assert "written by Mara Voss" in text
    assert "born in Tartu" in text
    assert "Ghent" not in text


def test_one_endless_sentence_is_cut_to_the_limit():
    (kept,) = excerpts(QUESTION, [NOVEL | {"text": "tide " * 500}], 100)
    assert 90 < len(kept["text"]) <= 100


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        (TEXT, "Where was Mara Voss born?"),
        ("Where was Grey Tide's author born?", "Where was Mara Voss born?"),
        ("Who is the author of Grey Tide?", None),
        ("Where was the translator of Grey Tide born?", None),
        ("Who rules the town where the author of Grey Tide was born?", None),
    ],
)
def test_narrowing(text, simpler):
    found = last_hop(analyse(text), [NOVEL, OTHER, AUTHOR])
    assert (found and (found[0].text, found[1])) == (simpler and (simpler, [AUTHOR]))


def test_an_answer_is_cited_with_the_sentence_that_leads_to_it():
    grounding = ground(QUESTION, "Tartu", [NOVEL, OTHER, AUTHOR])
    assert (grounding.support, grounding.chain, grounding.stopped_short) == (1, 1, 0)
    assert [citation["quote"] for citation in grounding.citations] == [
        "Grey Tide is a novel written by Mara Voss.",
        "She was born in Tartu.",
    ]


def test_an_answer_from_an_unrelated_passage_has_no_chain():
    grounding = ground(QUESTION, "Ghent", [NOVEL, OTHER, AUTHOR])
    assert (grounding.support, grounding.chain) == (1, 0)


def test_the_bridge_given_as_the_answer_is_noticed():
    assert ground(QUESTION, "Mara Voss", [NOVEL, OTHER, AUTHOR]).stopped_short > 0.2


@pytest.mark.parametrize("evidence", [[], [NOVEL, AUTHOR]])
def test_an_invented_answer_has_no_support_and_no_citation(evidence):
    grounding = ground(QUESTION, "Lisbon", evidence)
    assert (grounding.support, grounding.citations) == (0, [])
