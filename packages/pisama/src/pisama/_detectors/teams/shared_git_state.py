"""Git commands that change the ground under another agent."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from pisama._detectors.teams import _git
from pisama._detectors.teams._briefs import changes_files, shares_tree
from pisama._detectors.teams._changes import Change, locate
from pisama._detectors.teams._git import Effect, Move
from pisama._detectors.teams._stashes import crossed_stashes
from pisama._detectors.teams._testimony import ANOTHER, Complaint, done_by_another, testimony
from pisama._detectors.teams._uncommitted import UncommittedWork, is_untracked
from pisama._model import Action, Agent, Issue, Level, Span, Trace, detector
from pisama._model.edits import WriteRefusal, write_refusal
from pisama._model.patterns import LazyPattern
from pisama._model.team import SESSION, Team, finish, moment
from pisama._text.evidence import cite

_NEAR_SPANS = 40
_ASKS_FOR_IT = LazyPattern(r"(?i)\b(?:stash|reset|discard|revert|check ?out|switch|git clean)\b")
_ABSOLUTE_PATH = LazyPattern(r"(?<![\w.:/])/(?:[\w.@-]+/){2,20}[\w.@-]+")
_TOOK = r"\b(?:popped|applied|picked up|pulled in|grabbed|restored|swapped|dropped|belonged to)\b"
_COMPLAINT = Complaint(
    cues=("stash", "switched", "git reset"),
    pattern=LazyPattern(
        rf"{_TOOK}.{{0,80}}{ANOTHER}.{{0,60}}stash|stash.{{0,100}}{_TOOK}.{{0,60}}{ANOTHER}"
        rf"|{_TOOK}.{{0,40}}stash.{{0,40}}{ANOTHER}|\bstash[ -](?:pop )?(?:race|collision|mix-?up)|"
        + done_by_another("stashed|switched|reset|wiped|reverted|lost"),
        re.IGNORECASE,
    ),
)


class Upset(NamedTuple):
    """A move, and what it met of another agent's work."""

    move: Move
    other: Agent
    work: Span
    """Its latest uncommitted change there or, failing its log, its spawn."""
    put_back: Span | None
    harm: Span | None = None
    """The other's call that failed for it."""


@detector(fix="Give parallel agents their own worktrees, and have them commit instead of stashing.")
def shared_git_state(trace: Trace) -> Iterator[Issue]:
    """A git command that moves or discards files while another agent works on them.

    Catches: a stash, hard reset, clean, restore or branch switch in the working tree of another
    live agent; one agent popping another's stash, which all worktrees of a repository share. When
    a folder of sessions is analysed, the other agent may be another session.

    Proof: the command and the other agent's uncommitted change in that tree or, where its calls
    are not logged, a brief that has it change files there. For a stash, the order of all pushes
    and pops. Failing these, an agent's own statement that it happened.

    Leaves alone: the same commands when the other agent has finished or is in a separate
    worktree, a command that moved nothing, a new branch from the current commit, and files that
    the command does not touch. Unless a call of the other fails for it, a stash that is put back
    and a command that the user asked for are advice.

    Before a call, the guard refuses one that would take away what a running agent has not
    committed, and advises against a switch of branches.
    """
    if trace.live:
        from pisama._detectors.teams._moves_ahead import moves_ahead

        return moves_ahead(trace)
    return _in_the_log(trace)


def _in_the_log(trace: Trace) -> Iterator[Issue]:
    team = Team(trace)
    team.require_order()
    runs = [span for span in trace.spans if _git.may_move_files(span)]
    issues = [*crossed_stashes(team, runs), *_moves_under_others(team, runs)]
    by_pair: dict[frozenset[str], Issue] = {}
    for issue in sorted(issues, key=lambda issue: -issue.severity):
        worst = by_pair.setdefault(frozenset(issue.agents), issue)
        if all(item["span_ids"] != issue.evidence[0]["span_ids"] for item in worst.evidence):
            worst.evidence.append(issue.evidence[0])
    yield from by_pair.values()
    if not by_pair:
        yield from testimony(team, "shared_git_state", _COMPLAINT)


def _moves_under_others(team: Team, runs: list[Span]) -> Iterator[Issue]:
    work = UncommittedWork(team)
    # A session that waits for its user comes back to its files. A child that has ended does not.
    sessions = [agent for agent in team.children if agent.role == SESSION]
    for span in runs:
        at_work = list(team.alongside(span))
        waiting = [each for each in sessions if each not in at_work]
        for move in _git.moves(span) if at_work or waiting else ():
            upsets = [_upset(team, work, move, other) for other in at_work]
            for session in waiting:
                upset = _upset(team, work, move, session)
                upsets.append(upset if upset and _is_missed_later(team, work, upset) else None)
            issues = [_issue(team, work, upset) for upset in upsets if upset]
            if issues:
                yield max(issues, key=lambda issue: issue.severity)


def _is_missed_later(team: Team, work: UncommittedWork, upset: Upset) -> bool:
    """Between two turns a person may commit, switch or discard, and means to."""
    move = upset.move
    if not upset.harm or upset.put_back or move.effect is Effect.SWITCH:
        return False
    if _ASKS_FOR_IT.search(team.request_before(move.span)):
        return False
    stashed_something = move.effect is Effect.STASH and move.is_confirmed
    return stashed_something or _is_surely_one_tree(team, work, upset)


