"""A value in JSON data whose shape is not sure."""

from typing import Any


def dig(data: Any, *keys: str | int) -> Any:
    """The value at a path in JSON data, or None."""
    try:
        for key in keys:
            data = data[key]
    except (LookupError, TypeError):
        return None
    return data
