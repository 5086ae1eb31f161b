"""Which files are the guard's own. A hook imports this for each write: keep it light."""

import os
from collections.abc import Iterator
from functools import cached_property

from pisama import _places
from pisama._model import Live

POLICY = "the guard's policy"
STATE = "the guard's record, journals or trust"
PROGRAM = "the guard's installation"
SETTINGS = "a host's settings"

# By a host's folder: the variable that moves the user's one, and the files in it.
_HOSTS = {
    ".claude": ("CLAUDE_CONFIG_DIR", ("settings.json", "settings.local.json")),
    ".codex": ("CODEX_HOME", ("hooks.json", "config.toml")),
    ".gemini": ("GEMINI_CLI_HOME", ("settings.json",)),
}
_SYSTEM_SETTINGS = ("/managed-settings.json", "/gemini-cli/settings.json")
_USUAL_FOLDERS = {"/.config/pisama/": POLICY, "/.local/state/pisama/": STATE}
_SDK_POLICY = "~/.pisama/agent_sdk_config.json"


class OwnFiles:
    """Without `can_look`, files are known by their names alone."""

    def __init__(self, live: Live) -> None:
        self.cwd = possible(live.span.cwd or live.project or "")
        self.can_look = live.options.on_this_machine
        self._starts = [possible(each) for each in (live.project, self.cwd) if each]

    def kind_of(self, path: str) -> str | None:
        """What an absolute path is, or leads to through links."""
        if not self.can_look:
            return self._by_name(path)
        real = os.path.realpath(path)
        for each in {path, real}:
            if f"{each}{os.sep}".startswith(self._prefixes):
                return next(kind for own, kind in self.in_force.items() if is_within(each, own))
        return self._by_name(path) or self._by_name(real) or self._hard_linked_to(real)

    def inside(self, folder: str) -> Iterator[str]:
        """Those in force that would go with a folder. To lose a whole project is another matter."""
        if not (self.can_look and os.path.isdir(folder)):
            return
        real = os.path.realpath(folder)
        if any(is_within(each, real) for each in [os.path.expanduser("~"), *self._projects]):
            return
        for own in self.in_force:
            if (is_within(own, folder) or is_within(own, real)) and os.path.lexists(own):
                yield own

    @cached_property
    def in_force(self) -> dict[str, str]:
        """The files and folders that this session's guard and host read, present or not."""
        home, environ = os.path.expanduser("~"), os.environ
        found = {_places.config_folder(): POLICY, _places.state_folder(): STATE}
        found[_places.user_policy_file()] = found[os.path.expanduser(_SDK_POLICY)] = POLICY
        if named := environ.get("PISAMA_CONFIG_PATH"):
            found[os.path.abspath(os.path.expanduser(named))] = POLICY
        for folder in self._projects:
            found[os.path.join(folder, _places.POLICY_NAME)] = POLICY
        for name, (variable, files) in _HOSTS.items():
            folders = [os.path.join(each, name) for each in (home, *self._projects)]
            if moved := environ.get(variable):
                folders.append(os.path.join(moved, name) if name == ".gemini" else moved)
            for folder in folders:
                found |= {os.path.join(folder, file): SETTINGS for file in files}
        package = os.path.dirname(_places.__file__)
        if os.path.dirname(package).endswith("-packages"):  # A checkout is there to be edited.
            found[_tool_environment(package) or package] = PROGRAM
        # One may itself be a link, as into a repository of dotfiles.
        return found | {os.path.realpath(own): found[own] for own in filter(os.path.exists, found)}

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{own}{os.sep}" for own in self.in_force)

    @cached_property
    def _projects(self) -> list[str]:
        starts = self._starts or [os.getcwd()]
        if not self.can_look:
            return self._starts
        return [each for start in set(starts) for each in _places.project_folders(start)]

    def _by_name(self, path: str) -> str | None:
        path = path.replace("\\", "/")
        lower = path.lower()  # As macOS and Windows take it.
        for usual, kind in _USUAL_FOLDERS.items():
            if usual in f"{lower}/":
                return kind
        if lower.endswith(_SYSTEM_SETTINGS):
            return SETTINGS
        folder, name = os.path.split(lower)
        if name == _places.POLICY_NAME:
            return None if self._holds_samples(os.path.dirname(path)) else POLICY
        if name in _HOSTS.get(os.path.basename(folder), ("", ()))[1]:
            return None if self._holds_samples(os.path.dirname(os.path.dirname(path))) else SETTINGS
        return None

    def _holds_samples(self, folder: str) -> bool:
        """Below the project's root and off the way to the working folder, no file is read."""
        if any(is_within(start, folder) for start in self._starts):
            return False
        if self.can_look and os.path.lexists(os.path.join(folder, ".git")):
            return False
        return any(is_within(folder, each) for each in self._projects)

    def _hard_linked_to(self, path: str) -> str | None:
        if not os.path.isfile(path) or os.stat(path).st_nlink == 1:
            return None
        present = filter(os.path.exists, self.in_force)
        return next((self.in_force[own] for own in present if os.path.samefile(own, path)), None)


def leads_to_own_file(live: Live, paths: list[str]) -> bool:
    """Whether a path that does not name a file of ours may still be one, or hold one."""
    own = live.memo.get(OwnFiles)
    if own is None or own.cwd != (live.span.cwd or live.project or ""):
        own = live.memo[OwnFiles] = OwnFiles(live)
    whole = (os.path.abspath(expanded(each, own.cwd)) for each in paths)
    return any(own.kind_of(path) or any(own.inside(path)) for path in whole)


def expanded(word: str, folder: str) -> str:
    return os.path.join(folder, os.path.expandvars(os.path.expanduser(possible(word))))


def possible(path: str) -> str:
    """Without the characters on which the functions of `os` would fail."""
    return path.replace("\0", "").encode(errors="ignore").decode()


def is_within(path: str, folder: str) -> bool:
    return f"{path}{os.sep}".startswith(f"{folder.rstrip(os.sep)}{os.sep}")


def _tool_environment(package: str) -> str | None:
    """The environment that `uv tool` or pipx has made for us alone."""
    import sys

    shelf, name = os.path.split(sys.prefix)
    is_ours = name.startswith("pisama") and os.path.basename(shelf) in ("tools", "venvs")
    return sys.prefix if is_ours and is_within(package, sys.prefix) else None
