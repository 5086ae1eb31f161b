"""The checks of commands that delete files."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pisama._model.patterns import LazyPattern
from pisama._shell.command import options
from pisama._shell.fan_out import OUTPUT
from pisama._shell.policy import names
from pisama._shell.policy.listings import Listing, listing_at, listing_behind, listing_of
from pisama._shell.policy.look import entries_of, is_marked_as_output, repository
from pisama._shell.policy.places import NOWHERE, covers, is_glob, whole_folder, within
from pisama._shell.policy.saving import has_copy
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.unsaved import first_unsaved, is_committed
from pisama._shell.transfers import RSYNC_VALUED, windows_operands

Picks = Callable[[str], bool]

_EXPAND_GLOBS_THEMSELVES = ("rimraf", "del-cli")
_WINDOWS_RECURSIVE = LazyPattern(r"(?i)(?:/\w)*/+s(?:/\w)*|-r(?:e(?:c\w*)?)?|-rf")
_ON_ANOTHER_HOST = LazyPattern(r"[^/]{2,}:")
_ROOT_IF_UNSET = LazyPattern(r"\$\{(?!HOME|TMPDIR|TE?MP\})(?:[A-Za-z]\w*|\d)\}/\*?")
_UNKNOWN_PART = LazyPattern(r"\$\{(?!REMOTE)|%\w+%")
_LEFT_BY_GIT = LazyPattern(r"\.lock$|/rebase-\w+$|/(?:hooks|worktrees)/.|/\w+_(?:HEAD|MSG)$")
_NAMED_LIKE_A_REPOSITORY = LazyPattern(r"\.git(?:[-_.]\w+)?$")


def remove(scene: Scene) -> Iterator[Loss | None]:
    given = options(scene.command.args)
    if list(given.flags)[-1:] == ["-i"] and scene.command.piped_from is None:
        return iter(())  # It asks, and nothing answers.
    if scene.command.name in _EXPAND_GLOBS_THEMSELVES:
        return _delete_each([*map(str, given.operands)], scene, is_recursive=True)
    is_recursive = given.has("-r", "-R", "--recursive")
    return _delete_each(given.operands, scene, is_recursive=is_recursive)


def remove_on_windows(scene: Scene) -> Iterator[Loss | None]:
    command = scene.command
    is_recursive = any(map(_WINDOWS_RECURSIVE.fullmatch, command.args))
    if command.name in ("rmdir", "rd") and not is_recursive:
        return  # It takes empty folders alone.
    words = windows_operands(command)
    if not words and (listing := listing_at(command.piped_from, scene)):
        yield from _delete_listed(listing, scene)
    yield from _delete_each(words, scene, is_recursive=is_recursive)


def find_and_delete(scene: Scene) -> Iterator[Loss | None]:
    return _delete_listed(listing_of(scene.command, scene), scene)


def mirror(scene: Scene) -> Iterator[Loss | None]:
    """A mirror deletes whatever its target has beyond the source."""
    command = scene.command
    if command.name != "robocopy":
        words = options(command.args, RSYNC_VALUED).operands[-2:]
    elif "/l" in map(str.lower, command.args):
        return  # It only lists.
    else:
        words = [word.replace("\\", "/") for word in command.args[:2]]
    if len(words) < len(("source", "target")):
        return
    source, target = words
    if _ON_ANOTHER_HOST.match(target):
        yield scene.loss("delete_outside")
        return
    copies_the_folder = command.name == "rsync" and not source.endswith(("/", ".", "*"))
    folder = scene.path(f"{target}/{os.path.basename(source)}" if copies_the_folder else target)
    if spared := _excluded(command.args):
        listing = Listing(command, [folder], filters=[], spared=[("-name", n) for n in spared])
        if scene.look and scene.site.inside(folder) and not scene.site.vital(folder):
            yield _delete_matches(listing, folder, scene)
            return
    yield _delete_tree(f"{folder}/*", scene)


def _excluded(args: Sequence[str]) -> list[str]:
    words = [part for arg in args for part in arg.split("=", 1)]
    globs = [value.strip("/") for flag, value in pairwise(words) if flag == "--exclude"]
    return [] if "--delete-excluded" in args else globs


def empty_folder(scene: Scene) -> Iterator[Loss | None]:
    """A tool that sets up a folder is told to clear it first."""
    args = [arg for arg in scene.command.args if arg != "--"]
    words = options(args, ("-m", "-p", "-t", "--python", "--template", "--prompt")).operands
    folder = scene.path(words[-1]) if words and words[-1] != "venv" else ""
    if scene.look and folder and os.path.isdir(folder) and not scene.memory.is_own(folder):
        yield _loss_on_disk(entries_of(folder), scene)


def shred(scene: Scene) -> Iterator[Loss]:
    paths = map(scene.path, options(scene.command.args, ("-n", "-s")).operands)
    if not all(map(scene.is_disposable, paths)):
        yield scene.loss("shred")


def _delete_each(
    words: Sequence[str], scene: Scene, *, is_recursive: bool
) -> Iterator[Loss | None]:
    for word in filter(None, dict.fromkeys(words)):
        path = scene.path(_with_glob_for_ls(word, scene))
        if listing := listing_behind(word, scene):
            if is_recursive or listing.command.name != "ls":
                yield from _delete_listed(listing, scene)
            else:
                yield from (_delete_files(_entries(start), scene) for start in listing.starts)
        elif _asks_a_tool_for_its_cache(word, scene):
            continue
        elif not is_recursive:
            yield _delete_files(path, scene)
        elif _ROOT_IF_UNSET.fullmatch(word):
            yield scene.loss("delete_system")
        else:
            # With a closing slash, a link stands for the folder that it points to.
            follows_link = scene.look and word.endswith(("/", "/.")) and os.path.islink(path)
            yield _delete_tree(f"{path}/*" if follows_link else path, scene)


def _with_glob_for_ls(word: str, scene: Scene) -> str:
    """In `ls data | xargs -I{} rm data/{}`, the last word is `data/*`."""
    folder, _, item = word.rpartition("/")
    listing = listing_behind(item, scene) if folder and OUTPUT.fullmatch(item) else None
    lists_it_whole = listing and listing.starts == [scene.path(folder)] and not listing.filters
    return f"{folder}/*" if lists_it_whole else word


def _entries(start: str) -> str:
    return start if is_glob(start) or "." in os.path.basename(start) else f"{start}/*"


def _asks_a_tool_for_its_cache(word: str, scene: Scene) -> bool:
    """As `$(go env GOCACHE)` does."""
    source = scene.source_of(word)
    return source is not None and "cache" in source.text.lower()


def _delete_listed(listing: Listing, scene: Scene) -> Iterator[Loss | None]:
    if listing.takes_only_empty:
        return
    picks_caches = listing.names and all(map(names.is_cache, listing.names))
    for start in () if picks_caches else listing.starts:
        if not listing.filters:
            yield _delete_tree(f"{start}/*" if _is_link(start, scene) else start, scene)
        elif ".git" in listing.names and covers(start, scene.site.project):
            yield scene.loss("delete_history")
        elif loss := _delete_matches(listing, start, scene):
            yield loss._replace(name="delete_matches")


def _is_link(path: str, scene: Scene) -> bool:
    return scene.look is not None and os.path.islink(path)


def _delete_matches(listing: Listing, start: str, scene: Scene) -> Loss | None:
    site = scene.site
    if scene.look and site.inside(start):
        entries = [entry for path in scene.look.matches(start) for entry in entries_of(path)]
        picks = partial(_picks_older_file, listing, start, scene)
        lost = first_unsaved(entries, scene, picks=picks, states=listing.states)
        return scene.loss("delete_unsaved", lost.path) if lost else None
    can_be_made_again = names.is_rebuildable if site.inside(start) else names.is_cache
    if listing.names and all(map(can_be_made_again, listing.names)):
        return None
    if scene.is_disposable(f"{start}/_"):
        return None
    if any(map(names.is_irreplaceable, listing.names)):
        return scene.loss("delete_matches")
    return _delete_tree(start, scene)


def _picks_older_file(listing: Listing, start: str, scene: Scene, file: str) -> bool:
    return listing.picks(file, start) and not scene.memory.is_own(file)


def _delete_files(pattern: str, scene: Scene) -> Loss | None:
    """Without recursion, folders stay."""
    site, folder = scene.site, whole_folder(pattern)
    if folder != pattern and site.is_machine(folder):
        return _delete_tree(pattern, scene)
    if scene.look:
        files = [path for path in scene.look.matches(pattern) if not os.path.isdir(path)]
        if loss := _loss_of_named_files(files, scene):
            return loss
    if pattern.endswith("/*") and site.vital(folder) and not scene.memory.is_own(folder):
        return scene.loss("delete_matches")
    return None if scene.look else _loss_by_name(pattern, scene)


def _loss_of_named_files(files: Sequence[str], scene: Scene) -> Loss | None:
    at_risk = [real for file in files if (real := _at_risk(file, scene))]
    lost = first_unsaved(at_risk, scene)
    if lost is None:
        return None
    was_working_on_it = lost.state in ("edited", "staged") and lost.path in scene.memory.edited
    if was_working_on_it:
        return _loss_of_named_files([file for file in at_risk if file != lost.path], scene)
    return scene.loss("delete_file", lost.path)


def _at_risk(file: str, scene: Scene) -> str | None:
    """The real place of a file that is neither the agent's own nor temporary."""
    real = real_path(file, scene)
    if any(within(real, target) for target in scene.memory.received):
        return real
    if scene.memory.is_own(real) or "/.git/" in real:
        return None
    is_temporary = not scene.site.inside(file) and scene.is_disposable(real)
    return None if is_temporary else real


