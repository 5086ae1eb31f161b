"""A simple command, its options and its paths."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from pisama._model.patterns import LazyPattern

START = "~+"
"""Stands for the folder in which the command line started."""

SHORTEST_LONG_FLAG = len("--ha")
"""How far a long option such as `--hard` may be cut short."""

_HOME = LazyPattern(r"(?i)\$HOME\b|\$\{HOME(?::\?)?\}|\$\{?USERPROFILE\}?|%USERPROFILE%")
_ANCHORED = LazyPattern(r"[/~$%]|[A-Za-z]:")


class Quoted(str):
    """A word in which `~`, `$` and `*` mean only themselves."""


class Redirect(NamedTuple):
    operator: str
    target: str

    @property
    def writes(self) -> bool:
        duplicates = self.operator == ">&" and (self.target.isdigit() or self.target == "-")
        return ">" in self.operator and not duplicates


class Command(NamedTuple):
    """A program with its arguments. A value that the text does not give stays as `${NAME}`."""

    argv: tuple[str, ...]
    """Unquoted and without wrappers. Empty for redirects that belong to no program."""
    redirects: tuple[Redirect, ...] = ()
    cwd: str = "."
    """Relative to where the line started, unless it begins with `/`, `~` or `$`."""
    stdin: str = ""
    """Literal text that it is fed."""
    piped_from: int | None = None
    """The position of the command before it in a pipeline."""
    remote: bool = False
    """It runs on another host or in a container."""
    wrappers: tuple[str, ...] = ()
    """The programs in front of it, such as `sudo`."""
    environment: tuple[str, ...] = ()
    """Each `NAME=value` that is exported or stands in front of it."""
    joined_from: int = 0
    """It runs only if the commands from this position on have succeeded, as after `&&`."""
    script: str | None = None
    """The file that holds it, if the line runs one."""
    interpreter: str | None = None
    """Such as `python3`, if it stands for a call in that program's code."""

    @property
    def name(self) -> str:
        return program_name(self.argv[0]) if self.argv else ""

    @property
    def args(self) -> tuple[str, ...]:
        return self.argv[1:]

    @property
    def text(self) -> str:
        writes = (f"{each.operator} {each.target}" for each in self.redirects if each.writes)
        return " ".join([*self.argv, *writes])

    def variable(self, name: str) -> str:
        values = (each.partition("=") for each in reversed(self.environment))
        return next((value for key, _, value in values if key == name), "")

    def path(self, word: str) -> str:
        """Where a word points, in the same terms as `cwd`."""
        return resolve(self.cwd, word)


@lru_cache(maxsize=256)
def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    return name.partition("@")[0]


def resolve(folder: str, word: str) -> str:
    if isinstance(word, Quoted):
        word = f"./{word}" if word.startswith(("~", "$")) else word
        word = word.replace("*", "[*]").replace("$", "[$]")
        word = word.replace("./~", "./[~]")
    if home := _HOME.match(word):
        word = "~" + word[home.end() :]
    if word.startswith(START):
        word = "." + word.removeprefix(START)
    elif not _ANCHORED.match(word):
        word = f"{folder}/{word}"
    anchor, *parts = word.split("/") if _ANCHORED.match(word) else [".", *word.split("/")]
    kept: list[str] = []
    for part in parts:
        if part == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif part not in ("", ".") and (anchor or part != ".."):
            kept.append(part)
    return "/".join(kept if anchor == "." and kept else [anchor, *kept]) or "/"


class Options(NamedTuple):
    flags: dict[str, str]
    """Each option, with bundles taken apart, and its value or an empty string."""
    operands: list[str]

    def has(self, *names: str) -> bool:
        """True if any is given; a long one may be cut short, as git and GNU tools allow."""
        return any(
            flag == name or (len(flag) >= SHORTEST_LONG_FLAG and name.startswith(flag))
            for flag in self.flags
            for name in names
        )

    def value(self, *names: str) -> str:
        return next((self.flags[name] for name in names if name in self.flags), "")


def options(args: Sequence[str], valued: Collection[str] = (), *, leading: bool = False) -> Options:
    """Split arguments as getopt does. With `leading`, the first operand ends the options."""
    flags: dict[str, str] = {}
    operands: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            operands += rest
        elif arg == "-" or not arg.startswith("-"):
            operands += [arg, *rest] if leading else [arg]
        elif arg.startswith("--") or arg in valued:
            name, equals, value = arg.partition("=")
            flags[name] = next(rest, "") if name in valued and not equals else value
        else:
            for end, letter in enumerate(arg[1:], 2):
                if f"-{letter}" in valued:
                    flags[f"-{letter}"] = arg[end:] or next(rest, "")
                    break
                flags[f"-{letter}"] = ""
    return Options(flags, operands)
