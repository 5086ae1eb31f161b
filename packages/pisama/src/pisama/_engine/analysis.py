"""Runs detectors over a trace."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pisama._engine.loading import TraceInput, load_traces
from pisama._engine.registry import select
from pisama._model import FAILURE, WARNING, Abstain, Detector, Issue, Trace
from pisama._text.evidence import cite
from pisama._text.masking import mask


@dataclass
class AnalyzeResult:
    """What `analyze` found. `issues` holds warnings and failures, the most serious first."""

    issues: list[Issue]
    trace_id: str
    detectors_run: int
    execution_time_ms: float
    detector_assessments: list[dict[str, Any]] = field(default_factory=list)
    advice: list[Issue] = field(default_factory=list)
    """Findings with a severity under 40."""
    warnings: list[str] = field(default_factory=list)
    """Parts of the input that could not be read."""

    @property
    def has_issues(self) -> bool:
        return bool(self.issues)

    @property
    def critical_issues(self) -> list[Issue]:
        return [issue for issue in self.issues if issue.severity >= FAILURE]

    @property
    def has_detector_errors(self) -> bool:
        return any(each["assessment"] == "error" for each in self.detector_assessments)

    @property
    def assessment_reporting_complete(self) -> bool:
        return 0 < self.detectors_run <= len(self.detector_assessments)


def analyze(input_data: TraceInput, detectors: Sequence[str] | None = None) -> AnalyzeResult:
    """Analyse a path, JSON text, parsed JSON or a `Trace`, with the default or named detectors."""
    names = [detectors] if isinstance(detectors, str) else detectors
    result, *others = (run(trace, names) for trace in load_traces(input_data))
    for other in others:
        result.issues += other.issues
        result.advice += other.advice
        result.detector_assessments += other.detector_assessments
        result.execution_time_ms += other.execution_time_ms
    result.issues.sort(key=lambda issue: -issue.severity)
    return result


async def async_analyze(
    input_data: TraceInput, detectors: Sequence[str] | None = None
) -> AnalyzeResult:
    """`analyze`, in a thread."""
    import asyncio

    return await asyncio.to_thread(analyze, input_data, detectors)


def run(
    trace: Trace, names: Iterable[str] | None = None, exclude: Iterable[str] = ()
) -> AnalyzeResult:
    started = time.perf_counter()
    issues: list[Issue] = []
    assessments = []
    chosen = select(names, trace.format, exclude)
    for detector in chosen:
        found, assessment, reason = _assess(detector, trace)
        issues += found
        assessments.append(
            {"detector_name": detector.name, "assessment": assessment, "reason": reason}
        )
    issues = sorted(_finish(_distinct(issues, chosen), trace), key=lambda issue: -issue.severity)
    return AnalyzeResult(
        issues=[issue for issue in issues if issue.severity >= WARNING],
        trace_id=trace.trace_id,
        detectors_run=len(assessments),
        execution_time_ms=(time.perf_counter() - started) * 1000,
        detector_assessments=assessments,
        advice=[issue for issue in issues if issue.severity < WARNING],
        warnings=trace.warnings,
    )


def _assess(detector: Detector, trace: Trace) -> tuple[list[Issue], str, str | None]:
    if detector.formats and trace.format not in detector.formats:
        return [], "abstained", f"reads only {', '.join(detector.formats)}"
    try:
        issues = detector(trace)
    except Abstain as reason:
        return [], "abstained", str(reason)
    except Exception as error:
        return [], "error", mask(f"{type(error).__name__}: {error}")
    serious = any(issue.severity >= WARNING for issue in issues)
    return issues, "finding" if serious else "contract_satisfied", None


def _distinct(issues: list[Issue], chosen: list[Detector]) -> list[Issue]:
    """Drop each issue whose first span is cited, as gravely, by a detector that it defers to."""
    defers_to = {detector.name: detector.defers_to for detector in chosen}
    severities = {
        (issue.type, span_id): issue.severity
        for issue in sorted(issues, key=lambda issue: issue.severity)
        for item in issue.evidence
        for span_id in item.get("span_ids", ())
    }

    def is_covered(issue: Issue) -> bool:
        level = FAILURE if issue.severity >= FAILURE else WARNING
        return any(
            severities.get((other, span_id), 0) >= level
            for other in defers_to.get(issue.type, ())
            for item in issue.evidence[:1]
            for span_id in item.get("span_ids", ())
        )

    return [issue for issue in issues if not is_covered(issue)]


def _finish(issues: list[Issue], trace: Trace) -> list[Issue]:
    """Add what every issue has: masking, a stable id, and the spawn and result of each child."""
    if not issues:
        return []
    agents = {agent.agent_id: agent for agent in trace.agents}
    wanted = {i for issue in issues for item in issue.evidence for i in item.get("span_ids", ())}
    wanted.update(i for agent in trace.agents for i in (agent.spawn_id, agent.result_id))
    spans = {span.span_id: span for span in trace.spans if span.span_id in wanted}
    elsewhere = {agent.file for agent in trace.agents if agent.separate}
    seen: Counter[str] = Counter()
    kept = []
    for issue in issues:
        files = {item.get("file") for item in issue.evidence}
        if len(files) == 1 and files <= elsewhere:
            continue  # That file's own result reports it.
        cited = [
            spans[i] for item in issue.evidence for i in item.get("span_ids", ()) if i in spans
        ]
        issue.agents = issue.agents or list(dict.fromkeys(span.agent_id for span in cited))
        places = {(item.get("file"), item.get("line")) for item in issue.evidence}
        for agent in filter(None, map(agents.get, issue.agents)):
            for span_id, verb in ((agent.spawn_id, "is started"), (agent.result_id, "reports")):
                if span := spans.get(span_id or ""):
                    item = cite(span, f'"{agent.label}" {verb}', result=verb == "reports")
                    if (item["file"], item["line"]) not in places:
                        issue.evidence.append(item)
        issue.summary = mask(issue.summary)
        issue.recommendation = issue.recommendation and mask(issue.recommendation)
        for item in issue.evidence:
            item.update(description=mask(item.get("description", "")))
            item.update(file=item.get("file") or trace.file, line=item.get("line"))
        key = f"{trace.trace_id} {issue.type} {cited[0].span_id if cited else issue.summary}"
        seen[key] += 1
        issue.id = hashlib.sha256(f"{key} {seen[key]}".encode(errors="replace")).hexdigest()[:10]
        kept.append(issue)
    return kept
