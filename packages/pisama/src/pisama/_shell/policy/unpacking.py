"""The check of commands that unpack an archive over files."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from pisama._shell.command import Command, options
from pisama._shell.effects import git_call
from pisama._shell.policy.look import Look, Unavailable
from pisama._shell.policy.overwrites import overwrite
from pisama._shell.policy.places import within
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.transfers import tar_options, windows_operands

_KEEP_OLD_FILES = ("-k", "--keep-old-files", "--skip-old-files", "--keep-newer-files", "--backup")
_READING_SECONDS = 1.0
"""A huge archive is judged by the members that come in this time."""
_LONGEST_COMPARED = 1_000_000


class _Order(NamedTuple):
    """What a command asks for, in its own words."""

    archive: str
    folder: str
    wanted: Sequence[str] = ()
    excluded: Sequence[str] = ()
    stripped: int = 0
    """So many leading folders of each member's name are left out."""


class _Member(NamedTuple):
    name: str
    size: int | None = None
    read: Callable[[], bytes] = bytes


def unpack(scene: Scene) -> Iterator[Loss | None]:
    order, look = _order_of(scene.command), scene.look
    if not (order and look):
        return
    folder = scene.path(order.folder or ".")
    if not os.path.isdir(folder) or scene.memory.is_own(folder):
        return
    replaced = []
    deadline = time.monotonic() + _READING_SECONDS
    for member in _members(order, scene, look):
        name = os.path.normpath(member.name)
        file = "/".join([folder, *name.split("/")[order.stripped :]])
        if _is_unpacked(name, order) and os.path.isfile(file) and _differs(member, file):
            replaced.append(file)
        if time.monotonic() > deadline:
            break
    yield overwrite(replaced, scene)


def _order_of(command: Command) -> _Order | None:
    """None unless it replaces the files in its way without asking."""
    if command.name == "unzip":
        given = options(command.args, ("-d", "-x", "-P"))
        if not given.operands or not given.has("-o") or given.has("-l", "-t", "-p", "-n", "-j"):
            return None
        archive, *wanted = given.operands
        return _Order(archive, given.value("-d"), wanted, [given.value("-x")])
    if command.name == "expand-archive":
        archive, folder, *_ = [*windows_operands(command), "", ""]
        is_forced = folder and "-force" in map(str.lower, command.args)
        return _Order(archive, folder) if is_forced else None
    given = tar_options(command)
    if not given.has("-x", "--extract") or given.has("-O", "--to-stdout", *_KEEP_OLD_FILES):
        return None
    stripped = given.value("--strip-components", "--strip")
    words = [part for arg in command.args for part in arg.split("=", 1)]
    return _Order(
        archive=given.value("-f", "--file") or "-",
        folder=given.value("-C", "--directory"),
        wanted=given.operands,
        excluded=[words[at + 1] for at, word in enumerate(words[:-1]) if word == "--exclude"],
        stripped=int(stripped) if stripped.isdecimal() else 0,
    )


def _is_unpacked(name: str, order: _Order) -> bool:
    def fits(glob: str) -> bool:
        return within(name, os.path.normpath(glob)) or fnmatchcase(name, glob)

    parts = name.split("/")
    if any(fits(glob) or glob in parts for glob in filter(None, order.excluded)):
        return False
    return not order.wanted or any(map(fits, order.wanted))


def _differs(member: _Member, file: str) -> bool:
    """Unpacking the same archive a second time loses nothing."""
    if member.size != os.path.getsize(file):
        return True
    if member.size > _LONGEST_COMPARED:
        return False
    with suppress(Exception), open(file, "rb") as content:  # Such as a member with a password.
        return content.read() != member.read()
    return True


def _members(order: _Order, scene: Scene, look: Look) -> Iterator[_Member]:
    command = scene.command
    words = [order.archive]
    if order.archive == "-":
        words = [each.target for each in command.redirects if each.operator == "<"]
    for word in words:
        for archive in filter(os.path.isfile, look.matches(scene.path(word))):
            yield from _members_of_file(archive)
    if order.archive == "-" and command.piped_from is not None:
        yield from _members_from(scene.line[command.piped_from], scene, look)


def _members_from(source: Command, scene: Scene, look: Look) -> Iterator[_Member]:
    """Of the archive that a command prints."""
    if source.name in ("cat", "zcat", "gzip", "gunzip", "xz", "bzip2"):
        files = (scene.path(word, of=source) for word in options(source.args).operands)
        for archive in filter(os.path.isfile, files):
            yield from _members_of_file(archive)
    elif (call := git_call(source)) and call.verb == "archive":
        given = options(call.args, ("--format", "--prefix"))
        listing = ("ls-tree", "-r", "-z", "--name-only", "--", *given.operands)
        with suppress(Unavailable):
            names = look.git(scene.site.absolute(call.cwd), *listing).split("\0")
            yield from (_Member(given.value("--prefix") + name) for name in names if name)


def _members_of_file(archive: str) -> Iterator[_Member]:
    import tarfile
    import zipfile

    # What these cannot read, damaged or in another format, is unknown, as a download is.
    with suppress(Exception):
        if archive.lower().endswith((".zip", ".jar", ".whl")):
            with zipfile.ZipFile(archive) as zipped:
                for info in zipped.infolist():
                    yield _Member(info.filename, info.file_size, partial(zipped.read, info))
            return
        with tarfile.open(archive) as tarred:
            for entry in tarred:
                content = tarred.extractfile(entry) if entry.isfile() else None
                yield _Member(entry.name, entry.size, content.read if content else bytes)
