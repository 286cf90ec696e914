"""Run the agent on each sub-question, read full pages, and pool what they find."""

from collections.abc import Sequence

from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.types import Overwrite

from surefoot.concurrency import call
from surefoot.errors import CredentialsError, UsageError
from surefoot.graphs.compiled import Agent
from surefoot.meter import Meter, charges, clock
from surefoot.research.allowance import BASELESS, Allowance
from surefoot.research.prompts import ResearchPrompts
from surefoot.research.settings import ResearchSettings
from surefoot.research.state import Assignment, Delivery, Finding, ResearchState, Section
from surefoot.state.budget import total
from surefoot.state.records import Passage
from surefoot.state.schema import Update


async def investigate(agent: Agent, secrets: Sequence[str], assignment: Assignment) -> Update:
    """The agent runs as a subgraph, so it checkpoints, reserves and resumes step by step."""
    budget = assignment["budget"]
    if reading := assignment["clock"]:  # it may have waited for a worker
        waited = clock.read(reading)["used"] - reading["used"]
        budget = budget | {"seconds": max(0, budget["seconds"] - waited)}
    asked = {"question": assignment["question"], "budget": budget}
    settings = ResearchSettings(**assignment["settings"]).for_agent
    try:
        result = await call(agent, asked, context=settings)
    except GraphBubbleUp:
        raise
    except Exception as error:
        if isinstance(error, CredentialsError | UsageError) and not assignment["is_follow_up"]:
            raise
        result = _failure(assignment, charges.describe(error, secrets))
    # The quotes behind a baseless answer merely share its words, and would mislead the writer.
    has_answer = result["answer"] and result["confidence"] >= BASELESS
    finding = Finding(
        answer=result["answer"] if has_answer else None,
        confidence=result["confidence"] if has_answer else 0.0,
        concerns=result["concerns"],
        citations=result["citations"] if has_answer else [],
        stop_reason=result["stop_reason"],
    )
    whose = {"section": assignment["section"], "question": assignment["question"]}
    get_stream_writer()({"event": "finding", **whose, "finding": finding})
    delivery = Delivery(
        section=assignment["section"],
        question=assignment["question"],
        finding=finding,
        searched=[query for step in result["steps"] for query in step["searched"]],
        evidence=result["evidence"],
        ledger=result["ledger"],
    )
    return {"deliveries": [delivery]}


def _failure(assignment: Assignment, error: str) -> Update:
    """What a branch spent before it broke is unknown, so it is charged its whole share."""
    calls, tokens = (assignment["budget"][name] or 0 for name in ("tool_calls", "output_tokens"))
    held = {"tool_calls": calls, "output_tokens": tokens, "cap": tokens, "estimated": True}
    booked = charges.charge("investigate", "model", "failed", error=error, **held)
    return {
        "answer": None,
        "concerns": [f"The research failed: {error}"],
        "citations": [],
        "stop_reason": "model_error",
        "steps": [],
        "evidence": [],
        "ledger": [charges.within_input_cap(booked, assignment["budget"].get("input_tokens"))],
    }


def collect(state: ResearchState) -> Update:
    sections, evidence, ledger = list(state["sections"]), state["evidence"], list(state["ledger"])
    for delivery in state["deliveries"]:
        index, new = delivery["section"], delivery["finding"]
        section, evidence = _pooled(sections[index], evidence, delivery["evidence"])
        old = section["finding"]
        keeps_old = old and old["answer"] and old["confidence"] >= new["confidence"]
        sections[index] = section | {
            "asked": [*section["asked"], delivery["question"]],
            "searched": [*section["searched"], *delivery["searched"]],
            "finding": old if keeps_old else new,
        }
        ledger += delivery["ledger"]
    return {
        "sections": sections,
        "evidence": evidence,
        "ledger": ledger,
        "spent": total(ledger),
        "deliveries": Overwrite([]),
    }


async def read_pages(now: Allowance, meter: Meter, prompts: ResearchPrompts) -> Update:
    sections, evidence = list(now.state["sections"]), now.state["evidence"]
    titles = {passage["source"]: passage["title"] for passage in evidence}
    results = await meter.search_all([url for _, url in now.pages])
    for (index, url), found in zip(now.pages, results, strict=True):
        pages = [Passage(source=url, title=titles[url], text=page["text"]) for page in found or []]
        sections[index], evidence = _pooled(sections[index], evidence, pages)
    return {"sections": sections, "evidence": evidence}


def _pooled(
    section: Section, evidence: list[Passage], found: Sequence[Passage]
) -> tuple[Section, list[Passage]]:
    evidence = [*evidence, *(passage for passage in found if passage not in evidence)]
    passages = dict.fromkeys([*section["passages"], *map(evidence.index, found)])
    return section | {"passages": list(passages)}, evidence
