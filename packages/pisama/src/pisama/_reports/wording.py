"""Words and numbers as every report shows them."""

import os
import re
from collections import Counter
from datetime import datetime
from typing import Any

from pisama._engine.job import FileResult
from pisama._model import Evidence, Level

# Control codes, direction overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a terminal does not obey them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def level(severity: int) -> str:
    return min(Level.of(severity), Level.FAILURE).name.lower()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def compact(number: int) -> str:
    """A large number in few characters, such as `37.9k`."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.1f}".removesuffix(".0") + unit
    return str(number)


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size * 1.5:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def tokens(usage_by_model: dict[str, dict[str, int]], *fields: str) -> int:
    """The sum of the named kinds of token, or of all."""
    return sum(usage[field] for usage in usage_by_model.values() for field in fields or usage)


def token_total(stats: dict[str, Any], *, complete: bool) -> str:
    """Empty where the log counts none."""
    if not (used := sum(stats["usage"].values())):
        return ""
    return f"{'' if complete else 'at least '}{compact(used)} tokens"


def bound(figure: str, *, complete: bool) -> str:
    """A figure for a table, marked if it is a lower bound. Unknown is not zero."""
    if complete:
        return figure
    return "?" if figure == "0" else f"≥{figure}"


def verdict(result: FileResult) -> tuple[str, str]:
    """The result's level, and its headline."""
    levels = Counter(level(issue.severity) for issue in result.issues)
    found = [count(levels[name], name) for name in ("failure", "warning") if levels[name]]
    if result.error:
        return "failure", ", ".join([*found, "analysis incomplete"]) if result.format else "Error"
    if found:
        return level(result.issues[0].severity), ", ".join(found)
    if all(each["assessment"] == "abstained" for each in result.detector_assessments):
        return "advice", "Nothing to judge"
    if result.issues:
        return "clean", "No failure or warning"
    return "clean", "No new issues" if result.reported_elsewhere else "No issues found"


def agent_count(result: FileResult) -> int:
    """The tree may hold more than the spawn calls that `stats` counts, such as forked skills."""
    return max(len(result.agents), int(result.stats["subagents"]) + 1)


def facts(result: FileResult) -> list[str]:
    calls, errors = result.stats["tool_calls"], result.stats["tool_errors"]
    subagents = agent_count(result) - 1
    parts = [
        result.format,
        subagents and count(subagents, "sub-agent"),
        calls and count(calls, "tool call") + (f" ({errors:,} failed)" if errors else ""),
        token_total(result.stats, complete=result.usage_complete),
        result.reward is not None and f"reward {result.reward:g}",
    ]
    return [part for part in parts if part]


def place(item: Evidence, *, short: bool = False) -> str:
    """Where a piece of evidence stands, as `file:line`."""
    file = str(item.get("file") or "")
    file = os.path.basename(file) if short else file
    if item.get("line"):
        return f"{file}:{item['line']}"
    return f"{file} step {item['step']}".strip() if item.get("step") else file
