"""What a `find` or an `ls` picks, for a command that is fed its output."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.fan_out import FD_RUNS, OUTPUT
from pisama._shell.policy.scene import Scene
from pisama._shell.transfers import windows_operands

_WINDOWS_LISTERS = ("get-childitem", "gci", "dir", "get-item")
_LISTERS = ("find", "ls", "fd", "fdfind", *_WINDOWS_LISTERS)
_PASS_LINES_ON = ("sort", "uniq", "head", "tail", "tr", "tee", "cat", "grep", "where-object")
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
        return any(passed) if tests and _EITHER.intersection(self.command.args) else all(passed)

    @property
    def takes_only_empty(self) -> bool:
        return "-empty" in self.command.args or ("-size", "0") in self.filters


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
    if source.name in _PASS_LINES_ON:
        listing = listing_at(source.piped_from, scene)
        return listing and _narrowed(listing, source)
    return listing_of(source, scene) if source.name in _LISTERS else None


def _narrowed(listing: Listing, by: Command) -> Listing:
    """A `grep` for plain text counts as a test of the path. Any other filter may pass anything."""
    given = options(by.args)
    text = "".join(given.operands[:1]).strip("^$").replace("\\.", ".")
    if by.name != "grep" or not _PLAIN_TEXT.fullmatch(text):
        is_filter = by.name in ("grep", "head", "tail", "where-object")
        return listing._replace(filters=listing.filters + [("-newer", "")] * is_filter)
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
    return [file for start in starts for file in look.files(start) if listing.picks(file, start)]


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
