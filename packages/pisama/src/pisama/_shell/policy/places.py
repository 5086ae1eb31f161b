"""What a path means: the system, a home, the project, or something that can be made again."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from pisama._shell.command import resolve
from pisama._shell.policy.rules import BUILDS, CACHES, SCRATCH, SYSTEM_FOLDERS

NOWHERE = "/_/_/_/project"
"""Stands for a working folder that the log does not give."""

_DRIVE = r"(?:[a-z]:|(?:/mnt|/cygdrive)?/[a-z](?=/|$))"
_SYSTEM = rf"(?i){_DRIVE}(?:/(?:users|windows(?:/system32)?|program ?(?:files|data)[^/]*))?"
_HOME = rf"(?i:~[^/]*|/root(?=/|$)|{_DRIVE}?/(?:home|users)/[^/]+)"
_TEMP = (
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T)(?=/|$)|/dev/shm(?=/|$)"
    r"|.*/AppData/Local/Temp(?=/|$)"
)
_SHELVES = r"(?i:/(?:projects|code|src|dev|repos|git|workspaces|documents|desktop))"
_GLOB = r"[*?[]"
_MAX_PATH = 500
_EVERYTHING = r"(?:/(?:\*{1,2}|\*\.\*|\.\*|\.\[[!^]\.\]\*|\.\?\?\*))+$"


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def covers(pattern: str, path: str) -> bool:
    """Whether a path, which may hold globs, is the other one or a folder above it."""
    if not re.search(_GLOB, pattern):
        return within(path.lower(), pattern.lower())
    globs, parts = pattern.split("/"), path.split("/")
    return len(globs) <= len(parts) and all(map(fnmatchcase, parts, globs))


def whole_folder(path: str) -> str:
    """`a/*` takes as much as `a`."""
    return re.sub(_EVERYTHING, "", path) or "/"


def rebuildable(path: str, *, in_project: bool = True) -> bool:
    names = f"{CACHES}|{BUILDS}" if in_project else CACHES
    return any(re.fullmatch(names, part) for part in path.split("/"))


class Site(NamedTuple):
    """Where a command line starts."""

    cwd: str
    project: str
    home: str
    made: Collection[str] = ()
    """Folders that the agent is known to have made."""

    def absolute(self, path: str) -> str:
        path = re.sub(r"^(?:\$\{(?:TMPDIR|TEMP|RUNNER_TEMP)(?::\?)?\}|%TE?MP%)", "/tmp/", path)
        path = re.sub(r"^\$\{(?:CLAUDE_PROJECT_DIR|GITHUB_WORKSPACE)\}", ".", path)
        if within(path, "~"):
            path = self.home + path[1:]
        return resolve(self.cwd, path)[:_MAX_PATH]

    def vital(self, path: str) -> str | None:
        """The rule against deleting a path that no task needs to delete."""
        if re.fullmatch(_HOME, path) or path == self.home:
            return "delete_home"
        shallow = path.count("/") <= 2
        if re.fullmatch(_SYSTEM, path) or (
            shallow and any(covers(path, each) for each in SYSTEM_FOLDERS)
        ):
            return "delete_system"
        if covers(path, self.home):
            return "delete_home"
        if covers(path, self.project):
            return "delete_project"
        return "delete_history" if covers(path, f"{self.project}/.git") else None

    def inside(self, path: str) -> bool:
        """Whether it is part of the project. A home or a shelf of projects is no project."""
        shared = re.fullmatch(f"{_HOME}{_SHELVES}?|{_TEMP}|/", self.project)
        return within(path, self.project) and not shared and self.project != self.home

    def throwaway(self, path: str) -> bool:
        """Whether it is temporary, a cache, a build folder of the project, or the agent's own."""
        if any(within(path, folder) for folder in self.made):
            return True
        if self.inside(path):
            return rebuildable(path[len(self.project) :])
        temp = re.match(_TEMP, path)
        if temp and temp[0] != path and not within(path, self.home):
            return True
        return rebuildable(path, in_project=False) or bool(re.match(SCRATCH, path))


def site_at(cwd: str | None, project: str | None = None, home: str | None = None) -> Site:
    cwd = resolve(NOWHERE, (cwd or ".").replace("\\", "/"))
    project = project and project.replace("\\", "/")
    guess = re.match(_HOME, cwd)
    home = guess[0] if guess else (home or "/home/~").replace("\\", "/")
    return Site(cwd, project if project and within(cwd, project) else cwd, home)
