"""What steers a report, on top of what steers the agent that researches each of its parts."""

from typing import Any, Literal

from pydantic import Field

from surefoot.config import Budget, Settings, preset_settings


class ResearchSettings(Settings):
    """Any of it can be changed per call through `context=`. The budget is the whole report's."""

    budget: Budget = Budget(tool_calls=30, output_tokens=160_000)
    max_sections: int = Field(
        default=6, ge=1, le=8, description="Sub-questions in a plan. Each becomes a section."
    )
    plan_threshold: float = Field(
        default=0.95,
        ge=0,
        le=1,
        description="A plan stated to be less sure than this is reflected on, if the budget "
        "allows.",
    )
    split_questions: bool = Field(
        default=False,
        description="Take a brief's own questions as the plan, where it has several, with no "
        "model call.",
    )
    max_rounds: int = Field(
        default=2,
        ge=1,
        le=8,
        description="Rounds of research. Those after the first spend what is left on the "
        "weakest sections.",
    )
    max_pages: int = Field(
        default=6, ge=0, description="Web pages to read in full, at one tool call each."
    )
    section_tokens: int = Field(
        default=8192, ge=16, description="The largest cap on the call that writes one section."
    )
    summary: bool = Field(
        default=True, description="Open a report of several sections with a summary."
    )
    unmatched: Literal["mark", "drop"] = Field(
        default="mark",
        description="The fate of a sentence that cites a real quote and has its numbers, but "
        "not its words.",
    )

    @property
    def for_agent(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})


# A small model plans badly, and the references it writes say nothing about its sources.
LOCAL: dict[str, Any] = {
    "split_questions": True,
    "section_tokens": 96,
    "summary": False,
    "unmatched": "drop",
}


def default_settings(*, local: bool) -> ResearchSettings:
    of_agent = preset_settings("surefoot", local=local).model_dump(exclude={"budget"})
    return ResearchSettings(**of_agent, **(LOCAL if local else {}))
