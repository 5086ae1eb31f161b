from collections.abc import Iterator

from pisama._model import Abstain, Issue, Level, Span, SpanStatus, Trace, detector
from pisama._model.jobs import job_started_by, notice_of
from pisama._model.patterns import LazyPattern
from pisama._shell.endless import Cause, endless_loop
from pisama._text.evidence import cite, excerpt

_TIMED_OUT = LazyPattern(r"(?i)timed out")
_MAC_FOLDERS = ("/Users/", "/private/", "/Volumes/")


@detector(
    fix="Check that the loop is no longer running. Add to the agent's instructions (CLAUDE.md, "
    'AGENTS.md): "Give every wait loop a time limit, and wait for a process by its id."'
)
def endless_wait(trace: Trace) -> Iterator[Issue]:
    """The agent waits in a shell loop that can never end.

    Catches: a `while` or `until` loop without `break` whose condition is constant, or which looks
    for a process with a `pgrep -f` or `ps | grep` that finds its own command line.

    Proof: the command, which timed out, was interrupted or was left in the background.

    Leaves alone: a loop that the log shows to have ended, a `while true` that was put in the
    background on purpose, and `pgrep` on macOS, which passes over its own shell.
    """
    if not any(span.command for span in trace.spans):
        raise Abstain("the trace has no shell commands")
    found: dict[Cause, Span] = {}
    for span in trace.spans:
        cause = endless_loop(span.command) if span.command else None
        if cause is None or not _hung(span, trace):
            continue
        if cause is Cause.FOREVER and not _was_waited_for(span):
            continue  # A watcher or a server.
        if cause is Cause.PGREP and (span.cwd or "").startswith(_MAC_FOLDERS):
            continue
        found.setdefault(cause, span)
    yield from (_issue(span, cause) for cause, span in found.items())


def _hung(call: Span, trace: Trace) -> bool:
    if job := job_started_by(call):
        return not any(notice_of(span, job) is SpanStatus.OK for span in trace.spans)
    if call.status is SpanStatus.ERROR:
        return bool(_TIMED_OUT.search(call.output_text))
    if call.status is SpanStatus.CANCELLED:
        return call.exit_code is not None  # Otherwise it never started.
    return call.status in (SpanStatus.TIMEOUT, SpanStatus.IN_PROGRESS)


def _was_waited_for(call: Span) -> bool:
    given = call.input_data or {}
    return not any(value for name, value in given.items() if "background" in str(name))


def _issue(call: Span, cause: Cause) -> Issue:
    return Issue(
        type="endless_wait",
        summary=f"A wait can never end, as {cause.value}: `{excerpt(call.command or '', 100)}`",
        severity=Level.WARNING + 10,
        confidence=0.85,
        evidence=[cite(call, "the loop"), cite(call, "what came of it", result=True)],
        details={"cause": cause.name.lower()},
    )
