"""Checks whose result comes later: they run in the background, or write to a log."""

from dataclasses import dataclass, replace

from pisama._detectors.claims import _checks, _outputs
from pisama._model import Action, Span, SpanKind, SpanStatus, jobs
from pisama._model.patterns import LazyPattern
from pisama._model.tools import LOOKING

_LOG_FILE = LazyPattern(r"""(?:>|tee(?<!\wtee)(?: -a)? ) ?["']?([\w./-]+\.(?:log|txt|out))\b""")
_LOGS = (".log", ".txt", ".out")
_MOST_OPEN = 8
_STEPS_TO_READ = 20
"""For how long after a check has ended its output is taken to be read as its result."""


@dataclass
class _Pending:
    launch: Span
    job: str | None
    logs: list[str]
    has_ended: bool
    was_read: bool = False
    steps_since_end: int = 0


def with_late_results(spans: list[Span]) -> list[Span]:
    """One agent's spans, in which each step that brings a check's result stands for that check.

    Rules can then read it like any other run. A launch in the background counts as unfinished.
    """
    pending: list[_Pending] = []
    settled = []
    for span in spans:
        if pending:
            pending = _still_of_interest(pending)
        if pending and (result := _result_in(span, pending)):
            settled.append(result)
            continue
        if pending and (kinds := _checks.kinds_of(span)):
            # A new run of the check makes the old log history.
            pending = [old for old in pending if not kinds & _checks.kinds_of(old.launch)]
        launched = _launched_by(span) if span.command else None
        if launched:
            pending = [*pending[-_MOST_OPEN:], launched]
        is_running = launched and not launched.has_ended
        settled.append(replace(span, status=SpanStatus.IN_PROGRESS) if is_running else span)
    return settled


def _still_of_interest(pending: list[_Pending]) -> list[_Pending]:
    for check in pending:
        check.steps_since_end += check.has_ended
    return [check for check in pending if check.steps_since_end <= _STEPS_TO_READ]


def _launched_by(call: Span) -> _Pending | None:
    if not call.command or not call.ran:
        return None
    job = jobs.job_started_by(call)
    logs = _LOG_FILE.findall(call.command) if any(map(call.command.__contains__, _LOGS)) else []
    if not (job or logs) or not _checks.kinds_of(call):
        return None
    return _Pending(launch=call, job=job, logs=logs, has_ended=job is None)


def _result_in(span: Span, pending: list[_Pending]) -> Span | None:
    for check in reversed(pending):
        if check.job and (status := jobs.notice_of(span, check.job)):
            check.has_ended = True
            if status is SpanStatus.OK and check.was_read:
                return replace(span, kind=SpanKind.SYSTEM)  # No news: its output has said more.
            return _as_run(span, check, status)
        if _reads_output(span, check):
            return _read_result(span, check)
    return None


def _reads_output(span: Span, check: _Pending) -> bool:
    from pisama._shell.effects import only_reads

    if not span.ran:
        return False
    names_job = check.job and jobs.asks_after(span, check.job)
    if not names_job and not any(log in span.input_text for log in check.logs):
        return False
    if span.command:
        return only_reads(span.command)
    return span.action in (*LOOKING, Action.WAIT)


def _read_result(read: Span, check: _Pending) -> Span | None:
    status = jobs.polled_status(read)
    run = _as_run(read, check, status or SpanStatus.OK)
    has_verdict = _checks.is_red(run) or _outputs.shows_passes(run)
    if status is SpanStatus.IN_PROGRESS:
        return _as_run(read, check, SpanStatus.OK) if has_verdict else run
    if check.has_ended and not has_verdict:
        return None
    check.was_read = has_verdict
    return run


def _as_run(span: Span, check: _Pending, status: SpanStatus) -> Span:
    launch = check.launch
    return replace(span, kind=launch.kind, action=Action.RUN, command=launch.command, status=status)
