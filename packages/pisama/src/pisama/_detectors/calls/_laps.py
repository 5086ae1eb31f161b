"""Steps of the harness that come round again and again while the agent gets no further."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pisama._detectors.calls._polling import is_polling
from pisama._model import Span, SpanKind
from pisama._text.sameness import call_key, result_key

FEWEST_LAPS = 3


@dataclass(slots=True)
class Laps:
    marks: list[Span] = field(default_factory=list)
    """The harness's steps."""
    replies: list[Span] = field(default_factory=list)
    """The model's, since the first mark."""
    repeated_calls: int = 0
    way_out: Span | None = None
    """The new call, the prompt or the message that came at last."""


def idle_laps(spans: list[Span], mark: str) -> Iterator[Laps]:
    """Rows of one agent's spans of this name, with no word from outside or new call between."""
    if sum(span.name == mark for span in spans) < FEWEST_LAPS:
        return
    laps = Laps()
    made: dict[str, Span] = {}
    for span in spans:
        if span.action is None and span.name == mark:
            laps.marks.append(span)
        elif span.brings_news or (span.ran and _is_progress(span, made, laps)):
            laps.way_out = span
            if len(laps.marks) >= FEWEST_LAPS:
                yield laps
            laps = Laps()
        elif laps.marks and span.kind is SpanKind.LLM:
            laps.replies.append(span)
        elif laps.marks and span.ran:
            laps.repeated_calls += 1
    if len(laps.marks) >= FEWEST_LAPS:
        yield laps


def _is_progress(call: Span, made: dict[str, Span], laps: Laps) -> bool:
    """A new call or a new result is, and so is a deliberate wait."""
    key = call_key(call)
    earlier = made.get(key)
    if not call.result_is_unchanged:
        made[key] = call
    if earlier is None or not laps.marks:
        return True
    if is_polling(call):
        return True
    return not call.result_is_unchanged and result_key(call) != result_key(earlier)
