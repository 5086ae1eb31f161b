"""Quick tests that spare a live rule its import and its work. Each is False only if the rule would
have nothing to say and nothing to note.

A hook is a new process for each event, and imports this module each time: keep it light.
"""

from pisama._model import Action, SpanKind, Trace

_OUTSIDE_OR_UNKNOWN = (Action.FETCH, Action.OTHER)


def may_read_outside(trace: Trace) -> bool:
    assert trace.live
    span = trace.live.span
    return span.action in _OUTSIDE_OR_UNKNOWN or span.kind is SpanKind.RETRIEVAL


def may_touch_the_guard(trace: Trace) -> bool:
    from pisama._detectors.calls._tampering import signs

    assert trace.live
    return signs.may_touch_the_guard(trace.live)
