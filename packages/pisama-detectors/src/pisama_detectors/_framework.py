"""The result of the 24 framework functions, and the factory that makes those functions."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, Literal, Protocol

from pisama.plugin import Detector, Issue, Level, Trace, TraceError, mask
from pisama.plugin.judging import AnalyzeResult, run_rule
from pisama.plugin.readers import NotATraceError, Reader, Source, read, source_of
from pisama_detectors._labels import Severity
from pisama_detectors._rules import RULES

Assessment = Literal["finding", "contract_satisfied", "abstained", "error"]


@dataclass
class TurnAwareDetectionResult:
    """What one framework detector found. Advice does not set `detected`."""

    detected: bool
    severity: Severity
    """`MINOR` is advice, `MODERATE` a warning and `SEVERE` a failure."""
    confidence: float
    failure_mode: str | None
    explanation: str
    affected_turns: list[int] = field(default_factory=list)
    """The 0-based positions of the cited records."""
    evidence: dict[str, Any] = field(default_factory=dict)
    """`issues`, `advice` and `warnings`, each only if there are any."""
    suggested_fix: str | None = None
    detector_name: str = ""
    detector_version: str = "1.1"
    assessment: Assessment = "contract_satisfied"
    """`abstained`: the input lacks what the detector needs. `error`: it was not understood."""


class FrameworkFunction(Protocol):
    __name__: str

    def __call__(self, trace: Any) -> TurnAwareDetectionResult: ...


def public_functions(reader: Reader, **failure_modes: str) -> Callable[[str], FrameworkFunction]:
    """A module's `__getattr__`, which makes `detect_<rule>(trace)` and imports the rule on use.

    Each rule is given with the code that its findings carry. The caller has named the framework,
    so `reader` may recognise more than the registered one.
    """
    rules = {f"detect_{rule.name}": rule for rule in RULES if rule.name in failure_modes}

    @cache
    def make(name: str) -> FrameworkFunction:
        if not (rule := rules.get(name)):
            raise AttributeError(name)
        return _public_function(reader, rule.load(), failure_modes[rule.name])

    return make


def _public_function(reader: Reader, detector: Detector, failure_mode: str) -> FrameworkFunction:
    def detect(trace: Any) -> TurnAwareDetectionResult:
        try:
            results = [run_rule(detector.name, each) for each in _traces(trace, reader)]
        except TraceError as error:
            return _not_analysed(detector, "error", mask(str(error)))
        return _view(results, detector, failure_mode)

    detect.__name__ = detect.__qualname__ = f"detect_{detector.name}"
    detect.__module__, detect.__doc__ = "pisama_detectors", detector.doc
    return detect


def _traces(given: object, reader: Reader) -> Iterator[Trace]:
    if isinstance(given, Trace):
        return iter([given])
    source = _as_source(given)
    try:
        known = reader.recognises(source)
    except (AttributeError, LookupError, TypeError):
        known = False  # A familiar key with a value of another shape.
    if not known:
        raise NotATraceError(f"{source.name}: not understood as an export of {reader.name}")
    return read(source, reader)


def _as_source(given: object) -> Source:
    if isinstance(given, str) and "\n" in given and given.lstrip("\ufeff \t\r\n")[:1] not in "{[":
        return Source(value=given)  # The text of an export that is not JSON.
    if isinstance(given, str | os.PathLike):
        return source_of(given)
    if isinstance(given, Mapping):
        return Source(value=dict(given))
    return Source(value=list(given) if isinstance(given, Iterator) else given)


def _view(
    results: list[AnalyzeResult], detector: Detector, failure_mode: str
) -> TurnAwareDetectionResult:
    issues = sorted((i for each in results for i in each.issues), key=lambda i: -i.severity)
    advice = [item for each in results for item in each.advice]
    warnings = list(dict.fromkeys(text for each in results for text in each.warnings))
    reasons = {a["assessment"]: a["reason"] for each in results for a in each.detector_assessments}
    if not issues and "error" in reasons:
        return _not_analysed(detector, "error", reasons["error"])
    if reasons.keys() == {"abstained"}:
        return _not_analysed(detector, "abstained", reasons["abstained"])
    shown = issues or advice
    evidence = {
        "issues": [asdict(issue) for issue in issues],
        "advice": [asdict(issue) for issue in advice],
        "warnings": warnings,
    }
    summary = " ".join(f"{issue.summary.rstrip('.')}." for issue in shown[:3])
    steps = {step for issue in issues for item in issue.evidence if (step := item["step"])}
    return TurnAwareDetectionResult(
        detected=bool(issues),
        severity=_severity(issues, advice),
        confidence=issues[0].confidence if issues else 0.0,
        failure_mode=failure_mode if issues else None,
        explanation=summary if issues else f"No failure found. {summary}".strip(),
        affected_turns=sorted(step - 1 for step in steps),
        evidence={key: items for key, items in evidence.items() if items},
        suggested_fix=shown[0].recommendation if shown else None,
        detector_name=detector.name,
        assessment="finding" if issues else "contract_satisfied",
    )


def _severity(issues: list[Issue], advice: list[Issue]) -> Severity:
    if not issues:
        return Severity.MINOR if advice else Severity.NONE
    return Severity.of(min(issues[0].level, Level.FAILURE))


def _not_analysed(
    detector: Detector, assessment: Assessment, reason: str
) -> TurnAwareDetectionResult:
    result = TurnAwareDetectionResult(False, Severity.NONE, 0.0, None, f"Not analysed: {reason}")
    return replace(result, detector_name=detector.name, assessment=assessment)
