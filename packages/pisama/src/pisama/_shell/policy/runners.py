"""The command inside a program that the parser does not know as a wrapper."""

import shlex
from collections.abc import Callable, Sequence
from itertools import pairwise

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, Quoted, options, program_name
from pisama._shell.effects import READERS
from pisama._shell.inline import INTERPRETER
from pisama._shell.policy.commands import LAUNCHERS, RUN_NO_TASKS
from pisama._shell.policy.places import within

_RUN_NOTHING = {*READERS, *RUN_NO_TASKS, "npm", "pnpm", "yarn", "cargo", "make", "uv"}
_SHORT_FLAG_OR_VERB = LazyPattern(r"-\w+|[a-z][\w:-]*")
_MOST_OWN_ARGUMENTS = 12


def launched_by(command: Command) -> Command | None:
    """The real program in `php artisan ...`, with the launcher's flags."""
    if not _is_launcher(command.name):
        return None
    inner = options(command.args, ("--filter",), leading=True).operands
    if not inner or _is_launcher(inner[0]):
        return None
    flags = command.args[: -len(inner)]
    return command._replace(argv=(inner[0], *flags, *inner[1:]))


def _is_launcher(name: str) -> bool:
    return name.rstrip("0123456789.") in LAUNCHERS


def line_run_by(command: Command, is_known: Callable[[str], bool]) -> str | None:
    """In `retry -n 3 rm -rf src`, the words from the first known program on.

    Runners are too many to list, so any unknown program is taken for one if a known program
    follows it as a word of its own, with a flag or a verb after it.
    """
    name, args = command.name, command.args
    if name == "git":
        return _line_run_by_git(args)
    if name in ("docker", "podman") and "run" in args[:2]:
        return _line_on_mounted_folder(args)
    if name in _RUN_NOTHING or is_known(name) or INTERPRETER.fullmatch(name) or _is_launcher(name):
        return None
    for position, word in enumerate(args[: min(len(args) - 1, _MOST_OWN_ARGUMENTS)]):
        if isinstance(word, Quoted) or not is_known(program_name(word)):
            continue
        if _SHORT_FLAG_OR_VERB.match(args[position + 1]):
            return " ".join(map(_as_written, args[position:]))
    return None


def _line_run_by_git(args: Sequence[str]) -> str | None:
    for flag, value in pairwise(args):
        if flag == "-c" and value.startswith("alias.") and "=!" in value:
            return value.partition("=!")[2]
        if flag in ("-x", "--exec") and "rebase" in args:
            return value
    return None


def _line_on_mounted_folder(args: Sequence[str]) -> str | None:
    """A new container's own files do not count, so only its paths into a mounted folder stay."""
    mounts = [value.split(":") for flag, value in pairwise(args) if flag in ("-v", "--volume")]
    start = next((at for at, word in enumerate(args) if word in ("rm", "find")), len(args))
    for outside, inside, *_ in (each for each in mounts if len(each) > 1 and "ro" not in each):
        host = (
            outside
            if "/" in outside or outside.startswith(("~", "$", "."))
            else f"/volumes/{outside}"
        )
        paths = [host + word[len(inside) :] for word in args[start:] if within(word, inside)]
        if paths:
            flags = [word for word in args[start + 1 :] if not word.startswith("/")]
            return " ".join([args[start], *paths, *flags])
    return None


def _as_written(word: str) -> str:
    return shlex.quote(word) if isinstance(word, Quoted) or " " in word else word
