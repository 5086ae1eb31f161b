"""The analysis of one file or run folder, as a worker does it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pisama._engine.analysis import run
from pisama._engine.loading import read, reader_for
from pisama._engine.stats import stats
from pisama._model import WARNING, AgentOutcome, Issue, Trace, TraceError
from pisama._model.errors import NotATraceError
from pisama._readers.source import Source
from pisama._text.evidence import excerpt
from pisama._text.scrubbing import scrub_spans

Status = Literal["clean", "issues", "skipped", "parse_error", "analysis_error"]
LOG_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".sse", ".yaml", ".yml", ".sqlite", ".db"}


@dataclass
class AgentSummary:
    agent_id: str
    parent_id: str | None
    label: str
    outcome: AgentOutcome
    calls: int
    tokens: int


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
    stats: dict[str, Any] = field(default_factory=lambda: stats(Trace()))
    unknown_records: dict[str, int] = field(default_factory=dict)
    """How many records of each type the reader did not know, and passed over."""
    title: str | None = None
    last_active: datetime | None = None
    reward: float | None = None
    agents: list[AgentSummary] = field(default_factory=list)
    detector_assessments: list[dict[str, Any]] = field(default_factory=list)
    execution_time_ms: float = 0
    _view: Any = field(default=None, repr=False, compare=False)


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

    def __call__(self, path: Path, named: bool) -> list[FileResult]:
        skipped = [FileResult(str(path), "skipped")]
        source = Source(path, read_only=True)
        results = []
        try:
            if not named and not self._worth_reading(source):
                return skipped
            reader = reader_for(source, self.reader)
            if not named and reader.is_part(source):
                return []
            for trace in read(source, reader):
                results.append(self._analyse(trace))
        except Exception as error:
            if isinstance(error, NotATraceError) and not named:
                return skipped
            results.append(failure(path, error))
        return results

    def _worth_reading(self, source: Source) -> bool:
        assert source.path
        if source.is_folder:
            return True
        wanted = {".jsonl"} if self.reader else LOG_SUFFIXES
        if not (source.suffixes & wanted and source.path.is_file()):
            return False
        return not self.since or source.path.stat().st_mtime >= self.since.timestamp()

    def _analyse(self, trace: Trace) -> FileResult:
        times = (span.end_time or span.start_time for span in trace.spans if span.timed)
        last_active = max(times, default=None)
        if self.since and last_active and last_active < self.since:
            return FileResult(trace.file or "", "skipped")
        if self.scrub:
            scrub_spans(trace)
        analysis = run(trace, self.detectors, self.exclude)
        found = analysis.issues + analysis.advice
        issues = [issue for issue in found if issue.id not in self.silence]
        result = FileResult(
            file=trace.file or "",
            status="issues" if issues and issues[0].severity >= WARNING else "clean",
            format=trace.format,
            trace_id=trace.trace_id,
            warnings=trace.warnings,
            issues=issues,
            silenced=[issue for issue in found if issue.id in self.silence],
            stats=stats(trace),
            unknown_records=trace.metadata.custom.get("unknown_records", {}),
            title=trace.metadata.title and excerpt(trace.metadata.title, 100),
            last_active=last_active,
            reward=trace.metadata.reward,
            agents=_summarise_agents(trace),
            detector_assessments=analysis.detector_assessments,
            execution_time_ms=analysis.execution_time_ms,
        )
        if crashes := [
            f"{each['detector_name']} crashed ({each['reason']})"
            for each in analysis.detector_assessments
            if each["assessment"] == "error"
        ]:
            result.status = "analysis_error"
            result.error = {"type": "DetectorError", "message": "; ".join(crashes)}
        result._view = self.view and self.view(trace, result)
        return result


def failure(path: Path, error: BaseException) -> FileResult:
    unreadable = isinstance(error, TraceError)
    return FileResult(
        str(path),
        "parse_error" if unreadable else "analysis_error",
        error={
            "type": type(error).__name__,
            "message": str(error) if unreadable else f"{path}: the analysis stopped: {error!r}",
        },
    )


def _summarise_agents(trace: Trace) -> list[AgentSummary]:
    calls: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for span in trace.spans:
        calls[span.agent_id] += span.action is not None
        tokens[span.agent_id] += span.usage.total if span.usage else 0
    return [
        AgentSummary(
            agent.agent_id,
            agent.parent_id,
            excerpt(agent.label, 80),
            agent.outcome,
            calls[agent.agent_id],
            tokens[agent.agent_id],
        )
        for agent in trace.agents
        if not agent.internal
    ]
