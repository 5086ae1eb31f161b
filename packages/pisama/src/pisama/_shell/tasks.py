"""The shell text behind a task of `npm run`, `make` or `just`."""

import re
from collections.abc import Callable

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.words import unescape

TASK_FILES = {
    "package.json": ("npm", "pnpm", "yarn", "bun"),
    "Makefile": ("make",),
    "justfile": ("just",),
    "Justfile": ("just",),
}
_TASK_NAME = LazyPattern(r"[\w:.-]+")
_QUIET_MARK = LazyPattern(r"(?m)^\s+[@-]*")
_MAKE_VARIABLE = LazyPattern(r"\$\((\w+)\)")


def task_run_by(command: Command, read: Callable[[str], str | None]) -> tuple[str, str] | None:
    """The file that defines it, and its text."""
    for name, runners in TASK_FILES.items():
        if command.name not in runners or not (text := read(command.path(name))):
            continue
        given = options(command.args)
        task = next((word for word in given.operands if word not in ("run", "run-script")), "")
        if given.has("-n") or not _TASK_NAME.fullmatch(task):
            continue
        if body := (_script if name == "package.json" else _recipe)(text, re.escape(task)):
            return command.path(name), body
    return None


def _script(text: str, task: str) -> str | None:
    """The text may be only the part of the file that the agent wrote, so it is no whole JSON."""
    entry = re.search(rf'"{task}"\s*:\s*"((?:[^"\\]|\\.)*)"', text)
    return entry and unescape(entry[1])


def _recipe(text: str, task: str) -> str | None:
    rule = re.search(rf"(?m)^{task}:(?!=).*\n((?:[ \t].*\n?)+)", text)
    return rule and _MAKE_VARIABLE.sub(r"${\1:?}", _QUIET_MARK.sub("", rule[1]))
