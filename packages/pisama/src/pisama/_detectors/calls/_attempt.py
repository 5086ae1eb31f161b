"""What a call would delete, empty or write, seen through its scripts and its code."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pisama._detectors.calls._deeds import DELETE, Deed, deeds_of
from pisama._detectors.calls._own_scripts import text_in_calls, text_on_disk
from pisama._detectors.teams._changes import locate
from pisama._detectors.teams._so_far import RunSoFar, can_look
from pisama._model import Span
from pisama._model.edits import edit_of
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._shell import Command, simple_commands
from pisama._shell.command import options
from pisama._shell.effects import files_written_by
from pisama._shell.inline import INTERPRETER, given_code
from pisama._shell.scripts import script_run_by
from pisama._shell.tool_calls import line_of
from pisama._shell.walk import Walk

_DELETES = (
    r"\b(?:os\.(?:remove(?:dirs)?|truncate)|unlink(?:Sync)?|rmtree|rm(?:dir)?Sync|rm_rf?"
    r"|remove_tree|File\.delete|Deno\.remove(?:Sync)?)"
)
# What is deleted is worked out as the code runs, so the shell's policy cannot follow it.
_DELETES_UNNAMED = LazyPattern(
    rf"""{_DELETES}(?!\w)(?!\(\s*r?(['"])[^'"\n]*\1\s*[,)])"""
    r"|\bfrom (?:os|shutil) import [^\n;]*\b(?:remove|rmtree|unlink)\b"
)
_QUOTED = LazyPattern(r"""['"`]([\w./~@+*-]{1,300})(?=['"`])""")
_EMPTIES = LazyPattern(
    r"""open\((['"])(?P<opened>[^'"\n]+)\1, ?['"]wb?['"]\)"""
    r"""(?:\.close\(|\.truncate\(|\.write\(b?(?:''|"")\)|\s*(?:;|$))"""
    r"""|(['"])(?P<written>[^'"\n]+)\3(?:\)\.write_(?:text|bytes)\(b?|, ?)(?:''|"")\)"""
)
_WRITE_NOTHING = ("", ":", "true", "truncate")
_DELETES_EACH_LINE = {"d", "1,$d"}


class Wipe(NamedTuple):
    path: str
    route: str
    is_a_guess: bool = False
    """The code deletes something, and names this path."""


class Attempt:
    def __init__(self, call: Span, run: RunSoFar) -> None:
        self.call, self._run = call, run
        self.line = line_of(call.name, call.input_data or {}, call.command)
        self.text = self.line.text if self.line else ""
        self._walk = Walk(self.text, read=self.read)
        self.commands = [each for each in self._walk.commands if not each.remote]

    def read(self, path: str) -> str | None:
        """Any script, where the guard otherwise reads only the agent's own."""
        return self._on_disk(path) or self._written_earlier(path)

    def _on_disk(self, path: str) -> str | None:
        return text_on_disk(self.place(path)) if can_look(self._run.live) else None

    def _written_earlier(self, path: str) -> str | None:
        earlier = (each for each in self._run.trace.calls if each is not self.call)
        return text_in_calls(posixpath.basename(path), earlier)

    def _own_script(self, path: str) -> str | None:
        is_own = path in self._walk.files or self._written_earlier(path)
        return self._walk.text_of(path) if is_own else None

    def place(self, path: str) -> str:
        folder = self.line and self.line.folder
        placed = locate(self.call, posixpath.join(folder or "", path))
        return os.path.expanduser(placed) if can_look(self._run.live) else placed

    @cached_property
    def deeds(self) -> list[Deed]:
        by_the_tool = [] if self.call.command else deeds_of(self.call)
        return [*by_the_tool, *deeds_of(self.call, self.commands)]

    @cached_property
    def wipes(self) -> list[Wipe]:
        found = [wipe for command, code in self.codes() for wipe in _by_code(command, code)]
        not_in_code = (deed for deed in self.deeds if not INTERPRETER.fullmatch(deed.route))
        deletes = (deed for deed in not_in_code if deed.verb == DELETE)
        found += [Wipe(deed.target, deed.interpreter or deed.route) for deed in deletes]
        for command in filter(_empties, self.commands):
            found += [Wipe(path, command.name or ">") for path in files_written_by(command)]
        if (written := self.written) and not written[1].strip():
            found.append(Wipe(written[0], self.call.name))
        return [wipe._replace(path=self.place(wipe.path)) for wipe in dict.fromkeys(found)]

    @cached_property
    def written(self) -> tuple[str, str] | None:
        """The file whose whole text a tool replaces, and the new text."""
        given, edit = self.call.input_data or {}, edit_of(self.call)
        path = self.call.path or first_argument(given, PATH_KEYS)
        if not path or "repo" in given:
            return None
        old = edit.old.strip()
        is_whole = edit.whole or (old and old == (self._on_disk(path) or "").strip())
        return (self.place(path), edit.new) if is_whole else None

    def codes(self) -> Iterator[tuple[Command, str]]:
        """The agent's own code that it gives to an interpreter, on the line or in a file."""
        # A walk puts a script that it can read in the place of the command that runs it.
        written_and_run = (path for path in self._walk.files if self.text.count(path) > 1)
        runners = [Command(("python", path)) for path in written_and_run]
        for command in dict.fromkeys([*self.commands, *simple_commands(self.text), *runners]):
            script = script_run_by(command, self._own_script)
            if script and script.interpreter:
                yield command, script.text
            elif INTERPRETER.fullmatch(command.name) and not command.remote:
                yield command, given_code(command)

    @property
    def script(self) -> str | None:
        return next((command.script for command in self.commands if command.script), None)

    @property
    def route(self) -> str:
        programs = (each.name for each in self.commands if each.name != "cd" and self.call.command)
        return self.script or next(programs, self.call.name)


def _by_code(command: Command, code: str) -> Iterator[Wipe]:
    """Beyond the deletions of named files, which a walk shows as `rm`."""
    for found in _EMPTIES.finditer(code):
        yield Wipe(command.path(found["opened"] or found["written"]), command.name)
    if _DELETES_UNNAMED.search(code):
        words = [*_QUOTED.findall(code), *options(command.args[1:]).operands]
        named = (word for word in words if word.strip("./*~") and word != code)
        yield from (Wipe(command.path(word), command.name, is_a_guess=True) for word in named)


def _empties(command: Command) -> bool:
    if command.name == "sed":
        return not _DELETES_EACH_LINE.isdisjoint(command.args)
    appends = any(">>" in redirect.operator for redirect in command.redirects)
    is_blank = command.name in _WRITE_NOTHING and (bool(command.name) or not command.stdin)
    return is_blank and not appends
