"""Whether a reader understood enough of its input for a result to mean anything."""

import re

from pisama._model import Trace
from pisama._readers.source import Source

_FEWEST_GAPS = 3
"""A header and a half-written last line hide no run."""
_RECORDS_FOR_EACH_SKIPPED = 5
_TYPES_NAMED = 3
_ACTIVITY = re.compile(r"(?i)tool(?![_-]?(?:s|def|list|choice))|function|call(?!back)|invocation")


def why_incomplete(trace: Trace, source: Source) -> str | None:
    skipped, total = source.skipped, source.records_seen
    if skipped >= _FEWEST_GAPS and skipped * _RECORDS_FOR_EACH_SKIPPED >= total:
        return f"{skipped} of {total} records could not be read"
    unknown: dict[str, int] = trace.metadata.custom.get("unknown_records") or {}
    if not unknown:
        return None
    gaps = sum(unknown.values())
    understood = sum(bool(s.action or s.output_text or s.input_data) for s in trace.spans)
    if gaps < max(understood, _FEWEST_GAPS) and understood:
        return None
    return _not_understood(unknown, trace.format)


def hides_calls(kind: str) -> bool:
    """Whether a part of an unknown type is, by its name, a call or a result."""
    return bool(_ACTIVITY.search(kind))


def _not_understood(unknown: dict[str, int], reader: str) -> str:
    commonest = sorted(unknown, key=lambda kind: -unknown[kind])[:_TYPES_NAMED]
    kinds = ", ".join(f"{unknown[kind]} of `{kind}`" for kind in commonest)
    return f"the {reader} reader did not understand parts of the run: {kinds}"
