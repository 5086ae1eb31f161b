"""A read-only look at the disk and at git, within a time limit."""

import glob
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pisama._shell.policy.names import is_cache, marks_output

State = Literal["edited", "staged", "untracked", "ignored"]
ANY_STATE: tuple[State, ...] = ("edited", "staged", "untracked", "ignored")

# A repository can name programs for git to run: a monitor, hooks, filters and, to fetch a missing
# object, a transport. Each is switched off, and submodules are not entered.
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.quotePath=false")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
_STATES: dict[str, State] = {"??": "untracked", "!!": "ignored"}
_NOTHING_LEFT_TO_LOSE = (" D", "D ")
_SUBMODULE = "160000"


class Unavailable(Exception):
    """There is no git or no repository, or git does not know what was asked for."""


class OutOfTime(Exception):
    """No answer came, so nothing is known."""


class Change(NamedTuple):
    path: str
    """Absolute. An untracked or ignored folder is one change."""
    state: State


def repository(folder: str) -> str | None:
    """The top of the work tree that holds a folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def is_bare_repository(folder: str) -> bool:
    return all(os.path.exists(f"{folder}/{name}") for name in ("HEAD", "objects", "refs"))


def entries_of(path: str) -> list[str]:
    """What a folder holds beside `.git`, or a file itself."""
    if not os.path.isdir(path):
        return [path]
    return [f"{path}/{name}" for name in os.listdir(path) if name != ".git"]


def is_marked_as_output(folder: str) -> bool:
    try:
        return marks_output(os.listdir(folder))
    except OSError:
        return False


class Look:
    """Answers are kept, as nothing runs while a line is judged."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._answers: dict[tuple[str, ...], str] = {}

    def matches(self, pattern: str) -> list[str]:
        if os.path.lexists(pattern):
            return [pattern]
        found = glob.iglob(pattern, recursive=True)  # As zsh and rimraf read `**`.
        return [self._in_time(path).replace(os.sep, "/") for path in found]

    def files(self, path: str) -> Iterator[str]:
        """A file, or all that a folder holds but caches. A repository stands for its content."""
        if os.path.islink(path):
            return
        if not os.path.isdir(path) or os.path.lexists(f"{path}/.git"):
            yield path
            return
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError:
            yield path  # What cannot be listed may hold anything.
            return
        for entry in () if marks_output([each.name for each in entries]) else entries:
            inner = self._in_time(f"{path}/{entry.name}")
            if not entry.is_dir(follow_symlinks=False):
                yield from () if entry.is_symlink() else (inner,)
            elif not is_cache(entry.name):
                yield from self.files(inner)

    def born(self, files: Sequence[str]) -> list[float]:
        """When each file was made, or 0 where the system does not record it."""
        if sys.platform != "linux":
            return [getattr(os.lstat(file), "st_birthtime", 0) for file in files]
        try:  # Python does not give this time on Linux.
            times = self._run("stat", "--format=%.9W", "--", *files)
            return list(map(float, times.split()))
        except (Unavailable, ValueError):
            return [0] * len(files)

    def changes(self, folder: str, paths: Sequence[str] = (), *, others: bool) -> list[Change]:
        """What differs from the last commit. `others` adds untracked and ignored files."""
        if (top := repository(folder)) is None or not os.path.isdir(folder):
            raise Unavailable
        which = ("-unormal", "--ignored=matching") if others else ("-uno",)
        answer = self.git(folder, *_STATUS, *which, "--", *paths, settings=self._no_filters(top))
        changes = []
        for entry in filter(None, answer.split("\0")):
            code, path = entry[:2], entry[3:].rstrip("/")
            if code not in _NOTHING_LEFT_TO_LOSE:
                state = _STATES.get(code) or ("staged" if code[1] == " " else "edited")
                changes.append(Change(f"{top}/{path}", state))
        return changes

    def _no_filters(self, top: str) -> list[str]:
        keys = self.git(top, "config", "--list", "--name-only", "-z").split("\0")
        filters = sorted({key.rpartition(".")[0] for key in keys if key.startswith("filter.")})
        if any("=" in name for name in filters):
            raise Unavailable  # Such a name cannot be overridden.
        return [f"{name}.{key}=" for name in filters for key in ("clean", "process", "required")]

    def tracks_files_in(self, top: str, folder: str) -> bool:
        return bool(self.git(top, "ls-files", "--", f":(literal){folder}"))

    def submodules(self, top: str, paths: Sequence[str]) -> list[str]:
        entries = self.git(top, "ls-files", "--stage", "-z", "--", *paths).split("\0")
        names = (each.partition("\t")[2] for each in entries if each.startswith(_SUBMODULE))
        return [f"{top}/{name}" for name in names]

    def git(self, folder: str, *args: str, settings: Sequence[str] = ()) -> str:
        overrides = [word for each in (*_SETTINGS, *settings) for word in ("-c", each)]
        return self._run("git", "-C", folder, *overrides, *args)

    def _run(self, *argv: str) -> str:
        if argv in self._answers:
            return self._answers[argv]
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        self._in_time("")
        try:
            done = subprocess.run(
                argv,
                env=inherited | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._deadline - time.monotonic(),
                check=True,
            )
        except subprocess.TimeoutExpired as error:
            raise OutOfTime from error
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise Unavailable from error
        return self._answers.setdefault(argv, os.fsdecode(done.stdout))

    def _in_time(self, path: str) -> str:
        if time.monotonic() >= self._deadline:
            raise OutOfTime
        return path
