"""Which files on the disk nothing would bring back."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from pisama._shell.policy import names
from pisama._shell.policy.commits import has_unpushed_commits
from pisama._shell.policy.look import ANY_STATE, Change, Look, State, Unavailable, repository
from pisama._shell.policy.places import within
from pisama._shell.policy.saving import has_copy, is_saved, saved_by_git
from pisama._shell.policy.scene import Scene

_MOST_PATHS_NAMED = 200
_SAMPLE = 300
"""So many files of an ignored folder tell whether it is build output."""
_MOST_OF_A_BUILD = 5_000
"""So many files of build output are searched for a stray secret or database."""
_BATCH = 200
_PROGRAM_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\x00")


def first_unsaved(
    paths: Sequence[str],
    scene: Scene,
    *,
    picks: Callable[[str], bool] = lambda file: True,
    states: Sequence[State] = ANY_STATE,
    doomed: str | None = None,
) -> Change | None:
    """A file in or among these paths that neither git, a copy nor a build would restore.

    A copy does not count if it lies in the same path, or in `doomed`.
    """
    look = scene.look
    assert look, "only a look at the disk can tell"
    saved = saved_by_git(scene)
    for top, group in _by_repository(paths).items():
        for change in _changes(look, top, group):
            if change.state not in states:
                continue
            files = (
                file
                for file in _worth_keeping(change, top, scene, look)
                if picks(file)
                and not is_saved(file, change.state, saved)
                and not has_copy(file, scene, doomed=doomed or _holder(file, group))
            )
            if file := _first_not_generated(files, change.state, scene, look):
                return Change(file, change.state)
    return None


def is_committed(path: str, look: Look) -> bool:
    return not _changes(look, repository(os.path.dirname(path)), look.matches(path))


def _by_repository(paths: Sequence[str]) -> dict[str | None, list[str]]:
    groups: dict[str | None, list[str]] = {}
    for path in paths:
        if not os.path.islink(path):
            groups.setdefault(repository(os.path.dirname(path)), []).append(path)
    return groups


def _holder(file: str, paths: Sequence[str]) -> str:
    return next((path for path in paths if within(file, path)), file)


def _changes(look: Look, top: str | None, paths: list[str]) -> list[Change]:
    """Without a repository, or without git, every file counts as untracked."""
    with suppress(Unavailable):
        if top:
            return list(_changes_in(look, top, paths))
    return [Change(path, "untracked") for path in paths]


def _changes_in(look: Look, top: str, paths: list[str]) -> Iterator[Change]:
    wanted = set(paths)
    named = paths if len(paths) <= _MOST_PATHS_NAMED else [os.path.commonpath(paths)]
    pathspecs = [f":(literal){os.path.relpath(path, top)}" for path in named]
    changes = look.changes(top, pathspecs, others=True)
    if any(map(os.path.isdir, paths)):
        changes += [Change(path, "untracked") for path in look.submodules(top, pathspecs)]
    for change in changes:
        if _is_among(change.path, wanted):
            yield change
        else:  # Git names the topmost folder that is untracked or ignored.
            yield from (change._replace(path=path) for path in paths if within(path, change.path))


def _is_among(path: str, paths: set[str]) -> bool:
    while path and path not in paths:
        path = path.rpartition("/")[0]
    return bool(path)


def _worth_keeping(change: Change, top: str | None, scene: Scene, look: Look) -> Iterator[str]:
    if change.state in ("edited", "staged"):
        return iter([] if names.is_litter(change.path) else [change.path])
    root = top or (scene.site.project if scene.site.inside(change.path) else "")
    if change.state == "ignored":
        files = _ignored_data(change.path, root, look)
    else:
        files = _untracked_work(change.path, root, top, look)
    return (file for file in files if not os.path.isdir(file) or _has_own_work(file, look))


def _ignored_data(path: str, root: str, look: Look) -> Iterator[str]:
    """What is ignored is mostly built. But secrets, state and data are ignored too."""
    if names.output_folder(path[len(root) :]) or names.holds_dependencies(path[len(root) :]):
        return
    is_built = any(map(names.is_compiled_or_bundled, islice(look.files(path), _SAMPLE)))
    files = islice(look.files(path), _MOST_OF_A_BUILD if is_built else None)
    yield from (file for file in files if _is_data(file, root, is_built=is_built))


def _is_data(file: str, root: str, *, is_built: bool) -> bool:
    """`is_built` says that compiled or bundled files lie beside it."""
    relative = file[len(root) :]
    if names.is_cache(relative) or names.is_litter(file):
        return False
    if names.is_irreplaceable(file) or os.path.isdir(file):
        return True
    if names.is_in_data_folder(relative):
        return not names.is_compiled_or_bundled(file)
    return names.is_data_file(file) and not is_built


def _untracked_work(path: str, root: str, top: str | None, look: Look) -> Iterator[str]:
    if _is_output(path, root, top, look):
        strays = () if names.is_cache(path[len(root) :]) else look.files(path)
        yield from filter(names.is_irreplaceable, islice(strays, _MOST_OF_A_BUILD))
        return
    for file in look.files(path):
        if names.is_litter(file) or _is_program(file) or _is_stale_backup(file):
            continue
        if names.is_irreplaceable(file) or not _is_output(file, root, top, look):
            yield file


def _is_output(file: str, root: str, top: str | None, look: Look) -> bool:
    """A folder's name is trusted unless git, or its place among the sources, says otherwise."""
    if not root:
        return names.is_cache(file)
    folder = names.output_folder(file[len(root) + 1 :])
    if folder is None or names.lies_among_sources(folder):
        return names.is_cache(file[len(root) + len(folder or "") + 1 :])
    with suppress(Unavailable):
        if top and look.tracks_files_in(top, folder):
            return names.is_cache(file[len(root) + len(folder) + 1 :])
    return True


def _is_stale_backup(file: str) -> bool:
    """As `sed -i.bak` leaves one beside the file."""
    original = file.removesuffix(".bak")
    return original != file and os.path.isfile(original) and not names.is_irreplaceable(original)


def _is_program(file: str) -> bool:
    """A compiled one can be built or installed again. A pipe or a socket holds nothing."""
    if not os.path.isfile(file):
        return not os.path.isdir(file)
    with suppress(OSError), open(file, "rb") as content:
        return content.read(len(_PROGRAM_HEADERS[0])) in _PROGRAM_HEADERS
    return False


def _has_own_work(folder: str, look: Look) -> bool:
    """Whether a repository holds anything that a fresh clone would lack."""
    try:
        changes = look.changes(folder, others=True)
        if any(each.state != "ignored" or names.is_irreplaceable(each.path) for each in changes):
            return True
        is_worktree = os.path.isfile(f"{folder}/.git")  # Its commits are kept elsewhere.
        return not is_worktree and has_unpushed_commits(look, folder)
    except Unavailable:
        return True


def _first_not_generated(
    files: Iterator[str], state: State, scene: Scene, look: Look
) -> str | None:
    """A file that came into being while a program of the agent ran is that program's output."""
    memory = scene.memory
    if state in ("edited", "staged") or not any(call.end_time for call in memory.calls):
        return next(files, None)
    while batch := list(islice(files, _BATCH)):
        for file, born in zip(batch, look.born(batch), strict=False):
            is_older = file in memory.edited or any(within(file, each) for each in memory.received)
            if is_older or not memory.ran_a_program_at(born):
                return file
    return None
