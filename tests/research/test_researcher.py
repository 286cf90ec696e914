import json
import re
import threading

import pytest
from langchain_core.exceptions import ModelAuthenticationError, ModelInvalidRequestError
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from markdown_it import MarkdownIt

from surefoot import Budget, CredentialsError, Policies, Tavily, UsageError, build_researcher
from surefoot.testing import CannedRetriever
from tests.research import scripts
from tests.research.scripts import BORN, BRIEF, LAUNCHED, model, retriever, role
from tests.servers.tavily import TavilyServer

ASKED = {"question": BRIEF}


def assert_citations_resolve(result):
    for citation in result["citations"]:
        assert any(
            passage["source"] == citation["source"] and citation["quote"] in passage["text"]
            for passage in result["evidence"]
        )
    numbers = set(map(int, re.findall(r"\[(\d+)\]", result["report"])))
    assert numbers == set(range(1, len(result["citations"]) + 1))


def test_a_report_has_cited_sections_and_its_spend(call):
    result = call(build_researcher(model(), retriever()), {"messages": [HumanMessage(BRIEF)]})
    assert f"## {BORN}" in result["report"]
    assert re.search(r"born in Quillhaven\. \[\d\]", result["report"])
    assert result["report"].count("*Confidence: ") == 2
    assert "Tool calls: 2 / 30." in result["report"]
    assert result["stop_reason"] == "answered"
    assert result["summary"]
    assert [message.text for message in result.pop("messages")] == [BRIEF, result["report"]]
    assert json.loads(json.dumps(result)) == result
    assert_citations_resolve(result)


@pytest.mark.parametrize("thinking", [0, 300])
@pytest.mark.parametrize("calls", [0, 1, 5])
@pytest.mark.parametrize("tokens", [0, 20, 100, 400, 3000])
def test_any_budget_gives_a_whole_report(calls, tokens, thinking):
    rambling = model(thinking, section="Ilsa Varrow was born in Quillhaven. " * 900)
    search, budget = retriever(), Budget(tool_calls=calls, output_tokens=tokens)
    result = build_researcher(rambling, search, budget=budget).invoke(ASKED)
    assert len(search.queries) == result["spent"]["tool_calls"] <= calls
    assert result["spent"]["output_tokens"] <= tokens
    assert len(rambling.requests) == sum(c["kind"] == "model" for c in result["ledger"])
    assert bool(result["citations"]) == bool(calls)
    claims = [claim for section in result["sections"] for claim in section["claims"]]
    assert all(claim["text"].endswith(".") for claim in claims if claim["kind"] != "answer")
    assert_citations_resolve(result)


def test_research_cannot_spend_the_tokens_kept_for_writing():
    greedy = model(agent="Search: " + "more " * 5000)
    result = build_researcher(greedy, retriever(), budget=Budget(output_tokens=1000)).invoke(ASKED)
    assert sum(c["output_tokens"] for c in result["ledger"] if c["node"] != "write") <= 600
    assert all(section["draft"] for section in result["sections"])


def test_a_doubtful_plan_is_reflected_on_and_its_concern_searched():
    def plan(request):
        if "The launch is left out." in request.prompt:
            return scripts.reply(request)
        return f"Plan: {BORN}\nConfidence: 0.94\nExplanation: The launch is left out."

    search = retriever()
    result = build_researcher(model(plan=plan), search).invoke(ASKED)
    assert result["plan"]["reflected"]
    assert LAUNCHED in search.queries
    accepting = build_researcher(model(plan=plan), retriever(), plan_threshold=0.94)
    assert accepting.invoke(ASKED)["plan"]["questions"] == [BORN]


def test_a_plan_about_something_else_is_not_followed():
    result = build_researcher(model(plan="Plan: Who built it? | Why?"), retriever()).invoke(ASKED)
    assert result["plan"]["questions"] == [BRIEF]


