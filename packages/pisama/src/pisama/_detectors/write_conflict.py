"""Two agents in each other's way on one file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from pisama._detectors._briefs import basename, changes_files, shares_tree
from pisama._detectors._changes import Change, changes, locate
from pisama._detectors._testimony import done_by_another, testimony
from pisama._model import WARNING, Action, Agent, Issue, Span, SpanStatus, Trace, detector
from pisama._model.team import LEFT_OUT, Team, finish, is_statement, moment
from pisama._text.evidence import cite

_GUARD = r"modified since|unexpectedly modified|has not been read yet"
_MISMATCH = r"to replace not found|did not appear verbatim"
_BLAME = r"(?i)\b(?:agent|teammate)s? (?:\w+ ){0,3}(?:modif|chang|edit|updat|wrote|creat|touch)"
_UNDONE = ("overwrote", "overwritten", "reverted", "clobbered", "wiped", "undid", "undone")
_RECENT = timedelta(minutes=5)
_REMEMBERED = 16


class Clash(NamedTuple):
    severity: int
    what: str
    """The summary, with `{0}` for the actor, `{1}` for the other agent and `{2}` for the file."""
    act: Change
    other: Agent
    earlier: Change | None = None
    lost: frozenset[str] = frozenset()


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

    Leaves alone: agents that take turns, a parent that corrects a finished child, a refusal that
    no other agent caused, and separate worktrees. Disjoint edits that both survive are advice.
    """
    team = Team(trace)
    team.require_order()
    issues = [
        issue
        for path, (events, reads) in _timelines(team).items()
        if (issue := _issue(team, path, events, list(_clashes(team, events, reads))))
    ]
    yield from issues
    if all(issue.severity < WARNING for issue in issues):
        yield from testimony(team, "write_conflict", _UNDONE, done_by_another("|".join(_UNDONE)))


def _timelines(team: Team) -> dict[str, tuple[list[Change], list[Span]]]:
    writes, reads = defaultdict(list), defaultdict(list)
    calls = [span for span in team.trace.spans if span.path or span.command]
    for call in calls:
        if call.action is Action.WRITE:
            for change in changes(call):
                writes[change.path].append(change)
    # Parsing the shell is slow: only where it names a file that another agent writes.
    writers: dict[str, set[str]] = defaultdict(set)
    for path, events in writes.items():
        writers[basename(path)].update(event.span.agent_id for event in events)
    if len({call.agent_id for call in calls}) > 1:
        for call in calls:
            if call.command and (
                (call.agent_id != team.trace.agents[0].agent_id and "<<" in call.command)
                or any(
                    writers[name] != {call.agent_id}
                    for name in writers.keys() & re.split(r"[\s/>;'\"]", call.command)
                )
            ):
                for change in changes(call):
                    writes[change.path].append(change)
            elif call.action is Action.READ and call.path and basename(call.path) in writers:
                reads[locate(call, call.path)].append(call)
    return {
        path: (sorted(events, key=lambda event: finish(event.span)), reads[path])
        for path, events in writes.items()
        if any(each.span.failed or each.span.agent_id != events[0].span.agent_id for each in events)
    }


def _clashes(team: Team, events: list[Change], reads: list[Span]) -> Iterator[Clash]:
    unread = sorted(reads, key=finish, reverse=True)
    viewed: dict[str, Span] = {}
    refused: set[str] = set()
    history: list[Change] = []
    for event in events:
        span, actor = event.span, event.span.agent_id
        while unread and finish(unread[-1]) <= finish(span):
            viewed[unread[-1].agent_id] = unread[-1]
            unread.pop()
        rivals = [each for each in history[-_REMEMBERED:] if _rival(team, each, span)]
        if span.failed and (clash := _refusal(team, event, rivals, viewed.get(actor), refused)):
            refused.add(actor)
            yield clash
        elif span.status is SpanStatus.OK:
            for earlier in rivals:
                yield _collision(team, event, earlier, viewed.get(actor), actor in refused)
            if event.whole:
                history.clear()
            history.append(event)
            viewed[actor] = span


def _rival(team: Team, earlier: Change, span: Span) -> bool:
    """Whether a change was made by another agent while this one was at work."""
    actor, other = team.agent(span.agent_id), team.agent(earlier.span.agent_id)
    if actor is other or finish(earlier.span) < team.start(actor):
        return False
    if any(team.alongside(span, other)):
        return True
    recent = span.start_time - earlier.span.start_time < _RECENT
    return recent and other.parent_id != actor.agent_id and any(team.alongside(earlier.span, actor))


