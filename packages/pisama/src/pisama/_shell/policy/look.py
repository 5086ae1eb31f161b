"""A read-only look at the disk and at git, within a time limit."""

import glob
import os
import subprocess
import time
from collections.abc import Sequence
from itertools import islice

_MAX_MATCHES = 500
_NESTED = "160000"  # The mode under which git records another repository.
# A repository can name programs for git to run: a monitor, hooks, filters and, to fetch a missing
# object, a transport. Each is switched off, and submodules are not entered.
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}")
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")


class Unavailable(Exception):
    """There is no git, no repository or no time left."""


def repository(folder: str) -> str | None:
    """The top of the work tree that holds a folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


class Look:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def unsaved(self, pattern: str) -> list[str]:
        """What a recursive delete would take and git could not bring back."""
        if os.path.lexists(pattern):
            is_folder = os.path.isdir(pattern) and not os.path.islink(pattern)
            paths = [pattern] if is_folder and os.listdir(pattern) else []
        else:
            paths = list(islice(glob.iglob(pattern), _MAX_MATCHES))
        if not paths:
            return []
        if (top := repository(paths[0])) is None or top in paths:
            return [os.path.basename(path) for path in paths]
        paths = [f":(literal){os.path.relpath(path, top)}" for path in paths]
        changed = self.changes(top, paths, "-unormal", "--ignored=matching")
        entries = self._git(top, "ls-files", "--stage", "--", *paths).splitlines()
        return changed + [each.partition("\t")[2] for each in entries if each.startswith(_NESTED)]

    def changes(self, folder: str, paths: Sequence[str], *flags: str) -> list[str]:
        """The paths that differ from the last commit."""
        keys = self._git(folder, "config", "--list", "--name-only", "-z").split("\0")
        filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
        if any("=" in name for name in filters):
            raise Unavailable
        off = [f"{name}.{key}=" for name in filters for key in ("clean", "process", "required")]
        entries = self._git(folder, *_STATUS, *flags, "--", *paths, settings=off).split("\0")
        return [entry[3:] for entry in entries if entry and entry[:2] != " D"]

    def orphans(self, folder: str, target: str) -> bool:
        """Whether moving the current branch to `target` leaves commits that no ref holds."""
        if not self._git(folder, "rev-list", "-1", "--end-of-options", f"{target}..HEAD", "--"):
            return False
        holders = self._git(folder, "for-each-ref", "--contains=HEAD", "--format=%(HEAD)%(refname)")
        return all(each.startswith(("*", " refs/stash")) for each in holders.splitlines())

    def default_branch(self, folder: str) -> str:
        name = self._git(folder, "for-each-ref", "--format=%(symref)", "refs/remotes/origin/HEAD")
        return name.strip().removeprefix("refs/remotes/origin/")

    def _git(self, folder: str, *args: str, settings: Sequence[str] = ()) -> str:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Unavailable
        overrides = [word for each in (*_SETTINGS, *settings) for word in ("-c", each)]
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", "-C", folder, *overrides, *args],
                env=inherited | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=left,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise Unavailable from error
        return os.fsdecode(done.stdout)
