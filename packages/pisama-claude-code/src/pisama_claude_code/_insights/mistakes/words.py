"""A simple command as its author would name it."""

import re
from itertools import takewhile

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import Command, git_call, simple_commands
from pisama.plugin.failures import CHORES, READERS

_SUBCOMMAND = LazyPattern(r"-m|[A-Za-z][\w:-]{0,39}|manage\.py")
_MOST_SUBCOMMANDS = 2
_ONE_SUBCOMMAND = ("git", "cargo", "go", "make", "pip", "pip3", "mix", "swift", "dotnet")
_GOALS = ("test", "build", "verify", "compile", "package", "install", "lint", "check")
_PYTHON = LazyPattern(r"python[\d.]*|py")
_MERE_PREFIXES = ("timeout", "gtimeout", "time", "env", "rtk", "nohup", "command", "xargs")


def commands_of(call: Span) -> list[Command]:
    return [each for each in simple_commands(call.command or "") if each.argv]


def is_utility(command: Command) -> bool:
    """A program such as `cat` or `mkdir`, whose operands are files and text."""
    return command.name in READERS or command.name in CHORES


def head(command: Command) -> list[str]:
    """The program and its subcommands, such as `gh pr view`."""
    if git := git_call(command):
        return ["git", git.verb]
    if is_utility(command):
        return [*command.argv[:1]]
    most = 1 if command.name in _ONE_SUBCOMMAND else _MOST_SUBCOMMANDS
    subcommands = [*takewhile(_SUBCOMMAND.fullmatch, command.args[:most])]
    # After options, only a well-known word can be told from an option's value.
    return [command.argv[0], *(subcommands or [*filter(_GOALS.__contains__, command.args)][:1])]


def program(command: Command) -> str:
    """The same for `pytest`, `.venv/bin/pytest` and `python -m pytest`."""
    if _PYTHON.fullmatch(command.name):
        return command.args[1] if command.args[:1] == ("-m",) and command.args[1:] else "python"
    return command.name


def launcher(command: Command, call: Span) -> list[str]:
    """What stands before the program and decides which one runs, such as `bundle exec`."""
    name = next((each for each in command.wrappers if each not in _MERE_PREFIXES), None)
    if name is None:
        return []
    start = re.escape(name) + r"\s"
    before = (
        rf"(?<![\w.-])({start}(?:(?!{start})[^;&|\n]){{0,80}}?)(?<=\s){re.escape(command.argv[0])}"
    )
    found = re.search(before, call.command or "")
    return found[1].split() if found else [name]


def named(command: Command, call: Span) -> str:
    return " ".join([*launcher(command, call), *head(command)])


def main_command(commands: list[Command]) -> Command | None:
    """The one for which a line was written: the last that is no utility, or else the first."""
    doers = [each for each in commands if not is_utility(each)]
    others = (each for each in commands if each.name not in ("cd", "echo", "export"))
    unpiped = [each for each in doers if each.piped_from is None] or doers
    return unpiped[-1] if unpiped else next(others, None)


def shows_text(commands: list[Command]) -> bool:
    """Whether the line prints files, history or logs, which may hold errors of another time."""
    return any(map(_shows_text, commands))


def _shows_text(command: Command) -> bool:
    if git := git_call(command):
        return git.verb in ("log", "show", "diff", "grep", "blame")
    if command.name in ("cat", "tail", "head", "grep", "rg", "sed", "awk", "jq", "less"):
        return command.piped_from is None and not command.stdin
    if command.name in ("gh", "glab"):
        return not {"api", "view", "diff"}.isdisjoint(command.args[:2])
    reads_logs = {"logs", "log"}.intersection(command.args[:3])
    return bool(reads_logs) or command.name in ("journalctl", "curl", "tmux")
