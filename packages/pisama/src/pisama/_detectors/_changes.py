"""The changes that calls make to files, through a file tool or the shell."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Span, SpanStatus

_MAY_WRITE = r">(?!&| ?/dev/)|\b(?:tee|cp|mv|rm|patch) |\b(?:sed|perl) -\w*i"
_CONTENT_KEYS = ("content", "file_text")


class Change(NamedTuple):
    span: Span
    path: str
    old: str
    new: str
    """The text put in. For the shell, the command that holds it."""
    whole: bool
    """It replaces or removes the file, whatever was in it."""


def locate(span: Span, path: str) -> str:
    """One spelling of a path, whichever agent gave it and from whichever folder."""
    path, folder = path.replace("\\", "/"), (span.cwd or "").replace("\\", "/")
    anchored = path.startswith(("/", "~")) or path[1:2] == ":"
    return posixpath.normpath(path if anchored else posixpath.join(folder, path))


def changes(span: Span) -> Iterator[Change]:
    """What a call changed or, if it was refused, tried to."""
    # In published logs, one placeholder stands for many paths.
    if span.action is Action.WRITE and span.path and "REDACTED" not in span.path:
        given = span.input_data or {}
        content = next((str(given[key]) for key in _CONTENT_KEYS if key in given), None)
        edits = given["edits"] if isinstance(given.get("edits"), list) else [given]
        old, new = (
            "\n".join(
                str(edit.get(f"{side}_string") or edit.get(f"{side}_str") or "")
                for edit in edits
                if isinstance(edit, dict)
            )
            for side in ("old", "new")
        )
        yield Change(span, locate(span, span.path), old, content or new, content is not None)
    elif span.command and span.status is SpanStatus.OK and re.search(_MAY_WRITE, span.command):
        yield from _shell_changes(span, span.command)


def _shell_changes(span: Span, text: str) -> Iterator[Change]:
    from pisama._shell import simple_commands
    from pisama._shell.effects import files_written_by

    for command in simple_commands(text):
        appends = "-a" in command.args or any(">>" in each.operator for each in command.redirects)
        whole = not appends and command.name not in ("sed", "perl", "patch", "git", "touch")
        for path in () if command.remote else files_written_by(command):
            if "$" not in path:
                yield Change(span, locate(span, path), "", text.replace("\\n", "\n"), whole)
