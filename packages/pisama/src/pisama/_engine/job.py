"""The analysis of one file or run folder, as a worker does it."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec

from pisama._detectors.teams._footprint import Footprint, footprint
from pisama._engine.analysis import PLUG_IN, READER, run
from pisama._engine.ids import silencers
from pisama._engine.loading import read, reader_for
from pisama._engine.search import LOG_SUFFIXES, looks_like_a_log
from pisama._engine.stamps import Stamp
from pisama._engine.stats import Account, Tally, account_of, has_unlogged_child, partly_logged
from pisama._model import UNTIMED, AgentOutcome, Issue, Level, Trace, TraceError
from pisama._model.errors import NotATraceError
from pisama._readers.source import Source
from pisama._text.evidence import excerpt
from pisama._text.masking import mask
from pisama._text.scrubbing import NameScrubber, scrub_spans

Status = Literal["clean", "issues", "skipped", "parse_error", "analysis_error"]
Activity = tuple[datetime | None, datetime | None]
"""When a run was first and last active."""


@dataclass
class AgentSummary:
    agent_id: str
    parent_id: str | None
    label: str
    outcome: AgentOutcome
    calls: int
    tokens: int
    complete: bool = True
    """False where the log lacks some of its steps. `calls` and `tokens` are then lower bounds."""
    cost: dict[str, Any] | None = None
    """Of its own logged requests, as in `stats`. None where the run was not priced."""


@dataclass
class FileResult:
    """What one run in a file gave, or why the file gave nothing."""

    file: str
    status: Status
    format: str | None = None
    trace_id: str | None = None
    error: dict[str, str] | None = None
    """The `type` and `message` of what kept the analysis from being whole."""
    warnings: list[str] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    """The most serious first, advice included."""
    silenced: list[Issue] = field(default_factory=list)
    stats: dict[str, Any] = field(default_factory=lambda: Tally().to_dict())
    unknown_records: dict[str, int] = field(default_factory=dict)
    """How many records of each type the reader did not know, and passed over."""
    title: str | None = None
    last_active: datetime | None = None
    reward: float | None = None
    agents: list[AgentSummary] = field(default_factory=list)
    detector_assessments: list[dict[str, Any]] = field(default_factory=list)
    execution_time_ms: float = 0.0
    silenced_by: dict[str, str] = field(default_factory=dict)
    """For the id of each silenced issue, the ignored id that fits it."""
    usage_complete: bool = True
    """False where more tokens were used than the log shows. `stats` then has a lower bound."""
    reported_elsewhere: list[dict[str, str]] = field(default_factory=list)
    """Issues in a history that it shares with another run: their `type`, `id` and `file` there."""
    first_active: datetime | None = None
    _account: Account | None = field(default=None, repr=False, compare=False)
    _share: Tally = field(default_factory=Tally, repr=False, compare=False)
    """What it adds to the counts of the whole input."""
    _copy_of: str | None = field(default=None, repr=False, compare=False)
    _view: Any = field(default=None, repr=False, compare=False)
    _notes: bytes = field(default=b"", repr=False, compare=False)
    """What `Job.notes` gave, as MessagePack."""
    _footprint: Footprint | None = field(default=None, repr=False, compare=False)


@dataclass
class Examined:
    """What came of one file."""

    results: list[FileResult] = field(default_factory=list)
    passed_over: list[Activity] = field(default_factory=list)
    """Of the runs outside the period."""
    is_part: bool | None = None
    """Whether it is read with another file, which those beside it decide. None if not asked."""
    stamp: Stamp | None = None
    """Where the job is `cached`, and the same files are sure to give the same again."""


@dataclass(frozen=True)
class Job:
    """What to do with each file."""

    detectors: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    reader: str | None = None
    """Accept this format alone."""
    since: datetime | None = None
    silence: frozenset[str] = frozenset()
    scrub: bool = False
    view: Callable[[Trace, FileResult], Any] | None = None
    """Takes from a trace what a report needs, so that the trace stays in the worker."""
    until: datetime | None = None
    """With `since`, the period in which a run must have been active. A run is taken whole."""
    notes: Callable[[Trace], msgspec.Struct] | None = None
    """Takes a few masked facts from a trace. They rest on nothing else, so they may be stored."""
    cached: bool = False
    """A command keeps results in the user's cache folder, if `reader` names one that allows it."""

    def __call__(self, path: Path, named: bool) -> Examined:
        examined = Examined(stamp=Stamp.of(path) if self.cached else None)
        skipped = [FileResult(str(path), "skipped")]
        source = Source(path, read_only=True)
        reader = None
        try:
            if self.is_too_old(path, named):
                return Examined()
            if not named and not _may_be_a_log(source):
                return replace(examined, results=skipped)
            reader = reader_for(source, self.reader)
            examined.is_part = None if named else reader.is_part(source)
            if examined.is_part:
                return examined
            if examined.stamp:
                source.will_look_up = partial(examined.stamp.add_search, reader)
            for position, trace in enumerate(read(source, reader)):
                if self.covers(*(activity := _activity(trace))):
                    examined.results.append(self._analyse(trace, position, activity))
                else:
                    examined.passed_over.append(activity)
        except Exception as error:
            if not named and isinstance(error, NotATraceError):
                return replace(examined, results=skipped)
            # A broken file may have been a trace if a reader knew it, or if its name says so.
            is_broken = type(error) is TraceError
            if not named and is_broken and reader is None and not self.is_named_like_a_log(path):
                return Examined(skipped)
            examined.results.append(failure(path, error))
        return examined

    def is_named_like_a_log(self, path: Path) -> bool:
        wanted = {".jsonl"} if self.reader else LOG_SUFFIXES
        return any(suffix.lower() in wanted for suffix in path.suffixes)

    def covers(self, first_active: datetime | None, last_active: datetime | None) -> bool:
        """Whether a run was active in the period. One without times may have been."""
        ends_before = self.since and last_active and last_active < self.since
        starts_after = self.until and first_active and first_active >= self.until
        return not (ends_before or starts_after)

    def is_too_old(self, path: Path, named: bool) -> bool:
        """A file that a search found, and that was last written before the period."""
        with suppress(OSError):
            if self.since and not named and path.is_file():
                return path.stat().st_mtime < self.since.timestamp()
        return False

    def _analyse(self, trace: Trace, position: int, activity: Activity) -> FileResult:
        first_active, last_active = activity
        if self.scrub:
            scrub_spans(trace)
        analysis = run(trace, self.detectors, self.exclude)
        found = analysis.issues + analysis.advice
        silenced_by = silencers(found, trace, self.silence) if self.silence else {}
        issues = [issue for issue in found if issue.id not in silenced_by]
        partly = partly_logged(trace)
        result = FileResult(
            file=trace.file or "",
            status="issues" if issues and issues[0].severity >= Level.WARNING else "clean",
            format=trace.format,
            trace_id=trace.trace_id,
            warnings=analysis.warnings,
            issues=issues,
            silenced=[issue for issue in found if issue.id in silenced_by],
            silenced_by=silenced_by,
            usage_complete=not any((partly, trace.incomplete, has_unlogged_child(trace))),
            _account=account_of(trace, found, position),
            unknown_records=trace.metadata.custom.get("unknown_records", {}),
            title=trace.metadata.title and excerpt(trace.metadata.title, 100),
            first_active=first_active,
            last_active=last_active,
            reward=trace.metadata.reward,
            agents=_summarise_agents(trace, partly),
            detector_assessments=analysis.detector_assessments,
            execution_time_ms=analysis.execution_time_ms,
            _footprint=footprint(trace),
        )
        if crashes := [
            _describe_error(each)
            for each in analysis.detector_assessments
            if each["assessment"] == "error"
        ]:
            result.status = "analysis_error"
            result.error = {"type": "DetectorError", "message": "; ".join(crashes)}
        if self.notes:
            result._notes = msgspec.msgpack.encode(self.notes(trace))
        result._view = self.view and self.view(trace, result)
        _mask_names(result)  # Last, as the view finds agents and spans by them.
        return result


