"""Render a result as one page with no scripts and no external resources."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from surefoot.encoding import encodable
from surefoot.errors import UsageError
from surefoot.trace.burn_down import burn_down
from surefoot.trace.evidence import is_web_address, marked
from surefoot.trace.votes import winners

SHOWN_KEYS = (
    "asked",
    "answer",
    "best_guess",
    "confidence",
    "calibrated",
    "concerns",
    "stop_reason",
    "limits",
    "spent",
    "steps",
    "repair",
    "evidence",
    "citations",
    "run_settings",
)

_templates = Environment(
    loader=PackageLoader("surefoot.trace"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"burn_down": burn_down, "marked": marked, "winners": winners}
_templates.tests["web_address"] = is_web_address
_templates.filters |= {
    "decimal": lambda value: "–" if value is None else f"{value:z.2f}".replace("-", "−"),
    "percent": lambda share: f"{max(0, min(1, share)):.1%}",
    "spaced": lambda name: name.replace("_", " "),
    "thousands": "{:,}".format,
}


@dataclass(frozen=True)
class TraceView:
    """Shows inline as the last value of a notebook cell. `html` is the whole page."""

    html: str = field(repr=False)
    height: int

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to one file, which opens offline."""
        file = Path(path).expanduser()
        try:
            file.write_text(self.html, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"Cannot write the trace to {file}: {error.strerror}.") from error
        return file

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles and ours apart. Its sandbox allows only links.
        return (
            '<iframe title="surefoot trace" sandbox="allow-popups allow-popups-to-escape-sandbox" '
            f'style="width:100%;height:{self.height:d}px;border:0;resize:vertical" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def trace_view(result: Mapping[str, Any], *, height: int = 720) -> TraceView:
    """The trace of an agent's result. `height` is that of its frame in a notebook, in pixels."""
    if missing := [key for key in SHOWN_KEYS if key not in result]:
        raise UsageError(f"trace_view takes the result of build_agent; this has no {missing[0]!r}.")
    page = _templates.get_template("page.html").render({key: result[key] for key in SHOWN_KEYS})
    # Retrieved text can hold half a surrogate pair, which no file or notebook could store.
    return TraceView(encodable(page), height)
