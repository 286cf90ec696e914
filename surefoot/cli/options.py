"""The options that every command which runs an agent shares."""

import argparse
import json
import os
from typing import TYPE_CHECKING, Any

from surefoot.errors import UsageError

if TYPE_CHECKING:
    from surefoot.config import Checked


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    def option(flag: str, metavar: str, help: str, **kwargs: Any) -> None:
        variable = "SUREFOOT_" + flag.removeprefix("--").replace("-", "_").upper()
        default = os.environ.get(variable) or None
        parser.add_argument(
            flag, metavar=metavar, default=default, help=f"{help} [${variable}]", **kwargs
        )

    option("--docs", "PATH", "search this file or folder, and never the web")
    option("--model", "M", "openai:NAME, local or local:REPO_OR_FILE")
    option("--base-url", "URL", "an OpenAI-compatible server that serves the model")
    option("--tool-calls", "N", "most searches for one question", type=int)
    option("--output-tokens", "N", "most output tokens for one question", type=int)
    option("--input-tokens", "N", "most input tokens for one question", type=int)
    option("--seconds", "S", "most wall-clock time for one question", type=float)
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_setting,
        help="change a setting, such as confidence_threshold=0.9; may be repeated",
    )


def check_question(arguments: argparse.Namespace) -> None:
    if not arguments.question.strip():
        raise UsageError("The question is empty.")


def settings_from(
    arguments: argparse.Namespace, schema: "type[Checked] | None" = None
) -> dict[str, Any]:
    """The settings given, `budget` among them, checked before anything slow starts."""
    from surefoot.config import Budget, Settings

    limits = {name: getattr(arguments, name) for name in Budget.model_fields}
    settings: dict[str, Any] = dict(arguments.set)
    if given := {name: limit for name, limit in limits.items() if limit is not None}:
        already = settings.get("budget")
        settings["budget"] = already | given if isinstance(already, dict) else given
    (schema or Settings)().updated(settings)
    return settings


def model_from(arguments: argparse.Namespace) -> Any:
    from surefoot.model.providers import DEFAULT_HOSTED_MODEL, load_model

    if arguments.base_url and not arguments.model:
        raise UsageError("--base-url needs --model, the name that the server knows the model by.")
    return load_model(arguments.model or DEFAULT_HOSTED_MODEL, arguments.base_url)


def search_from(arguments: argparse.Namespace) -> Any:
    from surefoot.tools.default import load_search

    if arguments.docs is None:
        return load_search(None)
    from surefoot.tools.documents import Documents

    return Documents(arguments.docs)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), None if value == "None" else value
