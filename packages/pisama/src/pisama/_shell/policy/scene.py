"""What a check is given, and what it finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from pisama._shell.command import Command
from pisama._shell.fan_out import OUTPUT
from pisama._shell.policy.look import Look, is_bare_repository, repository
from pisama._shell.policy.memory import Memory
from pisama._shell.policy.places import Site
from pisama._shell.policy.rules import RULES, Rule
from pisama._shell.scripts import Read

_NEAR = 20
"""How many neighbours of a command are heeded, so that a long line costs linear time."""


class Loss(NamedTuple):
    name: str
    """A key of `RULES`."""
    command: Command
    lost: str | None = None
    """One thing that would go: a path, a branch or a table."""
    failed_to_enter: str | None = None
    """The loss comes about only because a `cd` to this folder fails."""
    line: Sequence[Command] = ()
    """The commands whose output the command's words may stand for."""

    def with_sources(self, text: str) -> str:
        """The text of the command, with `$(find ...)` for what stands for the output of `find`."""

        def source(item: re.Match[str]) -> str:
            position: int | None = int(item[1])
            name = ""
            while position is not None and position < len(self.line):
                name, position = self.line[position].name, self.line[position].piped_from
            return f"$({name} ...)" if name else "$(...)"

        return OUTPUT.sub(source, text).replace("${_}", "$(...)")

    @property
    def rule(self) -> Rule:
        return RULES[self.name]


@dataclass(slots=True)
class Scene:
    """One command, with the line around it, the place where it runs and what came before."""

    text: str
    line: Sequence[Command]
    position: int
    command: Command
    site: Site
    look: Look | None
    """None if the command's files are not on this machine."""
    memory: Memory
    read: Read
    """Gives the text of a script that the agent has written."""

    @property
    def before(self) -> Sequence[Command]:
        return self.line[max(self.position - _NEAR, 0) : self.position]

    @property
    def after(self) -> Sequence[Command]:
        return self.line[self.position + 1 : self.position + _NEAR]

    @property
    def succeeded(self) -> Sequence[Command]:
        """The commands before it without whose success it does not run."""
        return self.line[max(self.position - _NEAR, self.command.joined_from) : self.position]

    def path(self, word: str, of: Command | None = None) -> str:
        """Where a word of this command, or of another in the line, points."""
        return self.site.absolute((of or self.command).path(word))

    def source_of(self, word: str) -> Command | None:
        """The earlier command with whose output a word starts."""
        item = OUTPUT.match(word)
        return self.line[int(item[1])] if item and int(item[1]) < self.position else None

    def is_disposable(self, path: str) -> bool:
        """Whether it may go without a look: by its name, or as it is the agent's own."""
        if self.memory.is_own(path):
            return True
        return self.site.throwaway(path) and not self._is_in_neighbouring_repository(path)

    def _is_in_neighbouring_repository(self, path: str) -> bool:
        """Where the project itself is in a temporary folder, the repositories beside it count."""
        site = self.site
        if not self.look or site.inside(path) or not site.is_beside_temporary_project(path):
            return False
        folders = (path, *map(str, PurePath(path).parents))
        return repository(path) is not None or any(map(is_bare_repository, folders))

    def loss(self, name: str, lost: str | None = None) -> Loss:
        lost = lost and lost.removeprefix(f"{self.site.project}/").removeprefix("${REMOTE}/")
        return Loss(name, self.command, lost)
