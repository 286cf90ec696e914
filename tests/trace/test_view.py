import json

import pytest
from bs4 import BeautifulSoup
from langchain_core.documents import Document

from surefoot import Budget, UsageError, build_agent, trace_view
from surefoot.testing import CannedRetriever, ScriptedModel

QUESTION = "Where was Ilsa Varrow born?"
QUOTE = "Ilsa Varrow was born in Quillhaven."
PASSAGES = {"Ilsa Varrow": f"{QUOTE} She keeps bees.", "Tobren Maske": "He was born at sea."}
ANSWER = "Answer: Quillhaven\nConfidence: 0.99"
MARKUP = '</title></p>"><script>alert(1)</script><img src=x> {{ 7 * 7 }}'


def run(script=ANSWER, search=None, question=QUESTION, **settings):
    agent = build_agent(ScriptedModel(script), search or CannedRetriever(PASSAGES), **settings)
    *_, state = agent.stream({"question": question}, stream_mode="values")
    return state


def page_of(result):
    return BeautifulSoup(trace_view(result).html, "lxml")


def texts(page, selector):
    return [" ".join(element.text.split()) for element in page.select(selector)]


def test_it_shows_the_question_the_answer_and_the_burn_down():
    result = run(budget=Budget(tool_calls=3, output_tokens=300))
    page = page_of(result)
    assert texts(page, "h1, .answer") == [QUESTION, "Quillhaven"]
    calls, tokens, confidence = (texts(figure, ".column") for figure in page.select("figure"))
    assert calls == ["2", "2"]
    assert tokens == ["300", str(300 - result["spent"]["output_tokens"])]
    assert confidence == ["–", f"{result['confidence']:.2f}"]


def test_each_step_shows_its_competing_scores_its_guards_and_its_place_in_the_tree():
    result = run()
    first, second = page_of(result).select(".step")
    terms = result["steps"][0]["scores"]["search"]
    names = ("score", "progress", "structure", "penalty", "cost_scale")
    shown = [float(text.replace("−", "-")) for text in texts(first, ".taken td")[1:]]
    assert shown == pytest.approx([terms[name] for name in names], abs=0.006)
    assert len(first.select("th[scope=row]")) == 3
    assert any("weak evidence" in guard for guard in texts(first, ".guard"))
    assert "from the question" in first.text
    assert "from step 1" in second.text


@pytest.mark.parametrize(("threshold", "verdict"), [(0.7, "meets"), (0.71, "is under")])
def test_confidence_is_set_against_the_run_s_threshold(threshold, verdict):
    settings = {"confidence": "stated", "reflection": False, "confidence_threshold": threshold}
    page = page_of(run("Answer: Quillhaven\nConfidence: 0.7", **settings))
    assert f"Confidence 0.70 {verdict} the threshold of {threshold:.2f}" in texts(page, "p")


def test_a_reflection_shows_every_sample_and_the_winner():
    script = [
        "Answer: Quillhaven\nConfidence: 0.4",
        "Answer: Vessenby\nConfidence: 0.95",
        "Answer: Quillhaven\nConfidence: 0.9",
        "Answer: Quillhaven\nConfidence: 0.6",
    ]
    [reflection] = page_of(run(script, guards=())).select(".reflection")
    assert sorted(texts(reflection, "td:first-child")) == ["0.60", "0.90", "0.95"]
    assert texts(reflection, ".won") == ["0.90 answer Quillhaven won"]
    assert "score 0.50, agreement 0.67" in texts(reflection, "p")[-1]


def test_a_reflection_with_no_readable_sample_says_so():
    page = page_of(run(["Answer: Quillhaven\nConfidence: 0.4", "..."], guards=()))
    assert "No sample could be read" in page.select_one(".reflection").text


def test_quotes_are_highlighted_and_only_cited_passages_start_open():
    page = page_of(run())
    assert texts(page, "mark") == [QUOTE]
    assert texts(page, ".passage[open] p") == [PASSAGES["Ilsa Varrow"]]
    assert len(page.select(".passage")) == 2


@pytest.mark.parametrize(
    ("answer", "settings", "decision"),
    [
        ("Varrow", {}, "Repaired Varrow to Ilsa Varrow by the rule “completion”."),
        ("Ilsa Varrow", {}, "Kept the answer as written"),
        ("Perrin Oake", {}, "Declined to repair: the evidence does not support"),
        ("Varrow", {"finalizer": False}, "Turned off."),
        ("Ilsa Varrow", {"abstain_below": 1}, "The answer was withheld"),
    ],
)
def test_the_finalizer_s_decision_is_given(answer, settings, decision):
    script = f"Answer: {answer}\nConfidence: 0.99"
    page = page_of(run(script, question="Who was born in Quillhaven?", **settings))
    assert any(decision in text for text in texts(page, "section > p"))


@pytest.mark.parametrize("limit", [0, 1, None])
def test_any_budget_renders(limit):
    result = run(budget=Budget(tool_calls=limit, output_tokens=limit))
    page = page_of(result)
    assert texts(page, ".answer") == [result["answer"] or "No answer"]
    assert len(page.select(".step")) == len(result["steps"])


def test_text_from_users_models_and_sources_stays_text():
    found = Document(f"{QUOTE} {MARKUP}", metadata={"title": MARKUP, "source": MARKUP})
    script = f"Answer: {MARKUP}\nConfidence: 0.2\nExplanation: {MARKUP}"
    page = page_of(run(script, lambda query: [found], question=MARKUP, guards=()))
    assert not page.select("script, img, link, a, [src]")
    for selector in ("h1", ".answer", ".concerns", ".reflection", ".passage b", ".passage p"):
        assert MARKUP in page.select_one(selector).text


@pytest.mark.parametrize(
    ("source", "is_link"),
    [
        ('https://example.org/a?b=1&c="2"', True),
        ("HTTP://example.org", True),
        ("javascript:alert(1)//https://example.org", False),
        ("data:text/html,hello", False),
        ("file:///notes.md", False),
        ("//example.org", False),
        ("notes.pdf#page=2", False),
    ],
)
def test_only_web_addresses_become_links(source, is_link):
    page = page_of(run(search=lambda query: [Document(QUOTE, metadata={"source": source})]))
    assert [link["href"] for link in page.select("a")] == [source] * is_link
    assert source in page.select_one(".passage summary").text


def test_a_notebook_gets_the_whole_page_in_a_frame_that_runs_no_scripts():
    view = trace_view(run(), height=400)
    [frame] = BeautifulSoup(view._repr_html_(), "html.parser").contents
    assert (frame.name, frame["srcdoc"]) == ("iframe", view.html)
    assert "allow-scripts" not in frame["sandbox"]
    assert "height:400px" in frame["style"]
    assert "<" not in repr(view)


def test_save_writes_one_file_whatever_the_text(tmp_path):
    result = run() | {"asked": "어디서 태어났나요? \ud83d"}
    saved = trace_view(result).save(tmp_path / "trace.html")
    assert list(tmp_path.iterdir()) == [saved]
    assert "어디서 태어났나요?" in saved.read_text(encoding="utf-8")
    assert "url(" not in saved.read_text(encoding="utf-8")


def test_a_result_that_went_through_json_gives_the_same_page():
    result = run() | {"messages": []}
    assert trace_view(json.loads(json.dumps(result))) == trace_view(result)


def test_bad_input_is_named(tmp_path):
    with pytest.raises(UsageError, match="has no 'asked'"):
        trace_view({"report": "A report."})
    with pytest.raises(UsageError, match="Cannot write the trace"):
        trace_view(run()).save(tmp_path / "missing" / "trace.html")
