"""Where the shell stood when a call ran, and whether that is why the call failed."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from pisama.plugin import LazyPattern, Span, SpanStatus, Trace
from pisama.plugin.calls import Command, resolve
from pisama.plugin.failures import folder_entered, is_anchored, is_within, nested_worktree
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import commands_of

_DRIVE = LazyPattern(r"^(?:([A-Za-z]):|/([a-z]))(?=/)")
_HOME = LazyPattern(r"^(?:/[a-z])?/(?:root|(?:home|Users)/[^/]+)")
_PASSING = LazyPattern(r"^(?:/private)?/(?:tmp|var/folders)/|/\.claude/(?:projects|plans)/|[$*]")
_MOST_PARALLEL_CALLS = 10
_TELLING_START = 60


def spelled(path: str) -> str:
    """One spelling for `C:\\Users\\me\\app`, `/c/Users/me/app` and `~/app`."""
    path = _DRIVE.sub(lambda found: f"/{(found[1] or found[2]).lower()}", path.replace("\\", "/"))
    return _HOME.sub("~", path)


class Folders:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._start = spelled(trace.metadata.custom.get("cwd") or "")

    def of_shell(self, calls: Sequence[Span], position: int) -> str:
        """A record has the folder from before the other calls of its reply had run."""
        call = calls[position]
        folder = spelled(call.cwd or self._start)
        for earlier in calls[max(position - _MOST_PARALLEL_CALLS, 0) : position]:
            is_sibling = call.cwd and (earlier.parent_id, earlier.cwd) == (call.parent_id, call.cwd)
            if is_sibling and "cd " in (earlier.command or "") and earlier.ran:
                entered = [path for each in commands_of(earlier) if (path := folder_entered(each))]
                folder = locate(folder, entered[-1]) if entered else folder
        return folder

    def root_of(self, path: str) -> str:
        """The checkout that holds a path, as far as its name tells."""
        worktree = nested_worktree(path)
        return worktree[0] if worktree else self._start

    def shown(self, path: str) -> str:
        """From the root of its checkout, so that it is the same in every worktree."""
        root = self.root_of(path)
        return (path.removeprefix(root).lstrip("/") or ".") if is_within(path, root) else path

    def is_lasting(self, path: str) -> bool:
        """Not a temporary file or a pattern, and not one that this session goes on to write."""
        shown = self.shown(path)
        return shown != "." and not _PASSING.search(shown) and path not in self._written

    def has_drifted(self, fault: Fault, shell: str) -> bool:
        """The call was written for another folder than the one to which the shell had moved."""
        root = self.root_of(shell)
        if shell == root or (fault.command and is_anchored(fault.command.cwd)):
            return False
        if fault.kind in (Kind.PATH, Kind.BRANCH) and not is_anchored(fault.word):
            path = resolve(fault.command.cwd if fault.command else ".", fault.word)
            names_own_folder = path.partition("/")[0] in self.shown(shell).split("/")
            return names_own_folder or self._fits_better(path, root, shell)
        if fault.kind is Kind.NAME:
            return any(text.startswith(fault.subject) for text in self._commands.get(root, ()))
        return bool(complaints.NO_PROJECT.search(fault.error))

    def _fits_better(self, path: str, root: str, shell: str) -> bool:
        """The path, or the folder that holds it, is known from the root and not from the shell."""
        folder = posixpath.dirname(path)
        if locate(root, path) in self._known:
            return True
        is_from_root = bool(folder) and locate(root, folder) in self._known
        return is_from_root and locate(shell, folder) not in self._known

    @cached_property
    def _successes(self) -> list[Span]:
        return [call for call in self._trace.calls if call.status is SpanStatus.OK]

    @cached_property
    def _commands(self) -> dict[str, set[str]]:
        """The starts of those that surely worked, by the shell's folder."""
        commands = defaultdict(set)
        for call in self._successes:
            if call.command and "|" not in call.command:
                commands[spelled(call.cwd or "")].add(call.command[:_TELLING_START])
        return commands

    @cached_property
    def _written(self) -> set[str]:
        return {
            spelled(call.path) for call in self._successes if call.name == "Write" and call.path
        }

    @cached_property
    def _known(self) -> set[str]:
        """The files and folders that the log shows to be there."""
        known: set[str] = set()
        for path in map(spelled, {call.path or "" for call in self._successes}):
            while path and path not in known:
                known.add(path)
                path = posixpath.dirname(path)
        return known


def locate(folder: str, path: str) -> str:
    return spelled(resolve(folder, spelled(path)))


def folder_of(command: Command | None, shell: str) -> str:
    return locate(shell, command.cwd) if command else shell
