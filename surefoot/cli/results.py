"""How the commands show a result."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

FAILURES = ("model_error", "search_error", "overrun")


def as_json(result: Mapping[str, Any], keys: Iterable[str]) -> str:
    messages = [{"role": "assistant", "content": result["messages"][-1].text}]
    return json.dumps({key: result[key] for key in keys} | {"messages": messages})


def spend_line(result: Mapping[str, Any]) -> str:
    spent, limits = result["spent"], result["limits"]

    def of(name: str) -> str:
        unit = name.replace("_", " ")
        if name not in limits:
            return f"{spent[name]:,} {unit}"
        limit = "unlimited" if limits[name] is None else f"{limits[name]:,}"
        return f"{spent[name]:,} of {limit} {unit}"

    return ", ".join(map(of, ("tool_calls", "output_tokens", "input_tokens")))
