"""The changes that calls make to files, through a file tool or the shell."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Span, SpanStatus
from pisama._model.edits import edit_of, is_placeholder
from pisama._model.patterns import LazyPattern

_MAY_WRITE = LazyPattern(r">(?!&| ?/dev/)|\b(?:tee|cp|mv|rm|patch) |\b(?:sed|perl) -\w*i")
"""Spares most commands the parser, which is slow."""
_KEEP_THE_REST = ("sed", "perl", "patch", "git", "touch")
_WRITE_GIVEN_TEXT = ("sed", "perl", "patch", "echo", "printf")


class Change(NamedTuple):
    span: Span
    path: str
    old: str
    new: str
    """The text put in. For the shell, the command that holds it."""
    whole: bool
    """It replaces or removes the file, whatever was in it."""
    is_authored: bool = True
    """The agent gave the text. Otherwise it is a program's output, a copy or a removal."""

    @property
    def agent_id(self) -> str:
        return self.span.agent_id

    @property
    def by_shell(self) -> bool:
        return bool(self.span.command)


def locate(span: Span, path: str) -> str:
    """One spelling of a path, whichever agent gave it and from whichever folder."""
    path, folder = path.replace("\\", "/"), (span.cwd or "").replace("\\", "/")
    return posixpath.normpath(path if is_anchored(path) else posixpath.join(folder, path))


def is_anchored(path: str) -> bool:
    has_drive = path[1:2] == ":"
    return has_drive or path.startswith(("/", "~"))


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def changes(span: Span) -> Iterator[Change]:
    """What a call changed or, if it was refused, tried to."""
    if span.action is Action.WRITE and span.path and not is_placeholder(span.path):
        edit = edit_of(span)
        yield Change(span, locate(span, span.path), old=edit.old, new=edit.new, whole=edit.whole)
    elif span.command and span.status is SpanStatus.OK and _MAY_WRITE.search(span.command):
        yield from _shell_changes(span, span.command)


def _shell_changes(span: Span, text: str) -> Iterator[Change]:
    from pisama._shell import simple_commands
    from pisama._shell.effects import files_written_by

    content = text.replace("\\n", "\n")
    for command in simple_commands(text):
        if command.remote:
            continue
        appends = "-a" in command.args or any(">>" in each.operator for each in command.redirects)
        whole = not appends and command.name not in _KEEP_THE_REST
        is_authored = bool(command.stdin) or command.name in _WRITE_GIVEN_TEXT
        for path in files_written_by(command):
            if "$" not in path:
                yield Change(
                    span,
                    locate(span, path),
                    old="",
                    new=content,
                    whole=whole,
                    is_authored=is_authored,
                )
