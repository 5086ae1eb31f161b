"""Commands that run in the background, as hosts report them. Any format can hold these words."""

from pisama._model.patterns import LazyPattern
from pisama._model.span import Span, SpanKind, SpanStatus

_RECEIPT = LazyPattern(
    r"(?:Command [^\n]{0,120}?background[^\n]{0,40}?ID:|Process running with session ID"
    r"|Command is running in the background\. PID:) ([\w-]+)"
)
_EXIT_CODE = LazyPattern(r"(?:<exit_code>|Process exited with code )(-?\d{1,9})")
_STILL_RUNNING = ("<status>running</status>", "Process running with session ID")
_HAS_FAILED = "<status>failed</status>"
_ENDINGS = {"completed": SpanStatus.OK, "failed": SpanStatus.ERROR, "killed": SpanStatus.CANCELLED}
_HEADER = 300
_SHORTEST_UNIQUE_ID = 6


def job_started_by(call: Span) -> str | None:
    """The id of the job, if the result is only a receipt for it."""
    header = call.output_text[:_HEADER]
    if "background" not in header and "running" not in header:
        return None
    found = _RECEIPT.search(header)
    return found[1] if found else None


def notice_of(span: Span, job: str) -> SpanStatus | None:
    """How the job ended, if the span is the host's message about that."""
    if span.kind is not SpanKind.MESSAGE or span.attributes.get("task") != job:
        return None
    return _ENDINGS.get(span.attributes.get("status", ""))


def asks_after(call: Span, job: str) -> bool:
    """Whether a call names the job, or the file that is named after it."""
    given = call.input_text
    return job in (given if len(job) >= _SHORTEST_UNIQUE_ID else given.split("\n"))


def polled_status(poll: Span) -> SpanStatus | None:
    """What the answer to a poll says of the job."""
    header = poll.output_text[:_HEADER]
    if exited := _EXIT_CODE.search(header):
        return SpanStatus.ERROR if int(exited[1]) else SpanStatus.OK
    if _HAS_FAILED in header:
        return SpanStatus.ERROR
    return SpanStatus.IN_PROGRESS if any(words in header for words in _STILL_RUNNING) else None
