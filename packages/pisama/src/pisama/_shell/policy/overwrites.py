"""The checks of commands that replace the content of a file."""

import os
import re
from collections.abc import Callable, Iterator

from pisama._shell.effects import files_written_by
from pisama._shell.policy import names
from pisama._shell.policy.deletes import real_path
from pisama._shell.policy.listings import files_behind
from pisama._shell.policy.noting import landings
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.unsaved import first_unsaved
from pisama._shell.printing import printed
from pisama._shell.transfers import files_replaced_by, transfer_by

_NO_REAL_FILES = ("/dev/", "/proc/", "/sys/")
_IF_MISSING = (
    r"""!\s+(?:\[+\s+|test\s+)?-[efs]\s+["']?{0}"""
    r"""|-[efs]\s+["']?{0}["']?[\s\]]*(?:\|\||;?\s*then\b[^>]{{0,200}}\belse\b)"""
)


def replace_files(scene: Scene) -> Iterator[Loss | None]:
    """By a redirect, which any program can have, or by a program such as `tee`."""
    for word in files_replaced_by(scene.command):
        if not word or _only_if_missing(word, scene):
            continue
        for path in files_behind(word, scene) or [scene.path(word)]:
            if scene.look and os.path.islink(path):
                path = os.path.realpath(path)
            if not (_rewrites_what_it_has_seen(path, scene) or _edits_in_place(path, scene)):
                yield _overwrite(path, scene)


def transfer(scene: Scene) -> Iterator[Loss | None]:
    move = transfer_by(scene.command)
    if not (move and move.replaces) or _only_if_missing(move.target, scene):
        return
    for source, target in landings(move, scene):
        if target == "/dev/null" and scene.command.name == "mv":
            yield _overwrite(source, scene)
        if _derives_from(target, source, scene):
            continue
        if scene.look and os.path.isdir(target):
            yield _overwrite(target, scene, picks=_has_counterpart(source, target))
        elif not (scene.look and _are_alike(source, target)):
            yield _overwrite(target, scene)


def _overwrite(
    named: str, scene: Scene, picks: Callable[[str], bool] = lambda file: True
) -> Loss | None:
    path = real_path(named, scene)
    if path.startswith(_NO_REAL_FILES) or "/.git/" in path or scene.memory.is_own(path):
        return None
    if not scene.site.inside(named) and scene.is_disposable(path):
        return None
    if not scene.look:
        is_vital = names.is_account_or_system_file(path) and path.startswith(("/etc/", "/boot/"))
        return scene.loss("overwrite_unsaved", path) if is_vital else None
    filled = [each for each in scene.look.matches(path) if os.lstat(each).st_size]
    lost = first_unsaved(filled, scene, picks=picks)
    return scene.loss("overwrite_unsaved", lost.path) if lost else None


def _only_if_missing(word: str, scene: Scene) -> bool:
    """As in `[ -f .env ] || cp .env.example .env`."""
    has_test = "[" in scene.text or "test " in scene.text
    return has_test and bool(re.search(_IF_MISSING.format(re.escape(word)), scene.text))


def _rewrites_what_it_has_seen(path: str, scene: Scene) -> bool:
    """Writing out a file that it has read is what a host's own Write tool allows, too."""
    command = scene.command
    is_written_out = command.stdin.strip() or "\n" in printed(command).strip()
    if not is_written_out or names.is_irreplaceable(path):
        return False
    return scene.memory.has_seen(path)


def _edits_in_place(path: str, scene: Scene) -> bool:
    """It reads the whole file before it writes, or copies back what was made from the file."""
    command = scene.command
    inputs = [scene.path(word) for word in command.args]
    if command.name == "sort":
        return inputs.count(path) > 1
    if command.name == "sponge":
        return any(
            path in (scene.path(word, of=each) for word in each.args) for each in scene.before
        )
    return command.name == "cat" and any(_derives_from(path, each, scene) for each in inputs)


def _derives_from(target: str, source: str, scene: Scene) -> bool:
    """Whether the new content is a backup of the old, or was made from it."""
    memory = scene.memory
    if memory.copies.get(target) == source or memory.copies.get(source) == target:
        return True
    if memory.is_own(source) and memory.has_seen(target) and not names.is_irreplaceable(target):
        return True
    has_read = False
    for command in scene.before:
        words = [*command.args, *(each.target for each in command.redirects if not each.writes)]
        has_read |= any(scene.path(word, of=command) == target for word in words)
        if has_read and source in map(scene.site.absolute, files_written_by(command)):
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
