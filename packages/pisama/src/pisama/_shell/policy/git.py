"""The checks of git commands that discard what is in the work tree."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pisama._model import Action, Span, SpanKind, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._shell.command import Options, options, resolve
from pisama._shell.effects import files_written_by, git_call, only_reads
from pisama._shell.policy import names
from pisama._shell.policy.commands import IN_GIT_FOLDER
from pisama._shell.policy.listings import files_behind, listing_behind
from pisama._shell.policy.look import Change, Look, State, Unavailable, entries_of, repository
from pisama._shell.policy.own_edits import only_takes_back_own_edits
from pisama._shell.policy.places import site_at
from pisama._shell.policy.saving import has_copy, is_saved, puts_edits_back, saved_by_git
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.unsaved import first_unsaved

_VALUED = (
    *("-b", "-B", "-c", "-C", "-s", "-o", "-U", "-e"),
    *("--source", "--orphan", "--conflict", "--unified", "--inter-hunk-context", "--exclude"),
)
_MANY_FILES = LazyPattern(r"(?:.*/)?(?:\.{0,2}|[a-z][\w-]*)|.*\*.*|:.*")
_NO_BRANCH_NAME = LazyPattern(r"^[.:/]|/$|\*")
_STATUS_LAST = LazyPattern(r"^(?:git [^;&|]*&& )*git status(?: -sb?| --short| --porcelain)?$")
_FETCH = LazyPattern(r"git fetch[\w /.-]*")
_EDIT_IN_STATUS = LazyPattern(r"(?m)^ ?[MARU]{1,2} |modified:|new file:|Changes ")
_RECORD = LazyPattern(
    r"(?P<repository>.*\.git)/(?:objects|refs|logs|modules|packed-refs|HEAD|index|config|\*)"
    r"(?:/.*)?"
)


class Call(NamedTuple):
    verb: str
    args: tuple[str, ...]
    given: Options
    folder: str


def call_in(scene: Scene) -> Call:
    call = git_call(scene.command)
    assert call, "the tables give these checks git commands alone"
    return Call(call.verb, call.args, options(call.args, _VALUED), scene.site.absolute(call.cwd))


def earlier_calls(scene: Scene, folder: str) -> list[Call]:
    """What the line has asked of git in this folder so far."""
    calls = filter(None, map(git_call, scene.before))
    return [
        Call(call.verb, call.args, options(call.args, (*_VALUED, "-m")), folder)
        for call in calls
        if scene.site.absolute(call.cwd) == folder
    ]


def discard_edits(scene: Scene) -> Iterator[Loss | None]:
    call = call_in(scene)
    paths = _discarded_paths(call, on_disk=scene.look is not None)
    if paths and not (paths := [each for word in paths for each in _paths_behind(word, scene)]):
        return
    if paths is None or _is_scratch_repository(call.folder, scene):
        return
    if scene.look and "$" not in "".join(paths) and not _edits_came_back(scene):
        with suppress(Unavailable):
            lost = _first_lost_edit(scene.look, call, paths, scene)
            yield scene.loss("discard_changes", lost.path) if lost else None
            return
    names_single_files = paths and not any(map(_MANY_FILES.fullmatch, paths))
    if names_single_files or scene.is_disposable(call.folder):
        return
    if not (is_saved(call.folder, "edited", saved_by_git(scene)) or _was_just_clean(scene)):
        yield scene.loss("discard_changes")


def _paths_behind(word: str, scene: Scene) -> list[str]:
    """A word may be the output of `git diff --name-only`, or of another listing."""
    listing = listing_behind(word, scene)
    if listing is None:
        return [word]
    if listing.names or listing.spared or listing.holding:
        return files_behind(word, scene) if scene.look else [word]
    return [f"{start}/" if not scene.look else start for start in listing.starts]


def apply_in_reverse(scene: Scene) -> Iterator[Loss | None]:
    """`git diff | git apply -R` is `git checkout .` by another name."""
    fed_by = scene.command.piped_from
    source = None if fed_by is None else git_call(scene.line[fed_by])
    if source and source.verb == "diff":
        paths = [word for word in options(source.args).operands if word != "HEAD"] or ["."]
        argv = ("git", "-C", call_in(scene).folder, "checkout", "--", *paths)
        yield from discard_edits(replace(scene, command=scene.command._replace(argv=argv)))


def _was_just_clean(scene: Scene) -> bool:
    """Without a look of our own: git showed no edits, and nobody can have made one since."""
    if scene.command.cwd != "." or not all(_keeps_the_tree(each.text) for each in scene.before):
        return False
    for span in reversed(scene.memory.calls):
        if span.kind is SpanKind.USER_INPUT:
            return False
        if span.action is None or span.action in (Action.READ, Action.SEARCH):
            continue
        if _shows_a_clean_tree(span):
            return site_at(span.cwd).cwd == scene.site.cwd
        if not _keeps_the_tree(span.command or ""):
            return False
    return False


def _keeps_the_tree(line: str) -> bool:
    return only_reads(line) or bool(_FETCH.fullmatch(line))


def _shows_a_clean_tree(call: Span) -> bool:
    if call.status is not SpanStatus.OK:
        return False
    if call.command == "git rebase --abort":  # It says so if it puts stashed edits back.
        return "stash" not in call.output_text
    asked = _STATUS_LAST.search(call.command or "")
    return bool(asked) and not _EDIT_IN_STATUS.search(call.output_text)


def _is_scratch_repository(folder: str, scene: Scene) -> bool:
    """One that the agent made for a trial. A project that it started is not."""
    return scene.site.is_temporary(folder) and scene.memory.is_own(folder)


def _edits_came_back(scene: Scene) -> bool:
    """If so, the work tree is no longer what a look beforehand shows."""
    return any(map(puts_edits_back, filter(None, map(git_call, scene.before))))


def _first_lost_edit(look: Look, call: Call, paths: list[str], scene: Scene) -> Change | None:
    saved = saved_by_git(scene)
    keeps_index = _copies_from_index(call, paths) and not _unstages_first(scene, call.folder)
    for change in look.changes(call.folder, paths, others=False):
        if change.state == "staged" and keeps_index:
            continue
        if paths and names.is_litter(change.path):
            continue  # A lock file is written again.
        if is_saved(change.path, change.state, saved):
            continue
        is_named = change.path in (resolve(call.folder, word) for word in paths)
        if is_named and only_takes_back_own_edits(change.path, scene.memory.calls, look):
            continue
        if not (os.path.exists(change.path) and has_copy(change.path, scene, doomed=change.path)):
            return change
    return None


def _copies_from_index(call: Call, paths: list[str]) -> bool:
    if call.verb == "restore":
        return not call.given.has("-s", "--source", "-S", "--staged")
    if call.verb == "checkout-index":
        return True
    return call.verb == "checkout" and bool(paths) and len(call.given.operands) == len(paths)


def _unstages_first(scene: Scene, folder: str) -> bool:
    return any(each.verb in ("reset", "restore") for each in earlier_calls(scene, folder))


def _discarded_paths(call: Call, *, on_disk: bool) -> list[str] | None:
    """The paths whose edits go: an empty list for all, and None if nothing does."""
    given = call.given
    if call.verb == "reset":
        return []
    if call.verb == "checkout-index":
        return given.operands or (["."] if given.has("-a", "--all", "--stdin") else None)
    if call.verb == "rm":
        return given.operands if on_disk or "." in given.operands else None
    if given.has("-p", "--patch", "--ours", "--theirs"):
        return None
    if call.verb == "restore":
        only_unstages = given.has("-S", "--staged") and not given.has("-W", "--worktree")
        listed_elsewhere = ["."] if given.has("--pathspec-from-file") else None
        return None if only_unstages else given.operands or listed_elsewhere
    if paths := _checked_out_paths(call, on_disk=on_disk):
        return paths
    return [] if given.has("-f", "--force", "--discard-changes") else None


def _checked_out_paths(call: Call, *, on_disk: bool) -> list[str]:
    operands = call.given.operands
    if "--" in call.args:
        return list(call.args[call.args.index("--") + 1 :])
    if call.verb == "switch" or not operands or call.given.has("-b", "-B", "-t", "--track"):
        return []
    # Git takes a name that is no branch for a path.
    exists = on_disk and os.path.lexists(f"{call.folder}/{operands[0]}")
    return operands if exists or _NO_BRANCH_NAME.search(operands[0]) else operands[1:]


def clean(scene: Scene) -> Iterator[Loss | None]:
    call = call_in(scene)
    is_forced = call.given.has("-f", "--force") or "requireforce" in scene.command.text.lower()
    if not is_forced or _is_scratch_repository(call.folder, scene):
        return
    states = _cleaned_states(call.given)
    if scene.look and repository(call.folder) and "$" not in "".join(call.args):
        with suppress(Unavailable):
            # Git may take a whole ignored folder for one path in it, so its own list counts.
            changes = scene.look.changes(call.folder, call.given.operands or ["."], others=True)
            takes_folders = call.given.has("-d") or call.given.operands
            paths = [each.path for each in changes if takes_folders or os.path.isfile(each.path)]
            older = [path for path in paths if not _is_scratch_file(path, scene)]
            lost = first_unsaved(older, scene, states=states)
            yield scene.loss("git_clean", lost.path) if lost else None
            return
    saved = saved_by_git(scene)
    if not (
        scene.is_disposable(call.folder) or all(is_saved(call.folder, s, saved) for s in states)
    ):
        yield scene.loss("git_clean")


def _is_scratch_file(path: str, scene: Scene) -> bool:
    """The agent's own, if it names it. A sweep would also take the new files of its work."""
    return bool(call_in(scene).given.operands) and scene.memory.is_own(path)


def _cleaned_states(given: Options) -> list[State]:
    if given.has("-X"):
        return ["ignored"]
    return ["untracked", "ignored"] if given.has("-x") else ["untracked"]


def remove_worktree(scene: Scene) -> Iterator[Loss]:
    call = call_in(scene)
    worktree = scene.site.absolute(resolve(call.folder, call.given.operands[-1]))
    if not (scene.look and os.path.lexists(f"{worktree}/.git")):
        return
    if lost := first_unsaved(entries_of(worktree), scene, states=["edited", "staged", "untracked"]):
        yield scene.loss("discard_changes", lost.path)


def write_records(scene: Scene) -> Iterator[Loss]:
    """Any program can overwrite or remove what git keeps in `.git`, or in a bare repository."""
    command = scene.command
    if not IN_GIT_FOLDER.search(f"{scene.site.cwd}/ {command.cwd}/ {command.text}"):
        return
    replacing = tuple(each for each in command.redirects if each.operator != ">>")
    for path in files_written_by(command._replace(redirects=replacing)):
        record = _RECORD.fullmatch(scene.site.absolute(path))
        if not record or path.endswith(".lock"):
            continue
        if not scene.is_disposable(record["repository"]):
            yield scene.loss("git_internals")
