"""How logs of any format say that a run ended badly."""

from pisama._model.patterns import LazyPattern
from pisama._model.span import Span
from pisama._model.trace import Trace

_FATAL_EVENTS = ("exception", "error", "invalid_reply", "end")
_LIMIT_STATUS = LazyPattern(
    r"(?i)exit_(?:cost|context|error|format|api)|(?:limits?|window)_?exceeded"
)


def is_fatal_event(span: Span) -> bool:
    """A fault of the harness itself, as readers name it."""
    return span.failed and span.name in _FATAL_EVENTS


def limit_reached(trace: Trace) -> str | None:
    """The exit status with which a harness cut the run off, if it did."""
    status = str(trace.metadata.custom.get("exit_status"))
    return status if _LIMIT_STATUS.search(status) else None
