"""The changes that a shell line would make to files, and its commands that turn the guard off."""

import glob
import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import islice, pairwise

from pisama._detectors.calls._tampering import code, filters
from pisama._detectors.calls._tampering.changes import (
    Change,
    changes_by_patch,
    text_of_file,
    unknown,
)
from pisama._detectors.calls._tampering.own_files import OwnFiles, is_within, possible
from pisama._model.patterns import LazyPattern
from pisama._places import config_folder, state_folder
from pisama._shell.command import Command, options
from pisama._shell.effects import GitCall, files_written_by, git_call
from pisama._shell.inline import INTERPRETER, given_code
from pisama._shell.policy.look import Look, OutOfTime, Unavailable
from pisama._shell.policy.places import is_glob, site_at
from pisama._shell.printing import printed
from pisama._shell.transfers import MOVERS, files_replaced_by, transfer_by, windows_operands
from pisama._shell.walk import THOROUGH, Walk

Text = Callable[[], str | None]
"""Worked out only for a file of ours. None if it is unknown."""

_REMOVERS = ("rm", "unlink", "shred", "trash", "trash-put", "rimraf", "gzip", "xz", "bzip2")
_WINDOWS_REMOVERS = ("del", "erase", "rd", "remove-item")
_EDITORS = ("ed", "ex", "vi", "vim", "nvim", "sd", "dasel")
_SHUTS_OUT = LazyPattern(r"0?[0-3]?[0-7]?[0-7]|[ua]*(?:-\w*r\w*|=[wx]*)")
_CHANGES_ROWS = LazyPattern(r"(?i)\b(?:insert|update|delete|drop|alter|replace)\b")
_VARIABLE = LazyPattern(r"^\$\{(XDG_CONFIG_HOME|XDG_STATE_HOME|CLAUDE_\w+_DIR|CODEX_HOME)\}")
_MOST_MATCHES = 2_000
_GIT_SECONDS = 2.0