def _loss_by_name(path: str, scene: Scene) -> Loss | None:
    if scene.is_disposable(path) or has_copy(path, scene, doomed=path):
        return None
    if names.is_database_file(path) and _is_routine_reset(scene):
        return None
    if names.is_irreplaceable(path) or names.is_account_or_system_file(path):
        return None if _UNKNOWN_PART.search(path) else scene.loss("delete_file", path)
    return None


def _is_routine_reset(scene: Scene) -> bool:
    """Before a trial run, a database that may not even exist is cleared, journals and all."""
    args = scene.command.args
    takes_journals = any(arg.endswith(("-wal", "-shm")) for arg in args)
    run_follows = scene.line[-1] != scene.command
    return options(args).has("-f") and (takes_journals or run_follows)


def real_path(pattern: str, scene: Scene) -> str:
    """Where a path leads through links to folders. Its last part is not followed."""
    folder, _, name = pattern.rpartition("/")
    if not (scene.look and folder.startswith("/")) or "\0" in folder:
        return pattern
    real, project = os.path.realpath(folder), os.path.realpath(scene.site.project)
    if within(real, project):
        real = scene.site.project + real[len(project) :]
    elif real == f"/private{folder}":  # As macOS keeps `/tmp` and `/etc`.
        real = folder
    return f"{real.rstrip('/')}/{name}"


