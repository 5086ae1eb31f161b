"""`detect_injection`: one text, judged by the way it reached the model."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pisama.plugin import Issue, require_text
from pisama.plugin.injection import CHANNELS
from pisama.plugin.prose import judge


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
    issues = judge("injection", require_text("text", text), channel).issues
    top = issues[0] if issues else None
    return InjectionResult(
        detected=bool(issues),
        confidence=top.confidence if top else 0.0,
        attack_type=top.details["kind"] if top else None,
        severity=top.level.priority if top else "low",
        matched_patterns=list(dict.fromkeys(kind for i in issues for kind in i.details["about"])),
        details={"channel": channel, "matches": list(map(_match, issues))},
        raw_score=top.confidence if top else 0.0,
    )


def _match(issue: Issue) -> dict[str, Any]:
    [quote] = issue.evidence
    return {
        "text": quote["excerpt"],
        "start": quote["start_index"],
        "end": quote["end_index"],
        "type": issue.details["kind"],
    }
