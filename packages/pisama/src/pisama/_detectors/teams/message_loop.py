"""Agents that talk in circles, or wait in one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Issue, Level, Span, SpanKind, Trace, detector, usage_by_model
from pisama._model.patterns import LazyPattern
from pisama._model.team import (
    LEAD_NAMES,
    NOTIFICATION,
    PROSE,
    Team,
    is_incoming,
    is_statement,
    moment,
    prose_sent,
)
from pisama._text.evidence import cite, excerpt
from pisama._text.graphs import cycles

_REPEATS = 3
_MOST_CITED = 12
_GIST_LENGTH = 1_000
_LAST_WORDS = 300
_WORK = (Action.READ, Action.SEARCH, Action.WRITE, Action.RUN, Action.FETCH, Action.DELEGATE)
_WORD = LazyPattern(r"\w+")
_COURTESY = LazyPattern(
    r"(?i)\W*(?:thanks|thank you|you're welcome|acknowledged|understood|noted|got it|ok(?:ay)?"
    r"|sounds good|will do|standing by|confirmed|likewise)\b.{0,80}$"
)
_WAITING_FOR = LazyPattern(
    r"(?i)\b(?:wait(?:ing)? (?:for|on)|blocked (?:on|by)|awaiting) (?:the )?\W?([\w-]+)"
)
_WAITING_CUES = ("ait", "locked")


class Said(NamedTuple):
    span: Span
    sender: str
    recipient: str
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
    if not _can_talk(team):
        return
    spans = sorted(trace.spans, key=moment) if len(team.spans) > 1 else trace.spans
    for stretch in _stretches_without_work(team, spans):
        if repeats := _repeats_in(stretch):
            yield _repeated_exchange(team, repeats)
    yield from _deadlocks(team, spans)


def _can_talk(team: Team) -> bool:
    if any(child.background for child in team.children):
        return True
    return any(span.action is Action.MESSAGE for span in team.trace.spans)


def _message(team: Team, span: Span) -> Said | None:
    """Each message once: as it was sent or, without its sender's log, as it arrived."""
    if not span.peer:
        return None
    if span.action is Action.MESSAGE:
        text = prose_sent(span)
        return None if text is None else Said(span, span.agent_id, span.peer, text)
    if not is_incoming(span):
        return None
    sending_is_unlogged = span.name == PROSE and not team.spans[span.peer]
    if sending_is_unlogged or span.name == NOTIFICATION:
        return Said(span, span.peer, span.agent_id, span.output_text)
    return None


def _stretches_without_work(team: Team, spans: list[Span]) -> list[list[Said]]:
    """The messages between two agents, split wherever one of them does something."""
    work_done: dict[str, int] = defaultdict(int)
    stretches = defaultdict(list)
    for span in spans:
        if span.action in _WORK or span.kind is SpanKind.USER_INPUT:
            work_done[span.agent_id] += 1
        elif said := _message(team, span):
            one, other = sorted((said.sender, said.recipient))
            stretches[one, other, work_done[one], work_done[other]].append(said)
    return list(stretches.values())


def _repeats_in(stretch: list[Said]) -> list[Said]:
    if len(stretch) < 2 * _REPEATS:
        return []
    alike = defaultdict(list)
    for said in stretch:
        alike[said.sender, _gist(said.text)].append(said)
    repeats = [said for group in alike.values() if len(group) >= _REPEATS for said in group]
    if len({said.sender for said in repeats}) < 2:
        return []  # Reminders, to which the answers move on.
    return sorted(repeats, key=lambda said: moment(said.span))


def _gist(text: str) -> str:
    if _COURTESY.match(text.strip()):
        return "courtesy"
    return " ".join(_WORD.findall(text[:_GIST_LENGTH].lower()))


def _repeated_exchange(team: Team, repeats: list[Said]) -> Issue:
    pair = sorted((repeats[0].sender, repeats[0].recipient))
    first_answer, last = moment(repeats[1].span), moment(repeats[-1].span)
    since = (span for agent_id in pair for span in team.after(agent_id, first_answer))
    return Issue(
        type="message_loop",
        summary=f"{team.name(pair[0])} and {team.name(pair[1])} repeated one exchange "
        f"{len(repeats) // 2} times with no work between: {excerpt(repeats[0].text, 60)}",
        severity=Level.FAILURE,
        confidence=0.9,
        evidence=[
            cite(said.span, f"from {team.name(said.sender)}", said.text)
            for said in repeats[:_MOST_CITED]
        ],
        agents=pair,
        wasted=usage_by_model(span for span in since if moment(span) <= last),
    )


def _deadlocks(team: Team, spans: list[Span]) -> Iterator[Issue]:
    waits = _Waits(team)
    for span in spans:
        if span.kind is SpanKind.USER_INPUT:
            yield from waits.circles(is_final=True)
            waits.clear()
        else:
            waits.follow(span)
    yield from waits.circles(is_final=not team.trace.cut_short)


class _Waits:
    """For each agent whose last words are that it waits for another, those words."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._by_agent: dict[str, Said] = {}
        self._ids = {each.name.lower(): each.agent_id for each in team.children if each.background}
        self._ids |= dict.fromkeys(LEAD_NAMES, team.trace.agents[0].agent_id)

    def clear(self) -> None:
        self._by_agent.clear()

    def follow(self, span: Span) -> None:
        if span.action in _WORK:
            self._by_agent.pop(span.agent_id, None)
        elif said := _message(self._team, span):
            self._by_agent.pop(said.recipient, None)  # It may be the word that it waited for.
            self._hear(span, said.sender, said.text)
        elif is_statement(span):
            self._hear(span, span.agent_id, span.output_text)

    def _hear(self, span: Span, speaker: str, text: str) -> None:
        self._by_agent.pop(speaker, None)
        if not any(cue in text for cue in _WAITING_CUES):
            return
        last_words = text[-_LAST_WORDS:]
        names = _WAITING_FOR.findall(last_words)
        awaited = self._ids.get(names[-1].lower()) if names else None
        if awaited is not None and awaited != speaker:
            self._by_agent[speaker] = Said(span, speaker, awaited, last_words)

    def circles(self, *, is_final: bool) -> Iterator[Issue]:
        """Where the log is cut, a wait may yet have ended."""
        team, waits = self._team, self._by_agent
        graph = {
            waiter: [said.recipient] if said.recipient in waits else []
            for waiter, said in waits.items()
        }
        for members in map(sorted, cycles(graph)):
            yield Issue(
                type="message_loop",
                summary=f"{team.names(map(team.agent, members))} each wait for the other",
                severity=Level.WARNING + 15 if is_final else Level.ADVICE,
                confidence=0.75,
                evidence=[
                    cite(waits[member].span, f"{team.name(member)} waits", waits[member].text)
                    for member in members
                ],
                outcome="open" if is_final else "unknown",
                agents=members,
            )
