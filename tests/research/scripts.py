"""A small world and a model that researches it."""

from surefoot.research.prompts import ResearchPrompts
from surefoot.testing import CannedRetriever, ScriptedModel

PROMPTS = ResearchPrompts()
BRIEF = "Tell me about Ilsa Varrow and the Grey Petrel."
BORN = "Where was Ilsa Varrow born?"
LAUNCHED = "When was the Grey Petrel launched?"
PASSAGES = {
    "Ilsa Varrow": "Ilsa Varrow was born in Quillhaven. She went to sea at sixteen.",
    "Grey Petrel": "The Grey Petrel was launched in 1931. It carries letters.",
}


def role(request):
    for name in ("plan", "section", "plain_section", "summary"):
        if request.messages[0].text.startswith(getattr(PROMPTS, name).instructions):
            return name
    return "agent"


def is_about_birth(request):
    return BORN in request.prompt.rpartition("Question:")[2]


def reply(request):
    born = is_about_birth(request)
    if role(request) == "plan":
        return f"Plan: {BORN} | {LAUNCHED}\nConfidence: 0.97\nExplanation: Complete."
    if role(request) == "agent":
        return f"Answer: {'Quillhaven' if born else '1931'}\nConfidence: 0.99\nExplanation: Stated."
    return (
        "Ilsa Varrow was born in Quillhaven [1]."
        if born
        else "The Grey Petrel was launched in 1931."
    )


def model(thinking_tokens=0, **by_role):
    """`by_role` replaces a role's reply with a text, an exception or a function of the request."""

    def script(request):
        line = by_role.get(role(request), reply)
        return line(request) if callable(line) else line

    return ScriptedModel(script, thinking_tokens=thinking_tokens)


def retriever(**more):
    return CannedRetriever(PASSAGES | more)
