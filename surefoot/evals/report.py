"""A comparison of runs, in Markdown."""

import re
from collections.abc import Iterator, Sequence

from surefoot.errors import UsageError
from surefoot.evals.bootstrap import Estimate
from surefoot.evals.comparison import (
    Entry,
    Level,
    Results,
    paired_difference,
    sets_in_common,
    shared,
    tabulate,
)
from surefoot.evals.log import Run, is_episode
from surefoot.evals.summary import Prices, Summary, summarize

BLANK = "-"
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


def report(runs: Sequence[Run], reference: str | None = None, prices: Prices | None = None) -> str:
    """Tables for each budget. `reference` is a row's label: by default rag, or else the first."""
    results = tabulate(runs)
    labels = list(dict.fromkeys(entry.label for entry in results))
    reference = reference or ("rag" if "rag" in labels else labels[0])
    if reference not in labels:
        raise UsageError(f"Unknown reference {reference!r}. Choose from: {', '.join(labels)}.")
    models = _text(", ".join(sorted({run.header["model"] for run in runs})))
    blocks = [
        "# Evaluation",
        f"Model: {models}. Rows are compared on the questions that they share. Brackets hold 95% "
        "bootstrap intervals; those of differences are paired. Calls, tokens and seconds are means "
        "per question, and tokens are input plus output. A correct answer is an exact match. "
        "Seconds leave out questions that failed or had a call replayed.",
    ]
    if any(is_episode(row) for run in runs for row in run.rows[:1]):
        blocks.append(
            "In an environment, EM is the share of successes, F1 is the reward, and a tool call "
            "is a step."
        )
    levels = sorted({entry.level for entry in results})
    for level in levels:
        at_level = shared({entry: sets for entry, sets in results.items() if entry.level == level})
        blocks += [f"## {level}", *_budget(at_level, Entry(reference, level), prices)]
    if len(levels) > 1:
        blocks += ["## F1 against budget", *_across_budgets(results, labels, levels)]
    return "\n\n".join(blocks) + "\n"


def curve_points(results: Results) -> dict[Entry, Summary]:
    """Every entry on the same questions, whatever its budget. Empty if they share none."""
    lined_up = shared(results)
    names = sets_in_common(lined_up)
    return {
        entry: summarize(*(sets[name] for name in names))
        for entry, sets in lined_up.items()
        if names
    }


def _budget(results: Results, reference: Entry, prices: Prices | None) -> Iterator[str]:
    everywhere = sets_in_common(results)
    each = sorted({name for sets in results.values() for name in sets})
    if not each:
        yield "These runs share no questions."
    for names in [everywhere] * (len(everywhere) > 1) + [[name] for name in each]:
        present = {entry: sets for entry, sets in results.items() if set(names) <= set(sets)}
        rows = next(iter(present.values()))
        counts = " + ".join(f"{len(rows[name]):,}" for name in names)
        title = f"{'Mean of ' * (len(names) > 1)}{_text(', '.join(names))}"
        yield f"### {title} (n = {counts})"
        yield _table([_cells(entry, present, names, reference, prices) for entry in present])


def _cells(
    entry: Entry, results: Results, names: list[str], reference: Entry, prices: Prices | None
) -> dict[str, str]:
    of = summarize(*(results[entry][name] for name in names))
    cells = {"Method": _text(entry.label), "EM": f"{of.em:.3f}", "F1": _interval(of.f1)}
    if reference in results and len(results) > 1:
        difference = paired_difference(results[entry], results[reference], names)
        column = f"F1 less {_text(reference.label)}"
        cells[column] = BLANK if entry == reference else _interval(difference, "+.3f")
    cells |= {
        "F1 per 1,000 tokens": _number(of.f1_per_1000_tokens, ".3f"),
        "Tool calls": f"{of.tool_calls:.2f}",
        "Input tokens": f"{of.input_tokens:,.0f}",
        "Output tokens": f"{of.output_tokens:,.0f}",
        "Seconds": _number(of.seconds, ".2f"),
        "Tokens per correct": _number(of.tokens_per_correct, ",.0f"),
    }
    if prices:
        cells["Cost per correct"] = _number(of.cost_per_correct(prices), ".4g")
    return cells | {"Over budget": str(of.over_budget), "Failed": str(of.failed)}


def _across_budgets(results: Results, labels: list[str], levels: list[Level]) -> Iterator[str]:
    if not (points := curve_points(results)):
        yield "No question is shared by every run."
        return

    def cell(entry: Entry) -> str:
        return _interval(points[entry].f1) if entry in points else BLANK

    yield f"On the questions that every run shares (n = {next(iter(points.values())).questions:,})."
    yield _table(
        [
            {"Method": _text(label)} | {str(level): cell(Entry(label, level)) for level in levels}
            for label in labels
        ]
    )


def _table(rows: list[dict[str, str]]) -> str:
    rule = ["---", *["---:"] * (len(rows[0]) - 1)]
    lines = [list(rows[0]), rule, *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _interval(value: Estimate, spec: str = ".3f") -> str:
    return f"{value.mean:{spec}} ({value.low:{spec}} to {value.high:{spec}})"


def _number(value: float | None, spec: str) -> str:
    return BLANK if value is None else format(value, spec)


def _text(text: str) -> str:
    """A name from a user's file, kept from acting as Markdown or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
