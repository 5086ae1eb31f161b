"""Runs detectors over a trace."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pisama._engine.guarded import told_once
from pisama._engine.ids import assign_ids
from pisama._engine.loading import TraceInput, load_traces, plug_in_failures, restore_facts
from pisama._engine.registry import rules, select
from pisama._engine.runner import Assessment, assess
from pisama._model import Issue, Level, Trace
from pisama._model.facts import StoredFacts
from pisama._text.evidence import cite, mask_issue
from pisama._text.masking import mask

PLUG_IN = "plug-in"
"""Starts the `detector_name` of the assessment for a plug-in that did not load."""
READER = "reader"
"""The `detector_name` of the assessment for input of which much was not understood."""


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
        return [issue for issue in self.issues if issue.severity >= Level.FAILURE]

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
        result.warnings = list(dict.fromkeys(result.warnings + other.warnings))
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
    restore_facts(trace)
    assessments = [assess(rule, trace) for rule in select(names, trace.format, exclude)]
    issues = sorted(_finish(_distinct(assessments), trace), key=lambda issue: -issue.severity)
    return AnalyzeResult(
        issues=[issue for issue in issues if issue.severity >= Level.WARNING],
        trace_id=trace.trace_id,
        detectors_run=len(assessments),
        execution_time_ms=(time.perf_counter() - started) * 1000,
        detector_assessments=[each.to_dict() for each in assessments] + _gaps(trace),
        advice=[issue for issue in issues if issue.severity < Level.WARNING],
        warnings=[mask(text) for text in (*trace.warnings, trace.incomplete) if text],
    )


def _gaps(trace: Trace) -> list[dict[str, Any]]:
    gaps = _missing_plug_ins(trace)
    if trace.incomplete:
        reason = mask(trace.incomplete)
        gaps.append({"detector_name": READER, "assessment": "error", "reason": reason})
    return gaps


def _missing_plug_ins(trace: Trace) -> list[dict[str, Any]]:
    """Their rules did not run, so what was found is not all that there is to find."""
    missing = plug_in_failures()
    if isinstance(trace.facts, StoredFacts):
        reason = (
            f"the trace was stored from the format {trace.format}, whose package is not installed"
        )
        missing.append((trace.format, mask(reason)))
    return [
        {"detector_name": f"{PLUG_IN} {name}", "assessment": "error", "reason": reason}
        for name, reason in missing
    ]


def _distinct(assessments: list[Assessment]) -> list[Issue]:
    """Drop each issue whose first span is cited, as gravely, by a detector that it defers to."""
    issues = [issue for each in assessments for issue in each.issues]
    defers_to = {
        each.name: rules()[each.name].load().defers_to for each in assessments if each.issues
    }
    severities = {
        (issue.type, span_id): issue.severity
        for issue in sorted(issues, key=lambda issue: issue.severity)
        for item in issue.evidence
        for span_id in item.get("span_ids", ())
    }

    def is_covered(issue: Issue) -> bool:
        level = Level.FAILURE if issue.severity >= Level.FAILURE else Level.WARNING
        return any(
            severities.get((other, span_id), 0) >= level
            for other in defers_to.get(issue.type, ())
            for item in issue.evidence[:1]
            for span_id in item.get("span_ids", ())
        )

    return told_once([issue for issue in issues if not is_covered(issue)])


def _finish(issues: list[Issue], trace: Trace) -> list[Issue]:
    """Add what every issue has: masking, a stable id, and the spawn and result of each child."""
    if not issues:
        return []
    agents = {agent.agent_id: agent for agent in trace.agents}
    wanted = {i for issue in issues for item in issue.evidence for i in item.get("span_ids", ())}
    wanted.update(i for agent in trace.agents for i in (agent.spawn_id, agent.result_id) if i)
    spans = {span.span_id: span for span in trace.spans if span.span_id in wanted}
    elsewhere = {agent.file for agent in trace.agents if agent.separate}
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
        mask_issue(issue)
        for item in issue.evidence:
            item["file"], item["line"] = item.get("file") or trace.file, item.get("line")
        kept.append(issue)
    assign_ids(kept, trace)
    return kept