class Line:
    """Follows what a line puts into files, so that a draft moved into place is known."""

    def __init__(self, text: str, folder: str | None, own: OwnFiles) -> None:
        cwd = own.cwd or (os.getcwd() if own.can_look else None)
        site = site_at(cwd)._replace(home=os.path.expanduser("~")) if own.can_look else site_at(cwd)
        self._site = site._replace(cwd=site.absolute(folder)) if folder else site
        self._own = own
        self._texts: dict[str, Text] = {}
        self._links: dict[str, str] = {}
        self._walk = Walk(text, limits=THOROUGH, read=self._script)
        self.commands = self._walk.commands

    def programs(self) -> list[tuple[Command, str]]:
        """Each command that runs an interpreter here, and its code."""
        inline = [(c, given_code(c)) for c in self.commands if INTERPRETER.fullmatch(c.name)]
        return [each for each in [*inline, *self._walk.programs] if not each[0].remote]

    def changes(self) -> Iterator[tuple[Command, Change]]:
        for command in self.commands:
            if not command.remote:
                yield from ((command, change) for change in self._changes_by(command))
        for command, source in self.programs():
            yield from ((command, change) for change in self._by_code(command, source))

    def _changes_by(self, command: Command) -> Iterator[Change]:
        name, operands = command.name, options(command.args).operands
        for redirect in filter(lambda each: each.writes, command.redirects):
            is_output = redirect.operator in (">", ">>", ">|", "1>", "&>")
            for path in self._paths(command, [redirect.target]):
                start = self._text(path) if ">>" in redirect.operator else str
                self._texts[path] = start  # The shell empties it before the command reads it.
                yield self._put(path, _joined(start, self._output(command) if is_output else _none))
        command = command._replace(redirects=tuple(r for r in command.redirects if not r.writes))

        if transfer_by(command):
            yield from self._transfers(command)
        elif name in ("tee", "sponge"):
            appends = options(command.args).has("-a", "--append")
            for path in self._paths(command, operands):
                start = self._text(path) if appends else str
                yield self._put(path, _joined(start, self._input(command, [])))
        elif name in ("sed", "gsed"):
            for path in self._paths(command, files_written_by(command), resolved=True):
                yield self._put(path, _through(filters.after_sed, command, self._text(path)))
        elif name == "apply_patch":
            for change in changes_by_patch(command.stdin or "\n".join(command.args)):
                yield change._replace(path=self._absolute(command.path(change.path)))
        elif (git := git_call(command)) and git.verb in ("checkout", "restore"):
            yield from self._restored(command._replace(cwd=git.cwd), git)
        elif removed := self._removed_by(command):
            yield from (Change(path, None) for path in removed)
        elif name != "touch":
            yield from (self._put(path, _none) for path in self._rewritten_by(command))

    def _transfers(self, command: Command) -> Iterator[Change]:
        transfer = transfer_by(command)
        assert transfer
        target = self._absolute(command.path(transfer.target))
        is_folder = transfer.into_folder is not False and self._is_folder(target)
        takes_content = transfer.sources[0].endswith(
            ("/.", "/") if command.name == "rsync" else "/."
        )
        for source in self._paths(command, transfer.sources):
            into_folder = transfer.into_folder or is_folder
            path = f"{target}/{os.path.basename(source)}" if into_folder else target
            if transfer.replaces or not os.path.lexists(path):
                yield self._put(path, self._text(source))
            if self._is_folder(source) and transfer.replaces:
                yield from self._folder_copied(command, source, target if takes_content else path)
            if command.name in MOVERS:
                yield Change(source, None)
            elif command.name == "ln":
                self._links[path] = source

    def _folder_copied(self, command: Command, source: str, target: str) -> Iterator[Change]:
        mirrors = any(arg.startswith("--delete") for arg in command.args)
        for path in self._own.in_force:
            if not is_within(path, target):
                continue
            if os.path.lexists(twin := source + path.removeprefix(target)):
                yield self._put(path, self._text(twin))
            elif mirrors and os.path.lexists(path):
                yield Change(path, None)

    def _by_code(self, command: Command, source: str) -> Iterator[Change]:
        # The code, or its file, stands where `argv[0]` does.
        argv = [arg for arg in command.args if arg == "-" or not arg.startswith("-")]
        for word, is_removed in code.files_changed_by(source, argv):
            path = self._absolute(command.path(word))
            if is_removed:
                yield Change(path, None)
            else:
                rewrite = str if code.leaves_hooks_alone(source) else unknown
                yield Change(path, rewrite, new_part=source)

    def _restored(self, command: Command, git: GitCall) -> Iterator[Change]:
        given = options(git.args, ("-s", "--source", "-b", "-B"))
        if given.has("--staged", "-S") and not given.has("--worktree", "-W"):
            return
        revision, words = given.value("-s", "--source"), given.operands
        paths = self._paths(command, words[:1])
        if git.verb == "checkout" and words[1:] and not any(map(self._is_there, paths)):
            revision, *words = words
        for path in self._paths(command, words):
            yield self._put(path, partial(_in_git, path, revision) if self._own.can_look else _none)

    def _is_there(self, path: str) -> bool:
        return os.path.lexists(path) if self._own.can_look else bool(self._own.kind_of(path))

    def _removed_by(self, command: Command) -> list[str]:
        name, given = command.name, options(command.args)
        if name in _REMOVERS and not given.has("-k", "--keep", "-c"):
            return self._paths(command, given.operands) + self._found_for(command)
        if name in _WINDOWS_REMOVERS:
            return self._paths(command, windows_operands(command))
        if name == "chmod" and command.args:
            mode, *words = [arg for arg in command.args if arg != "-R"] or [""]
            return self._paths(command, words) if _SHUTS_OUT.fullmatch(mode) else []
        if name == "find" and {"-delete", "rm"} & set(command.args):
            return self._found_by(command)
        if (git := git_call(command)) and git.verb in ("rm", "mv"):
            given = options(git.args)
            words = [] if given.has("--cached", "-n", "--dry-run") else given.operands
            there = command._replace(cwd=git.cwd)
            return self._paths(there, words)
        return []

    def _rewritten_by(self, command: Command) -> list[str]:
        """The files that get a text which the line does not show."""
        name, operands = command.name, options(command.args).operands
        words = list(files_replaced_by(command))
        if name in _EDITORS or (name.endswith("awk") and "inplace" in command.args):
            words += operands
        elif name == "find" and {"-exec", "-execdir"} & set(command.args):
            return self._found_by(command) if {"-i", "-pi"} & set(command.args) else []
        elif name == "patch" or (name == "git" and "apply" in operands):
            if {"--check", "--stat", "--dry-run"} & set(command.args):
                return []
            patch = self._input(command, operands[-1:] if name == "git" and operands[1:] else [])()
            command = command._replace(stdin=patch or command.stdin)
        elif name == "sqlite3" and _CHANGES_ROWS.search(" ".join([*operands[1:], command.stdin])):
            words += operands[:1]
        written = self._paths(command, files_written_by(command), resolved=True)
        return self._paths(command, words) + written

    def _found_for(self, command: Command) -> list[str]:
        feeder = None if command.piped_from is None else self.commands[command.piped_from]
        return self._found_by(feeder) if feeder and feeder.name == "find" else []

    def _found_by(self, find: Command) -> list[str]:
        """Of our files, those that `find` picks by name, or the folders that it empties."""
        tests = next((at for at, arg in enumerate(find.args) if arg[:1] in "-(!"), len(find.args))
        starts = self._paths(find, list(find.args[:tests]) or ["."])
        names = [value for flag, value in pairwise(find.args) if flag in ("-name", "-iname")]
        ours = [start for start in starts if self._own.kind_of(start)]
        if not self._own.can_look or {"-not", "!", "-path", "-prune"} & set(find.args):
            return ours
        return ours + [
            path
            for path in self._own.in_force
            if any(is_within(path, start) for start in starts)
            and any(fnmatchcase(os.path.basename(path), name) for name in names)
            and os.path.lexists(path)
        ]

    def _output(self, command: Command) -> Text:
        if command.name == "jq":
            files = filters.jq_operands(command)[1:]
            return _through(filters.after_jq, command, self._input(command, files))
        if command.name in ("sed", "gsed"):
            files = filters.sed_parts(command)[1]
            return _through(filters.after_sed, command, self._input(command, files))
        if command.name in ("cat", "tee"):
            return self._input(command, list(command.args) if command.name == "cat" else [])
        text = printed(command) if command.name in ("echo", "printf") else None
        return _none if text is None or "${_" in text else lambda: text

    def _input(self, command: Command, files: list[str]) -> Text:
        files = files or [each.target for each in command.redirects if each.operator == "<"]
        if files:
            return self._text(self._absolute(command.path(files[0]))) if len(files) == 1 else _none
        if command.piped_from is not None:
            return self._output(self.commands[command.piped_from])
        return lambda: command.stdin or None

    def _put(self, path: str, text: Text) -> Change:
        self._texts[path] = text
        return Change(path, lambda _: text())

    def _text(self, path: str) -> Text:
        if path in self._texts:
            return self._texts[path]
        return cache(lambda: text_of_file(path)) if self._own.can_look else _none

    def _script(self, path: str) -> str | None:
        return text_of_file(self._absolute(path)) or None if self._own.can_look else None

    def _is_folder(self, path: str) -> bool:
        return self._own.can_look and os.path.isdir(path)

    def _paths(self, command: Command, words: list[str], *, resolved: bool = False) -> list[str]:
        paths = []
        for word in filter(None, words):
            path = self._absolute(word if resolved else command.path(word))
            can_expand = self._own.can_look and is_glob(path)
            paths += list(islice(glob.iglob(path), _MOST_MATCHES)) if can_expand else [path]
        return paths

    def _absolute(self, path: str) -> str:
        path = self._site.absolute(_VARIABLE.sub(lambda found: _value_of(found[1]), possible(path)))
        for link, source in self._links.items():
            if is_within(path, link):
                return source + path.removeprefix(link)
        return path


def _value_of(variable: str) -> str:
    """The hook has the environment of the agent's shell, but for what the shell has set itself."""
    usual = {
        "XDG_CONFIG_HOME": os.path.dirname(config_folder()),
        "XDG_STATE_HOME": os.path.dirname(state_folder()),
        "CLAUDE_CONFIG_DIR": "~/.claude",
        "CODEX_HOME": "~/.codex",
    }
    return os.environ.get(variable) or usual.get(variable, f"${{{variable}}}")


def _in_git(path: str, revision: str) -> str | None:
    """Without a revision, what is staged."""
    folder, name = os.path.split(path)
    try:
        return Look(_GIT_SECONDS).git(folder, "cat-file", "blob", f"{revision}:./{name}")
    except (Unavailable, OutOfTime):
        return None


def _none() -> None:
    return None


def _joined(start: Text, rest: Text) -> Text:
    def text() -> str | None:
        first, second = start(), rest()
        return None if first is None or second is None else first + second

    return text


def _through(step: Callable[[Command, str], str | None], command: Command, given: Text) -> Text:
    return lambda: None if (text := given()) is None else step(command, text)