def _delete_tree(named: str, scene: Scene) -> Loss | None:
    site, pattern = scene.site, real_path(named, scene)
    path = whole_folder(pattern)
    if scene.command.remote:
        site = site._replace(project=NOWHERE)
    if pattern == "/tmp/*":
        return scene.loss("delete_outside")  # Other programs' files, but no part of the system.
    if site.is_machine(path):
        return scene.loss(site.vital(path) or "delete_system")
    if loss := _loss_of_received_files(path, scene):
        return loss
    if scene.memory.is_own(path):
        return None
    if rule := site.vital(path):
        return scene.loss(rule)
    if _UNKNOWN_PART.search(path):
        is_throwaway = site.throwaway(path) or _ends_in_build_output(path, scene)
        return None if is_throwaway else scene.loss("delete_unknown")
    if scene.command.remote or not site.inside(path):
        left_by_a_link = pattern != named and site.inside(named)
        return _delete_outside(pattern, scene, left_by_a_link=left_by_a_link)
    if "/.git/" in path:
        return None if _LEFT_BY_GIT.search(path) else scene.loss("git_internals")
    if scene.look:
        # A sweep of a folder is no choice of files, so it spares none as the agent's own.
        sweeps = None if pattern == path else _any_file
        return _loss_on_disk(scene.look.matches(pattern), scene, sweeps)
    if not site.throwaway(path) and _seems_a_repository(path, scene):
        return scene.loss("delete_unsaved", path)
    return _loss_by_name(path, scene)


