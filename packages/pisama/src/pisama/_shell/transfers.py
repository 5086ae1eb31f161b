"""Which files a command makes, replaces, copies or moves."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options

MOVERS = ("mv", "move", "move-item")
COPIERS = ("cp", "rsync", "ln", "copy", "copy-item", "xcopy")
WINDOWS_WRITERS = ("set-content", "out-file", "clear-content")

_VALUED = ("-t", "--target-directory", "-m", "-S", "--suffix")
RSYNC_VALUED = ("-e", "--exclude", "--include", "--exclude-from", "--filter", "-f", "--files-from")
_KEEPS_THE_TARGET = ("-n", "--no-clobber", "-b", "--backup", "--ignore-existing", "-i")
_OUTPUT_FLAGS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
}
_WINDOWS_FLAG = LazyPattern(r"(?:/+[a-zA-Z](?::\S+)?)+|-.*")
_WINDOWS_VALUED = LazyPattern(r"(?i)-(?:ea|erroraction|filter|include|exclude|value|encoding)")
_CLONE_VALUED = ("-b", "--branch", "--depth", "-o", "--origin", "-c", "--reference", "-B")


class Transfer(NamedTuple):
    """Words as the command gives them."""

    sources: list[str]
    target: str
    into_folder: bool | None
    """None where that depends on whether the target is a folder."""
    replaces: bool
    """Whether it overwrites a file that is in its way."""


def transfer_by(command: Command) -> Transfer | None:
    name = command.name
    if name not in (*MOVERS, *COPIERS, "install"):
        return None
    is_windows = name not in ("mv", "cp", "install", "rsync", "ln")
    given = options(command.args, RSYNC_VALUED if name == "rsync" else _VALUED)
    sources = windows_operands(command) if is_windows else given.operands
    folder = "" if is_windows or name == "rsync" else given.value("-t", "--target-directory")
    target = folder or (sources.pop() if sources else "")
    if not (sources and target):
        return None
    into_folder = None
    if folder or len(sources) > 1 or target.endswith("/"):
        into_folder = True
    elif given.has("-T", "--no-target-directory"):
        into_folder = False
    if name in ("ln", "move-item"):
        replaces = given.has("-f", "-F")
    else:
        replaces = is_windows or not given.has(*_KEEPS_THE_TARGET)
    return Transfer(sources, target, into_folder, replaces)


def windows_operands(command: Command) -> list[str]:
    """The paths among the arguments of a `cmd` or PowerShell command."""
    words = []
    args = iter(command.args)
    for arg in args:
        if _WINDOWS_VALUED.fullmatch(arg):
            next(args, None)
        elif not _WINDOWS_FLAG.fullmatch(arg):
            words.append(arg.replace("\\", "/").rstrip(",") if "\\" in arg or "," in arg else arg)
    return words


def files_replaced_by(command: Command) -> Iterator[str]:
    """The words that name a file whose content goes, other than by a transfer."""
    name, args = command.name, command.args
    for redirect in command.redirects:
        if redirect.writes and ">>" not in redirect.operator:
            yield redirect.target
    if name in ("tee", "sponge") and not options(args).has("-a", "--append"):
        yield from options(args).operands
    elif name == "truncate":
        given = options(args, ("-s", "--size", "-r"))
        yield from () if given.value("-s", "--size").startswith("+") else given.operands
    elif name == "dd":
        yield from (arg.removeprefix("of=") for arg in args if arg.startswith("of="))
    elif flags := _OUTPUT_FLAGS.get(name):
        yield from filter(None, [options(args, flags).value(*flags).removeprefix("-")])
    elif name in WINDOWS_WRITERS and "-append" not in map(str.lower, args):
        yield from windows_operands(command)[:1]


def folders_made_by(command: Command) -> tuple[list[str], bool]:
    """The folders that it makes, and whether it would fail if they were there."""
    if command.name in ("mkdir", "md"):
        given = options(command.args, ("-m",))
        return list(map(command.path, given.operands)), not given.has("-p", "--parents")
    from pisama._shell.effects import git_call  # It brings the whole parser.

    if not (call := git_call(command)):
        return [], False
    words = options(call.args, _CLONE_VALUED).operands
    if call.verb == "clone" and words:
        named_after_source = words[0].rstrip("/").rpartition("/")[2].removesuffix(".git")
        words = words[1:2] or [named_after_source]
    elif call.verb == "worktree" and words[:1] == ["add"]:
        words = words[1:2]
    elif call.verb != "init":
        return [], False
    return [command._replace(cwd=call.cwd).path(word) for word in words], call.verb != "init"


def archived_by(command: Command) -> tuple[str, list[str]] | None:
    """The archive that it writes, and what goes into it."""
    args = command.args
    if command.name == "zip":
        archive, *members = options(args).operands or [""]
        return archive, members
    if command.name != "tar" or not args:
        return None
    given = options([f"-{args[0].removeprefix('-')}", *args[1:]], ("-f", "-C", "--file"))
    if not given.has("-c", "--create"):
        return None
    folder = given.value("-C") or "."
    return given.value("-f", "--file"), [f"{folder}/{word}" for word in given.operands]
