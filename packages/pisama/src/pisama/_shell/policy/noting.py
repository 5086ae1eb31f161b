"""What a command, once it has run, adds to the session's memory."""

import os
from collections.abc import Iterator, Sequence

from pisama._shell.command import options
from pisama._shell.effects import files_written_by, git_call
from pisama._shell.policy.containers import CONTAINER_TOOLS, volumes_named
from pisama._shell.policy.memory import Memory
from pisama._shell.policy.names import is_database_file
from pisama._shell.policy.places import covers, is_glob, whole_folder
from pisama._shell.policy.scene import Scene
from pisama._shell.transfers import (
    Transfer,
    archived_by,
    files_replaced_by,
    folders_made_by,
    transfer_by,
)

_DELETE_THEIR_OPERANDS = ("rm", "unlink", "shred")
_REWRITE_THEIR_INPUT = ("sort", "sponge", "cat")
_MOST_PATHS = 100


def note(scene: Scene) -> None:
    command, memory = scene.command, scene.memory
    if command.remote:
        return
    on_disk = scene.look is not None
    folders, fails_if_there = folders_made_by(command)
    for folder in map(scene.site.absolute, folders[:_MOST_PATHS]):
        if on_disk:
            note_if_new(folder, memory)
        elif fails_if_there or memory.trusts_the_log:
            memory.made[folder] = memory.call_id
    if move := transfer_by(command):
        _note_transfer(move, scene)
    elif command.name in _DELETE_THEIR_OPERANDS:
        # A database that is missing now can only come from a program that the agent starts.
        for path in filter(is_database_file, map(scene.path, command.args if on_disk else ())):
            note_if_new(path, memory)
    else:
        may_keep_content = command.name in _REWRITE_THEIR_INPUT and command.args
        replaced = set(map(scene.path, () if may_keep_content else files_replaced_by(command)))
        written = [*map(scene.site.absolute, files_written_by(command)), *sorted(replaced)]
        for path in list(dict.fromkeys(written))[:_MOST_PATHS]:
            note_write(path, memory, is_whole=path in replaced, on_disk=on_disk)
    if archive := archived_by(command):
        for word in archive[1]:
            _note_copy(scene.path(word), scene.path(archive[0]), memory)
    _note_names(scene)
    memory.trim()


def note_write(path: str, memory: Memory, *, is_whole: bool, on_disk: bool) -> None:
    if path.startswith("/dev/") or (on_disk and note_if_new(path, memory)):
        return
    if is_whole:
        memory.made[path] = ""
    else:
        memory.edited[path] = ""


def note_if_new(path: str, memory: Memory) -> bool:
    """Note the topmost folder on the way to a path that does not exist yet."""
    if not path.startswith("/") and path[1:2] != ":":
        return False
    while not os.path.lexists(path) and path != (parent := os.path.dirname(path)):
        if os.path.lexists(parent):
            memory.made[path] = ""
            return True
        path = parent
    return False


def landings(move: Transfer, scene: Scene) -> Iterator[tuple[str, str]]:
    """Each source of a copy or a move, and the path that it gets."""
    target = scene.path(move.target)
    into_folder = move.into_folder
    if into_folder is None:
        into_folder = _is_folder(target, scene) or any(map(is_glob, move.sources))
    for word in move.sources[:_MOST_PATHS]:
        pattern = scene.path(word)
        means_content = word.endswith("/.") or (scene.command.name == "rsync" and word[-1:] == "/")
        for source in (scene.look.matches(pattern) if scene.look else None) or [pattern]:
            keeps_name = into_folder and not means_content
            yield source, f"{target}/{os.path.basename(source)}" if keeps_name else target


def _is_folder(path: str, scene: Scene) -> bool:
    if scene.look and os.path.lexists(path):
        return os.path.isdir(path)
    made_here = (folder for each in scene.before for folder in folders_made_by(each)[0])
    return path == scene.site.cwd or path in map(scene.site.absolute, made_here)


def _note_transfer(move: Transfer, scene: Scene) -> None:
    memory = scene.memory
    for source, target in landings(move, scene):
        if scene.command.name != "ln":
            _note_copy(source, target, memory)
        if move.moves and _moves_older_files(source, scene):
            memory.received[target] = source
        elif scene.look:
            if not note_if_new(target, memory) and move.replaces and os.path.isfile(target):
                memory.edited[target] = ""
        elif memory.trusts_the_log:
            memory.made[target] = ""


def _moves_older_files(source: str, scene: Scene) -> bool:
    """Files that had been moved there are moved on, so their old place is forgotten."""
    received = scene.memory.received
    folder = whole_folder(source)
    moved_on = [place for place in received if covers(folder, place)]
    for place in moved_on:
        del received[place]
    return bool(moved_on) or not scene.is_disposable(source)


def _note_copy(source: str, target: str, memory: Memory) -> None:
    memory.copies[source] = target
    memory.copied_in_this_line.add(source)


def _note_names(scene: Scene) -> None:
    command, names = scene.command, scene.memory.names
    if command.name == "createdb":
        names |= dict.fromkeys(options(command.args, ("-h", "-p", "-U", "-T")).operands[:1], "")
    elif command.name in CONTAINER_TOOLS and "create" in command.args:
        names |= dict.fromkeys(volumes_named(command), "")
    elif (call := git_call(command)) and call.verb == "stash":
        key = applied_stash(scene.site.absolute(call.cwd))
        if call.args[:1] in (("apply",), ("pop",)):
            names[key] = f"{call.args[0]} {stash_named(call.args)}"
        elif call.args[:1] not in (("list",), ("show",)):
            names.pop(key, None)


def stash_named(args: Sequence[str]) -> str:
    """The stash that `git stash` is told to apply, pop or drop."""
    named = "".join(options(args).operands[1:2]) or "0"
    return f"stash@{{{named}}}" if named.isdecimal() else named


def applied_stash(folder: str) -> str:
    """The key in `Memory.names`."""
    return f"stash in {folder}"
