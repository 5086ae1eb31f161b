"""The errors that bad input raises, and the limits past which input is refused."""

import os
from typing import Literal

LimitName = Literal[
    "PISAMA_MAX_JSONL_BYTES",
    "PISAMA_MAX_FILE_BYTES",
    "PISAMA_MAX_LINE_BYTES",
    "PISAMA_MAX_NESTING",
    "PISAMA_MAX_TEXT_CHARS",
    "PISAMA_MAX_REQUEST_BYTES",
]

# Environment variables, so that a changed limit also reaches worker processes.
_DEFAULT_LIMITS: dict[LimitName, int] = {
    "PISAMA_MAX_JSONL_BYTES": 4 * 2**30,
    "PISAMA_MAX_FILE_BYTES": 512 * 2**20,
    "PISAMA_MAX_LINE_BYTES": 64 * 2**20,
    "PISAMA_MAX_NESTING": 200,
    "PISAMA_MAX_TEXT_CHARS": 10_000_000,
    "PISAMA_MAX_REQUEST_BYTES": 32 * 2**20,
}


class TraceError(ValueError):
    """Input that cannot be analysed. The message names the place and the cause."""


class NotATraceError(TraceError):
    """Readable input that no reader recognises."""


class MissingTraceError(TraceError, FileNotFoundError):
    """A path that does not exist."""


class LimitError(TraceError):
    """Input past one of the stated limits."""


def limit(name: LimitName) -> int:
    """A limit on input: the variable's value, or else its default."""
    value = os.environ.get(name, "").strip()
    if value and not value.isdecimal():
        raise TraceError(f"{name} must be a whole number, not {value!r}")
    return int(value) if value else _DEFAULT_LIMITS[name]


def over_limit(what: str, name: LimitName) -> LimitError:
    """The error for input past a limit."""
    return LimitError(f"{what} is over the limit {name}={limit(name)}; set it higher to go on")


def require_text(argument: str, value: object) -> str:
    """Check a text argument of a public function."""
    if not isinstance(value, str):
        raise TypeError(f"{argument} must be a string, not {type(value).__name__}")
    if len(value) > limit("PISAMA_MAX_TEXT_CHARS"):
        raise over_limit(argument, "PISAMA_MAX_TEXT_CHARS")
    return value


def require_shallow(what: str, value: object) -> None:
    """Refuse data nested so deeply that code which walks it could overflow the stack."""
    level = [value]
    for _ in range(limit("PISAMA_MAX_NESTING") + 1):
        # By identity, as YAML aliases and callers' objects can share one container many times.
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return
        level = []
        for item in containers.values():
            level.extend(item.values() if isinstance(item, dict) else item)
    raise over_limit(f"{what}: the nesting", "PISAMA_MAX_NESTING")
