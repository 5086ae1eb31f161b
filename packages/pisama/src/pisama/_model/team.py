"""Questions about several agents of one run."""

from datetime import datetime

from pisama._model.span import Span

Moment = tuple[datetime, int]


def moment(span: Span) -> Moment:
    """Orders spans across agents: by time or, in a log without times, by position."""
    return span.start_time, span.line or span.step or 0
