"""Tells the application what became of each healing."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from pisama._model.options import require_callable
from pisama._text.digging import dig

# Severity, headline, and what a person has to do.
_CATEGORIES = {
    "auto_healed_safe": ("info", "Pisama auto-healed {}", None),
    "auto_healed_verified": ("info", "Pisama auto-healed {} with a verified fix", None),
    "escalated_governance": ("critical", "{} goes to {owner}{due}", "Page {owner}{due}."),
    "escalated_dangerous": ("warning", "{} requires approval", "Review it before it goes on."),
    "insight_only": ("observation", "{} was observed", None),
}


@dataclass
class SDKIndication:
    """A healing result in a form for a log, a chat channel or a pager."""

    severity: str
    category: str
    detection_type: str
    headline: str
    detail: str
    confidence: float = 0.0
    action_required: bool = False
    action_summary: str | None = None
    approval_url: str | None = None
    evidence_summary: str | None = None
    fix_title: str | None = None
    fix_type: str | None = None
    risk_level: str | None = None
    recommendation_source: str | None = None
    verification_passed: bool | None = None
    sdk_primitive: str | None = None
    handoff: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)

    @classmethod
    def from_healing_result(
        cls, result: Any, *, detection_type: str = "", confidence: float = 0.0
    ) -> "SDKIndication":
        fix, handoff = result.fix, dig(result.fix, "metadata", "handoff") or {}
        category = "insight_only"
        if result.applied and result.risk_level == "safe":
            category = "auto_healed_safe"
        elif result.applied and result.verification_passed:
            category = "auto_healed_verified"
        elif result.escalated:
            category = "escalated_governance" if handoff else "escalated_dangerous"
        severity, headline, action = _CATEGORIES[category]
        owner, hours = dig(handoff, "page") or "the owner", dig(handoff, "sla_hours")
        facts = {"owner": owner, "due": f" within {hours}h" if hours else ""}
        headline = headline.format(detection_type or "a failure", **facts)
        action = action and action.format(**facts)
        return cls(
            severity,
            category,
            detection_type,
            headline,
            detail=result.message or headline,
            confidence=confidence,
            action_required=bool(action),
            action_summary=action,
            approval_url=result.approval_url,
            evidence_summary=dig(handoff, "evidence_summary") or dig(fix, "description"),
            fix_title=dig(fix, "title"),
            fix_type=dig(fix, "fix_type"),
            risk_level=result.risk_level,
            recommendation_source=dig(fix, "recommendation_source"),
            verification_passed=result.verification_passed,
            sdk_primitive=dig(result.recommended_verification, "primitive"),
            handoff=handoff,
            tags=[category],
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


_callbacks: list[Callable[[SDKIndication], None]] = []


def on_indication(callback: Callable[[SDKIndication], None]) -> Callable[[SDKIndication], None]:
    """Have `callback` called after each healing, process-wide. Also a decorator."""
    require_callable("callback", callback)
    if callback not in _callbacks:
        _callbacks.append(callback)
    return callback


def clear_indication_callbacks() -> None:
    _callbacks.clear()


def announce(result: object, detection_type: str, details: object) -> None:
    stated = dig(details, "confidence")
    confidence = float(stated) if isinstance(stated, int | float) else 0.0
    indication = SDKIndication.from_healing_result(
        result, detection_type=detection_type, confidence=confidence
    )
    for callback in tuple(_callbacks):
        try:
            callback(indication)
        except Exception:
            logging.getLogger("pisama.agents.indication").exception(
                "Pisama: an indication callback failed"
            )
