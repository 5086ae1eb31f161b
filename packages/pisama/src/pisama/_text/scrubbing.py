"""Copies of structured data with secrets masked."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pisama._model import Trace
from pisama._model.errors import require_shallow
from pisama._text.masking import SECRET_NAME, mask


@dataclass
class ScrubReport:
    """How much was masked: matches by placeholder, and values under keys that name a secret."""

    replacements: dict[str, int] = field(default_factory=dict)
    sensitive_keys_redacted: int = 0

    @property
    def total(self) -> int:
        return sum(self.replacements.values()) + self.sensitive_keys_redacted

    def record(self, placeholder: str, count: int) -> None:
        if count:
            self.replacements[placeholder] = self.replacements.get(placeholder, 0) + count


def scrub_trace(data: Any, report: ScrubReport | None = None) -> Any:
    """A copy of JSON-like data, or of a `Trace`, with secrets and personal data masked."""
    if isinstance(data, Trace):
        return Trace.from_dict(scrub_trace(data.to_dict(), report))
    require_shallow("data", data)
    counts: Counter[str] = Counter()
    scrubbed = _scrub(data, counts)
    if report is not None:
        report.sensitive_keys_redacted += counts.pop("key", 0)
        for kind, count in counts.items():
            report.record(f"<{kind}>", count)
    return scrubbed


def scrub_spans(trace: Trace) -> None:
    """Mask, in place, the text that detectors read."""
    for span in trace.spans:
        for name in ("input_data", "output_data", "attributes", "error_message", "command"):
            setattr(span, name, scrub_trace(getattr(span, name)))
    for agent in trace.agents:
        agent.brief, agent.report = mask(agent.brief), mask(agent.report)


def _scrub(value: Any, counts: Counter[str]) -> Any:
    if isinstance(value, str):
        return mask(value, counts)
    if isinstance(value, list | tuple):
        items = [_scrub(item, counts) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if not isinstance(value, dict):
        return value
    scrubbed = {}
    for key, item in value.items():
        if item is not None and re.search(rf"(?i){SECRET_NAME}$", str(key)[-20:]):
            counts["key"] += 1
            scrubbed[key] = "<redacted>"
        else:
            scrubbed[key] = _scrub(item, counts)
    return scrubbed
