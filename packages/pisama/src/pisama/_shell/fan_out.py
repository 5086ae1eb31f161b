"""The commands that `xargs`, `parallel`, `find` and `fd` run for their items."""

from collections.abc import Iterator
from itertools import takewhile

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command
from pisama._shell.words import MAX_VALUES

OUTPUT = LazyPattern(r"\$\{_(\d+)\}")
"""Stands for the output of the command at that position, or for one item of it."""

_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")
_ITEMS_FOLLOW = (":::", ":::+")
_NUMBERED_MARKER = LazyPattern(r"\{\d?[./]{0,2}\}")


def output_of(position: int | None) -> str:
    """A word that stands for what the command at a position prints, or for one item of it."""
    return f"${{_{'' if position is None else position}}}"


def filled_in(command: Command, argv: list[str], flags: dict[str, str]) -> list[str]:
    """The command of `xargs` or `parallel`, with its items."""
    marker = flags.get("-I") or flags.get("-J") or flags.get("--replace") or "{}"
    is_parallel = command.name != "xargs"
    template = list(takewhile(lambda word: word not in _ITEMS_FOLLOW, argv))
    given = [word for word in argv[len(template) :] if word not in _ITEMS_FOLLOW]
    if is_parallel:
        template = [_NUMBERED_MARKER.sub(marker, word) for word in template]
    has_marker = any(marker in word for word in template)
    fed = command.stdin.splitlines() if is_parallel or has_marker else command.stdin.split()
    items = (given or fed)[:MAX_VALUES] or [output_of(command.piped_from)]
    if not template:
        return ["\n".join(items)] if is_parallel else ["echo", *items]
    if not has_marker:
        return [*template, *items]
    return [each for word in template for each in _with_items(word, marker, items)]


def _with_items(word: str, marker: str, items: list[str]) -> list[str]:
    if marker not in word:
        return [word]
    is_script = " " in word
    filled = [word.replace(marker, item) for item in items]
    return ["\n".join(filled)] if is_script else filled


def run_for_matches(search: Command, position: int) -> Iterator[tuple[str, ...]]:
    """The arguments of each command that a `find` or an `fd` runs."""
    item, rest = output_of(position), iter(search.args)
    runs = _FIND_RUNS if search.name == "find" else FD_RUNS
    for _ in filter(runs.__contains__, rest):
        words = list(takewhile(lambda word: word not in (";", "+"), rest))
        if search.name != "find" and not any("{}" in word for word in words):
            words.append("{}")
        yield tuple(word.replace("{}", item) for word in words)
