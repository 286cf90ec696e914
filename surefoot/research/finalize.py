"""Check the drafts and assemble the result. Makes no call, so every run ends in a whole report."""

from statistics import fmean

from langchain_core.messages import AIMessage

from surefoot.policy.question import analyse
from surefoot.policy.text import coverage, terms
from surefoot.policy.values import polarity
from surefoot.research import claims
from surefoot.research.allowance import LEAST_INPUT_TOKENS, Allowance
from surefoot.research.markdown import render
from surefoot.research.state import Claim, Finding, Section
from surefoot.research.writing import distinct, parts_to_write, section_notes, summary_notes
from surefoot.state.budget import STOPPED, has_overrun, total
from surefoot.state.records import Citation, StopReason
from surefoot.state.schema import Update

MAX_SHORT_ANSWER_CHARS = 120
MAX_QUOTED = 3
RELEVANT = 0.3  # the share of a question's terms that makes a sentence worth quoting
DISPUTED = 0.7  # what is left of a section's confidence when its sources disagree
GRAVEST_FIRST: tuple[StopReason, ...] = (
    "model_error",
    "search_error",
    "recursion_limit",
    "deadline",
    "tool_budget",
    "input_budget",
    "token_budget",
    "max_steps",
)


def finalize(now: Allowance) -> Update:
    state = now.state
    sections = [_checked(now, section) for section in state["sections"]]
    summary = _check(now, state["summary_draft"], summary_notes(now)).claims
    report, citations = render(state["asked"], summary, sections, state["spent"], state["limits"])
    ours = {"question": state["asked"], "answer": report}
    return {
        "report": report,
        "citations": citations,
        "summary": summary,
        "sections": sections,
        "confidence": round(fmean(section["confidence"] for section in sections), 4),
        "concerns": _concerns(now, sections),
        "stop_reason": _stop_reason(now, sections),
        "messages": [AIMessage(report, response_metadata={"surefoot": ours})],
    }


def _check(now: Allowance, draft: str, notes: list[Citation]) -> claims.Checked:
    return claims.check(draft, notes, keep_unmatched=now.settings.unmatched == "mark")


def _checked(now: Allowance, section: Section) -> Section:
    finding, notes = section["finding"], section_notes(now, section)
    if finding is None:
        return section
    answer = _short_answer(section["question"], finding)
    written = _check(now, section["draft"] or ("" if answer else finding["answer"] or ""), notes)
    body = [*answer, *(written.claims or _quoted(section["question"], finding, notes))]
    cited = distinct(note for claim in body for note in claim["citations"])
    disagreements = written.disagreements or claims.contradictions(cited, notes)
    unmatched = fmean([claim["kind"] == "unmatched" for claim in body] or [0])
    confidence = finding["confidence"] * (1 - unmatched / 2) * (DISPUTED if disagreements else 1)
    return section | {
        "claims": body,
        "disagreements": disagreements,
        "dropped": written.dropped,
        "confidence": round(confidence, 4) if body else 0.0,
    }


def _short_answer(question: str, finding: Finding) -> list[Claim]:
    text, quotes = claims.without_references(finding["answer"] or ""), finding["citations"]
    kind = analyse(question).kind
    is_short = kind != "explain" and len(text) <= MAX_SHORT_ANSWER_CHARS
    is_verdict = kind == "polar" and len(text.split()) == 1 and polarity(text)
    if quotes and is_short and (is_verdict or claims.holds(quotes, text)):
        return [Claim(text=text, kind="answer", citations=quotes)]
    return []


def _quoted(question: str, finding: Finding, notes: list[Citation]) -> list[Claim]:
    """The evidence in its own words, for a section that the model could not write."""

    def relevance(note: Citation) -> float:
        return coverage(terms(question), terms(f"{note['title']} {note['quote']}"))

    relevant = [note for note in notes if relevance(note) >= RELEVANT]
    best = finding["citations"] or sorted(relevant, key=relevance, reverse=True)[:MAX_QUOTED]
    return [Claim(text=note["quote"], kind="quote", citations=[note]) for note in best]


def _concerns(now: Allowance, sections: list[Section]) -> list[str]:
    plan, concerns = now.state["plan"], []
    if plan["concern"] and (plan["confidence"] or 0) < now.settings.plan_threshold:
        concerns.append(f"The plan: {plan['concern']}")
    for number, section in enumerate(sections, 1):
        doubts = list(section["finding"]["concerns"]) if section["finding"] else ["Not researched."]
        if section["dropped"]:
            doubts.append(f"Unsupported sentences dropped: {section['dropped']}.")
        if section["disagreements"]:
            doubts.append("Its sources disagree.")
        concerns += (f"Section {number}: {doubt}" for doubt in doubts)
    for charge in now.state["ledger"]:
        if charge["node"] in now.state["done"] and charge["outcome"] != "ok":
            concerns.append(f"A call in {charge['node']}: {charge['error'] or charge['outcome']}.")
    return list(dict.fromkeys(concerns))


def _stop_reason(now: Allowance, sections: list[Section]) -> StopReason:
    """The gravest thing that kept any section short of what it could have been."""
    state = now.state
    if has_overrun(state["ledger"]):
        return "overrun"
    reasons = {section["finding"]["stop_reason"] for section in sections if section["finding"]}
    if any(section["finding"] is None for section in sections):
        reasons.add(
            "recursion_limit" if now.assignments else "tool_budget" if now.has_time else "deadline"
        )
    if any(at is not None and not sections[at]["draft"] for at in parts_to_write(now)):
        reasons.add(_why_unwritten(now))
    found: StopReason = "answered" if any(s["claims"] for s in sections) else "abstained"
    return next((reason for reason in GRAVEST_FIRST if reason in reasons), found)


def _why_unwritten(now: Allowance) -> StopReason:
    calls = [charge for charge in now.state["ledger"] if charge["node"] == "write"]
    if any(charge["error"] for charge in calls):
        return "model_error"
    if stopped := [STOPPED[c["outcome"]] for c in calls if c["outcome"] in STOPPED]:
        return stopped[0]
    if not now.balance.seconds_left:
        return "deadline"
    if "write" not in now.state["done"] and now.writing_tokens(1):
        return "recursion_limit"
    had = now.balance.input_tokens_left + total(calls)["input_tokens"]
    return "input_budget" if had < LEAST_INPUT_TOKENS * len(parts_to_write(now)) else "token_budget"
