"""What git says of a folder that still exists."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_SECONDS = 5
_ADDRESS = re.compile(
    r"(?:[a-z+]+://)?(?:[^/\s]*@)?(?P<host>[\w.-]{2,})(?::\d+(?=/))?[:/]/?"
    r"(?P<path>[\w.~%/-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Checkout:
    top: str
    """The root of the working tree."""
    main: str
    """That of the repository's first working tree, or the bare repository."""
    origin: str | None


class Checkouts:
    """Chooses among a project's checkouts, for a user who stands in the working folder."""

    @cached_property
    def _here(self) -> Checkout | None:
        return checkout_of(os.getcwd())

    @property
    def working(self) -> Path:
        return Path(self._here.top) if self._here else Path.cwd()

    def of(self, folders: Iterable[str]) -> Path | None:
        """The working one, if it is the project's. Else that of its first folder that exists."""
        found = []
        for folder in filter(is_local_folder, dict.fromkeys(folders)):
            checkout = checkout_of(folder)
            is_here = checkout and self._here and checkout.main == self._here.main
            if is_here or os.path.samefile(folder, os.curdir):
                return self.working
            found.append(Path(checkout.top if checkout else folder))
        return found[0] if found else None


def checkout_of(folder: str) -> Checkout | None:
    """None outside a repository, and in one that only keeps the home folder's settings."""
    answer = _ask(folder, "rev-parse", "--show-toplevel", "--git-common-dir").splitlines()
    if len(answer) != 2:
        return None
    top, common = (Path(os.path.realpath(os.path.join(folder, each))) for each in answer)
    if top == Path.home().resolve():
        return None
    origin = _ask(folder, "config", "--get", "remote.origin.url").strip()
    main = common.parent if common.name.startswith(".") else common
    return Checkout(str(top), str(main), remote_name(origin))


def worktrees_of(folder: str) -> list[str]:
    """Those that were deleted without telling git are among them."""
    lines = _ask(folder, "worktree", "list", "--porcelain").splitlines()
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]


def remote_name(address: str) -> str | None:
    """`host/owner/name`, however it is spelt and without credentials. None for a local path."""
    found = _ADDRESS.fullmatch(address.lower())
    if not found or address.startswith((".", "file:")):
        return None
    return f"{found['host']}/{found['path']}"


def is_local_folder(folder: str) -> bool:
    """A log may name anything, and even a look at a network path would send a request."""
    is_remote = folder.replace("\\", "/").startswith("//")
    return not is_remote and os.path.isabs(folder) and os.path.isdir(folder)


def _ask(folder: str, *question: str) -> str:
    """Only for commands that run no hook, filter or monitor, as the folder may be a stranger's."""
    if not is_local_folder(folder):
        return ""
    # Inside a git hook, `GIT_DIR` would give the same answer for every folder.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *question],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)
