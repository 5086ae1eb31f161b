"""Messages that no agent will ever read."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors._briefs import likeness
from pisama._model import Action, AgentOutcome, Issue, Span, SpanStatus, Trace, detector
from pisama._model.team import Team, is_incoming, moment
from pisama._text.evidence import cite
from pisama_claude_code._reader.facts import FORMATS, Facts, argument, is_shutdown, recipient

_ENDED = "which had already ended"
_A_TYPE = "which is an agent type, not a name"
_NOBODY = "which is the name of no agent"
_FIXES = {
    _ENDED: "Start a new agent for the follow-up, or spawn it as a teammate, which stays alive.",
    _A_TYPE: "Address an agent by the `name` given at its spawn, or by its id.",
    _NOBODY: "List the exact names of the team in each brief; the lead is `team-lead`.",
}
_UNREACHABLE = (
    r"(?i)no (?:agent|teammate)|not (?:found|running|reachable|addressable|a (?:team )?member)"
    r"|could not be resumed|failed to resume|no transcript|does not exist|unknown recipient"
)


@detector(fix=_FIXES[_NOBODY], formats=FORMATS)
def undelivered_message(trace: Trace) -> Iterator[Issue]:
    """A message sent to an agent that cannot receive it.

    Catches: a message to an agent that has ended and never resumes, to a name that never
    existed, or to an agent type in place of a name. The CLI often answers `success: true`.

    Proof: the call, and either its refusal, the record of the recipient's end, or the names of
    all the agents that were spawned.

    Leaves alone: a message that resumes a finished agent, a broadcast, a shutdown request to an
    agent that is gone, and names that the log cannot know, as in a teammate's own file.
    """
    team, facts = Team(trace, partial=trace.facts.joins_late), trace.facts
    sent = sorted((span for span in trace.spans if span.name == "SendMessage"), key=moment)
    if not sent:
        return
    senders = {str(span.attributes["from"]).lower() for span in trace.spans if is_incoming(span)}
    roles = {agent.role.lower() for agent in team.children}
    groups = defaultdict(list)
    for call in sent:
        if why := _flaw(team, facts, call, senders, roles):
            groups[call.agent_id, why].append(call)
    for (sender, why), calls in groups.items():
        repairs = [repair for call in calls if (repair := _repair(team, call))]
        names = ", ".join(list(dict.fromkeys(f'"{recipient(call)}"' for call in calls))[:4])
        evidence = [cite(call, f"the message to {recipient(call)}") for call in calls]
        evidence += [cite(call, "the CLI's answer", result=True) for call in calls[:3]]
        evidence += [cite(repair, "it is said again") for repair in repairs[:3]]
        if not _refused(calls[0]) and (spawn := team.spawn(team.agent(sender))):
            evidence.append(cite(spawn, "its sender is started"))
        yield Issue(
            "undelivered_message",
            f"{team.name(sender)} sent a message to {names}, {why}",
            45 if _refused(calls[0]) else 55,
            0.85,
            evidence,
            _FIXES[why],
            "recovered" if len(repairs) == len(calls) else "open",
            list(dict.fromkeys([sender, *(call.peer for call in calls if call.peer)])),
        )


def _refused(call: Span) -> bool:
    return call.failed or call.attributes.get("success") is False


def _flaw(team: Team, facts: Facts, call: Span, senders: set[str], roles: set[str]) -> str | None:
    name, answer = recipient(call).lower(), str(call.attributes.get("message") or call.output_text)
    if name in ("", "*") or (call.peer and is_shutdown(call)):
        return None
    unknown = _A_TYPE if name in roles else _NOBODY
    if _refused(call):
        gone = call.peer or "resume" in answer or "transcript" in answer
        return (_ENDED if gone else unknown) if re.search(_UNREACHABLE, answer) else None
    if call.status is not SpanStatus.OK or not ("inbox" in answer or is_shutdown(call)):
        return None  # The CLI found the agent, and queued the message or resumed it.
    if call.peer:
        return _ENDED if _gone(team, call) else None
    roster_known = not (facts.is_member or facts.joins_late)
    return unknown if roster_known and name not in senders else None


def _gone(team: Team, call: Span) -> bool:
    agent, when = team.agent(call.peer), moment(call)
    end = team.end(agent)
    if not agent.parent_id or agent.outcome is AgentOutcome.UNKNOWN or not end or when < end:
        return False
    last = team.about[agent.agent_id][-1]
    answers = last.name in ("message", "notification") and when < moment(last)
    return not answers and not team.after(agent.agent_id, when, 1)


def _repair(team: Team, call: Span) -> Span | None:
    """The same words to someone who is there, or a new agent in the recipient's place."""
    text, name = argument(call, "message") or argument(call, "content"), recipient(call)
    for later in team.after(call.agent_id, moment(call), 60):
        if later.action is Action.DELEGATE:
            heir = team.agent(later.peer)
            if heir.name.startswith(name) or likeness(text, heir.brief) >= 0.6:
                return later
        elif later.action is Action.MESSAGE and later.peer and not _refused(later):
            again = argument(later, "message") or argument(later, "content")
            if likeness(text, again) >= 0.5 and not _gone(team, later):
                return later
    return None
