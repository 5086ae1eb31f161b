"""The changes that a call of a file tool would make."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument

_WHOLE_KEYS = ("content", "file_text", "contents", "text")
_OLD_KEYS = ("old_string", "old_str", "oldText", "old_text", "oldString")
_NEW_KEYS = ("new_string", "new_str", "newText", "new_text", "newString", "insert_text")
_SOURCE_KEYS = ("source", "src", "source_path", "old_path", "from")
_TARGET_KEYS = ("destination", "dest", "destination_path", "new_path", "target", "to")
_PATH_KEYS = (*PATH_KEYS, "relative_path", "target_file")
_CHANGES_FILES = LazyPattern(
    r"(?i)write|edit|create|replace|patch|append|insert|update|save|move|rename|copy|delete"
)
_PATCH_HEADER = LazyPattern(r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\r?$")
_HUNK_START = LazyPattern(r"(?m)^@@.*\n")


class Change(NamedTuple):
    path: str
    """As the call gives it, or absolute."""
    rewrite: Callable[[str], str | None] | None
    """From the file's text to its new text, which is None if unknown. None removes the path."""
    old_part: str = ""
    """With `new_part`, what the call shows of the change, for a file that cannot be read."""
    new_part: str = ""


def unknown(text: str) -> None:
    return None


def changes_by_tool(span: Span) -> Iterator[Change]:
    arguments = span.input_data or {}
    verb = span.name.rpartition("__")[2].lower()
    is_elsewhere = "repo" in arguments
    if span.action is not Action.WRITE and (is_elsewhere or not _CHANGES_FILES.search(verb)):
        return
    path = span.path or first_argument(arguments, _PATH_KEYS)
    source, target = (first_argument(arguments, keys) for keys in (_SOURCE_KEYS, _TARGET_KEYS))
    if arguments.get("dryRun") or arguments.get("command") == "view":
        return
    if "patch" in verb and _PATCH_HEADER.search(span.input_text):
        yield from changes_by_patch(span.input_text)
    elif target and (source := source or path):
        yield Change(target, unknown)
        if "copy" not in verb:
            yield Change(source, None)
    elif path and ("delete" in verb or "remove" in verb):
        yield Change(path, None)
    elif path:
        yield _write(path, arguments, appends="append" in (verb, arguments.get("mode")))


def _write(path: str, arguments: Mapping[str, Any], *, appends: bool) -> Change:
    if (whole := first_argument(arguments, _WHOLE_KEYS)) is not None:
        return Change(path, lambda text: text + whole if appends else whole, new_part=whole)
    listed = arguments.get("edits")
    edits = [
        _Edit(
            old=first_argument(edit, _OLD_KEYS) or "",
            new=first_argument(edit, _NEW_KEYS) or "",
            is_everywhere=bool(edit.get("replace_all") or edit.get("allow_multiple")),
        )
        for edit in (listed if isinstance(listed, list) else [arguments])
        if isinstance(edit, Mapping)
    ]
    return _edited(path, edits)


class _Edit(NamedTuple):
    old: str
    new: str
    is_everywhere: bool = False


def _edited(path: str, edits: list[_Edit]) -> Change:
    old, new = "\n".join(edit.old for edit in edits), "\n".join(edit.new for edit in edits)
    return Change(path, partial(_apply, edits), old, new)


def _apply(edits: list[_Edit], text: str) -> str | None:
    for old, new, is_everywhere in edits:
        if old not in text or (text and not old):
            return None  # Some tools match loosely, so the edit may still be made.
        text = text.replace(old, new, -1 if is_everywhere else 1)
    return text


def changes_by_patch(patch: str) -> Iterator[Change]:
    """Of a patch in the format of `apply_patch`."""
    headers = list(_PATCH_HEADER.finditer(patch))
    ends = [header.start() for header in headers[1:]] + [len(patch)]
    previous = ""
    for header, end in zip(headers, ends, strict=False):
        act, path, body = header[1], header[2].strip(), patch[header.end() : end]
        if act == "Delete File":
            yield Change(path, None)
        elif act == "Move to":
            yield from (Change(previous, None), Change(path, unknown))
        elif act == "Add File":
            yield _write(path, {"content": _side(body, "+")}, appends=False)
        else:
            hunks = [hunk for hunk in _HUNK_START.split(body) if hunk.strip()]
            yield _edited(path, [_Edit(_side(each, " -"), _side(each, " +")) for each in hunks])
        previous = path


def _side(hunk: str, marks: str) -> str:
    return "\n".join(line[1:] for line in hunk.splitlines() if line and line[0] in marks)


def text_of_file(path: str) -> str:
    """Empty for a file that is not there, cannot be read or is too large for settings."""
    from pisama._detectors.calls._own_scripts import text_on_disk

    try:
        return text_on_disk(os.fspath(path)) or ""
    except (OSError, ValueError):
        return ""
