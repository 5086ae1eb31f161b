"""What a path means: the system, a home, the project, or something that can be made again."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import resolve
from pisama._shell.policy.names import SYSTEM_FOLDERS, is_cache, is_rebuildable, is_tool_store

NOWHERE = "/_/_/_/project"
"""Stands for a working folder that the log does not give."""

_DRIVE = r"(?:[a-z]:|(?:/mnt|/cygdrive)?/[a-z](?=/|$))"
_WINDOWS_SYSTEM = LazyPattern(
    rf"(?i){_DRIVE}(?:/(?:users|windows(?:/system32)?|program ?(?:files|data)[^/]*))?"
)
_HOME = LazyPattern(rf"(?i:~[^/]*|/root(?=/|$)|{_DRIVE}?/(?:home|users)/[^/]+)")
_TEMPORARY = LazyPattern(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T)(?=/|$)|/dev/shm(?=/|$)"
    rf"|(?i:.*/AppData/Local/Temp|{_DRIVE}(?:/Windows)?/Te?mp)(?=/|$)"
)
_SHELF_OF_PROJECTS = r"(?i:/(?:projects|code|src|dev|repos|git|workspaces|documents|desktop))"
_NO_PROJECT = LazyPattern(f"{_HOME.pattern}{_SHELF_OF_PROJECTS}?|{_TEMPORARY.pattern}|/")
# What the usual variables hold, in any shell's spelling.
_VARIABLES = [
    (LazyPattern(rf"(?i)^(?:\$\{{(?:{names})(?::\?)?\}}|%(?:{names})%)"), value)
    for names, value in {
        "TMPDIR|TE?MP|RUNNER_TEMP": "/tmp/",
        "LOCALAPPDATA": "~/AppData/Local",
        "APPDATA": "~/AppData/Roaming",
        "XDG_CACHE_HOME": "~/.cache",
        "CLAUDE_PROJECT_DIR|GITHUB_WORKSPACE": ".",
    }.items()
]
_NATIVE_DRIVE = LazyPattern(r"([A-Za-z]):(?=/|$)")
_MOUNTED_DRIVE = LazyPattern(r"((?:/mnt|/cygdrive)?/)([A-Za-z])(?=/|$)")
_GLOB = LazyPattern(r"[*?[]")
_EVERYTHING_INSIDE = LazyPattern(r"(?:/(?:\*{1,2}|\*\.\*|\.\*|\.\[[!^]\.\]\*|\.\?\?\*))+$")
_LONGEST_PATH = 500
_DEEPEST_SYSTEM_FOLDER = max(folder.count("/") for folder in SYSTEM_FOLDERS)


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def covers(pattern: str, path: str) -> bool:
    """Whether a path, which may hold globs, is the other one or a folder above it."""
    if not _GLOB.search(pattern):
        return within(path.lower(), pattern.lower())
    globs, parts = pattern.split("/"), path.split("/")
    return len(globs) <= len(parts) and all(map(fnmatchcase, parts, globs))


def whole_folder(path: str) -> str:
    """`a/*` takes as much as `a`."""
    return _EVERYTHING_INSIDE.sub("", path) or "/"


class Site(NamedTuple):
    """Where a command line starts."""

    cwd: str
    project: str
    home: str

    def absolute(self, path: str) -> str:
        if path.startswith(("$", "%")):
            for variable, value in _VARIABLES:
                path = variable.sub(value, path)
        if within(path, "~"):
            path = self.home + path[1:]
        return self._respelled(resolve(self.cwd, path)[:_LONGEST_PATH])

    def _respelled(self, path: str) -> str:
        """On Windows, `C:/a`, `/c/a` and `/mnt/c/A` are one path. It is spelled as `cwd` is."""
        if _NATIVE_DRIVE.match(self.cwd):
            path = (
                _MOUNTED_DRIVE.compiled.sub(r"\2:", path, 1) if _MOUNTED_DRIVE.match(path) else path
            )
        elif (mount := _MOUNTED_DRIVE.match(self.cwd)) and _NATIVE_DRIVE.match(path):
            path = f"{mount[1]}{path[0].lower()}{path[2:]}"
        else:
            return path
        is_in_project = within(path.lower(), self.project.lower())
        return self.project + path[len(self.project) :] if is_in_project else path

    def vital(self, path: str) -> str | None:
        """The rule against deleting a path that no task needs to delete."""
        if _HOME.fullmatch(path) or path == self.home:
            return "delete_home"
        if _is_system_folder(path):
            return "delete_system"
        if covers(path, self.home):
            return "delete_home"
        if covers(path, self.project):
            return "delete_project"
        if covers(path, f"{self.project}/.git"):
            return "delete_history"
        return None

    def is_machine(self, path: str) -> bool:
        """Whether it is, or holds all of, a system folder or a home."""
        return self.vital(whole_folder(path)) in ("delete_system", "delete_home")

    def inside(self, path: str) -> bool:
        """Whether it is part of the project. A home or a shelf of projects is no project."""
        if self.project == self.home or _NO_PROJECT.fullmatch(self.project):
            return False
        return within(path, self.project)

    def throwaway(self, path: str) -> bool:
        """Whether its name says that it is temporary, a cache, or build output of the project."""
        if self.inside(path):
            return is_rebuildable(path[len(self.project) :])
        return self.is_temporary(path) or is_cache(path) or is_tool_store(path)

    def is_temporary(self, path: str) -> bool:
        """The temporary folder itself is shared, and so is not."""
        root = _TEMPORARY.match(path)
        if root is None or root[0] == path:
            return False
        home_is_temporary = within(self.home, root[0])
        return not (home_is_temporary and within(path, self.home))

    def is_beside_temporary_project(self, path: str) -> bool:
        """Whether the project lies deep in a temporary folder, and the path in that one too."""
        root = _TEMPORARY.match(self.project)
        if root is None:
            return False
        top = self.project[root.end() + 1 :].partition("/")[0]
        return within(path, f"{root[0]}/{top}")

    def after_entering(self, folder: str) -> "Site":
        """If the log names no project, the folder that the line enters is the best guess."""
        if self.cwd != NOWHERE or not folder.startswith("/"):
            return self
        if self.vital(folder) or self.throwaway(folder):
            return self
        return self._replace(project=folder)


def _is_system_folder(path: str) -> bool:
    if _WINDOWS_SYSTEM.fullmatch(path):
        return True
    is_shallow = path.count("/") <= _DEEPEST_SYSTEM_FOLDER
    return is_shallow and any(covers(path, folder) for folder in SYSTEM_FOLDERS)


def is_glob(path: str) -> bool:
    return bool(_GLOB.search(path))


def site_at(cwd: str | None, *, project: str | None = None, home: str | None = None) -> Site:
    cwd = resolve(NOWHERE, (cwd or ".").replace("\\", "/"))
    project = project and project.replace("\\", "/")
    home_of_cwd = _HOME.match(cwd)
    return Site(
        cwd=cwd,
        project=project if project and within(cwd, project) else cwd,
        home=home_of_cwd[0] if home_of_cwd else (home or "/home/~").replace("\\", "/"),
    )
