"""What a file tool was asked to write, and why it declined. Any format can hold these calls."""

from enum import Enum
from typing import NamedTuple

from pisama._model.span import Span

_CONTENT_KEYS = ("content", "file_text")
_SIDE_ENDINGS = ("_string", "_str", "_text", "String", "Text")
_REASON_LENGTH = 300


class Edit(NamedTuple):
    old: str
    new: str
    whole: bool
    """It replaces the file, whatever was in it."""


class WriteRefusal(Enum):
    """The value is how tools word it."""

    STALE = ("modified since", "unexpectedly modified")
    """The file has changed since the agent read it."""
    UNREAD = ("has not been read yet",)
    MISMATCH = ("to replace not found", "did not appear verbatim")


def edit_of(call: Span) -> Edit:
    """The texts of several replacements in one call are joined."""
    given = call.input_data or {}
    for key in _CONTENT_KEYS:
        if key in given:
            return Edit(old="", new=str(given[key]), whole=True)
    if not isinstance(listed := given.get("edits"), list):
        return Edit(old=_side(given, "old"), new=_side(given, "new"), whole=False)
    replacements = [each for each in listed if isinstance(each, dict)]
    old = "\n".join(_side(each, "old") for each in replacements)
    new = "\n".join(_side(each, "new") for each in replacements)
    return Edit(old=old, new=new, whole=False)


def _side(replacement: dict[str, object], side: str) -> str:
    for ending in _SIDE_ENDINGS:
        if text := replacement.get(side + ending):
            return str(text)
    return ""


def write_refusal(call: Span) -> WriteRefusal | None:
    reason = call.output_text[:_REASON_LENGTH]
    for refusal in WriteRefusal:
        if any(words in reason for words in refusal.value):
            return refusal
    return None


def created_the_file(call: Span) -> bool | None:
    """`None` where the tool's answer does not say whether the file was new."""
    answer = call.output_text[:_REASON_LENGTH]
    if answer.startswith("File created"):
        return True
    return False if "has been updated" in answer or "has been edited" in answer else None


def is_placeholder(path: str) -> bool:
    """In published logs, one placeholder stands for many paths."""
    return "REDACTED" in path