def test_branches_run_side_by_side(call):
    both, canned = threading.Barrier(2, timeout=10), retriever()

    def search(query):
        both.wait()
        return canned.invoke(query)

    assert call(build_researcher(model(), search), ASKED)["stop_reason"] == "answered"


def weighing(confidence):
    """Policies that trust what the model states, up to `confidence`."""
    return Policies(weigh=lambda signals: confidence if signals["stated"] < 0.9 else 0.99)


def unsure_of_birth(request):
    is_birth = scripts.is_about_birth(request)
    return "Answer: Quillhaven\nConfidence: 0.5" if is_birth else scripts.reply(request)


def test_what_one_branch_leaves_goes_to_the_weakest():
    researcher = build_researcher(
        model(agent=unsure_of_birth), retriever(), policies=weighing(0.3), reflection=False
    )
    result = researcher.invoke(ASKED | {"budget": {"tool_calls": 6}})
    weak, sure = result["sections"]
    assert len(weak["asked"]) == 2
    assert "Quillhaven" in weak["asked"][1]
    assert sure["asked"] == [LAUNCHED]
    assert "**Unconfirmed answer:** Quillhaven" in result["report"]


def test_a_baseless_answer_is_not_shown():
    researcher = build_researcher(model(agent=unsure_of_birth), retriever(), policies=weighing(0.1))
    assert ":** Quillhaven" not in researcher.invoke(ASKED)["report"]


def test_a_refused_branch_does_not_lose_the_other():
    def agent(request):
        refused = scripts.is_about_birth(request)
        return ModelInvalidRequestError("too long") if refused else scripts.reply(request)

    result = build_researcher(model(agent=agent), retriever()).invoke(ASKED)
    assert "**Answer:** 1931" in result["report"]
    assert f"## Not established\n\n- {BORN}\n" in result["report"]
    assert all(section["draft"] for section in result["sections"])
    assert result["stop_reason"] == "model_error"


def test_a_branch_that_raises_is_charged_its_share(call):
    def finalize(question, *args, **kwargs):
        if question.text == BORN:
            raise RuntimeError("broken policy")
        return Policies().finalize(question, *args, **kwargs)

    researcher = build_researcher(model(), retriever(), policies=Policies(finalize=finalize))
    result = call(researcher, ASKED | {"budget": {"tool_calls": 2}})
    assert "**Answer:** 1931" in result["report"]
    assert result["spent"]["tool_calls"] == 2
    assert any("broken policy" in concern for concern in result["concerns"])


def test_misuse_raises():
    with pytest.raises(CredentialsError):
        build_researcher(model(plan=ModelAuthenticationError("no")), retriever()).invoke(ASKED)
    with pytest.raises(UsageError, match="empty"):
        build_researcher(model(), retriever()).invoke({"question": " "})
    with pytest.raises(UsageError, match="max_sections"):
        build_researcher(model(), retriever(), max_sections=0)


def test_inventions_never_reach_the_report():
    draft = "Ilsa Varrow was born in Quillhaven [41] (https://made.up/x). She died in 1999 [1]."
    result = build_researcher(model(section=draft), retriever()).invoke(ASKED)
    assert not re.search(r"made\.up|1999|\[41\]", result["report"])
    assert_citations_resolve(result)


def test_retrieved_text_stays_text():
    text = "Ilsa Varrow was born <b>in</b> ![Quillhaven](https://example.org/a.png) \x1b[2J[7]."
    researcher = build_researcher(model(), CannedRetriever({"<i>Ilsa</i>": text}))
    report = researcher.invoke({"question": BORN, "budget": {"output_tokens": 0}})["report"]
    assert "Quillhaven" in report
    assert not re.search(
        r"<(?:b|i|img|a)\b|\x1b|\[7\]", MarkdownIt().render(report).split("Sources")[0]
    )
    assert not re.search(r"<(?:b|i|img|a)\b|\x1b", MarkdownIt().render(report))


