"""The answers of the ATIF route. Nothing here uses the network."""

from collections.abc import Sequence
from typing import Any

from pisama._engine.analysis import run
from pisama._model import Issue, Level, Span, Trace
from pisama._readers._values import count, object_at
from pisama._readers.atif import read_trajectory
from pisama._readers.source import Source
from pisama.agents._findings import finding, sort_out

_NOT_DONE = ("false_success", "unfinished_run", "weakened_check")


def diagnose(chain: Sequence[Source]) -> list[dict[str, Any]]:
    """An answer for each file of a continuation chain.

    The run is analysed whole, as a loop or the proof of a claim may cross files. An issue goes to
    the last file that it cites.
    """
    trace = read_trajectory(chain[0])
    analysis = run(trace)
    judged, abstained, crashed = sort_out(analysis.detector_assessments)
    parts = _parts(trace, chain)
    part_of = {span.span_id: number for number, spans in enumerate(parts) for span in spans}
    issues: list[list[Issue]] = [[] for _ in chain]
    for issue in analysis.issues:
        cited = (part_of.get(i, 0) for item in issue.evidence for i in item.get("span_ids", ()))
        issues[max(cited, default=0)].append(issue)
    whole_run = {
        "detection_status": "partial" if crashed else "complete",
        "detectors_run": judged,
        "detectors_skipped": abstained,
        "detectors_failed": crashed,
        "task_completion_score": _completion(trace, analysis.issues),
    }
    return [
        {"trace": _counts(trace, source.data, spans), "diagnosis": _findings(found) | whole_run}
        for source, spans, found in zip(chain, parts, issues, strict=True)
    ]


def _parts(trace: Trace, chain: Sequence[Source]) -> list[list[Span]]:
    """The spans of each file, with those of the sub-agents that it starts."""
    parts: dict[str | None, list[Span]] = {source.file: [] for source in chain}
    current = parts[chain[0].file]
    for span in trace.spans:
        current = parts.get(span.file, current)
        current.append(span)
    return list(parts.values())


def _counts(trace: Trace, document: dict[str, Any], spans: list[Span]) -> dict[str, Any]:
    totals, session = object_at(document, "final_metrics"), document.get("session_id")
    stated = count(totals, "total_prompt_tokens") + count(totals, "total_completion_tokens")
    summed = sum(span.usage.total for span in spans if span.usage)
    times = [span.start_time for span in spans if span.timed]
    seconds = (max(times) - min(times)).total_seconds() if times else 0
    return {
        "trace_id": trace.trace_id,
        "span_count": len(spans),
        "total_tokens": max(stated, summed),
        "span_token_total": summed,
        "total_duration_ms": round(seconds * 1000),
        "atif_schema_version": document["schema_version"],
        "atif_session_id": None if session is None else str(session),
        "topology_complete": not trace.facts.unresolved,
        "unresolved_trajectory_refs": trace.facts.unresolved,
        "warnings": trace.warnings,
    }


def _findings(issues: list[Issue]) -> dict[str, Any]:
    failures = [finding(i) | {"category": i.type} for i in issues if i.severity >= Level.FAILURE]
    # Issues come with the most serious first, so that is the one which stays for each detector.
    scores = {issue.type: (100 - issue.severity) / 100 for issue in reversed(issues)}
    return {
        "has_failures": bool(failures),
        "failure_count": len(failures),
        "all_detections": failures,
        "warnings": [finding(issue) for issue in issues if issue.severity < Level.FAILURE],
        "trajectory_score": min(scores.values(), default=1.0),
        "score_breakdown": scores,
    }


def _completion(trace: Trace, issues: list[Issue]) -> float:
    doubts = [i.confidence for i in issues if i.type in _NOT_DONE and i.outcome != "recovered"]
    return round(1 - max([*doubts, 0.5 if trace.cut_short else 0.0]), 2)
