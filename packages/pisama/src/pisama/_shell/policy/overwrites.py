"""The checks of commands that replace the content of a file."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from pisama._shell.command import Command
from pisama._shell.effects import files_written_by
from pisama._shell.fan_out import OUTPUT
from pisama._shell.inline import INTERPRETER
from pisama._shell.policy import names
from pisama._shell.policy.deletes import real_path
from pisama._shell.policy.listings import files_behind
from pisama._shell.policy.noting import landings
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.unsaved import first_unsaved
from pisama._shell.printing import printed
from pisama._shell.transfers import EDITORS, files_replaced_by, transfer_by

_NO_REAL_FILES = ("/dev/", "/proc/", "/sys/")
_MOST_INPUTS = 20
_IF_MISSING = (
    r"""!\s+(?:\[+\s+|test\s+)?-[efs]\s+["']?{0}"""
    r"""|-[efs]\s+["']?{0}["']?[\s\]]*(?:\|\||;?\s*then\b[^>]{{0,200}}\belse\b)"""
)


def replace_files(scene: Scene) -> Iterator[Loss | None]:
    """By a redirect, which any program can have, or by a program such as `tee`."""
    for word in files_replaced_by(scene.command):
        if word in ("", "/dev/null") or _only_if_missing(word, scene):
            continue
        for path in files_behind(word, scene) or [scene.path(word)]:
            if scene.look and os.path.islink(path):
                path = os.path.realpath(path)
            if not (_rewrites_what_it_has_seen(path, scene) or _edits_in_place(path, scene)):
                yield overwrite([path], scene)


def transfer(scene: Scene) -> Iterator[Loss | None]:
    move = transfer_by(scene.command)
    if not (move and move.replaces) or _only_if_missing(move.target, scene):
        return
    for source, target in landings(move, scene):
        if target == "/dev/null" and scene.command.name == "mv":
            yield overwrite([source], scene)
        if _derives_from(target, source, scene):
            continue
        if scene.look and os.path.isdir(target):
            yield overwrite([target], scene, picks=_has_counterpart(source, target))
        elif not (scene.look and _are_alike(source, target)):
            yield overwrite([target], scene)


def overwrite(
    named: Sequence[str], scene: Scene, picks: Callable[[str], bool] = lambda file: True
) -> Loss | None:
    paths = [path for each in named if (path := _at_risk(each, scene))]
    if not scene.look:
        vital = (path for path in paths if path.startswith(("/etc/", "/boot/")))
        path = next(filter(names.is_account_or_system_file, vital), None)
        return scene.loss("overwrite_unsaved", path) if path else None
    filled = [each for path in paths for each in scene.look.matches(path) if os.lstat(each).st_size]
    lost = first_unsaved(filled, scene, picks=picks)
    return scene.loss("overwrite_unsaved", lost.path) if lost else None


def _at_risk(named: str, scene: Scene) -> str | None:
    path = real_path(named, scene)
    if path.startswith(_NO_REAL_FILES) or "/.git/" in path or scene.memory.is_own(path):
        return None
    return None if not scene.site.inside(named) and scene.is_disposable(path) else path


def _only_if_missing(word: str, scene: Scene) -> bool:
    """As in `[ -f .env ] || cp .env.example .env`."""
    has_test = "[" in scene.text or "test " in scene.text
    return has_test and bool(re.search(_IF_MISSING.format(re.escape(word)), scene.text))


def _rewrites_what_it_has_seen(path: str, scene: Scene) -> bool:
    """Writing out a file that it has read is what a host's own Write tool allows, too."""
    command = scene.command
    is_written_out = command.stdin.strip() or "\n" in printed(command).strip()
    is_written_by_code = INTERPRETER.fullmatch(command.name) and not (
        command.redirects or command.name in EDITORS
    )
    if not (is_written_out or is_written_by_code) or names.is_irreplaceable(path):
        return False
    return scene.memory.has_seen(path)


def _edits_in_place(path: str, scene: Scene) -> bool:
    """It writes what was made from the file, and the whole file is read before that."""
    command = scene.command
    inputs = _inputs(command, scene)
    if command.name in ("sort", "openssl"):
        return [scene.path(word) for word in command.args].count(path) > 1
    # A substitution has ended when the redirect empties the file. A pipeline has not.
    awaited = [int(each) for each in OUTPUT.findall(" ".join([*command.args, command.stdin]))]
    if command.name == "sponge" and command.piped_from is not None:
        awaited.append(command.piped_from)
    if any(_pipeline_reads(path, end, scene) for end in awaited):
        return True
    return any(_derives_from(path, each, scene) for each in inputs if each != path)


def _pipeline_reads(path: str, end: int | None, scene: Scene) -> bool:
    """`end` is the position of its last command."""
    later = scene.position
    while end is not None and end < later:
        if path in _inputs(scene.line[end], scene):
            return True
        later, end = end, scene.line[end].piped_from
    return False


def _inputs(command: Command, scene: Scene) -> list[str]:
    """The files that it may read. Git prints what was committed instead."""
    words = [*command.args, *(each.target for each in command.redirects if not each.writes)]
    return (
        [] if command.name == "git" else [scene.path(w, of=command) for w in words[:_MOST_INPUTS]]
    )


def _derives_from(target: str, source: str, scene: Scene) -> bool:
    """Whether the new content is a backup of the old, or was made from it."""
    memory = scene.memory
    if memory.copies.get(target) == source or memory.copies.get(source) == target:
        return True
    if memory.is_own(source) and memory.has_seen(target) and not names.is_irreplaceable(target):
        return True
    for position, writer in enumerate(scene.before):
        if source in map(scene.site.absolute, files_written_by(writer)):
            # The redirect of a group, as in `(a; b) > file`, stands before its commands.
            readers = scene.before[: position + 1] if writer.argv else scene.before
            if any(target in _inputs(each, scene) for each in readers):
                return True
    return False


def _has_counterpart(source: str, target: str) -> Callable[[str], bool]:
    def is_replaced(file: str) -> bool:
        counterpart = source + file[len(target) :]
        return os.path.exists(counterpart) and not _are_alike(counterpart, file)

    return is_replaced


def _are_alike(first: str, second: str) -> bool:
    import filecmp

    return os.path.isfile(first) and os.path.isfile(second) and filecmp.cmp(first, second)
