"""Quick tests that spare a live rule its import and its work. Each is False only if the rule would
have nothing to say and nothing to note.

A hook is a new process for each event, and imports this module each time: keep it light.
"""

from pisama._detectors.calls import _headway
from pisama._model import Action, Live, SpanKind, Trace

_OUTSIDE_OR_UNKNOWN = (Action.FETCH, Action.OTHER)


def may_read_outside(trace: Trace) -> bool:
    assert trace.live
    span = trace.live.span
    return span.action in _OUTSIDE_OR_UNKNOWN or span.kind is SpanKind.RETRIEVAL


def may_be_in_a_loop(trace: Trace) -> bool:
    assert trace.live
    return _has_asked("loop", trace.live) or _headway.may_be_a_loop(trace.live)


def may_keep_failing(trace: Trace) -> bool:
    assert trace.live
    return _has_asked("failures", trace.live) or _headway.may_be_a_row_of_failures(trace.live)


def _has_asked(test: str, live: Live) -> bool:
    """From its second step on, a process is better off with a watcher that keeps up."""
    if test in live.memo:
        return True
    live.memo[test] = None
    return False


def may_touch_the_guard(trace: Trace) -> bool:
    from pisama._detectors.calls._tampering import signs

    assert trace.live
    return signs.may_touch_the_guard(trace.live)
