"""Which files a command makes, replaces, copies or moves."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, Options, options
from pisama._shell.inline import INTERPRETER, files_overwritten_in, given_code

MOVERS = ("mv", "move", "move-item")
COPIERS = ("cp", "rsync", "scp", "ln", "copy", "copy-item", "xcopy")
COPY_BY_A_VERB = ("docker", "podman", "docker-compose", "kubectl", "aws", "gsutil", "gcloud", "mc")
EDITORS = ("sed", "gsed", "perl", "ruby", "awk", "gawk", "ed", "ex", "vi", "vim", "nvim")
WINDOWS_WRITERS = ("set-content", "out-file", "clear-content")

_VALUED = ("-t", "--target-directory", "-m", "-S", "--suffix")
_REMOTE_VALUED = ("-P", "-i", "-o", "-F", "-J", "-n", "-c", "-f", "--profile", "--region")
_TAR_VALUED = ("-f", "-C", "--file", "--directory", "--exclude", "--strip-components", "--strip")
_ON_WINDOWS = ("move", "move-item", "copy", "copy-item", "xcopy")
_SIZE_THAT_KEEPS_CONTENT = ("+", "-", ">", "%")
RSYNC_VALUED = ("-e", "--exclude", "--include", "--exclude-from", "--filter", "-f", "--files-from")
_KEEPS_THE_TARGET = ("-n", "--no-clobber", "-b", "--backup", "--ignore-existing")
_OUTPUT_FLAGS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
    "openssl": ("-out", "-keyout"),
    "pg_dump": ("-f", "--file"),
    "invoke-webrequest": ("-OutFile",),
    "iwr": ("-OutFile",),
}
_WINDOWS_FLAG = LazyPattern(r"(?:/+[a-zA-Z](?::\S+)?)+|-.*")
_WINDOWS_VALUED = LazyPattern(r"(?i)-(?:ea|erroraction|filter|include|exclude|value|encoding)")
_SQLITE_BACKUP = LazyPattern(r"""(?i)(?:\.backup|vacuum into) ['"]?([^\s'";]+)|\.dump > (\S+)""")
_CLONE_VALUED = ("-b", "--branch", "--depth", "-o", "--origin", "-c", "--reference", "-B")


class Transfer(NamedTuple):
    """Words as the command gives them."""

    sources: list[str]
    target: str
    into_folder: bool | None
    """None where that depends on whether the target is a folder."""
    replaces: bool
    """Whether it overwrites a file that is in its way."""
    moves: bool


def transfer_by(command: Command) -> Transfer | None:
    name, args = command.name, command.args
    if name == "git" and args[:1] == ("mv",):
        move = transfer_by(command._replace(argv=args))
        return move and move._replace(replaces=options(args).has("-f", "--force"))
    if name in COPY_BY_A_VERB and "cp" in args:
        name, args = "scp", args[args.index("cp") + 1 :]
    if name not in (*MOVERS, *COPIERS, "install"):
        return None
    is_windows = name in _ON_WINDOWS
    given = options(args, {"rsync": RSYNC_VALUED, "scp": _REMOTE_VALUED}.get(name, _VALUED))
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
        asks_in_vain = given.has("-i") and command.piped_from is None and name != "rsync"
        replaces = (
            is_windows or name == "scp" or not (given.has(*_KEEPS_THE_TARGET) or asks_in_vain)
        )
    return Transfer(sources, target, into_folder, replaces, moves=name in MOVERS)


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
        if not given.value("-s", "--size").startswith(_SIZE_THAT_KEEPS_CONTENT):
            yield from given.operands
    elif name == "dd":
        yield from (arg.removeprefix("of=") for arg in args if arg.startswith("of="))
    elif flags := _OUTPUT_FLAGS.get(name):
        yield from _outputs(command, flags)
    elif name in WINDOWS_WRITERS and "-append" not in map(str.lower, args):
        yield from windows_operands(command)[:1]
    if name in EDITORS:
        from pisama._shell.editors import files_blanked_by

        yield from files_blanked_by(command)
    if INTERPRETER.fullmatch(name):
        yield from files_overwritten_in(given_code(command))


def _outputs(command: Command, flags: tuple[str, ...]) -> Iterator[str]:
    given = options(command.args, flags)
    yield from filter(None, (given.value(flag).removeprefix("-") for flag in flags))
    if command.name == "curl" and given.has("-O", "--remote-name") and not given.has("-C"):
        folder = options(command.args, ("--output-dir",)).value("--output-dir") or "."
        addresses = (word.partition("?")[0] for word in given.operands if "://" in word)
        yield from (f"{folder}/{each.rpartition('/')[2]}" for each in addresses if each[-1] != "/")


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
    if command.name == "sqlite3" and (dump := _SQLITE_BACKUP.search(command.text)):
        return dump[1] or dump[2], options(args).operands[:1]
    if command.name != "tar":
        return None
    given = tar_options(command)
    if not given.has("-c", "--create"):
        return None
    folder = given.value("-C") or "."
    return given.value("-f", "--file"), [f"{folder}/{word}" for word in given.operands]


def tar_options(command: Command) -> Options:
    """Its first bundle needs no dash."""
    first, *rest = command.args or [""]
    return options([f"-{first.removeprefix('-')}", *rest], _TAR_VALUED)