def _activity(trace: Trace) -> Activity:
    timed = [span for span in trace.spans if span.start_time != UNTIMED]
    first = min((span.start_time for span in timed), default=None)
    return first, max((span.end_time or span.start_time for span in timed), default=None)


def _mask_names(result: FileResult) -> None:
    """An agent, a span or a run may be named by an address or a phone number."""
    name = NameScrubber().scrub
    result.trace_id = name(result.trace_id)
    result.unknown_records = name(result.unknown_records)
    for agent in result.agents:
        agent.agent_id, agent.parent_id = name(agent.agent_id), name(agent.parent_id)
    mask_names_in([*result.issues, *result.silenced], name)


def mask_names_in(issues: list[Issue], name: Callable[[Any], Any]) -> None:
    for issue in issues:
        issue.agents, issue.event = name(issue.agents), name(issue.event)
        for item in issue.evidence:
            item["span_ids"] = name(item.get("span_ids", []))


def _may_be_a_log(source: Source) -> bool:
    """By its name or, under any other name, by how it starts."""
    if source.is_folder:
        return True
    if not (source.path and source.path.is_file()):
        return False  # A pipe or a device, which might never end.
    return bool(source.suffixes & LOG_SUFFIXES) or looks_like_a_log(source.start)


def _describe_error(assessment: dict[str, Any]) -> str:
    name, reason = assessment["detector_name"], assessment["reason"]
    return (
        str(reason) if name == READER or name.startswith(PLUG_IN) else f"{name} crashed ({reason})"
    )


def failure(path: Path, error: BaseException) -> FileResult:
    unreadable = isinstance(error, TraceError)
    message = str(error) if unreadable else f"{path}: the analysis stopped: {error!r}"
    return FileResult(
        str(path),
        "parse_error" if unreadable else "analysis_error",
        usage_complete=False,
        error={"type": type(error).__name__, "message": mask(message)},
    )


def _summarise_agents(trace: Trace, partly: set[str]) -> list[AgentSummary]:
    calls: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for span in trace.spans:
        if span.action is not None:
            calls[span.agent_id] += 1
        if span.usage:
            tokens[span.agent_id] += span.usage.total
    for agent in trace.agents:
        if (name := agent.agent_id) in partly:
            calls[name] = max(calls[name], agent.reported_calls)
            tokens[name] = max(tokens[name], agent.reported_tokens)
    return [
        AgentSummary(
            agent_id=agent.agent_id,
            parent_id=agent.parent_id,
            label=excerpt(agent.label, 80),
            outcome=agent.outcome,
            calls=calls[agent.agent_id],
            tokens=tokens[agent.agent_id],
            complete=agent.agent_id not in partly,
        )
        for agent in trace.agents
        if not agent.internal
    ]
