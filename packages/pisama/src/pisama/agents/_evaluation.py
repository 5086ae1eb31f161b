"""The answers of the evaluate route. Nothing here uses the network."""

import math
import time
from collections.abc import Mapping
from typing import Any

from pisama._engine.analysis import analyze
from pisama._engine.loading import TraceInput
from pisama._engine.registry import find_detector
from pisama._model import FAILURE, Issue, require_text, text_of
from pisama._text.evidence import excerpt
from pisama._text.tokens import count_tokens
from pisama.agents._case import DEFAULT_RULES, Case
from pisama.agents._findings import assessed, finding
from pisama.agents._options import require_number

_ROLES = {
    "generator": DEFAULT_RULES,
    "planner": ("derailment", "specification"),
    "evaluator": ("hallucination", "derailment"),
}


def evaluate_trace(trace: TraceInput, detectors: list[str] | None = None) -> dict[str, Any]:
    started = time.monotonic()
    analysis = analyze(trace, detectors or None)
    judged, abstained, crashed = assessed(analysis)
    failures = [finding(issue) for issue in analysis.critical_issues]
    warnings = [finding(issue) for issue in analysis.issues if issue.severity < FAILURE]
    answer = _answer(failures, judged, abstained, crashed, started)
    doubt = {"verdict": "unknown"} if analysis.warnings and not failures else {}
    return answer | doubt | {"warnings": warnings, "unread": analysis.warnings}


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
    case = Case(answer["text"] if "text" in answer else text_of(dict(answer)), context, math.inf)
    names = [find_detector(name).name for name in detectors or ()]
    # A plan has to cover its task, while an answer need not repeat it.
    strict = bool(names) or agent_role == "planner"
    names = list(dict.fromkeys(names or [*_ROLES[agent_role], *case.extras]))
    if context_limit is not None:
        require_number("context_limit", context_limit, 1)
        names = [name for name in names if name != "overflow"]
    crashed = {}
    for name in names:
        try:
            case.judge(name, strict=strict)
        except Exception as error:
            crashed[name] = excerpt(f"{type(error).__name__}: {error}")
    if context_limit is not None:
        case.issues += _overflow(case, context_limit)
        case.judged.append("overflow")
    return _answer(list(map(finding, case.issues)), case.judged, case.skipped, crashed, started)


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
    return [Issue("overflow", said, FAILURE, 0.9, [], fix)]


def _answer(
    failures: list[dict[str, Any]],
    judged: list[str],
    abstained: dict[str, str],
    crashed: dict[str, str],
    started: float,
) -> dict[str, Any]:
    doubt = 1 if crashed else max((each["confidence"] for each in failures), default=0)
    return {
        "passed": not (failures or crashed),
        "verdict": "failed" if failures else "passed" if judged and not crashed else "unknown",
        "score": round(1.0 - doubt, 2),
        "failures": failures,
        "suggestions": list(dict.fromkeys(filter(None, (f["suggested_fix"] for f in failures)))),
        "detectors_run": judged,
        "detectors_skipped": abstained,
        "detectors_failed": crashed,
        "evaluation_time_ms": round((time.monotonic() - started) * 1000),
    }
