"""The state of one shell, and the built-in commands that change it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pisama._shell.command import Command, options, resolve
from pisama._shell.fan_out import output_of
from pisama._shell.printing import anchored

_MOST_EXPORTS = 20
_MOST_FOLDERS = 8


@dataclass
class Scope:
    cwd: str = "."
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    """Where `popd` and `cd -` lead."""
    remote: bool = False
    piped_from: int | None = None
    environment: tuple[str, ...] = ()
    script: str | None = None
    interpreter: str | None = None
    exits_on_error: bool = False

    def child(self) -> "Scope":
        return Scope(**{**vars(self), "variables": dict(self.variables)})

    def enter(self, word: str) -> None:
        self.cwd = resolve(self.cwd, word)
        self.variables["PWD"] = (anchored(self.cwd),)

    def push_folder(self, folder: str) -> None:
        self.folders = (*self.folders[-_MOST_FOLDERS:], anchored(self.cwd))
        self.enter(anchored(folder))

    def export(self, name: str) -> None:
        value = " ".join(self.variables.get(name, ()))
        self.environment = (*self.environment[-_MOST_EXPORTS:], f"{name}={value}")

    def set_arguments(self, args: Sequence[str]) -> None:
        self.variables |= {str(number): (arg,) for number, arg in enumerate(args[:9], 1)}
        self.variables |= {"@": tuple(args), "*": tuple(args)}

    def apply(self, command: Command) -> None:
        """Of any command but a `cd` to a named folder, which may fail."""
        name, args = command.name, command.args
        if name in ("popd", "pop-location", "cd"):
            self.enter(self.folders[-1] if self.folders else "${OLDPWD}")
            self.folders = self.folders[:-1]
        elif name in ("read", "mapfile", "readarray"):
            items = tuple(command.stdin.splitlines()) or (output_of(command.piped_from),)
            self.variables |= dict.fromkeys(options(args, ("-d", "-p")).operands, items)
        elif name == "set":
            given = options(args, ("-o",))
            self.exits_on_error |= given.has("-e") or given.value("-o") == "errexit"
            if "--" in args:
                self.set_arguments(given.operands)
        elif name == "shift":
            self.set_arguments(self.variables.get("@", ())[1:])
