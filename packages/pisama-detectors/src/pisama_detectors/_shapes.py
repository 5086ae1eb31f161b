"""Loosely typed JSON, narrowed to the container that a field should hold."""

from typing import Any

Record = dict[str, Any]


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def objects(value: object) -> list[Record]:
    return [item for item in listed(value) if isinstance(item, dict)]