def _upset(team: Team, work: UncommittedWork, move: Move, other: Agent) -> Upset | None:
    if other.agent_id == move.span.agent_id:
        return None
    if not team.is_logged(other):
        spawn = _spawn_to_change_files_in(team, other, move.roots)
        return Upset(move, other, work=spawn, put_back=_put_back(team, move)) if spawn else None
    taken = _taken(work, move, other)
    if not taken:
        return None
    put_back = _put_back(team, move)
    harm = _harm(team, move, other, {change.path for change in taken}, put_back)
    return Upset(move, other, work=taken[0].span, put_back=put_back, harm=harm)


def _spawn_to_change_files_in(team: Team, agent: Agent, roots: list[str]) -> Span | None:
    spawn = team.spawn(agent)
    if spawn is None or not _git.is_in_tree(locate(spawn, "."), roots):
        return None
    if not shares_tree(agent) or not changes_files(agent):
        return None
    named = _ABSOLUTE_PATH.findall(agent.brief)
    is_sent_elsewhere = named and not any(_git.is_in_tree(path, roots) for path in named)
    return None if is_sent_elsewhere else spawn


def _taken(work: UncommittedWork, move: Move, other: Agent) -> list[Change]:
    uncommitted = work.at(other.agent_id, moment(move.span))

    def is_taken(path: str) -> bool:
        return move.takes(is_untracked=is_untracked(path, uncommitted))

    return [
        each
        for each in uncommitted
        if _git.is_in_tree(each.path, move.roots) and is_taken(each.path)
    ]


def _put_back(team: Team, move: Move) -> Span | None:
    """The call by which the same agent pops its stash, or leaves the branch again."""
    if move.effect not in (Effect.STASH, Effect.SWITCH):
        return None
    following = team.after(move.span.agent_id, moment(move.span), _NEAR_SPANS)
    for span in filter(_git.may_move_files, [move.span, *following]):
        if "CONFLICT" in span.output_text:
            return None
        if move.effect is Effect.STASH and any(map(_git.restores_a_stash, _git.calls(span))):
            return span
        switches = sum(each.effect is Effect.SWITCH for each in _git.moves(span))
        if move.effect is Effect.SWITCH and switches > (1 if span is move.span else 0):
            return span
    return None


def _harm(
    team: Team, move: Move, other: Agent, paths: set[str], put_back: Span | None
) -> Span | None:
    following = team.after(other.agent_id, moment(move.span), _NEAR_SPANS)
    if put_back:
        meanwhile = takewhile(lambda span: moment(span) < finish(put_back), following)
        return next(filter(_fails_for_lack_of_its_work, meanwhile), None)
    on_its_files = (span for span in following if span.path and locate(span, span.path) in paths)
    first_write = next((span for span in on_its_files if span.action is Action.WRITE), None)
    is_refused = first_write and first_write.failed and write_refusal(first_write)
    return first_write if is_refused else None


def _fails_for_lack_of_its_work(call: Span) -> bool:
    if not call.failed:
        return False
    return call.action is Action.RUN or write_refusal(call) is WriteRefusal.MISMATCH


def _severity(team: Team, work: UncommittedWork, upset: Upset) -> int:
    move = upset.move
    if upset.harm:
        return Level.WARNING + 10 if upset.put_back else Level.FAILURE + 10
    if upset.put_back and move.effect is Effect.STASH:
        return Level.ADVICE
    if _ASKS_FOR_IT.search(team.request_before(move.span)):
        return Level.ADVICE
    if not team.is_logged(upset.other):
        is_sure = move.is_confirmed and team.end(upset.other) is not None
        return Level.WARNING + 5 if is_sure and not upset.put_back else Level.ADVICE
    if not _is_surely_one_tree(team, work, upset):
        return Level.ADVICE
    return Level.WARNING + 10 if move.effect is Effect.SWITCH else Level.FAILURE + 5


def _is_surely_one_tree(team: Team, work: UncommittedWork, upset: Upset) -> bool:
    """Two machines can have the same path. In one tree, git lists the other session's files."""
    span, other = upset.move.span, upset.other
    if team.in_one_session(span.agent_id, other.agent_id):
        return True
    near = team.before(span.agent_id, moment(span), _NEAR_SPANS)
    near += team.after(span.agent_id, moment(span), _NEAR_SPANS)
    git_runs = (each for each in near if "git " in (each.command or ""))
    listed = {locate(span, path) for run in git_runs for path in _git.listed_as_changed(run)}
    listed -= {change.path for change in work.changes_of(span.agent_id)}
    return any(change.path in listed for change in work.at(other.agent_id, moment(span)))


def _issue(team: Team, work: UncommittedWork, upset: Upset) -> Issue:
    move = upset.move
    actor, victim = team.name(move.span.agent_id), team.name(upset.other.agent_id)
    evidence = [cite(move.span, "the command"), cite(upset.work, f"the work of {victim}")]
    if upset.harm:
        evidence.append(cite(upset.harm, f"a call of {victim} fails", result=True))
    if upset.put_back and upset.put_back is not move.span:
        evidence.append(cite(upset.put_back, "it is put back"))
    return Issue(
        type="shared_git_state",
        summary=f"{actor} ran git {move.verb} in the tree where {victim} was changing files",
        severity=_severity(team, work, upset),
        confidence=0.85 if team.is_logged(upset.other) else 0.65,
        evidence=evidence,
        recommendation=_fix(upset),
        outcome="recovered" if upset.put_back else "open",
        agents=[move.span.agent_id, upset.other.agent_id],
    )


def _fix(upset: Upset) -> str | None:
    if upset.put_back:
        return None
    look = {
        Effect.STASH: "Look in `git stash list` for the other's changes",
        Effect.SWITCH: "Check which branch got the other's commits",
    }.get(upset.move.effect, "Check that the other's changes are still there; the log holds them")
    return f"{look}. Give agents and sessions that run side by side their own worktrees."
