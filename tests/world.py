"""A small world of linked facts, and scripts for a model that is asked about it."""

from surefoot import Budget, Prompt, Prompts, build_agent
from surefoot.testing import CannedRetriever, ScriptedModel

FACTS = {
    "Salt Road": "Salt Road is a novel. Its author is Ilse Brandt.",
    "Ilse Brandt": "Ilse Brandt was born in Korvik.",
    "Korvik": "Korvik lies on the river Amsel.",
    "Amsel": "Amsel flows into Lake Teal.",
}
ONE_HOP = {"question": "Who is the author of Salt Road?"}
TWO_HOPS = {"question": "Where was the author of Salt Road born?"}
FOUR_HOPS = {"question": "What is fed by the waters of the home of the author of Salt Road?"}

# Tests tell the prompts apart by these marks, whatever the wording of the real ones.
KINDS = ("act", "answer", "explain", "search", "decompose", "critic", "rewrite")
MARKED = Prompts(
    **{kind: Prompt(kind) for kind in KINDS},
    verbalize="<verbalize>",
    reflect="<reflect> {proposal} {confidence} {concern}",
    full_history="<full history>",
    widen="<widen>",
    backtrack="<backtrack to {step}>",
)


def kind_of(request):
    """Which of the marked prompts a scripted model or a loopback server was sent."""
    system = request.texts[0] if hasattr(request, "texts") else request.messages[0].text
    return "reflect" if "<reflect>" in request.prompt else system.split()[0]


def says(move, confidence=0.95, explanation="Plain enough."):
    return f"{move}\nConfidence: {confidence}\nExplanation: {explanation}"


def follows_chain(hops):
    """A model that looks up each link it has not been shown, and then answers."""
    titles = [*FACTS, "Lake Teal"]

    def script(request):
        kind = kind_of(request)
        unseen = [title for title in titles[:hops] if FACTS[title] not in request.prompt]
        if kind in ("critic", "rewrite"):
            return "3" if kind == "critic" else ""
        if kind == "decompose":
            return says("Plan: " + " | ".join(f"What of {title}?" for title in titles[:hops]))
        if kind == "search" or (unseen and kind != "answer"):
            return says(f"Search: {(unseen or titles[:1])[0]}")
        return says(f"Answer: {'unknown' if unseen else titles[hops]}")

    return script


def never_satisfied(request):
    """A model that wants a new search whenever it may have one."""
    if kind_of(request) == "answer":
        return says("Answer: Atlantis")
    return says(f"Search: lead {request.prompt.count('Nothing but lead')}x")


def endless(query):
    """A search that always has a new passage which matches the query."""
    return [{"title": query, "url": f"https://example.org/{len(query)}", "content": filler(query)}]


def filler(query):
    return f"Nothing but lead here on {query}."


def library():
    return CannedRetriever(FACTS, k=1)


def agent_for(model, search=None, *, tool_calls=8, output_tokens=24_000, **options):
    """`model` is a chat model, or the script for one."""
    model = ScriptedModel(model) if isinstance(model, list) or callable(model) else model
    budget = Budget(tool_calls=tool_calls, output_tokens=output_tokens)
    return build_agent(model, search or library(), budget=budget, prompts=MARKED, **options)


def actions(result):
    return [step["action"] for step in result["steps"]]


def visited(agent, question, **options):
    return [next(iter(update)) for update in agent.stream(question, **options)]
