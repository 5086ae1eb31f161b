"""What a command prints, where its text tells."""

import posixpath

from pisama._shell.command import START, Command, options
from pisama._shell.words import unescape

NEW_TEMPORARY_FOLDER = "/tmp/tmp.XXXXXX"

_PRINT_THEIR_OPERANDS = ("echo", "which", "realpath", "readlink", "write-output")


def printed(command: Command) -> str:
    """An empty string if the text does not tell."""
    name, args = command.name, command.args
    if name in _PRINT_THEIR_OPERANDS:
        return unescape(" ".join(options(args, leading=True).operands))
    if name == "printf" and args:
        return _formatted(*args)
    if name == "mktemp":
        return NEW_TEMPORARY_FOLDER
    if name == "pwd":
        return anchored(command.cwd)
    if name == "dirname" and args and not args[-1].endswith("}"):
        return posixpath.dirname(args[-1].rstrip("/")) or "."
    if name == "git" and "--show-toplevel" in args:
        return START
    passes_input_on = name in ("tee", "sort", "uniq") or (name == "cat" and not args)
    return command.stdin if passes_input_on else ""


def anchored(folder: str) -> str:
    """A working folder as a word that means the same from anywhere."""
    return folder if folder[0] in "/~$" or folder[1:2] == ":" else f"{START}/{folder}"


def _formatted(template: str, *values: str) -> str:
    if "%" not in template:
        return unescape(" ".join([template, *values])).replace("\\0", "\n")
    one_a_line = template in ("%s\\n", "%s\\0")
    return unescape(("\n" if one_a_line else " ").join(values))
