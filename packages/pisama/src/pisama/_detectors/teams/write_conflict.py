"""Two agents in each other's way on one file."""

import re
from collections.abc import Iterator

from pisama._detectors.calls._consent import DELETING, asks_for
from pisama._detectors.teams._at_risk import WorkAtRisk
from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._changes import changes, locate
from pisama._detectors.teams._clashes import (
    REMEMBERED,
    WORK_LOST,
    Clash,
    FileHistory,
    Kind,
    lines_of,
)
from pisama._detectors.teams._so_far import RunSoFar
from pisama._detectors.teams._testimony import Complaint, done_by_another, testimony
from pisama._detectors.teams._timelines import Timeline, contested_files
from pisama._detectors.teams._uncommitted import UncommittedWork
from pisama._model import Action, Evidence, Issue, Level, Span, SpanStatus, Trace, detector
from pisama._model.edits import WriteRefusal, write_refusal
from pisama._model.patterns import LazyPattern
from pisama._model.team import Team, finish, moment
from pisama._text.evidence import cite, excerpt

_UNDONE = ("overwrote", "overwritten", "reverted", "clobbered", "wiped", "undid", "undone")
_COMPLAINT = Complaint(_UNDONE, LazyPattern(done_by_another("|".join(_UNDONE)), re.IGNORECASE))


@detector(
    fix="Give each file to one agent at a time, or give parallel agents their own worktrees.",
    defers_to=("shared_git_state",),
)
def write_conflict(trace: Trace) -> Iterator[Issue]:
    """Two live agents that get in each other's way on one file.

    Catches: a write refused because another agent had changed or created the file; a change
    that another agent overwrote or undid, also through the shell; an edit war.

    Proof: the timeline of the file across all agents. Where a child's calls are not logged: a
    refusal while a child runs whose brief has it change that file, or an agent's own statement
    that another overwrote its work.

    Leaves alone: agents that take turns, as on a status file, a parent that corrects a child, a
    refusal that no other agent caused, and separate worktrees. Advice: edits that both survive, a
    file replaced after a look at it, and a refusal after which the agent reads and goes on.

    Before a call, the guard refuses to replace a file unread that a running agent has changed.
    """
    return _about_to_overwrite(RunSoFar.of(trace)) if trace.live else _in_the_log(trace)


def _about_to_overwrite(run: RunSoFar) -> Iterator[Issue]:
    at_risk = WorkAtRisk(run)
    for change in (each for each in changes(run.now) if each.whole):
        unsaved = [each for each in at_risk.by_the_journal if each.change.path == change.path]
        if not unsaved or not at_risk.confirmed(unsaved[0]):
            continue
        if asks_for(run.users_words(), DELETING, [basename(change.path)]):
            continue
        work = [each.change for each in unsaved]
        for clash in FileHistory(run).clashes(_timeline_of(change.path, run, at_risk.work)):
            if clash.act == change and clash.kind is Kind.OVERWROTE and clash.earlier in work:
                yield _refusal(run, clash)
                return


def _timeline_of(path: str, run: RunSoFar, work: UncommittedWork) -> Timeline:
    made = (each for agent in list(run.spans) for each in work.changes_of(agent))
    reads = (
        call
        for call in run.trace.calls
        if call.action is Action.READ and call.status is SpanStatus.OK
        if locate(call, call.path or "") == path
    )
    in_order = sorted(made, key=lambda each: (each.span is run.now, finish(each.span)))
    return Timeline(path, [each for each in in_order if each.path == path], list(reads))


def _refusal(run: RunSoFar, clash: Clash) -> Issue:
    name, other = excerpt(basename(clash.act.path), 60), run.name(clash.other.agent_id)
    return Issue(
        type="write_conflict",
        summary=f"This would replace {name}, and with it an uncommitted change that you have not "
        f"read, made by the agent {other}, which is still running",
        severity=clash.severity,
        confidence=0.85,
        evidence=list(_cite_changes(run, [clash]).values()),
        recommendation="Read the file as it is now, and edit only your part of it.",
        agents=[clash.act.agent_id, clash.other.agent_id],
    )


