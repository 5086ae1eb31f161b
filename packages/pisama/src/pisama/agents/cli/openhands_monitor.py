"""Analyse a finished OpenHands session. Exit 0: clean; 1: failures or gaps; 2: no analysis."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pisama._reports.wording import printable
from pisama.agents.atif import DEFAULT_TIMEOUT_SECONDS, AtifAnalyzeResult
from pisama.agents.openhands_adapter import OpenHandsEventStreamAdapter

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    adapter = OpenHandsEventStreamAdapter(
        api_url=options.api_url, project_id=options.project_id, timeout_seconds=options.timeout
    )
    try:
        if not options.session_dir.is_dir():
            raise ValueError(f"{options.session_dir} does not exist, or is not a directory")
        result = adapter.on_session_complete(options.session_dir)
    except Exception as error:  # Also httpx's errors, which a local run cannot import.
        print(printable(f"error: {error}"), file=sys.stderr)
        return 2
    if options.json:
        print(json.dumps(result.raw, indent=2, default=str))
    else:
        print("\n".join(map(printable, _lines(result))))
    return int(result.has_failures or not result.analysis_complete)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pisama-openhands-monitor", description=__doc__)
    add = parser.add_argument
    add("session_dir", type=Path, help="holds agent/trajectory.json, trajectory.json or events/")
    add("--api-url", help="analyse at this service instead of in this process")
    add("--timeout", type=float, default=DEFAULT_TIMEOUT_SECONDS, help="seconds for a request")
    add("--project-id", help="passed on to the service")
    add("--json", action="store_true", help="print one JSON object instead of text")
    return parser


def _lines(result: AtifAnalyzeResult) -> Iterator[str]:
    yield f"trace_id: {result.trace_id}"
    yield f"source:   {result.source_path or 'the events'}"
    yield f"spans:    {result.span_count}"
    yield f"tokens:   {result.total_tokens}"
    yield f"score:    {result.trajectory_score:.3f} (1 is best)"
    yield ""
    if not result.analysis_complete:
        gaps = [*result.detectors_failed, *result.unresolved_trajectory_refs]
        yield f"The analysis is incomplete: {', '.join(gaps) or result.detection_status}"
    if result.has_failures:
        yield f"{result.failure_count} failure(s) detected:"
    elif result.analysis_complete:
        yield "No failures detected."
    for each in (*result.failures, *result.warnings):
        yield f"  [{each.severity.upper()}] {each.detector}: {each.description or each.title}"
        for item in each.evidence:
            yield f"    step {item.get('step')}: {item.get('excerpt')}"
        if each.suggested_fix:
            yield f"    Fix: {each.suggested_fix}"
