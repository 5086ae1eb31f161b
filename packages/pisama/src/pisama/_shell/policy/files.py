"""The rules for commands that delete, move or overwrite files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile

from pisama._shell.command import Command, options
from pisama._shell.effects import files_written_by
from pisama._shell.policy.look import Look, Unavailable
from pisama._shell.policy.patterns import patterns
from pisama._shell.policy.places import NOWHERE, Site, rebuildable, whole_folder, within
from pisama._shell.policy.rules import DEVICE, DEVICE_WRITERS
from pisama._shell.walk import OUTPUT

_WINDOWS_DELETES = ("rmdir", "rd", "del", "erase", "remove-item", "ri")
_GIT_RECORDS = r"(.*)/\.git/(?:objects|refs|logs|modules|packed-refs|HEAD|index|config|\*)(?:/.*)?"
_NEAR = 10
_MACHINE = ("delete_system", "delete_home")
_FIND_FILTERS = r"-i?(?:name|path|wholename|regex)|-[acm](?:time|min)|-newer\w*|-size|-user"


class Files:
    """Judges one command, given those before and after it. Each method yields names of rules."""

    def __init__(self, line: Sequence[Command], at: int, site: Site, look: Look | None) -> None:
        self._line, self._at, self._command = line, at, line[at]
        self._before, self._after = line[max(at - _NEAR, 0) : at], line[at : at + _NEAR]
        self._site, self._look = site, look
        entered = line[at].cwd
        if site.cwd == NOWHERE and entered[0] == "/" and not site.vital(entered):
            # The log names no project, so the folder that the line enters is the best guess.
            self._site = site if site.throwaway(entered) else site._replace(project=entered)

    def rules(self) -> Iterator[str | None]:
        name, args = self._command.name, self._command.args
        given = options(args)
        yield from self._overwrites()
        if name == "find" and "-delete" in args:
            yield from self._found(self._command)
        elif name in _WINDOWS_DELETES:
            if any(re.fullmatch(r"(?i)(?:/\w)*/+s(?:/\w)*|-r(?:ec\w*)?", arg) for arg in args):
                words = (arg for arg in args if not re.fullmatch(r"(?:/+\w)+|-.*", arg))
                yield from self._deletes([word.replace("\\", "/").rstrip(",") for word in words])
        elif name == "rimraf" or (name == "rm" and given.has("-r", "-R", "--recursive")):
            yield from self._deletes(given.operands)
        elif name == "rm":
            for path in map(self._path, given.operands):
                if path.endswith("/*") and self._site.vital(whole_folder(path)):
                    rule = self._delete(path)
                    yield "delete_matches" if rule == "delete_project" else rule
                elif (source := self._source(path)) and source.name == "find":
                    yield from self._found(source)
        elif name == "rsync" and any(flag.startswith("--del") for flag in given.flags):
            target = options(args, ("-e", "--exclude", "--include", "--exclude-from")).operands[-1:]
            if target and not given.has("-n"):
                remote = re.match(r"[^/]{2,}:", target[0])
                yield "delete_outside" if remote else self._delete(self._path(target[0]))
        elif name == "mv":
            sources = options(args, ("-t",)).operands[: None if given.has("-t") else -1]
            rules = (self._site.vital(whole_folder(self._path(word))) for word in sources)
            yield from (rule for rule in rules if rule in _MACHINE)
        elif name == "shred":
            paths = map(self._path, options(args, ("-n", "-s")).operands)
            yield None if all(map(self._site.throwaway, paths)) else "shred"
        elif name in ("chmod", "chown", "chgrp"):
            trees = [self._path(word) for word in given.operands if given.has("-R", "--recursive")]
            for source in filter(None, map(self._source, given.operands)):
                trees += [] if _filters(source) else self._starts(source)
            if any(self._site.vital(whole_folder(path)) in _MACHINE for path in trees):
                yield "permissions"

    def _overwrites(self) -> Iterator[str]:
        command = self._command
        name, args = command.name, command.args
        targets = [each.target for each in command.redirects if each.writes]
        writers = patterns(DEVICE_WRITERS) if "/dev/" in "".join(args) else ()
        if name == "tee" or any(each.matches(name, args) for each in writers):
            targets += args
        targets += [arg[3:] for arg in args if name == "dd" and arg.startswith("of=")]
        targets += args[-1:] if name == "cp" else ()
        if any(re.match(DEVICE, command.path(target)) for target in targets):
            yield "write_device"
        if ".git" not in f"{command.cwd} {command.text}":
            return
        replaced = tuple(each for each in command.redirects if each.operator != ">>")
        for path in files_written_by(command._replace(redirects=replaced)):
            record = ".git/" in path and re.fullmatch(_GIT_RECORDS, self._site.absolute(path))
            if record and not path.endswith(".lock") and not self._site.throwaway(record[1]):
                yield "git_internals"

    def _path(self, word: str) -> str:
        return self._site.absolute(self._command.path(word))

    def _source(self, word: str) -> Command | None:
        """The `find` or `ls` whose output a word is."""
        item = OUTPUT.fullmatch(word)
        source = self._line[int(item[1])] if item and int(item[1]) < self._at else None
        return source if source and source.name in ("find", "ls") else None

    def _starts(self, source: Command) -> list[str]:
        args = dropwhile(lambda arg: re.fullmatch("-[HLPEdx]", arg), source.args)
        words = takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args)
        return [self._site.absolute(source.path(word)) for word in [*words] or ["."]]

    def _deletes(self, words: Sequence[str]) -> Iterator[str | None]:
        for word in filter(None, dict.fromkeys(words)):
            if source := self._source(word):
                yield from self._found(source)
            elif re.fullmatch(r"\$\{(?!HOME|TMPDIR)[A-Za-z]\w*\}/\*?", word):
                yield "delete_system"  # With the variable unset, this is `/`.
            else:
                yield self._delete(self._path(word))

    def _found(self, source: Command) -> Iterator[str | None]:
        filters = _filters(source)
        names = [value for flag, value in filters if flag.endswith(("name", "path"))]
        for start in self._starts(source) if "-empty" not in source.args else ():
            inside = self._site.inside(start)
            if names and all(rebuildable(name, in_project=inside) for name in names):
                continue
            if not filters:
                yield self._delete(start)
            elif not self._site.throwaway(f"{start}/_") and self._delete(start):
                yield "delete_matches"

    def _delete(self, pattern: str) -> str | None:
        site, path = self._site, whole_folder(pattern)
        if self._command.remote:
            site = site._replace(project=NOWHERE, made=())
        if rule := site.vital(path):
            return "delete_outside" if pattern == "/tmp/*" else rule
        if site.throwaway(path) and not self._received(path):
            return None
        if re.search(r"\$\{(?!REMOTE)|%\w+%", path):
            return "delete_unknown"
        if self._command.remote or not site.inside(path):
            return None if site.throwaway(path) else "delete_outside"
        if "/.git/" in path:
            return None if re.search(r"\.lock$|/rebase-\w+$", path) else "git_internals"
        if self._received(path):
            return "delete_unsaved"
        with suppress(Unavailable, OSError, ValueError):
            if self._look:
                lost = not all(map(rebuildable, self._look.unsaved(pattern)))
                return "delete_unsaved" if lost else None
        is_repository = re.search(r"\.git(?:[-_.]\w+)?$", path) or self._is_checkout(path)
        return "delete_unsaved" if is_repository else None

    def _received(self, path: str) -> bool:
        """Whether the line has just moved files into a folder, and not out again."""
        received = False
        for move in (each for each in self._before if each.name == "mv"):
            *sources, target = [
                self._site.absolute(move.path(word)) for word in options(move.args).operands or "."
            ]
            if any(within(source, path) for source in sources):
                received = False
            elif within(target, path) and not all(map(self._site.throwaway, sources)):
                received = True
        return received

    def _is_checkout(self, path: str) -> bool:
        """Whether the line copies `.git` to a folder, or deletes it to clone it afresh."""
        copies = [each for each in self._before if each.name == "cp" and ".git" in each.args]
        clones = [
            each for each in self._after if each.name in ("git", "gh") and "clone" in each.args
        ]
        names = (each.args[-1].removesuffix(".git").rpartition("/")[2] for each in copies + clones)
        return path.rpartition("/")[2] in names


def _filters(find: Command) -> list[tuple[str, str]]:
    """The tests by which a `find` picks files, without those by which it spares some."""
    args = ("", *find.args, "", "")
    return [
        (flag, value)
        for before, flag, value, after, last in zip(*(args[at:] for at in range(5)), strict=False)
        if re.fullmatch(_FIND_FILTERS, flag)
        and value != "*"
        and before not in ("!", "-not")
        and (after, last) != ("-prune", "-o")
    ]
