"""Checks of the options that users set. Each error names the option."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping
from typing import Any

ABOVE_ZERO = math.ulp(0.0)
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")


def require_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def require_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    """A `low` that is an int asks for a whole number."""
    whole = isinstance(low, int)
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
        raise TypeError(f"{name} must be a {'whole number' if whole else 'number'}, not {value!r}")
    if not low <= value <= high:
        bounds = "above 0" if low == ABOVE_ZERO else f"at least {low:g}"
        bounds += f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} must be {bounds}, not {value!r}")


def require_strings(name: str, value: object) -> None:
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise TypeError(f"{name} must be a list of strings, not {value!r}")


def require_pattern(name: str, value: str) -> None:
    require_type(name, value, str)
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{name}: {value!r} is no regular expression: {error}") from None


def require_url(name: str, value: str) -> None:
    require_type(name, value, str)
    if not re.match(r"https?://[^/\s]", value, re.IGNORECASE):
        raise ValueError(f"{name} must be a URL that starts with http:// or https://")


def require_callable(name: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be callable, not {type(value).__name__}")


def as_flag(text: str) -> bool:
    """A flag as people spell it in the environment."""
    word = text.strip().lower()
    if word not in _YES + _NO:
        raise ValueError(f"expected one of {', '.join(_YES + _NO)}, not {text!r}")
    return word in _YES


def opted_in(variable: str) -> bool:
    try:
        return as_flag(os.environ.get(variable, "").strip() or "no")
    except ValueError as error:
        raise ValueError(f"{variable}: {error}") from None


def known_fields(kind: Any, answer: Mapping[str, Any]) -> dict[str, Any]:
    """The values in an endpoint's answer that a dataclass has fields for."""
    names = (each.name for each in dataclasses.fields(kind))
    return {name: answer[name] for name in names if answer.get(name) is not None}
