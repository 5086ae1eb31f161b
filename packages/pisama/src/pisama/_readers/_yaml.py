"""YAML documents, within the limits on size and nesting."""

from typing import Any

import yaml

from pisama._model import TraceError
from pisama._model.errors import limit, over_limit

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NODE_BYTES = 32


def load_yaml(name: str, content: bytes) -> Any:
    """Parsed YAML, within the limits on size and nesting."""
    try:
        _measure(name, content)
        documents = [d for d in yaml.load_all(content, _LOADER) if d is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml's own limit, met while it looks ahead.
            raise over_limit(f"{name}: the nesting", "PISAMA_MAX_NESTING") from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TraceError(f"{name}:{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise TraceError(f"{name}: not valid YAML: {error}") from None
    return documents[0] if len(documents) == 1 else documents


def _measure(name: str, content: bytes) -> None:
    """Refuse before building: aliases multiply the size, and deep nesting crashes libyaml."""
    most, deepest = limit("PISAMA_MAX_FILE_BYTES"), limit("PISAMA_MAX_NESTING")
    size = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += _NODE_BYTES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchored[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = len(event.value) + _NODE_BYTES
            size += anchored[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchored.get(event.anchor, 0)
        if len(opened) > deepest:
            raise over_limit(f"{name}: the nesting", "PISAMA_MAX_NESTING")
        if size > most:
            raise over_limit(f"{name}, with its aliases expanded,", "PISAMA_MAX_FILE_BYTES")
