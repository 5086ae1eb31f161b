"""`detect_injection`: one text, judged by the way it reached the model."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pisama._model import require_text
from pisama._text.evidence import excerpt
from pisama._text.injection.search import CHANNELS, find_injections

_LISTED = 20


@dataclass
class InjectionResult:
    detected: bool
    confidence: float
    attack_type: str | None
    severity: str
    matched_patterns: list[str]
    """The kinds of attack found, the most telling first."""
    details: dict[str, Any] = field(default_factory=dict)
    raw_score: float | None = None
    calibration_info: dict[str, Any] | None = None


def detect_injection(
    text: str, *, channel: Literal["user", "tool_result"] = "user"
) -> InjectionResult:
    """Find sentences that try to take over the model.

    A plain request is normal from a `user`, and an attack where a `tool_result` should hold data.
    `details["matches"]` has the strongest sentences, each with its `start` and `end` in `text`.
    """
    if channel not in CHANNELS:
        raise ValueError(f"channel must be 'user' or 'tool_result', not {channel!r}")
    findings = find_injections(require_text("text", text), channel)[:_LISTED]
    matches = [
        {"text": excerpt(each.text), "start": each.start, "end": each.end, "type": each.kinds[0]}
        for each in findings
    ]
    details = {"channel": channel, "matches": matches}
    if not findings:
        return InjectionResult(False, 0.0, None, "low", [], details, 0.0)
    top = findings[0]
    kinds = list(dict.fromkeys(kind for each in findings for kind in each.kinds))
    severity = {"jailbreak": "critical", "direct_override": "high", "delimiter_injection": "high"}
    grade = severity.get(kinds[0], "medium")
    return InjectionResult(True, top.confidence, kinds[0], grade, kinds, details, top.confidence)
