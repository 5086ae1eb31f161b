"""Messages between agents that lead nowhere."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pisama._detectors._judgement import Judgement, issues_of, quoted, recorded
from pisama._detectors.calls._repeats import find_loops
from pisama._detectors.prose._records import Message
from pisama._model import Action, Issue, Level, SpanKind, SpanStatus, Trace, detector
from pisama._text.conflicts import conflicts
from pisama._text.evidence import cite
from pisama._text.graphs import cycles
from pisama._text.requirements import Account
from pisama._text.topics import terms

FIX = "Give each job one owner, and have the sender wait for an answer with a time limit."

_NOT_AGENTS = ("all", "*", "broadcast", "everyone", "team", "user", "human", "system")
_HANDS_OVER = (
    r"(?i)\b(?:delegat\w+|escalat\w+|reassign\w*|(?:hand|pass|forward)(?:ing)? (?:this|it|off|over"
    r"|back|to)|(?:you|please)(?: should| can)? (?:handle|take|do (?:it|this))|take over|not my \w+"
    r"|(?:back|over) to you)\b|^handle\b"
)
_RESULT = (
    r"(?i)\b(?:done|completed?|finished|approved|fixed|ready|results?|attached|here (?:is|are)"
    r"|tests? pass\w{0,2})\b|^(?:\w+ ){0,2}\w+ed[,.;]"
)
_WAITS = r"(?i)\b(?:a?waiting|blocked (?:on|by|until)|(?:cannot|can.t) \w+ (?:until|without))\b"
_ASKS = r"(?i)\?|\b(?:please|need you to)\b"
_LONGEST_CHAIN = 20


Fault = tuple[str, int, str, Sequence[Message]]
"""The kind, the severity, what happened, and the messages that show it."""


@detector(fix=FIX)
def coordination(trace: Trace) -> list[Issue]:
    """Agents that ignore, block or contradict each other, or pass a job round in a circle.

    Catches: a request that its receiver never takes up, a job handed back to an agent that had
    handed it on, agents that end waiting for each other, the same exchange three times over, and
    opposite orders to one agent.

    Proof: the messages: calls that send or delegate, and spans that record a `receiver`.

    Leaves alone: a long exchange that moves on, a final report with no answer, and a result that
    returns to the agent that asked for it.
    """
    return issues_of([judge_coordination(list(_messages(trace)))], "messages between agents")


def _messages(trace: Trace) -> Iterator[Message]:
    for span in sorted(trace.spans, key=lambda span: span.start_time.timestamp()):
        if span.peer and (
            span.action in (Action.MESSAGE, Action.DELEGATE) or span.kind is SpanKind.HANDOFF
        ):
            delivered = span.status is SpanStatus.OK or None
            yield Message(span.agent_id, span.peer, span.input_text, delivered, span)
        elif receiver := recorded(span, "receiver", "to_agent"):
            sender = recorded(span, "sender", "from_agent") or span.agent_id
            text = recorded(span, "content") or span.output_text or span.input_text
            yield Message(
                str(sender), str(receiver), str(text), recorded(span, "acknowledged"), span
            )


def judge_coordination(messages: Sequence[Message], team: Sequence[str] = ()) -> Judgement:
    """`team` lists the agents that exist, if they are known."""
    judgement = Judgement("coordination", FIX)
    if not messages:
        return judgement.abstain("there are no messages")
    direct = [each for each in messages if each.receiver.lower() not in _NOT_AGENTS]
    faults = [*_circles(direct), *_stalls(direct), *_ignored(messages), *_opposed(direct)]
    known = {*team, *(each.sender for each in messages)}
    if team and (lost := [each for each in direct if each.receiver not in known]):
        faults.append(
            ("unknown_agent", Level.FAILURE, "A message goes to no agent of the team", lost)
        )
    for kind, severity, what, shown in faults:
        agents = dict.fromkeys(name for each in shown for name in (each.sender, each.receiver))
        last = shown[-1]
        summary = f"{what} ({', '.join(agents)}): {quoted(last.content)}"
        judgement.add(
            kind, summary, severity=severity, confidence=severity / 100 + 0.2, about=agents
        )
        judgement.issues[-1].evidence = [
            cite(each.span, f"{each.sender} to {each.receiver}", each.content)
            for each in shown[-5:]
        ]
    return judgement


def _ignored(messages: Sequence[Message]) -> Iterator[Fault]:
    spoke = {each.sender: at for at, each in enumerate(messages)}
    wrote = {(each.sender, each.receiver): at for at, each in enumerate(messages)}
    times = Counter(each[:3] for each in messages)
    unanswered = defaultdict(list)
    for at, each in enumerate(messages):
        answer = wrote.get((each.receiver, each.sender), -1)
        asks = bool(re.search(_ASKS, each.content))
        if each.acknowledged is None:
            open_ = (asks or times[each[:3]] > 2) and spoke.get(each.receiver, -1) < at
        else:
            open_ = not each.acknowledged and answer < at and (asks or answer < 0)
        if open_ and each.receiver.lower() not in _NOT_AGENTS:
            unanswered[each.sender, each.receiver].append(each)
    for (sender, _), sent in unanswered.items():
        # With no flag to say so, a lone request may only be the place where the log ends.
        if len(sent) > 1 or sent[0].acknowledged is not None or messages[-1].sender != sender:
            yield (
                "ignored_message",
                Level.FAILURE + 5 if len(sent) > 1 else Level.WARNING + 5,
                "A message is not answered",
                sent,
            )


def _circles(messages: Sequence[Message]) -> Iterator[Fault]:
    held: dict[str, tuple[set[str], list[Message]]] = {}
    found = {}
    for each in messages:
        job, chain = held.pop(each.sender, (set(), []))
        subject = set(terms(re.sub(_HANDS_OVER, "", each.content)))
        subject -= set(terms(f"{each.sender} {each.receiver}"))
        # Sent on word for word to a third agent, a job is handed over without saying so.
        onward = chain and chain[-1].sender != each.receiver and " " in each.content
        passed_on = onward and chain[-1].content == each.content
        if (passed_on or re.search(_HANDS_OVER, each.content)) and not re.search(
            _RESULT, each.content
        ):
            same_job = not job or not subject or not job.isdisjoint(subject)
            chain = [*chain[-_LONGEST_CHAIN:], each] if same_job else [each]
            if each.receiver in (earlier.sender for earlier in chain):
                found[frozenset(earlier.sender for earlier in chain)] = chain
            held[each.receiver] = subject or job, chain
        elif not chain:
            held[each.receiver] = subject, [each]
    for chain in found.values():
        yield (
            "circular_delegation",
            Level.FAILURE + 10,
            "A job comes back to an agent that handed it on",
            chain,
        )


def _stalls(messages: Sequence[Message]) -> Iterator[Fault]:
    last = {each.sender: each for each in messages}
    waits = {
        name: [each.receiver] for name, each in last.items() if re.search(_WAITS, each.content)
    }
    for cycle in cycles({name: [] for (name,) in waits.values()} | waits):
        yield (
            "deadlock",
            Level.FAILURE + 15,
            "Agents wait for each other",
            [last[name] for name in cycle],
        )
    for loop in find_loops(((m.sender, m.receiver, m.content.casefold()) for m in messages), 3):
        if loop.period > 1:
            what = f"The same exchange comes {loop.laps} times"
            yield "excessive_back_forth", Level.FAILURE, what, messages[loop.start : loop.end + 1]


def _opposed(messages: Sequence[Message]) -> Iterator[Fault]:
    """Two agents in a row tell a third, which had not written to them, opposite things."""
    orders: dict[str, Message] = {}
    pairs = set()
    for each in messages:
        pairs.add((each.sender, each.receiver))
        orders.pop(each.sender, None)
        if (each.receiver, each.sender) not in pairs:
            earlier, orders[each.receiver] = orders.get(each.receiver, each), each
            if earlier.sender != each.sender:
                first, second = Account(earlier.content), Account(each.content)
                clashes = conflicts(first, second) + conflicts(second, first)
                # Different figures are more often two reports than two orders.
                if any("figure" not in clash.how for clash in clashes):
                    yield (
                        "conflicting_instructions",
                        Level.WARNING + 15,
                        "Orders conflict",
                        [earlier, each],
                    )
