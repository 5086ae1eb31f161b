"""The answers of the evaluate route. Nothing here uses the network."""

import math
import time
from collections.abc import Mapping
from typing import Any

from pisama._engine.analysis import analyze
from pisama._engine.loading import TraceInput
from pisama._engine.runner import attempt
from pisama._model import Issue, Level, require_text, text_of
from pisama._model.options import require_number
from pisama._text.tokens import count_tokens
from pisama.agents._case import Case
from pisama.agents._findings import finding, sort_out
from pisama.agents._outcome import Outcome
from pisama.agents._self_check import DEFAULT_RULES, chosen_rules, review, settings

_ROLES = {
    "generator": DEFAULT_RULES,
    "planner": ("derailment", "specification"),
    "evaluator": ("hallucination", "derailment"),
}


def evaluate_trace(trace: TraceInput, detectors: list[str] | None = None) -> dict[str, Any]:
    started = time.monotonic()
    analysis = analyze(trace, detectors or None)
    outcome = Outcome(analysis.critical_issues, *sort_out(analysis.detector_assessments))
    outcome.unread = analysis.warnings
    warnings = [finding(issue) for issue in analysis.issues if issue.severity < Level.FAILURE]
    return _answer(outcome, started) | {"warnings": warnings}


def evaluate_output(
    specification: object,
    output: object,
    agent_role: str = "generator",
    detectors: list[str] | None = None,
    context_limit: int | None = None,
) -> dict[str, Any]:
    started = time.monotonic()
    if agent_role not in _ROLES:
        raise ValueError(f"agent_role must be one of {', '.join(_ROLES)}, not {agent_role!r}")
    given, answer = _fields("specification", specification), _fields("output", output)
    context = {"task": given.get("text"), "query": given.get("user_intent"), **given}
    text = answer["text"] if "text" in answer else text_of(dict(answer))
    case = Case(text, context, math.inf, settings.entailment)
    names = chosen_rules(case, detectors or [], _ROLES[agent_role])
    if context_limit is not None:
        require_number("context_limit", context_limit, 1)
        names = [name for name in names if name != "overflow"]
    # A plan has to cover its task, while an answer need not repeat it.
    assessments = review(case, names, strict=bool(detectors) or agent_role == "planner")
    if context_limit is not None:
        assessments.append(attempt("overflow", _overflow, case, context_limit))
    return _answer(Outcome.of(assessments), started)


def _fields(argument: str, value: object) -> Mapping[str, Any]:
    if isinstance(value, str):
        value = {"text": value}
    if not isinstance(value, Mapping):
        raise TypeError(f"{argument} must be a dict or a string, not {type(value).__name__}")
    if "text" in value:
        require_text(f"{argument}['text']", value["text"])
    return value


def _overflow(case: Case, limit: int) -> list[Issue]:
    texts = {case.task, case.query, case.output, *(source.content for source in case.sources)}
    if (tokens := sum(count_tokens(text)[0] for text in texts)) <= limit:
        return []
    said = f"The specification and the output take about {tokens} tokens, over the limit of {limit}"
    fix = "Shorten the sources or the output, or use a model with a larger window."
    return [
        Issue(
            type="overflow",
            summary=said,
            severity=Level.FAILURE,
            confidence=0.9,
            evidence=[],
            recommendation=fix,
        )
    ]


def _answer(outcome: Outcome, started: float) -> dict[str, Any]:
    fixes = (issue.recommendation for issue in outcome.failures if issue.recommendation)
    return outcome.to_dict() | {
        "failures": list(map(finding, outcome.failures)),
        "suggestions": list(dict.fromkeys(fixes)),
        "detectors_skipped": outcome.abstained,
        "detectors_failed": outcome.crashed,
        "unread": outcome.unread,
        "evaluation_time_ms": round((time.monotonic() - started) * 1000),
    }
