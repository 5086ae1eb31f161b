"""One run's part of the page. This runs in the worker that holds the trace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timezone
from itertools import islice

from pisama._engine.job import FileResult
from pisama._model import Evidence, Trace
from pisama._model.digests import digest
from pisama._reports.costs import shares_cached_for_an_hour
from pisama._reports.html.lanes import cast_of, lanes_of
from pisama._reports.html.quoting import Quoter
from pisama._reports.html.shapes import Citation, RunView, Step, Transcript
from pisama._reports.html.shared_files import shared_files
from pisama._reports.html.steps import Steps
from pisama._reports.wording import printable
from pisama._text.evidence import describe, excerpt
from pisama._text.prices import cost_of
from pisama._text.scrubbing import NameScrubber

_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_OPENING_SPANS = 3
_SEARCHED_PROMPTS, _SEARCHED_LENGTH, _SEARCHED_AGENTS = 6, 120, 12


def render_run(trace: Trace, result: FileResult) -> RunView:
    issues = [*result.issues, *result.silenced]
    cited = {key for issue in issues for item in issue.evidence for key in item.get("span_ids", ())}
    quoter, cast = Quoter(), cast_of(trace)
    lanes = lanes_of(trace, cast, quoter)
    steps = Steps(trace, cast, quoter, cited)
    steps.follow_children(lanes)
    steps.quote()
    shared = shared_files(steps.spans, steps.steps)
    for file in shared:
        file.path = quoter.quote(file.path, len(file.path))
    transcript = Transcript(
        origin=round(steps.origin.timestamp() * 1000) if steps.origin else None,
        folder=quoter.name(next((span.cwd for span in trace.spans if span.cwd), "")),
        sources=list(map(file_name, steps.sources)),
        is_workflow=cast.is_workflow,
        lanes=lanes,
        steps=steps.steps,
        shared_files=shared,
    )
    return RunView(
        id=_run_id(trace),
        transcript=transcript.pack(),
        sources=transcript.sources,
        citations={
            issue.id: [_citation(item, steps) for item in issue.evidence] for issue in issues
        },
        prompts=list(islice(_prompts(steps.steps), _SEARCHED_PROMPTS)),
        agents=[lane.name for lane in lanes[1:] if not lane.internal][:_SEARCHED_AGENTS],
        usd_by_day=_usd_by_day(trace),
        cached_for_an_hour=shares_cached_for_an_hour(trace.spans),
    )


def file_name(path: str) -> str:
    """A log's path, spelt alike wherever the page holds it."""
    return printable(NameScrubber().scrub(path))


def _run_id(trace: Trace) -> str:
    """It stays when the log moves or grows. Runs may share any trace id but a UUID."""
    if _UUID.fullmatch(trace.trace_id):
        return trace.trace_id
    opening = [excerpt(describe(span)) for span in trace.spans[:_OPENING_SPANS]]
    return digest(trace.trace_id, os.path.basename(trace.file or ""), *opening)


def _citation(item: Evidence, steps: Steps) -> Citation | None:
    position = steps.position.get(next(iter(item.get("span_ids", ())), None))
    if position is None:
        return None
    span, quoted = steps.spans[position], item.get("excerpt", "")
    quotes_result = bool(quoted) and quoted == excerpt(span.output_text)
    if span.result_line and span.result_line != span.line:
        is_result = item.get("line") == span.result_line
    else:
        is_result = quotes_result
    quotes_all = quotes_result or quoted in ("", excerpt(describe(span)))
    return Citation(position, is_result=is_result, quotes_all=quotes_all)


def _prompts(steps: list[Step]) -> Iterator[str]:
    for step in steps:
        if step.kind == "prompt" and step.parts:
            yield excerpt(step.parts[0][1], _SEARCHED_LENGTH)


def _usd_by_day(trace: Trace) -> dict[str, float]:
    """Without the work of agents whose own files are runs too."""
    elsewhere = {agent.agent_id for agent in trace.agents if agent.separate}
    days: dict[str, float] = defaultdict(float)
    for span in trace.spans:
        if span.usage and span.timed and span.agent_id not in elsewhere:
            day = span.start_time.astimezone(timezone.utc).date().isoformat()
            days[day] += cost_of(span) or 0
    return dict(days)
