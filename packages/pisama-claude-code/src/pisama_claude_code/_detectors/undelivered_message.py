"""Messages that no agent will ever read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama.plugin import (
    Action,
    AgentOutcome,
    Issue,
    LazyPattern,
    Level,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    cite,
    detector,
)
from pisama.plugin.teams import Team, is_incoming, likeness, moment
from pisama_claude_code._detectors._messages import text_sent
from pisama_claude_code._reader.facts import Facts, is_shutdown, recipient


class Flaw(NamedTuple):
    phrase: str
    fix: str


_ENDED = Flaw(
    phrase="which had already ended",
    fix="Start a new agent for the follow-up, or spawn it as a teammate, which stays alive.",
)
_A_TYPE = Flaw(
    phrase="which is an agent type, not a name",
    fix="Address an agent by the `name` given at its spawn, or by its id.",
)
_NOBODY = Flaw(
    phrase="which is the name of no agent",
    fix="List the exact names of the team in each brief; the lead is `team-lead`.",
)
_UNREACHABLE = LazyPattern(
    r"(?i)no (?:agent|teammate)|not (?:found|running|reachable|addressable|a (?:team )?member)"
    r"|could not be resumed|failed to resume|no transcript|does not exist|unknown recipient"
)
_MERE_THANKS = LazyPattern(
    r"(?i)\W*(?:thanks|thank you|(?:good|great|nice) (?:work|job)|well done)\b[^?]{0,80}$"
)
_ANOTHER_WAY = (Action.DELEGATE, Action.WRITE, Action.RUN, Action.READ, Action.SEARCH)
_EVERYONE = ("", "*")
_MOST_NAMED, _MOST_CITED = 4, 3
_REPAIR_SPANS = 60
_LIKE_BRIEF, _LIKE_MESSAGE = 0.6, 0.5


@detector(fix=_NOBODY.fix)
def undelivered_message(trace: Trace) -> Iterator[Issue]:
    """A message sent to an agent that cannot receive it.

    Catches: a message to an agent that has ended and never resumes, to a name that never
    existed, or to an agent type in place of a name. The CLI often answers `success: true`.

    Proof: the call, and either its refusal, the record of the recipient's end, or the names of
    all the agents that were spawned.

    Leaves alone: a message that resumes a finished agent, a broadcast, a shutdown request to an
    agent that is gone, and names that the log cannot know, as in a teammate's own file, and
    mere thanks. It is advice if the sender is told of it and goes on by another way.
    """
    team = Team(trace, partial=trace.facts.joins_late)
    sent = sorted((span for span in trace.spans if span.name == "SendMessage"), key=moment)
    if not sent:
        return
    roster = _Roster(team, trace.facts)
    groups = defaultdict(list)
    for call in sent:
        if flaw := roster.flaw(call):
            groups[call.agent_id, flaw].append(call)
    for (_, flaw), calls in groups.items():
        yield _issue(team, flaw, calls)


class _Roster:
    """Who can be reached, as far as the log tells."""

    def __init__(self, team: Team, facts: Facts) -> None:
        self._team = team
        self._is_complete = not facts.is_member and not facts.joins_late
        self._roles = {agent.role.lower() for agent in team.children}
        incoming = filter(is_incoming, team.trace.spans)
        self._heard_from = {str(span.attributes["from"]).lower() for span in incoming}

    def flaw(self, call: Span) -> Flaw | None:
        name = recipient(call).lower()
        if name in _EVERYONE:
            return None
        if call.peer and is_shutdown(call):
            return None  # If it is gone, so much the better.
        if _MERE_THANKS.match(text_sent(call)):
            return None
        if _was_refused(call):
            return self._reason_for_refusal(call, name)
        if not _went_to_an_inbox(call):
            return None  # The CLI found the agent, and queued the message or resumed it.
        if call.peer:
            return _ENDED if _recipient_is_gone(self._team, call) else None
        if not self._is_complete or name in self._heard_from:
            return None  # It may have been spawned where this log does not show it.
        return self._unknown(name)

    def _reason_for_refusal(self, call: Span, name: str) -> Flaw | None:
        answer = _answer(call)
        if not _UNREACHABLE.search(answer):
            return None
        once_existed = call.peer or "resume" in answer or "transcript" in answer
        return _ENDED if once_existed else self._unknown(name)

    def _unknown(self, name: str) -> Flaw:
        return _A_TYPE if name in self._roles else _NOBODY


def _answer(call: Span) -> str:
    return str(call.attributes.get("message") or call.output_text)


def _was_refused(call: Span) -> bool:
    return call.failed or call.attributes.get("success") is False


def _went_to_an_inbox(call: Span) -> bool:
    """An inbox takes any name."""
    return call.status is SpanStatus.OK and ("inbox" in _answer(call) or is_shutdown(call))


def _recipient_is_gone(team: Team, call: Span) -> bool:
    agent, when = team.agent(call.peer), moment(call)
    if not agent.parent_id or agent.outcome is AgentOutcome.UNKNOWN:
        return False
    end = team.end(agent)
    if end is None or when < end:
        return False
    last = team.about[agent.agent_id][-1]
    answers_later = last.name in ("message", "notification") and when < moment(last)
    return not answers_later and not team.after(agent.agent_id, when, 1)


def _repair(team: Team, call: Span) -> Span | None:
    following = team.after(call.agent_id, moment(call), _REPAIR_SPANS)
    for later in following:
        if _replaces_the_recipient(team, later, call) or _says_it_again(team, later, call):
            return later
    return None


def _replaces_the_recipient(team: Team, later: Span, lost: Span) -> bool:
    if later.action is not Action.DELEGATE:
        return False
    heir = team.agent(later.peer)
    has_its_name = heir.name.startswith(recipient(lost))
    return has_its_name or likeness(text_sent(lost), heir.brief) >= _LIKE_BRIEF


def _says_it_again(team: Team, later: Span, lost: Span) -> bool:
    if later.action is not Action.MESSAGE or not later.peer:
        return False
    if _was_refused(later) or _recipient_is_gone(team, later):
        return False
    return likeness(text_sent(lost), text_sent(later)) >= _LIKE_MESSAGE


def _goes_on_by_another_way(team: Team, refused: Span) -> bool:
    for later in team.after(refused.agent_id, moment(refused), _REPAIR_SPANS):
        if later.kind is SpanKind.USER_INPUT:
            return False
        is_delivered = later.action is Action.MESSAGE and not _was_refused(later)
        if is_delivered or later.action in _ANOTHER_WAY:
            return True
    return False


def _severity(team: Team, calls: list[Span]) -> int:
    if not all(map(_was_refused, calls)):
        return Level.WARNING + 15
    is_mended = all(_goes_on_by_another_way(team, call) for call in calls)
    return Level.ADVICE if is_mended else Level.WARNING + 5


def _issue(team: Team, flaw: Flaw, calls: list[Span]) -> Issue:
    sender, sender_was_told = team.agent(calls[0].agent_id), _was_refused(calls[0])
    repairs = [repair for call in calls if (repair := _repair(team, call))]
    names = list(dict.fromkeys(f'"{recipient(call)}"' for call in calls))[:_MOST_NAMED]
    evidence = [cite(call, f"the message to {recipient(call)}") for call in calls]
    evidence += [cite(call, "the CLI's answer", result=True) for call in calls[:_MOST_CITED]]
    evidence += [cite(repair, "it is said again") for repair in repairs[:_MOST_CITED]]
    if not sender_was_told and (spawn := team.spawn(sender)):
        evidence.append(cite(spawn, "its sender is started"))
    recipients = (call.peer for call in calls if call.peer)
    return Issue(
        type="undelivered_message",
        summary=f"{team.name(sender.agent_id)} sent a message to {', '.join(names)}, {flaw.phrase}",
        severity=_severity(team, calls),
        confidence=0.85,
        evidence=evidence,
        recommendation=flaw.fix,
        outcome="recovered" if len(repairs) == len(calls) else "open",
        agents=list(dict.fromkeys([sender.agent_id, *recipients])),
    )