def test_sources_that_disagree_are_shown():
    search = retriever(Register="The Grey Petrel was launched in 1933.")
    report = build_researcher(model(), search).invoke(ASKED)["report"]
    assert re.search(r"## Where sources disagree\n\n- .*193[13].*193[13].*\[\d\]\[\d\]", report)


def test_reading_a_page_is_a_counted_call(call):
    url, more = "https://example.org/ilsa", "Ilsa Varrow holds a silver medal."
    hits = [{"url": url, "title": "Ilsa", "content": " ".join(scripts.PASSAGES.values())}]
    with TavilyServer(hits, pages={url: more}) as server:
        tavily = Tavily(api_key=server.api_key, base_url=server.url)
        result = call(build_researcher(model(section=more), tavily), ASKED)
    assert [request.path for request in server.requests] == ["/search", "/search", "/extract"]
    assert result["spent"]["tool_calls"] == 3
    assert f"[Ilsa]({url}): “{more}”" in result["report"]


def test_context_sets_the_limits_of_one_call():
    researcher = build_researcher(model(), retriever(), budget=Budget(output_tokens=9000))
    schema = researcher.get_context_jsonschema()["properties"]
    assert schema["budget"]["default"] == {"tool_calls": 30, "output_tokens": 9000}
    result = researcher.invoke(ASKED, context={"budget": {"tool_calls": 3}, "max_sections": 1})
    assert result["limits"] == {"tool_calls": 3, "output_tokens": 9000}
    assert len(result["sections"]) == 1


def test_progress_is_streamed():
    events = list(build_researcher(model(), retriever()).stream(ASKED, stream_mode="custom"))
    shown = [event.get("stage", event["event"]) for event in events]
    assert shown == ["plan", "investigate", "finding", "finding", "write", "finalize"]


def test_each_turn_of_a_thread_starts_afresh():
    researcher = build_researcher(model(), retriever(), checkpointer=InMemorySaver())
    first, second = (researcher.invoke(ASKED, {"thread_id": "1"}) for _ in range(2))
    assert second["spent"]["tool_calls"] == first["spent"]["tool_calls"] == 2
    assert len(second["messages"]) == 2


@pytest.mark.parametrize("limit", range(3, 12))
def test_a_step_limit_still_ends_in_a_report(limit):
    result = build_researcher(model(), retriever()).invoke(ASKED, {"recursion_limit": limit})
    assert "## Spend" in result["report"]


def test_small_model_settings_need_no_plan_and_no_references():
    plain = model()
    researcher = build_researcher(plain, retriever(), split_questions=True, unmatched="drop")
    result = researcher.invoke({"question": f"{BORN} {LAUNCHED}"})
    assert "plan" not in map(role, plain.requests)
    assert re.search(r"launched in 1931\. \[\d\]", result["report"])


@pytest.mark.parametrize(
    "plan",
    [
        f"Here is a plan on Ilsa Varrow:\n\n1. **{BORN}**\n2. {LAUNCHED}",
        f"**Plan:**\n- {BORN}\n- {LAUNCHED}\n\nThat covers Ilsa Varrow.",
        f"Plan: {BORN} | {LAUNCHED}\nExplanation: It leaves out:\n- Varrow's crew",
    ],
)
def test_the_words_around_a_plan_are_not_researched(plan):
    result = build_researcher(model(plan=f"{plan}\nConfidence: 0.97"), retriever()).invoke(ASKED)
    assert result["plan"]["questions"] == [BORN, LAUNCHED]


def test_a_refusal_is_not_a_plan():
    refusing = model(plan="I can't help with research on Ilsa Varrow.")
    assert build_researcher(refusing, retriever()).invoke(ASKED)["plan"]["questions"] == [BRIEF]


def test_a_section_written_as_a_markdown_list_keeps_every_item():
    draft = "- Ilsa Varrow was born in *Quillhaven* [1]\n- She went to sea at sixteen [2]"
    report = build_researcher(model(section=draft), retriever()).invoke(ASKED)["report"]
    assert re.search(r"born in Quillhaven\. \[\d\] She went to sea at sixteen\.", report)
