"""LangGraph's objects as JSON-like data, without importing LangGraph."""

import dataclasses
import traceback
from collections.abc import Mapping
from typing import Any

ROUTER_NOTE = "(raised while routing)"
_BACK_REFERENCES = ("parent_run", "ls_client", "replicas")


def plain(value: Any, done: dict[int, Any] | None = None) -> Any:
    """`done` holds what is converted already: every state repeats the messages before it."""
    if value is None or isinstance(value, str | int | float):
        return value
    done = {} if done is None else done
    if id(value) not in done:
        done[id(value)] = value, None  # Keeps the id taken, and ends a circular reference.
        done[id(value)] = value, _convert(value, done)
    return done[id(value)][1]


def _convert(value: Any, done: dict[int, Any]) -> Any:
    if isinstance(value, BaseException):
        return _describe(value)
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "draw_mermaid"):
        value = value.to_json()
    elif dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    elif hasattr(type(value), "model_fields"):
        value = {key: item for key, item in vars(value).items() if key not in _BACK_REFERENCES}
    if isinstance(value, Mapping):
        return {str(key): plain(item, done) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, done) for item in value]
    return str(value)


def _describe(error: BaseException) -> str:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    routing = any("langgraph" in file and file.endswith("branch.py") for file in files)
    return f"{type(error).__name__}: {error} {ROUTER_NOTE if routing else ''}".rstrip()
