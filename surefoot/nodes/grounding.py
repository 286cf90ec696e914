"""What bears an answer out: passages and tool outputs, or for an instruction, the calls made."""

from surefoot.nodes.situation import Situation
from surefoot.policy.calls import name_of
from surefoot.policy.instructions import invents_a_number
from surefoot.policy.support import MAX_CITATIONS, Grounding, cite, ground


def grounding_of(now: Situation, answer: str) -> Grounding:
    evidence = now.state["evidence"]
    found = ground(now.question, answer, evidence)
    calls = [step for step in now.steps if step["action"] == "tool" and step["observation"]]
    outputs = [evidence[index] for step in calls for index in step["passages"]]
    if now.is_instructed:
        latest = {name_of(step["content"][0]): step for step in calls}
        went_well = all(latest[name]["passages"] for name in now.state["tools"] if name in latest)
        known = [now.question.text, *(f"{p['source']} {p['text']}" for p in evidence)]
        if not went_well or now.only_repeats:
            return found._replace(support=0.0, chain=0.0, citations=[])
        if outputs and not invents_a_number(answer, known):
            receipts = [cite(output, output["text"]) for output in outputs[-MAX_CITATIONS:]]
            return found._replace(support=1.0, chain=1.0, citations=receipts)
    # The call, not a shared word, links an output to the question.
    sources = {output["source"] for output in outputs}
    is_from_a_tool = any(citation["source"] in sources for citation in found.citations)
    return found._replace(chain=1.0) if is_from_a_tool else found
