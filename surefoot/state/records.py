"""The records a run is made of. All are plain JSON, so any checkpointer restores them."""

from typing import TypedDict


class Passage(TypedDict):
    source: str
    title: str
    text: str
