"""The worktrees that a run makes or gives to its agents."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.teams import _git
from pisama._detectors.teams._changes import is_anchored, locate
from pisama._model import Abstain, Agent, Span, Trace
from pisama._model.team import Team
from pisama._model.worktrees import nested_worktree

_ADD_OPTIONS = ("-b", "-B", "--reason")


class Worktree(NamedTuple):
    path: str
    checkout: str
    """The tree from which it was made."""


def team_with_worktrees(trace: Trace) -> Team:
    if not any(agent.isolated for agent in trace.agents) and not _mentions_one(trace.spans):
        raise Abstain("the run uses no worktree")
    return Team(trace, partial=True)


def _mentions_one(spans: list[Span]) -> bool:
    if spans and "worktrees" in (spans[0].cwd or ""):
        return True
    return any("orktree" in (span.command or span.name) for span in spans if span.action)


def folder_of(span: Span) -> str:
    return locate(span, ".")


def worktree_of(team: Team, agent: Agent) -> Worktree | None:
    """That which an agent was given at its spawn."""
    spawn, own = team.spawn(agent), team.spans[agent.agent_id]
    folder = agent.cwd or (own[0].cwd if own else None) or ""
    if not agent.isolated or spawn is None or not spawn.cwd or not is_anchored(folder):
        return None
    path, parents_folder = locate(spawn, folder), folder_of(spawn)
    if nested := nested_worktree(path):
        return Worktree(*nested)
    return Worktree(path, checkout=parents_folder) if path != parents_folder else None


def added_worktrees(team: Team) -> Iterator[Worktree]:
    """Those made with `git worktree add`."""
    for span in team.trace.spans:
        if "worktree add" not in (span.command or "") or not _git.took_effect(span):
            continue
        from pisama._shell.command import options

        for call in _git.calls(span):
            if call.verb != "worktree":
                continue
            operands = options(call.args, _ADD_OPTIONS).operands
            if operands[:1] == ["add"] and operands[1:]:
                path = _git.path_in(span, call, operands[1])
                if "$" not in path:
                    yield Worktree(path, checkout=_git.path_in(span, call, "."))
