"""Checks a run against the rules in its system prompt."""

import os
from dataclasses import dataclass, field
from email.message import Message
from typing import Any
from urllib.error import HTTPError, URLError

from pisama._model import Level
from pisama._model.errors import require_shallow, require_text
from pisama._model.options import ABOVE_ZERO, known_fields, opted_in, require_number
from pisama._text.evidence import excerpt

_FLAG = "PISAMA_ENABLE_CHECK_COMPLIANCE"


class PisamaFeatureNotEnabledError(RuntimeError):
    """A feature was called without its environment variable."""


@dataclass
class BehavioralRule:
    rule_id: str
    description: str
    trigger: str
    required_action: str | None = None
    forbidden_action: str | None = None
    severity: str = "medium"


@dataclass
class Violation:
    rule_id: str
    evidence: str
    explanation: str
    confidence: float = 0.5
    event_index: int | None = None
    """The position in `trace_events`, from 0, of the call that breaks the rule."""


@dataclass
class ComplianceResult:
    detected: bool
    confidence: float
    violations: list[Violation] = field(default_factory=list)
    extracted_rules: list[BehavioralRule] = field(default_factory=list)
    tokens_used: int = 0
    cost_usd: float = 0.0
    uninterpreted_rules: list[str] = field(default_factory=list)
    """Instructions that were not checked, or only in part. They have not passed."""
    unread_events: list[int] = field(default_factory=list)
    """The positions of events of an unknown type."""


async def check_compliance(
    system_prompt: str, trace_events: list[dict[str, Any]], timeout_ms: float = 60000
) -> ComplianceResult:
    """Find the events that break the prompt's rules. It is local unless `PISAMA_API_URL` is set.

    `timeout_ms` limits the wait for that endpoint, whose failure raises `URLError`.
    """
    if not opted_in(_FLAG):
        raise PisamaFeatureNotEnabledError(f"check_compliance is off: set {_FLAG}=1")
    require_number("timeout_ms", timeout_ms, ABOVE_ZERO)
    if not (url := os.environ.get("PISAMA_API_URL")):
        return local_compliance(system_prompt, trace_events)

    from pisama._service import Service, httpx

    service = Service(url, os.environ.get("PISAMA_API_KEY"), timeout_ms / 1000)
    request = {"system_prompt": system_prompt or "", "trace_events": trace_events or []}
    try:
        answer = await service.post_async("/evaluate/detect/specification-compliance", request)
    except httpx.HTTPStatusError as error:
        raise HTTPError(url, error.response.status_code, str(error), Message(), None) from error
    except httpx.HTTPError as error:
        raise URLError(error) from error
    result: ComplianceResult = _read(ComplianceResult, answer, detected=False, confidence=0.0)
    result.violations = [
        _read(Violation, each, rule_id="", evidence="", explanation="")
        for each in result.violations
    ]
    result.extracted_rules = [
        _read(BehavioralRule, each, rule_id="", description="", trigger="always")
        for each in result.extracted_rules
    ]
    return result


def local_compliance(system_prompt: str, trace_events: list[dict[str, Any]]) -> ComplianceResult:
    from pisama._compliance.audit import breaches
    from pisama._compliance.rules import read_rules
    from pisama._compliance.steps import EVENT_TYPES, read_steps

    require_shallow("trace_events", trace_events)
    steps = read_steps(trace_events)
    rules, unread = read_rules(require_text("system_prompt", system_prompt), steps)
    result = ComplianceResult(False, 0.0, uninterpreted_rules=[excerpt(x, 2000) for x in unread])
    kinds = (event.get("type") for event in trace_events)
    result.unread_events = [at for at, kind in enumerate(kinds) if kind not in EVENT_TYPES]
    if trace_events and len(result.unread_events) == len(trace_events):
        raise ValueError(f"trace_events has no event whose type is one of {', '.join(EVENT_TYPES)}")
    for number, rule in enumerate(rules, 1):
        rule_id, deed, need = f"rule_{number}", excerpt(rule.deed.text), excerpt(rule.need)
        text = excerpt(rule.text, 2000)
        result.extracted_rules.append(
            BehavioralRule(rule_id, text, f"before: {deed}", required_action=need)
            if need
            else BehavioralRule(
                rule_id, text, "always", forbidden_action=deed, severity=Level.FAILURE.priority
            )
        )
        for step, why in breaches(rule, steps):
            evidence = f"trace_events[{step.index}]: {excerpt(step.quote)}"
            confidence = 0.8 if need else 0.95
            explanation = f"{excerpt(why)} The rule: {text}"
            result.violations.append(
                Violation(rule_id, evidence, explanation, confidence, step.index)
            )
            result.detected, result.confidence = True, max(result.confidence, confidence)
    return result


def _read(kind: Any, answer: Any, **defaults: object) -> Any:
    return kind(**defaults | known_fields(kind, answer))
