"""The script that a command hands to a shell or an interpreter, as text or in a file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options, program_name
from pisama._shell.inline import INTERPRETER
from pisama._shell.tasks import task_run_by
from pisama._shell.wrappers import SHELLS, WINDOWS_SHELLS

Read = Callable[[str], str | None]
"""Gives the text of a file, if it is known."""

_SHELL_VALUED = ("-o", "-O", "--rcfile", "--init-file")
_WINDOWS_SCRIPT_FLAGS = ("/c", "//c", "/k", "-c", "-command")
_WINDOWS_SUFFIXES = (".ps1", ".bat", ".cmd")
_SHEBANG = LazyPattern(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)(.*)")
_CHECKS_SYNTAX_ONLY = ("-m", "-c", "-e", "--check", "-l", "test", "build", "check")
_SUFFIX_OF_CODE = LazyPattern(r"\.(?:py|[mc]?[jt]s|rb|pl|php)$")


class Script(NamedTuple):
    text: str
    argv: Sequence[str] = ()
    """Its `$0` and its arguments."""
    file: str | None = None
    interpreter: str | None = None
    """None for a shell."""
    exits_on_error: bool = False


def script_run_by(command: Command, read: Read) -> Script | None:
    name, args = command.name, command.args
    if name in SHELLS:
        return _shell_script(command, read)
    if name in WINDOWS_SHELLS:
        return _windows_script(command, read)
    if name == "trap" and args:
        return Script(args[0])
    if name in ("source", ".") and args:
        return _in_file(command, args, read)
    if not command.remote and (task := task_run_by(command, read)):
        return Script(text=task[1], file=task[0])
    if INTERPRETER.fullmatch(name):
        return _code_file(command, read)
    if name.endswith(".py"):  # As `uv run` takes it.
        script = _in_file(command, command.argv, read)
        return script and script._replace(interpreter="python")
    if command.argv and ("/" in command.argv[0] or name.endswith(_WINDOWS_SUFFIXES)):
        return _in_file(command, command.argv, read)
    return None


def _shell_script(command: Command, read: Read) -> Script | None:
    given = options(command.args, _SHELL_VALUED, leading=True)
    operands = given.operands
    if given.has("-n"):
        return None
    script = None
    if given.has("-c") and operands:
        script = Script(operands[0], operands[1:])
    elif command.stdin and (given.has("-s") or operands in ([], ["-"])):
        script = Script(command.stdin, [command.name, *operands])
    elif operands:
        script = _in_file(command, operands, read)
    return script._replace(exits_on_error=True) if script and given.has("-e") else script


def _windows_script(command: Command, read: Read) -> Script | None:
    from pisama._shell.powershell import as_bash

    args = command.args
    for position, arg in enumerate(args):
        if arg.lower() in _WINDOWS_SCRIPT_FLAGS:
            return Script(as_bash(_joined(args[position + 1 :]).replace('\\"', '"')))
        if arg.lower().endswith(_WINDOWS_SUFFIXES):
            return _in_file(command, args[position:], read)
    is_command = command.name == "powershell" and args and " " in args[-1]
    return Script(as_bash(args[-1])) if is_command else None


def _joined(words: Sequence[str]) -> str:
    """The first word may be a whole script. A later one with a space in it is a path."""
    later = (f'"{word}"' if " " in word else word for word in words[1:])
    return " ".join([*words[:1], *later])


def _code_file(command: Command, read: Read) -> Script | None:
    for position, arg in enumerate(command.args):
        if arg in _CHECKS_SYNTAX_ONLY:
            break
        if _SUFFIX_OF_CODE.search(arg):
            script = _in_file(command, command.args[position:], read)
            return script and script._replace(interpreter=command.name)
    return None


def _in_file(command: Command, argv: Sequence[str], read: Read) -> Script | None:
    file = command.path(argv[0])
    if command.remote or not (text := read(file)):
        return None
    if file.endswith(_WINDOWS_SUFFIXES):
        from pisama._shell.powershell import as_bash

        return Script(as_bash(text), argv, file)
    shebang = _SHEBANG.match(text)
    program = program_name(shebang[1]) if shebang else "sh"
    return Script(
        text=text,
        argv=argv,
        file=file,
        interpreter=None if program in SHELLS else program,
        exits_on_error=bool(shebang and "-e" in shebang[2]),
    )