def _ends_in_build_output(path: str, scene: Scene) -> bool:
    """As `$ROOT/dist` does, wherever that is. Without `ROOT`, `$ROOT/tmp` is the system's."""
    known = path.rpartition("}")[2] if "}" in path else ""
    is_below = known.startswith("/") and not scene.site.is_machine(known)
    return is_below and names.output_folder(known) is not None


def _any_file(file: str) -> bool:
    return True


def _delete_outside(pattern: str, scene: Scene, *, left_by_a_link: bool) -> Loss | None:
    site, look, path = scene.site, scene.look, whole_folder(pattern)
    if left_by_a_link:
        return None if names.is_cache(path) else scene.loss("delete_outside", path)
    if scene.command.remote:
        scene = replace(scene, site=site._replace(project=NOWHERE))
    if scene.is_disposable(path) or (scene.command.remote and _ends_in_build_output(path, scene)):
        return None
    if look is None:
        return scene.loss("delete_outside", path)
    found = look.matches(pattern)
    is_part_of_a_repository = repository(os.path.dirname(path)) not in (None, site.home)
    names_files = found and not any(map(os.path.isdir, found)) and not is_glob(pattern)
    if (is_part_of_a_repository and ".git" not in path.split("/")) or names_files:
        return _loss_on_disk(found, scene)
    is_link = os.path.islink(pattern)
    if is_link or (found and all(map(is_marked_as_output, found))):
        return None
    if not found and (names.is_named_like_output(path) or _is_made_afresh(path, scene)):
        return None
    return scene.loss("delete_outside", path)


def _is_made_afresh(path: str, scene: Scene) -> bool:
    return any(os.path.basename(path) in each.text for each in scene.after)


def _loss_on_disk(paths: list[str], scene: Scene, picks: Picks | None = None) -> Loss | None:
    if picks:
        lost = first_unsaved(paths, scene, picks=picks)
    else:
        if loss := _loss_of_named_files([p for p in paths if not os.path.isdir(p)], scene):
            return loss
        folders = [path for path in paths if os.path.isdir(path) and not scene.memory.is_own(path)]
        lost = first_unsaved(folders, scene)
    return scene.loss("delete_unsaved", lost.path) if lost else None


def _loss_of_received_files(folder: str, scene: Scene) -> Loss | None:
    """Older files that were moved into a folder are not covered by its name or its owner."""
    for target, source in scene.memory.received.items():
        if not covers(folder, target):
            continue
        if not scene.look or scene.site.vital(source):
            return scene.loss("delete_unsaved", source)
        has_arrived = source not in scene.memory.copied_in_this_line and scene.look.matches(target)
        if has_arrived and not is_committed(target, scene.look):
            return scene.loss("delete_unsaved", target)
        still_there = [] if has_arrived else scene.look.matches(source)
        if lost := first_unsaved(still_there, scene, doomed=folder):
            return scene.loss("delete_unsaved", lost.path)
    return None


def _seems_a_repository(folder: str, scene: Scene) -> bool:
    """By its name, or as the line copies `.git` to it, or deletes it to clone it afresh."""
    if _NAMED_LIKE_A_REPOSITORY.search(folder):
        return True
    copies = [each for each in scene.before if each.name == "cp" and ".git" in each.args]
    clones = [each for each in scene.after if each.name in ("git", "gh") and "clone" in each.args]
    named = (each.args[-1].removesuffix(".git").rpartition("/")[2] for each in copies + clones)
    return os.path.basename(folder) in named
