"""Reads the loosely typed values of a log: texts, objects, lists and numbers."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from pisama._model import (
    text_of,
)
from pisama._model.errors import require_shallow

Record = dict[str, Any]
_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "document", "file"}
_MEDIA |= {"blob", "uri", "video", "input_file", "media", "image-data", "file-data", "image-url"}
_MEDIA |= {"computer_screenshot", "output_audio"}
_MEDIA_KEYS = {"source", "data", "image_urls", "modality", "url", "base64", *_MEDIA}
_MEDIA_KEYS |= {"file_id", "file_data", "file_url", "mime_type"}


def parsed(value: Any) -> Any:
    """The object or array that a text holds; any other value as it is."""
    if isinstance(value, str) and value[:20].lstrip()[:1] in ("{", "["):
        try:
            data = json.loads(value)
            if value.count("{") + value.count("[") > 1:  # Most arguments are one flat object.
                require_shallow("a text", data)
        except (ValueError, RecursionError):
            return value
        return data
    return value


def arguments_of(value: object) -> dict[str, Any]:
    value = parsed(value)
    if isinstance(value, dict):
        return value
    return {} if value in (None, "") else {"value": value}


def content_text(content: object) -> str:
    """The text of a string, a list of content parts, or data that a tool returned."""
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    texts = [part_text(part) for part in parts]
    if None in texts:
        return json.dumps(content, ensure_ascii=False, default=str)
    return "\n".join(filter(None, texts))


def pick(values: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if (value := values.get(key)) is not None and value != "":
            return value
    return None


def object_at(value: object, *keys: str) -> dict[str, Any]:
    """The object at a path of keys; empty where there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    """The items of a list or a tuple; none for any other value."""
    return list(value) if isinstance(value, list | tuple) else []


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in a list; none for any other value."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def count(values: Mapping[str, Any], *keys: str) -> int:
    """The first whole number other than 0 under one of the keys, or else 0."""
    for key in keys:
        if key in values and (number := integer(values[key])):
            return number
    return 0


def integer(value: object) -> int | None:
    """A whole number, also if it is spelt as text."""
    if isinstance(value, str) and value.removeprefix("-").isdecimal():
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else None


def part_text(part: object) -> str | None:
    if isinstance(part, dict):
        if isinstance(part.get("text"), str) and ("type" in part or len(part) == 1):
            return str(part["text"])
        if part.get("type") == "text" and not pick(part, "text", "content"):
            return ""
        if str(part.get("type")) in _MEDIA and part.keys() & _MEDIA_KEYS:
            return f"[{part['type']}]"
    return part if isinstance(part, str) else None


def command_line(words: object) -> str | None:
    if not isinstance(words, list):
        return None
    if len(words) == 3 and words[1] in ("-c", "-lc") and str(words[0]).endswith("sh"):
        return text_of(words[2])
    return shlex.join(map(str, words))
