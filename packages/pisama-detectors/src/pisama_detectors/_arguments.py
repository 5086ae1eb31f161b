"""Checks on the arguments of the general functions. Each error names its argument."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from pisama.plugin import require_shallow, require_text


def items(argument: str, value: object) -> list[tuple[str, Any]]:
    """The items of a list, each after the name by which an error calls it."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise TypeError(f"{argument} must be a list, not {type(value).__name__}")
    return [(f"{argument}[{at}]", item) for at, item in enumerate(value)]


def mapping(argument: str, value: object) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{argument} must be a mapping, not {type(value).__name__}")
    require_shallow(argument, value)
    return value


def mappings(argument: str, value: object) -> list[tuple[str, Mapping[Any, Any]]]:
    return [(name, mapping(name, item)) for name, item in items(argument, value)]


def ids(argument: str, value: object) -> list[str]:
    """An optional list of names or numbers."""
    return [] if value is None else [str(item) for _, item in items(argument, value)]


def first(argument: str, record: Mapping[Any, Any], *keys: str) -> Any:
    """The value under the first of the keys that the record has."""
    for key in keys:
        if record.get(key) is not None:
            return record[key]
    raise ValueError(f"{argument} needs {' or '.join(map(repr, keys))}")


def described(argument: str, value: object) -> str:
    """A text, alone or as the description of a record."""
    if isinstance(value, Mapping):
        value = first(argument, value, "subtask", "description", "task", "action", "name", "title")
    return require_text(argument, value)


def descriptions(argument: str, value: object) -> list[str]:
    return [] if value is None else [described(*item) for item in items(argument, value)]


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def number(argument: str, value: Any) -> float:
    if not is_number(value):
        raise TypeError(f"{argument} must be a number, not {type(value).__name__}")
    return float(value)


def whole(argument: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ValueError(f"{argument} must be an integer of at least {least}")
    return value
