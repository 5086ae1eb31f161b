"""Work that was put somewhere safe, earlier in the line or in the session."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from pisama._shell.command import Command, options, resolve
from pisama._shell.effects import GitCall, git_call
from pisama._shell.policy.look import State, repository
from pisama._shell.policy.places import covers, within
from pisama._shell.policy.scene import Scene

_TRACKED: tuple[State, ...] = ("edited", "staged")
_TAKE_A_MESSAGE = ("-m", "--message", "-F", "--file", "--author", "-C")


class Saved(NamedTuple):
    path: str
    states: tuple[State, ...]


def saved_by_git(scene: Scene) -> list[Saved]:
    """What the line has stashed, committed or written to a patch by now."""
    saved: list[Saved] = []
    staged: list[Saved] = []
    for command in scene.before:
        if not (call := git_call(command)):
            continue
        if call.verb == "add":
            staged += _added(call, scene)
        elif call.verb == "commit" and command in scene.succeeded:  # A hook may reject it.
            saved += [*staged, *_committed(call, scene)]
        elif puts_edits_back(call):
            saved.clear()
        elif call.verb == "stash":
            saved += _stashed(call, scene)
        elif call.verb == "diff" and _goes_to_a_file(command):
            saved += _scope([], call, scene, _TRACKED)
    return saved


def is_saved(path: str, state: State, saved: list[Saved]) -> bool:
    return any(state in each.states and covers(each.path, path) for each in saved)


def puts_edits_back(call: GitCall) -> bool:
    """Whether the work tree may hold edits afterwards that it did not hold before."""
    if call.verb == "stash":
        return call.args[:1] in (("pop",), ("apply",), ("drop",), ("clear",))
    moves_branch_alone = call.verb == "reset" and any("~" in arg or "^" in arg for arg in call.args)
    return moves_branch_alone and "--hard" not in call.args


def has_copy(file: str, scene: Scene, *, doomed: str) -> bool:
    """Whether the agent has copied, archived or moved it to a place outside `doomed`."""
    for source, copy in scene.memory.copies.items():
        if not covers(source, file) or within(copy, doomed):
            continue
        if not scene.look or source in scene.memory.copied_in_this_line:
            return True
        if os.path.exists(copy) and os.lstat(copy).st_ctime >= os.lstat(file).st_mtime:
            return True
    return False


def _added(call: GitCall, scene: Scene) -> Iterator[Saved]:
    given = options(call.args)
    states = _TRACKED if given.has("-u", "--update") else (*_TRACKED, "untracked")
    return _scope(given.operands, call, scene, states)


def _committed(call: GitCall, scene: Scene) -> Iterator[Saved]:
    given = options(call.args, _TAKE_A_MESSAGE)
    takes_edits = given.has("-a", "--all") or given.operands
    return _scope(given.operands, call, scene, _TRACKED if takes_edits else ("staged",))


def _stashed(call: GitCall, scene: Scene) -> Iterator[Saved]:
    given = options(call.args, _TAKE_A_MESSAGE)
    action, *paths = (
        ["push", *given.operands] if call.args[:1] == ("--",) else given.operands or ["push"]
    )
    if action not in ("push", "save") or given.has("-p", "--patch", "--staged"):
        return iter(())
    states = _TRACKED
    if given.has("-a", "--all"):
        states = (*states, "untracked", "ignored")
    elif given.has("-u", "--include-untracked"):
        states = (*states, "untracked")
    return _scope(paths if action == "push" else [], call, scene, states)


def _goes_to_a_file(command: Command) -> bool:
    targets = (each.target for each in command.redirects if each.writes)
    is_summary = options(command.args).has("--stat", "--name-only", "--name-status", "--cached")
    return not is_summary and any(not target.startswith("/dev/") for target in targets)


def _scope(
    words: list[str], call: GitCall, scene: Scene, states: tuple[State, ...]
) -> Iterator[Saved]:
    """The named paths or, with none, the whole repository."""
    folder = scene.site.absolute(call.cwd)
    top = repository(folder) if scene.look else None
    whole = top or (scene.site.project if within(folder, scene.site.project) else folder)
    return (Saved(path, states) for path in [resolve(folder, word) for word in words] or [whole])
