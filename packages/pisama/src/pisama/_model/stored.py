"""Conversion between the model's dataclasses and native JSON."""

from dataclasses import fields
from datetime import datetime
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from pisama._model.errors import TraceError
from pisama._model.times import parse_time

_S = TypeVar("_S", bound="Stored")
TRANSIENT = {"transient": True}
"""Field metadata: `Stored` neither writes nor reads the value."""


class Stored:
    """A dataclass with a native JSON form."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        cls: type = type(self)
        return {name: plain(getattr(self, name)) for name in _field_types(cls)}

    @classmethod
    def from_dict(cls: type[_S], data: dict[str, Any]) -> _S:
        import msgspec

        try:
            return msgspec.convert(_tidy(data, cls), cls, strict=False)
        except msgspec.ValidationError as error:
            raise TraceError(f"invalid {cls.__name__.lower()}: {error}") from None


@cache
def _field_types(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls) if not field.metadata}


def plain(value: Any) -> Any:
    if isinstance(value, Stored):
        return value.to_dict()
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value.value if isinstance(value, Enum) else value


def _tidy(value: Any, hint: Any) -> Any:
    """Even out what people vary: null for absent, letter case, time spelling, numeric ids."""
    arguments = get_args(hint)
    if type(None) in arguments:
        return _tidy(value, arguments[0])
    if arguments:
        return [_tidy(item, arguments[0]) for item in value] if isinstance(value, list) else value
    if hint is datetime:
        return parse_time(value) or value
    if hint is str and type(value) is int:
        return str(value)
    if isinstance(value, str) and issubclass(hint, Enum):
        return value.strip().lower()
    if isinstance(value, dict) and issubclass(hint, Stored):
        types = _field_types(hint)
        known = ((key, item) for key, item in value.items() if key in types and item is not None)
        return {key: _tidy(item, types[key]) for key, item in known}
    return value