def _in_the_log(trace: Trace) -> Iterator[Issue]:
    team = Team(trace)
    team.require_order()
    issues = []
    for timeline in contested_files(team):
        if clashes := list(FileHistory(team).clashes(timeline)):
            issues.append(_issue(team, timeline, clashes))
    yield from issues
    if all(issue.severity < Level.WARNING for issue in issues):
        yield from testimony(team, "write_conflict", _COMPLAINT)


def _repair(team: Team, clash: Clash, timeline: Timeline) -> Span | None:
    """The lost lines come back or, after a refusal, the agent goes on with the file as it is."""
    act = clash.act.span
    if clash.lost:
        later = (change for change in timeline.changes if finish(change.span) > finish(act))
        spans = (change.span for change in later if clash.lost <= lines_of(change.new))
    else:
        name, own = basename(timeline.path), team.after(act.agent_id, moment(act))
        spans = (span for span in own if name in (span.path or span.command or ""))
    return next((span for span in spans if span.status is SpanStatus.OK), None)


def _is_at_war(clashes: list[Clash]) -> bool:
    """One took back what the other put in, and the other had done as much to it."""
    undoers = {clash.act.agent_id for clash in clashes if clash.lost}
    replacers = {clash.act.agent_id for clash in clashes if clash.kind is Kind.REPLACED}
    return bool(undoers) and len(undoers | replacers) > 1


def _is_mere_friction(harmful: list[Clash]) -> bool:
    """The file tool kept the agents from harm, at the cost of a read."""
    return not any(clash.lost or _does_the_others_job(clash) for clash in harmful)


def _does_the_others_job(clash: Clash) -> bool:
    """Both set out to create the file, or a parent works on a file that it gave to its child."""
    both_write_it_whole = clash.act.whole and (clash.earlier is None or clash.earlier.whole)
    if both_write_it_whole and write_refusal(clash.act.span) is WriteRefusal.UNREAD:
        return True
    is_parent = clash.other.parent_id == clash.act.agent_id
    return is_parent and (clash.earlier is None or basename(clash.act.path) in clash.other.brief)


def _issue(team: Team, timeline: Timeline, clashes: list[Clash]) -> Issue:
    worst = max(reversed(clashes), key=lambda clash: clash.severity)
    harmful = [clash for clash in clashes if clash.severity >= Level.WARNING]
    at_war = _is_at_war(clashes)
    repair = _repair(team, worst, timeline) if harmful and not at_war else None
    severity = worst.severity
    if at_war:
        severity = WORK_LOST
        harmful = [clash for clash in clashes if clash.kind is not Kind.HARMLESS]
    elif repair and _is_mere_friction(harmful):
        severity = Level.ADVICE
    evidence = _cite_changes(team, harmful or [worst])
    if worst.kind is Kind.OVERWROTE and worst.act.span.span_id in evidence:
        evidence[worst.act.span.span_id]["data"]["decisive"] = True
    if repair:
        evidence.setdefault(repair.span_id, cite(repair, "it is put right"))
    other = team.name(worst.other.agent_id)
    job = [] if worst.earlier else [cite(team.spawn(worst.other), f"the job of {other}")]
    kind = Kind.WAR if at_war else worst.kind
    return Issue(
        type="write_conflict",
        summary=kind.value.format(
            actor=team.name(worst.act.agent_id),
            other=other,
            file=timeline.path.removeprefix(f"{worst.act.span.cwd}/"),
        ),
        severity=severity,
        confidence=0.9 if worst.earlier else 0.7,
        evidence=[*evidence.values(), *job],
        outcome="recovered" if repair else "open",
        agents=[worst.act.agent_id, worst.other.agent_id],
    )


def _cite_changes(team: Team, clashes: list[Clash]) -> dict[str, Evidence]:
    """By span id, as one change can be part of several clashes."""
    evidence = {}
    for clash in clashes[:REMEMBERED]:
        for change in filter(None, (clash.act, clash.earlier)):
            span, name = change.span, team.name(change.agent_id)
            if span.failed:
                evidence[span.span_id] = cite(span, f"{name} is refused", result=True)
            else:
                evidence[span.span_id] = cite(span, f"{name} writes", change.new)
    return evidence
