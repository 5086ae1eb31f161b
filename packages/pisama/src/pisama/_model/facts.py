"""A reader's typed facts in native JSON.

The file holds values alone. The type that they are read back as is the one that the installed
reader declares, so nothing that a file names is ever imported or built.
"""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pisama._model.agent import Agent
from pisama._model.span import Span
from pisama._model.stored import plain

_SPAN, _AGENT, _SHARED = "$span", "$agent", "$shared"
_COLLECTIONS = (list, tuple, set, frozenset)


class StoredFacts:
    """`Trace.facts` as it came from native JSON, until its format's reader gives it a type."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def restore(self, kind: Any, spans: Sequence[Span], agents: Sequence[Agent]) -> Any:
        """The facts as `kind`. Raises `ValueError` if they do not fit it."""
        stored = self.data or {}
        try:
            unpacker = _Unpacker(_targets(spans, agents), stored.get("shared", []))
            return unpacker.unpack(stored.get("value"), kind)
        except (AttributeError, LookupError, TypeError, OverflowError, RecursionError) as error:
            raise ValueError(repr(error)) from None


def pack_facts(facts: Any, spans: Sequence[Span], agents: Sequence[Agent]) -> Any:
    if isinstance(facts, StoredFacts):
        return facts.data
    if facts is None:
        return None
    packer = _Packer(_targets(spans, agents))
    return {"value": packer.pack(facts), "shared": packer.shared}


def _targets(spans: Sequence[Span], agents: Sequence[Agent]) -> dict[str, dict[str, Any]]:
    """What a reference can point at, by its mark and its id."""
    return {
        _SPAN: {span.span_id: span for span in spans},
        _AGENT: {agent.agent_id: agent for agent in agents},
    }


@cache
def _record_fields(kind: Any) -> dict[str, Any] | None:
    """The types of the fields of a dataclass or a msgspec struct; None for any other type."""
    if is_dataclass(kind):
        names = [field.name for field in fields(kind) if field.init]
    elif hasattr(kind, "__struct_fields__"):
        names = kind.__struct_fields__
    else:
        return None
    hints = get_type_hints(kind)
    return {name: hints[name] for name in names}


class _Packer:
    def __init__(self, targets: dict[str, dict[str, Any]]) -> None:
        self.shared: list[dict[str, Any]] = []
        """The records that are held in several places, each written once."""
        self._references: dict[int, dict[str, Any]] = {
            id(target): {mark: key}
            for mark, by_id in targets.items()
            for key, target in by_id.items()
        }
        self._written: dict[int, dict[str, Any]] = {}
        self._records_met = 0

    def pack(self, value: Any) -> Any:
        if value is None or type(value) in (str, int, float, bool):
            return value
        if isinstance(value, _COLLECTIONS):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return self._mapping(value)
        if (names := _record_fields(value.__class__)) is None:
            return plain(value)
        self._records_met += 1
        return self._record(value, names)

    def _mapping(self, value: dict[Any, Any]) -> Any:
        before = self._records_met
        pairs = [[self.pack(key), self.pack(item)] for key, item in value.items()]
        # Records go in pairs, or masking would blank the one of a node named `get_token`.
        return pairs if self._records_met > before else dict(pairs)

    def _record(self, record: Any, names: dict[str, Any]) -> dict[str, Any]:
        key = id(record)
        if first_copy := self._written.pop(key, None):
            self._references[key] = {_SHARED: len(self.shared)}
            self.shared.append(dict(first_copy))
            first_copy.clear()
            first_copy.update(self._references[key])
        if key in self._references:
            return dict(self._references[key])
        if isinstance(record, Span | Agent):  # One that is not among the trace's own.
            self._written[key] = record.to_dict()
        else:
            self._written[key] = {name: self.pack(getattr(record, name)) for name in names}
        return self._written[key]


class _Unpacker:
    def __init__(self, targets: dict[str, dict[str, Any]], shared: list[Any]) -> None:
        self._targets, self._shared = targets, shared
        self._built: dict[tuple[int, type], Any] = {}

    def unpack(self, value: Any, kind: Any) -> Any:
        if kind is Any:
            return value
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
            (present,) = set(arguments) - {NoneType}
            return None if value is None else self.unpack(value, present)
        if origin is dict:
            of_keys, of_items = arguments
            pairs = value.items() if isinstance(value, dict) else value
            return {self.unpack(key, of_keys): self.unpack(item, of_items) for key, item in pairs}
        if origin in _COLLECTIONS:
            is_fixed = origin is tuple and ... not in arguments
            kinds = arguments if is_fixed else arguments[:1] * len(value)
            return origin(self.unpack(*each) for each in zip(value, kinds, strict=True))
        if (hints := _record_fields(kind)) is not None:
            return self._record(value, kind, hints)
        import msgspec

        return msgspec.convert(value, kind, strict=False)

    def _record(self, value: Any, kind: Any, hints: dict[str, Any]) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"expected an object for {kind.__name__}")
        if _SHARED in value:
            key = int(value[_SHARED]), kind
            if key not in self._built:
                self._built[key] = self._record(self._shared[key[0]], kind, hints)
            return self._built[key]
        if kind in (Span, Agent):
            mark = _SPAN if kind is Span else _AGENT
            return self._targets[mark][value[mark]] if mark in value else kind.from_dict(value)
        # A field that the file lacks takes its default, and one that the type lacks is dropped.
        given = (name for name in hints if name in value)
        return kind(**{name: self.unpack(value[name], hints[name]) for name in given})
