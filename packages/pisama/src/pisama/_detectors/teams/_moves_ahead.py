"""A git command that is about to take away another agent's work. A part of `shared_git_state`."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from pisama._detectors.calls._consent import DISCARDING, STASHING, asks_for
from pisama._detectors.teams import _git
from pisama._detectors.teams._at_risk import Unsaved, WorkAtRisk
from pisama._detectors.teams._changes import is_within
from pisama._detectors.teams._git import Effect, Move
from pisama._detectors.teams._so_far import RunSoFar
from pisama._model import Issue, Level, Trace
from pisama._text.evidence import cite, excerpt

_MOST_NAMED = 3
_INSTEAD = (
    "Name only your own files, wait until it has finished, or work in a tree of your own from "
    "`git worktree add`."
)


def moves_ahead(trace: Trace) -> Iterator[Issue]:
    run = RunSoFar.of(trace)
    at_risk = WorkAtRisk(run)
    for move in _git.moves(run.now):
        move = _as_on_disk(move, at_risk, run.live.project)
        near = (each for each in at_risk.by_the_journal if _reaches(move, each, at_risk))
        taken = [each for each in map(at_risk.confirmed, near) if each and _takes(move, each)]
        request = STASHING if move.effect is Effect.STASH else DISCARDING
        if taken and not asks_for(run.users_words(), request):
            yield _issue(run, move, taken)


def _as_on_disk(move: Move, at_risk: WorkAtRisk, project: str | None) -> Move:
    # Git expands a quoted glob itself.
    move = move._replace(roots=[root.replace("[*]", "*") for root in move.roots])
    folder = move.roots[0]
    top = at_risk.tree_of(folder)
    # Git takes a name that is no branch for a path.
    may_name_paths = top and move.effect is Effect.SWITCH and move.verb == "checkout"
    if may_name_paths and (paths := [path for path in move.operands if os.path.lexists(path)]):
        return move._replace(effect=Effect.DISCARD, roots=paths, takes_untracked=False)
    if not move.is_of_whole_tree:
        return move
    is_in_project = project is not None and _git.is_in_tree(f"{folder}/", [project])
    return move._replace(roots=[top or (project if project and is_in_project else folder)])


def _reaches(move: Move, unsaved: Unsaved, at_risk: WorkAtRisk) -> bool:
    path = unsaved.change.path
    if top := at_risk.tree_of(path):
        roots = [root for root in move.roots if at_risk.tree_of(root) == top]
        return any(is_within(path, root) or fnmatchcase(path, root) for root in roots)
    return _git.is_in_tree(path, move.roots) or any(fnmatchcase(path, each) for each in move.roots)


def _takes(move: Move, unsaved: Unsaved) -> bool:
    if unsaved.is_ignored and not move.takes_ignored:
        return False
    return move.takes(is_untracked=unsaved.is_untracked)


def _issue(run: RunSoFar, move: Move, taken: list[Unsaved]) -> Issue:
    other, work = taken[0].owner, taken[0].change.span
    paths = dict.fromkeys(each.change.path for each in taken if each.owner is other)
    files = ", ".join(excerpt(os.path.basename(path), 60) for path in [*paths][:_MOST_NAMED])
    is_switch = move.effect is Effect.SWITCH
    act = "change the branch under" if is_switch else "take away"
    return Issue(
        type="shared_git_state",
        summary=f"`git {move.verb}` would {act} the uncommitted work on {files} of the agent "
        f"{run.name(other.agent_id)}, which is still running",
        severity=Level.WARNING + 10 if is_switch else Level.FAILURE + 15,
        confidence=0.85,
        evidence=[cite(move.span, "the command"), cite(work, "the other agent's work")],
        recommendation=_INSTEAD,
        agents=[move.span.agent_id, other.agent_id],
    )