def _refusal(
    team: Team, event: Change, rivals: list[Change], view: Span | None, refused: set[str]
) -> Clash | None:
    span, text = event.span, event.span.output_text[:300]
    guarded = re.search(_GUARD, text)
    if rivals and (guarded or re.search(_MISMATCH, text)):
        earlier = rivals[-1]
        stale = finish(view) < finish(earlier.span) if view else guarded
        if not (stale or (guarded and span.agent_id in refused)):
            return None
        other = team.agent(earlier.span.agent_id)
        return Clash(55, "{0} was refused a write to {2}, which {1} changed", event, other, earlier)
    # An edit of an unread file is refused whoever else is at work.
    if guarded and (event.whole or "modified" in guarded[0]):
        name = basename(event.path)
        words = next(filter(is_statement, team.after(span.agent_id, moment(span), 30)), None)
        blamed = words and re.search(_BLAME, words.output_text[:400])
        for other in team.alongside(span):
            given = name in other.brief + other.report and changes_files(other)
            if not team.spans[other.agent_id] and (blamed or (given and shares_tree(other))):
                return Clash(
                    50, "{0} was refused a write to {2}, which {1} was changing", event, other
                )
    return None


def _collision(
    team: Team, event: Change, earlier: Change, view: Span | None, was_refused: bool
) -> Clash:
    other = team.agent(earlier.span.agent_id)
    added = _lines(earlier.new) - _lines(earlier.old)
    supervises = other.parent_id == event.span.agent_id and not was_refused
    if event.whole:
        lost = frozenset(line for line in added if line not in event.new)
        blind = not (view and finish(view) > finish(earlier.span)) and not _shown(
            team, event, earlier
        )
        scratch = earlier.span.command and re.search(r"/te?mp/", event.path)
        knowing = not blind and (supervises or event.span.command or LEFT_OUT in event.new)
        if len(lost) * 2 > len(added) and not scratch and not knowing:
            severity, what = 75 if blind or was_refused else 50, "{0} overwrote what {1} put in {2}"
            return Clash(severity, what, event, other, earlier, lost)
    elif words := _words(earlier.new) - _words(earlier.old):
        removed = _words(event.old) - _words(event.new)
        if words <= removed and not supervises and not earlier.whole:
            return Clash(50, "{0} undid the change of {1} to {2}", event, other, earlier, added)
    return Clash(
        20, "{0} and {1} changed {2} at the same time, without harm", event, other, earlier
    )


def _shown(team: Team, event: Change, earlier: Change) -> bool:
    """Whether the file may have been read through the shell since the other's change."""
    since = team.after(event.span.agent_id, moment(earlier.span))
    name, when = basename(event.path), moment(event.span)
    looked = any(name in (span.command or "") for span in since if moment(span) < when)
    return looked or (event.span.command or "").count(name) > 1


def _lines(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split("\n"))))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+|[^\w\s]", text))


def _repair(team: Team, clash: Clash, events: list[Change]) -> Span | None:
    """The lost lines come back or, after a refusal, the agent goes on with the file as it is."""
    if clash.lost:
        later = (event for event in events if finish(event.span) > finish(clash.act.span))
        spans = (event.span for event in later if clash.lost <= _lines(event.new))
    else:
        name, own = (
            basename(clash.act.path),
            team.after(clash.act.span.agent_id, moment(clash.act.span)),
        )
        spans = (span for span in own if name in (span.path or span.command or ""))
    return next((span for span in spans if span.status is SpanStatus.OK), None)


def _issue(team: Team, path: str, events: list[Change], clashes: list[Clash]) -> Issue | None:
    if not clashes:
        return None
    worst = max(reversed(clashes), key=lambda clash: clash.severity)
    actor, harmful = (
        worst.act.span.agent_id,
        [clash for clash in clashes if clash.severity >= WARNING],
    )
    at_war = len({clash.act.span.agent_id for clash in clashes if clash.lost}) > 1
    what = "{0} and {1} kept undoing each other's changes to {2}" if at_war else worst.what
    repair = _repair(team, worst, events) if harmful and not at_war else None
    evidence = {}
    for clash in (harmful or [worst])[:_REMEMBERED]:
        for change in filter(None, (clash.act, clash.earlier)):
            span, name = change.span, team.name(change.span.agent_id)
            label = f"{name} {'is refused' if span.failed else 'writes'}"
            quote = None if span.failed else change.new
            evidence[span.span_id] = cite(span, label, quote, result=span.failed)
    if repair:
        evidence.setdefault(repair.span_id, cite(repair, "it is put right"))
    if not worst.earlier:
        evidence[""] = cite(
            team.spawn(worst.other), f"the job of {team.name(worst.other.agent_id)}"
        )
    shown = path.removeprefix(f"{worst.act.span.cwd}/")
    return Issue(
        "write_conflict",
        what.format(team.name(actor), team.name(worst.other.agent_id), shown),
        75 if at_war else worst.severity,
        0.9 if worst.earlier else 0.7,
        list(evidence.values()),
        None,
        "recovered" if repair else "open",
        [actor, worst.other.agent_id],
    )
