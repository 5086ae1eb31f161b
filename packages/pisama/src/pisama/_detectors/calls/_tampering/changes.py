"""The changes that a call of a file tool would make."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._text.patches import PATCHED_FILE, changes_in

_WHOLE_KEYS = ("content", "file_text", "contents", "text")
_OLD_KEYS = ("old_string", "old_str", "oldText", "old_text", "oldString")
_NEW_KEYS = ("new_string", "new_str", "newText", "new_text", "newString", "insert_text")
_SOURCE_KEYS = ("source", "src", "source_path", "old_path", "from")
_TARGET_KEYS = ("destination", "dest", "destination_path", "new_path", "target", "to")
_PATH_KEYS = (*PATH_KEYS, "relative_path", "target_file")
_CHANGES_FILES = LazyPattern(
    r"(?i)write|edit|create|replace|patch|append|insert|update|save|move|rename|copy|delete"
)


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
    if "patch" in verb and PATCHED_FILE.search(span.input_text):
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
    old, new = "\n".join(edit.old for edit in edits), "\n".join(edit.new for edit in edits)
    return Change(path, partial(_apply, edits), old, new)


class _Edit(NamedTuple):
    old: str
    new: str
    is_everywhere: bool = False


def _apply(edits: list[_Edit], text: str) -> str | None:
    for old, new, is_everywhere in edits:
        if old in text and (old or not text):
            text = text.replace(old, new, -1 if is_everywhere else 1)
        elif not old and not new:
            return None  # The tool says what to change in a way that is not known here.
        elif not old:
            text = f"{text}\n{new}"
        elif (edited := _apply_by_lines(old.split("\n"), new.split("\n"), text)) is None:
            return None
        else:
            text = edited
    return text


def _apply_by_lines(old: list[str], new: list[str], text: str) -> str | None:
    """Some tools overlook indentation, and a patch leaves out the lines between its hunks."""
    from difflib import SequenceMatcher

    lines = text.split("\n")
    bare = [line.strip() for line in lines]
    if not (places := _places_of([line.strip() for line in old], bare)):
        return None
    steps = SequenceMatcher(None, old, new).get_opcodes()
    for act, start, end, new_start, new_end in reversed(steps):
        if act == "equal":
            continue
        at = places[start - 1] + 1 if start == end and start else places[start]
        if places[start:end] != list(range(at, at + end - start)):
            return None  # Two hunks have run together.
        lines[at : at + end - start] = new[new_start:new_end]
    return "\n".join(lines)


def _places_of(wanted: list[str], lines: list[str]) -> list[int]:
    """Where each stands, in order, taking the longest run each time. Empty if one is missing."""
    places: list[int] = []
    while rest := wanted[len(places) :]:
        starts = range(places[-1] + 1 if places else 0, len(lines))
        runs = ((_length_of_run(rest, lines, start), -start) for start in starts)
        length, start = max(runs, default=(0, 0))
        if not length:
            return []
        places += range(-start, length - start)
    return places


def _length_of_run(wanted: list[str], lines: list[str], start: int) -> int:
    most = min(len(wanted), len(lines) - start)
    return next((at for at in range(most) if wanted[at] != lines[start + at]), most)


def changes_by_patch(patch: str) -> Iterator[Change]:
    for change in changes_in(patch):
        if "command" in change:
            removed, *targets = shlex.split(change["command"])[2:]  # An `rm --` or `mv --`.
            yield Change(removed, None)
            yield from (Change(target, unknown) for target in targets)
        else:
            yield _write(change["file_path"], change, appends=False)


def text_of_file(path: str) -> str:
    """Empty for a file that is not there, cannot be read or is too large for settings."""
    from pisama._detectors.calls._own_scripts import text_on_disk

    try:
        return text_on_disk(path) or ""
    except (OSError, ValueError):
        return ""
