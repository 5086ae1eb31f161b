"""Agents that talk in circles, or wait in one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Issue, Span, SpanKind, Trace, detector, usage_by_model
from pisama._model.team import Team, is_incoming, is_statement, moment
from pisama._text.evidence import cite, excerpt
from pisama._text.graphs import cycles

_REPEATS = 3
_WORK = (Action.READ, Action.SEARCH, Action.WRITE, Action.RUN, Action.FETCH, Action.DELEGATE)
_COURTESY = (
    r"(?i)\W*(?:thanks|thank you|you're welcome|acknowledged|understood|noted|got it|ok(?:ay)?"
    r"|sounds good|will do|standing by|confirmed|likewise)\b.{0,80}$"
)
_WAITING = r"(?i)\b(?:wait(?:ing)? (?:for|on)|blocked (?:on|by)|awaiting) (?:the )?\W?([\w-]+)"


class Said(NamedTuple):
    span: Span
    sender: str
    recipient: str | None
    text: str


@detector(fix="Say in each brief who decides and who goes first, and that thanks need no answer.")
def message_loop(trace: Trace) -> Iterator[Issue]:
    """Agents that repeat an exchange, or that each wait for the other.

    Catches: two agents that each send the same message three times with no work between, thanks
    and acknowledgements included; agents whose last words are that they wait for each other.

    Proof: the messages of both sides. A wait counts if it still stands when the user steps in or
    the log ends.

    Leaves alone: a discussion that moves on, reminders to an agent at work, idle notices and
    shutdown requests, and a wait that a later message or call ends.
    """
    team = Team(trace)
    if not any(span.action is Action.MESSAGE for span in trace.spans) and not any(
        child.background for child in team.children
    ):
        return
    spans = sorted(trace.spans, key=moment) if len(team.spans) > 1 else trace.spans
    yield from _repeated(team, spans)
    yield from _deadlocked(team, spans)


def _message(team: Team, span: Span) -> Said | None:
    """Each message once: as it was sent or, without its sender's log, as it arrived."""
    if span.peer and span.action is Action.MESSAGE:
        given = span.input_data or {}
        text = given.get("message", given.get("content"))
        plain = isinstance(text, str) and given.get("type", "message") in ("message", "broadcast")
        return Said(span, span.agent_id, span.peer, str(text)) if plain else None
    if span.peer and is_incoming(span):
        unseen = span.name == "message" and not team.spans[span.peer]
        if unseen or span.name == "notification":
            return Said(span, span.peer, span.agent_id, span.output_text)
    return None


def _gist(text: str) -> str:
    courteous = re.match(_COURTESY, text.strip())
    return "courtesy" if courteous else " ".join(re.findall(r"\w+", text[:1000].lower()))


def _repeated(team: Team, spans: list[Span]) -> Iterator[Issue]:
    work: dict[str | None, int] = defaultdict(int)
    stretches = defaultdict(list)
    for span in spans:
        if span.action in _WORK or span.kind is SpanKind.USER_INPUT:
            work[span.agent_id] += 1
        elif span.peer and (said := _message(team, span)):
            one, other = sorted((said.sender, said.recipient or ""))
            stretches[one, other, work[one], work[other]].append(said)
    for (one, other, *_), stretch in stretches.items():
        alike = defaultdict(list)
        for said in stretch if len(stretch) >= 2 * _REPEATS else ():
            alike[said.sender, _gist(said.text)].append(said)
        repeated = [group for group in alike.values() if len(group) >= _REPEATS]
        if len({group[0].sender for group in repeated}) < 2:
            continue
        loop = sorted((said for group in repeated for said in group), key=lambda s: moment(s.span))
        first, last = moment(loop[1].span), moment(loop[-1].span)
        spent = (s for key in (one, other) for s in team.after(key, first) if moment(s) <= last)
        summary = (
            f"{team.name(one)} and {team.name(other)} repeated one exchange {len(loop) // 2} "
            f"times with no work between: {excerpt(loop[0].text, 60)}"
        )
        evidence = [cite(s.span, f"from {team.name(s.sender)}", s.text) for s in loop[:12]]
        wasted = usage_by_model(spent)
        yield Issue("message_loop", summary, 60, 0.9, evidence, None, "open", [one, other], wasted)


def _deadlocked(team: Team, spans: list[Span]) -> Iterator[Issue]:
    lead = team.trace.agents[0].agent_id
    names = {agent.name.lower(): agent.agent_id for agent in team.children if agent.background}
    names |= dict.fromkeys(("lead", "team-lead", "coordinator"), lead)
    waits: dict[str, Said] = {}
    for span in spans:
        if span.kind is SpanKind.USER_INPUT:
            yield from _cycles(team, waits, over=True)
            waits.clear()
            continue
        said = _message(team, span) if span.peer else None
        if span.action in _WORK:
            waits.pop(span.agent_id, None)
        elif said or is_statement(span):
            sender, text = (said.sender, said.text) if said else (span.agent_id, span.output_text)
            awaited = re.findall(_WAITING, text[-300:]) if "ait" in text or "locked" in text else []
            waits.pop(sender, None)
            if said:
                waits.pop(said.recipient or "", None)
            if awaited and (target := names.get(awaited[-1].lower(), sender)) != sender:
                waits[sender] = Said(span, sender, target, text[-300:])
    yield from _cycles(team, waits, over=not team.trace.cut_short)


def _cycles(team: Team, waits: dict[str, Said], over: bool) -> Iterator[Issue]:
    graph = {key: [s.recipient] if s.recipient in waits else [] for key, s in waits.items()}
    for members in map(sorted, cycles(graph)):
        summary = f"{team.names(map(team.agent, members))} each wait for the other"
        evidence = [cite(waits[m].span, f"{team.name(m)} waits", waits[m].text) for m in members]
        severity = 55 if over else 30
        yield Issue(
            "message_loop",
            summary,
            severity,
            0.75,
            evidence,
            None,
            "open" if over else "unknown",
            members,
        )
