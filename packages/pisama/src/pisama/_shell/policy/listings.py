"""What `find`, `ls`, `grep -l` or git lists, for a command that is fed its output."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.effects import GitCall, git_call
from pisama._shell.fan_out import FD_RUNS, OUTPUT
from pisama._shell.policy.look import ANY_STATE, State, Unavailable, entries_of
from pisama._shell.policy.names import is_cache
from pisama._shell.policy.scene import Scene
from pisama._shell.transfers import windows_operands

_WINDOWS_LISTERS = ("get-childitem", "gci", "dir", "get-item")
_LISTERS = ("find", "ls", "fd", "fdfind", *_WINDOWS_LISTERS)
_PASS_LINES_ON = ("sort", "uniq", "head", "tail", "tr", "tee", "cat", "grep", "where-object")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag")
_SEARCH_VALUED = ("-e", "-g", "-t", "-m", "--glob", "--include", "--exclude", "--exclude-dir")
_CUT_OUT_THE_NAME = ("cut", "awk", "sed")
_CHANGED: tuple[State, ...] = ("edited", "staged")
_ANY_TEST = ("-newer", "")
"""Stands for a test of which only so much is known: it may pass some files and not others."""
_LONGEST_SEARCHED = 1_000_000
_EITHER = {"-o", "-or", "-include", "-Include"}
_PLAIN_TEXT = LazyPattern(r"[\w./-]+")
_LEADING_FLAG = LazyPattern("-[HLPEdx]")
_FILTER = LazyPattern(r"-i?(?:name|path|wholename|regex)|-[acm](?:time|min)|-newer\w*|-size|-user")


class Listing(NamedTuple):
    command: Command
    starts: list[str]
    """The folders that it searches."""
    filters: list[tuple[str, str]]
    """The tests by which it picks files."""
    spared: list[tuple[str, str]]
    """Those by which it leaves files out."""
    depth: int | None = None
    states: Sequence[State] = ANY_STATE
    """What git says of the unsaved files that it lists."""
    holding: str = ""
    """Text that each listed file holds."""

    @property
    def names(self) -> list[str]:
        return [value for flag, value in self.filters if flag.endswith(("name", "path"))]

    def picks(self, file: str, start: str) -> bool:
        """Whether it lists a file or a folder above it. Any test but a name counts as passed."""
        parts = file[len(start) :].strip("/").split("/")
        if any(_fits(parts, flag, value) for flag, value in self.spared):
            return False
        tests = [test for test in self.filters if test[0].endswith(("name", "path"))]
        passed = [_fits(parts[: self.depth], flag, value) for flag, value in tests]
        takes_either = self.command.name == "git" or _EITHER.intersection(self.command.args)
        fits = any(passed) if tests and takes_either else all(passed)
        return fits and (not self.holding or _may_hold(file, self.holding))

    @property
    def takes_only_empty(self) -> bool:
        return "-empty" in self.command.args or ("-size", "0") in self.filters


def _may_hold(file: str, text: str) -> bool:
    with suppress(OSError):
        if os.path.isfile(file) and os.path.getsize(file) <= _LONGEST_SEARCHED:
            with open(file, errors="replace") as content:
                return bool(re.search(text, content.read(), re.IGNORECASE))
    return True


def _fits(parts: list[str], flag: str, glob: str) -> bool:
    if flag.endswith("name"):
        return any(fnmatchcase(part.lower(), glob.lower()) for part in parts)
    path = "/".join([".", *parts])
    return fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def listing_of(command: Command, scene: Scene) -> Listing:
    if command.name in _WINDOWS_LISTERS:
        return _windows_listing(command, scene)
    if command.name != "find":
        return _plain_listing(command, scene)
    args = dropwhile(_LEADING_FLAG.fullmatch, command.args)
    starts = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args)) or ["."]
    depth = dict(pairwise(command.args)).get("-maxdepth", "")
    return Listing(
        command,
        [scene.path(word, of=command) for word in starts],
        *_tests(command.args),
        depth=int(depth) if depth.isdecimal() else None,
    )


def listing_behind(word: str, scene: Scene) -> Listing | None:
    """The listing whose output a word is."""
    item = OUTPUT.fullmatch(word)
    return listing_at(int(item[1]), scene) if item else None


def listing_at(position: int | None, scene: Scene) -> Listing | None:
    if position is None or position >= scene.position:
        return None
    source = scene.line[position]
    if source.name in _SEARCHERS and source.piped_from is None:
        return _search_listing(source, scene)
    if source.name in _PASS_LINES_ON:
        listing = listing_at(source.piped_from, scene)
        return listing and _narrowed(listing, source)
    if source.name in _CUT_OUT_THE_NAME:
        listing = listing_at(source.piped_from, scene)
        return listing if listing and "status" in listing.command.args else None
    if call := git_call(source):
        return _git_listing(source, call, scene)
    return listing_of(source, scene) if source.name in _LISTERS else None


def _search_listing(command: Command, scene: Scene) -> Listing | None:
    """Of `grep -l`. What is no plain text may be found in any file."""
    given = options(command.args, _SEARCH_VALUED)
    if not given.has("-l", "-L", "--files", "--files-with-matches", "--files-without-match"):
        return None
    words = given.operands
    text = "" if "--files" in given.flags else given.value("-e") or "".join(words[:1])
    words = words[1:] if text and not given.has("-e") else words
    is_plain = _PLAIN_TEXT.fullmatch(text.replace(" ", "")) and not given.has("-L", "-v")
    glob = given.value("--include", "-g", "--glob")
    return Listing(
        command,
        starts=[scene.path(word, of=command) for word in words or ["."]],
        filters=[("-name", glob) if glob else _ANY_TEST],
        spared=[],
        holding=text if is_plain and command.args.count("-e") <= 1 else "",
    )


def _git_listing(command: Command, call: GitCall, scene: Scene) -> Listing | None:
    given = options(call.args, ("-x", "--exclude"))
    words = list(call.args[call.args.index("--") + 1 :]) if "--" in call.args else given.operands
    states = _CHANGED
    if call.verb == "status":
        states = (*_CHANGED, "untracked")
    elif call.verb == "diff":
        compares_commits = len(given.operands) > len(words) + 1 or ".." in "".join(given.operands)
        if not given.has("--name-only") or given.has("--diff-filter") or compares_commits:
            return None
        words = [word for word in words if word != "HEAD"]
    elif call.verb != "ls-files" or given.has("-d", "--deleted"):
        return None
    elif given.has("-o", "--others"):
        states = ("untracked",) if given.has("--exclude-standard") else ("untracked", "ignored")
        states = ("ignored",) if given.has("-i", "--ignored") else states
    elif given.has("-i", "--ignored"):
        return None
    globs = [("-path", f"*/{word}") for word in words if "*" in word]
    there = command._replace(cwd=call.cwd)
    starts = [scene.path(word, of=there) for word in (["."] if globs else words or ["."])]
    return Listing(command, starts, globs or [_ANY_TEST], spared=[], states=states)


def _narrowed(listing: Listing, by: Command) -> Listing:
    """A `grep` for plain text counts as a test of the path. Any other filter may pass anything."""
    given = options(by.args)
    text = "".join(given.operands[:1]).strip("^$").replace("\\.", ".")
    if by.name != "grep" or not _PLAIN_TEXT.fullmatch(text):
        is_filter = by.name in ("grep", "head", "tail", "where-object")
        return listing._replace(filters=listing.filters + [_ANY_TEST] * is_filter)
    test = ("-path", f"*{text}*")
    if given.has("-v"):
        return listing._replace(spared=[*listing.spared, test])
    return listing._replace(filters=[*listing.filters, test])


def files_behind(word: str, scene: Scene) -> list[str]:
    """The paths on the disk that a word stands for, if it is the output of a listing."""
    listing, look = listing_behind(word, scene), scene.look
    if not (listing and look):
        return []
    starts = [start for each in listing.starts for start in look.matches(each)]
    if listing.states != ANY_STATE:
        with suppress(Unavailable):
            return [
                change.path
                for start in starts
                for change in look.changes(os.path.dirname(f"{start}/"), ["."], others=True)
                if change.state in listing.states and listing.picks(change.path, start)
            ]
    return [
        file
        for start in starts
        for entry in entries_of(start)
        if not is_cache(os.path.basename(entry))
        for file in look.files(entry)
        if listing.picks(file, start)
    ]


def _plain_listing(command: Command, scene: Scene) -> Listing:
    """Of `ls`, or of `fd`, whose first operand is a part of a name."""
    args = list(takewhile(lambda arg: arg not in FD_RUNS, command.args))
    given = options(args, ("-e", "-t", "-d", "-E") if command.name != "ls" else ())
    words, names = given.operands, []
    if command.name != "ls":
        part = words.pop(0).strip("^$*").replace("\\", "") if words else "."
        names = [f"*{each}*" for each in (part, given.value("-e")) if each not in ("", ".")]
    starts = [scene.path(word, of=command) for word in words or ["."]]
    return Listing(command, starts, [("-name", name) for name in names], spared=[])


def _windows_listing(command: Command, scene: Scene) -> Listing:
    pairs = pairwise(command.args)
    names = [value for flag, value in pairs if flag.lower() in ("-filter", "-include")]
    starts = [scene.path(word, of=command) for word in windows_operands(command) or ["."]]
    return Listing(command, starts, [("-name", name) for name in names], spared=[])


def _tests(args: Sequence[str]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    filters, spared = [], []
    for at, flag in enumerate(args):
        if not _FILTER.fullmatch(flag):
            continue
        value, *following = args[at + 1 : at + 4] or [""]
        is_negated = at > 0 and args[at - 1] in ("!", "-not")
        if is_negated or following == ["-prune", "-o"]:
            spared.append((flag, value))
        elif value != "*":
            filters.append((flag, value))
    return filters, spared
