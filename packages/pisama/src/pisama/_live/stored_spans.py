"""A span in a journal's file: a summary in the index, and a masked, shortened row."""

from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from typing import Any

from pisama._model import Action, Event, Platform, Span, SpanKind, SpanStatus, Usage
from pisama._model.clipping import Clipper
from pisama._model.stored import plain
from pisama._text.sameness import call_key, opening_key, result_key, verbatim_key

# A clipper gives half of its room to the first long text, and half of the rest to the next.
_ROOM_FOR_INPUT, _ROOM_FOR_WORDS, _ROOM_FOR_OTHERS = 32_000, 16_500, 8_500
_MASKED_BEYOND = 3
"""Times the room. More is masked than is kept, as a secret cut in half would no longer match."""

_KINDS = {kind.value: kind for kind in SpanKind}
_STATUSES = {status.value: status for status in SpanStatus}
_ACTIONS = {action.value: action for action in Action}
_DIGESTS = ("call_digest", "opening_digest", "verbatim_digest", "result_digest")
_SUMMED_UP = ("span_id", "agent_id", "kind", "status", "action", *_DIGESTS)
_FIELDS = {field.name: None for field in fields(Span)}
_IN_THE_ROW = [name for name in _FIELDS if name not in _SUMMED_UP]
_NO_FREE_TEXT = {"parent_id", "trace_id", "peer", "file_stamp"}
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "platform": Platform,
    "start_time": datetime.fromisoformat,
    "end_time": datetime.fromisoformat,
    "usage": lambda counts: Usage(**counts),
    "events": lambda events: list(map(Event.from_dict, events)),
}
_BLANK = Span()


class StoredSpan(Span):
    """It has the fields of its summary at once, and reads its row when another is asked for."""

    __slots__ = ("_key", "_read_row", "_row")
    _key: int
    _read_row: Callable[[int], dict[str, Any]]
    _row: dict[str, Any] | None

    @classmethod
    def of(
        cls, key: int, summary: list[Any], read_row: Callable[[int], dict[str, Any]]
    ) -> "StoredSpan":
        span = cls.__new__(cls)
        span._key, span._read_row, span._row = key, read_row, None
        span.span_id, span.agent_id, kind, status, action = summary[:5]
        span.call_digest, span.opening_digest = summary[5:]
        span.kind, span.status = _KINDS[kind], _STATUSES[status]
        span.action = _ACTIONS.get(action)
        return span

    def __getattr__(self, name: str) -> Any:
        """Python asks here only for a field that has no value yet."""
        if name not in _FIELDS:
            raise AttributeError(name)
        if self._row is None:
            self._row = self._read_row(self._key)
        value = self._row[name] if name in self._row else plain(getattr(_BLANK, name))
        if value is not None and name in _DECODERS:
            value = _DECODERS[name](value)
        setattr(self, name, value)
        return value


def summary_and_row(span: Span, saved: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """What to store. Digests still tell the whole input and result from any other.

    What stands in the span's `saved` row is masked already.
    """
    row = {name: _to_store(span, name, saved) for name in _IN_THE_ROW}
    is_whole = (row["output_data"], row["error_message"]) == (span.output_data, span.error_message)
    if span.is_complete and span.action and not is_whole:
        row["result_digest"], row["verbatim_digest"] = result_key(span), verbatim_key(span)
    opening = opening_key(span) if span.is_complete else None
    summary = [span.span_id, span.agent_id, span.kind, span.status, span.action]
    return [*summary, call_key(span), opening], {k: v for k, v in row.items() if v is not None}


def _to_store(span: Span, name: str, saved: dict[str, Any]) -> Any:
    value = plain(getattr(span, name))
    is_text = name not in _NO_FREE_TEXT and (name not in _DECODERS or name == "events")
    if not (value and is_text) or value == saved.get(name):
        return value
    room = _room_for(span, name)
    return Clipper(room).clip(masked(Clipper(room * _MASKED_BEYOND).clip(value)))


def _room_for(span: Span, name: str) -> int:
    if name == "input_data":
        return _ROOM_FOR_INPUT
    return _ROOM_FOR_WORDS if name == "command" or span.action is None else _ROOM_FOR_OTHERS


def masked(value: Any) -> Any:
    from pisama._text.scrubbing import Scrubber

    return Scrubber().scrub(value)
