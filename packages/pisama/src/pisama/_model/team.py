"""Questions about the several agents of one run: who did what, and who was at work when."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property

from pisama._model.agent import Agent, AgentOutcome
from pisama._model.detector import Abstain
from pisama._model.issue import usage_by_model
from pisama._model.span import Span, SpanKind, SpanStatus
from pisama._model.times import UNTIMED, parse_time
from pisama._model.tools import Action
from pisama._model.trace import Trace

Instant = tuple[datetime, int]

# The names of incoming messages.
PROSE = "message"
"""What one agent wrote to another."""
NOTIFICATION = "notification"
"""The result of work that ran in the background."""
IDLE = "idle_notification"
"""By which an agent that lives on says that its turn is over."""

LEAD_NAMES = ("lead", "team-lead", "coordinator")
"""What teammates call the agent that started them."""

SESSION = "session"
"""The role of each main agent in a trace that joins sessions which ran side by side."""

LEFT_OUT = "characters left out"
"""Marks the gap in a text of which a reader kept only the ends."""

NEARBY = 64
"""How many agents, started one after another, are compared. It keeps the time linear."""

_NEAR_SPANS = 200
_TURN_SPANS = 2_000
PRESUMED_AT_WORK = timedelta(minutes=30)
"""After its last sign of life, for an agent that is never heard of again."""
_MOST_NAMED = 3
_BETWEEN_TURNS = (SpanKind.MESSAGE, SpanKind.USER_INPUT, SpanKind.HANDOFF, SpanKind.SYSTEM)


def moment(span: Span) -> Instant:
    """Orders spans across agents: by time or, in a log without times, by position."""
    return span.start_time, span.line or span.step or 0


def finish(span: Span) -> Instant:
    return span.end_time or span.start_time, span.result_line or span.line or span.step or 0


def is_incoming(span: Span) -> bool:
    """A message as its recipient logged it. Its `peer` is the sender."""
    return span.kind is SpanKind.MESSAGE and "from" in span.attributes


def is_from_a_plug_in(agent: Agent) -> bool:
    """Its type is named `plug-in:type`, which a model takes from the user's set-up."""
    return ":" in agent.role


def is_general(agent: Agent) -> bool:
    """It has no instructions but its brief."""
    return agent.role in ("", "general-purpose")


def is_statement(span: Span) -> bool:
    """A reply of the model that says something."""
    return span.kind is SpanKind.LLM and bool(span.output_data)


def sent_at(message: Span) -> datetime:
    """A message waits until its recipient is free, so the time in it is the true one."""
    return parse_time(message.attributes.get("timestamp")) or message.start_time


def prose_sent(call: Span) -> str | None:
    """The text of a message call; `None` for a step of a protocol, such as a shutdown request."""
    given = call.input_data or {}
    text = given.get("message", given.get("content"))
    is_prose = given.get("type", "message") in ("message", "broadcast")
    return text if is_prose and isinstance(text, str) else None


def failure_told(span: Span) -> str | None:
    """The failure of its `peer` that a span brings word of, as its reader judged."""
    failure = span.attributes.get("failure")
    return None if failure is None else str(failure)


def looks_completed(result: Span) -> bool:
    """Whether the log itself calls a child's result a success."""
    return result.attributes.get("status") == "completed" and not result.error_message


def _tells_of_work(span: Span) -> bool:
    """Whether it starts or ends a turn of its `peer`. A request to shut down gives it no work."""
    if span.action is Action.MESSAGE:
        return prose_sent(span) is not None
    return span.action is Action.DELEGATE or span.name in (PROSE, NOTIFICATION, IDLE)


def _is_recent(span: Span, when: Instant) -> bool:
    return when[0] - span.start_time < PRESUMED_AT_WORK


class Team:
    """The agents of a trace. A child may be known only from its parent's records."""

    is_live = False
    """The run is still going, and its last call has yet to be made."""

    def __init__(self, trace: Trace, *, partial: bool = False) -> None:
        """With `partial`, the trace is one member's view, and need not hold any child."""
        self.trace = trace
        self.agents = {agent.agent_id: agent for agent in trace.agents}
        self.children = [agent for agent in trace.agents if agent.parent_id and not agent.internal]
        if not (self.children or partial):
            raise Abstain("the run has no sub-agents")
        self._moments: dict[str, list[Instant]] = {}

    @cached_property
    def spans(self) -> dict[str, list[Span]]:
        return defaultdict(list, self.trace.by_agent())

    @cached_property
    def about(self) -> dict[str | None, list[Span]]:
        """For each agent, the spans of others that start it, address it or bring word from it."""
        groups = defaultdict(list)
        for span in sorted((span for span in self.trace.spans if span.peer), key=moment):
            groups[span.peer].append(span)
        return groups

    @cached_property
    def by_start(self) -> list[Agent]:
        return sorted(self.children, key=self.start)

    @cached_property
    def _starts(self) -> list[Instant]:
        return [self.start(agent) for agent in self.by_start]

    @cached_property
    def _by_id(self) -> dict[str | None, Span]:
        wanted = {key for agent in self.children for key in (agent.spawn_id, agent.result_id)}
        return {span.span_id: span for span in self.trace.spans if span.span_id in wanted}

    def require_order(self) -> None:
        firsts = [spans[0] for spans in self.spans.values() if spans]
        one_file = len({span.file for span in firsts}) == 1
        if not all(span.timed or (one_file and span.line) for span in firsts):
            raise Abstain("the log does not say which agents ran at the same time")

    def agent(self, agent_id: str | None) -> Agent:
        return self.agents.get(agent_id or "") or Agent(agent_id or "")

    def name(self, agent_id: str | None) -> str:
        return f'"{self.agent(agent_id).label}"'

    def names(self, agents: Iterable[Agent]) -> str:
        *rest, last = dict.fromkeys(self.name(agent.agent_id) for agent in agents)
        if len(rest) > _MOST_NAMED:
            rest, last = rest[:_MOST_NAMED], f"{len(rest) + 1 - _MOST_NAMED} more"
        return f"{', '.join(rest)} and {last}" if rest else last

    def event(self, agent: Agent, what: str) -> str:
        """An `Issue.event` for what befell an agent, of which later records may tell again."""
        spawn = self.spawn(agent)
        # A child's own id may be logged only with its result. A workflow starts many in one call.
        is_its_own = spawn is not None and spawn.peer == agent.agent_id
        return f"{agent.spawn_id if is_its_own else agent.agent_id}: {what}"

    def spawn(self, agent: Agent) -> Span | None:
        return self._by_id.get(agent.spawn_id)

    def result(self, agent: Agent) -> Span | None:
        return self._by_id.get(agent.result_id)

    def in_one_session(self, one: str, other: str) -> bool:
        """False only where the trace joins several sessions."""
        return self._session_of(one) == self._session_of(other)

    def _session_of(self, agent_id: str) -> str | None:
        agent, passed = self.agent(agent_id), set()
        while agent.role != SESSION and agent.parent_id and agent.agent_id not in passed:
            passed.add(agent.agent_id)
            agent = self.agent(agent.parent_id)
        return agent.agent_id if agent.role == SESSION else None

    def request_before(self, span: Span) -> str:
        """What its agent was last asked to do: the user's latest words, or a child's brief."""
        agent = self.agent(span.agent_id)
        if agent.parent_id and agent.role != SESSION:
            return agent.brief
        for earlier in reversed(self.before(span.agent_id, moment(span), _TURN_SPANS)):
            if earlier.kind is SpanKind.USER_INPUT:
                return earlier.input_text
            if earlier.action is Action.ASK:
                return earlier.output_text
        return ""

    def is_logged(self, agent: Agent) -> bool:
        """Whether the trace holds its own steps."""
        return bool(self.spans[agent.agent_id])

    def calls(self, agent: Agent) -> list[Span]:
        return [span for span in self.spans[agent.agent_id] if span.action]

    def cost(self, agents: Iterable[Agent]) -> dict[str, dict[str, int]]:
        return usage_by_model(span for agent in agents for span in self.spans[agent.agent_id])

    def start(self, agent: Agent) -> Instant:
        first = self.spawn(agent) or next(iter(self.spans[agent.agent_id]), None)
        return moment(first) if first else (agent.start_time or UNTIMED, 0)

    def end(self, agent: Agent) -> Instant | None:
        """When it stopped for good; `None` if the log does not say."""
        if agent.end_time:
            return agent.end_time, 0
        last = self.result(agent) or next(reversed(self.spans[agent.agent_id]), None)
        return finish(last) if last and agent.outcome is not AgentOutcome.UNKNOWN else None

    def _position(self, agent_id: str, when: Instant) -> int:
        if agent_id not in self._moments:
            self._moments[agent_id] = list(map(moment, self.spans[agent_id]))
        return bisect_right(self._moments[agent_id], when)

    def after(self, agent_id: str | None, when: Instant, most: int = _NEAR_SPANS) -> list[Span]:
        """The next spans of an agent."""
        start = self._position(agent_id or "", when)
        return self.spans[agent_id or ""][start : start + most]

    def before(self, agent_id: str | None, when: Instant, most: int = _NEAR_SPANS) -> list[Span]:
        """The latest spans of an agent, in their order."""
        stop = self._position(agent_id or "", when)
        return self.spans[agent_id or ""][max(stop - most, 0) : stop]

    def working(self, agent: Agent, when: Instant) -> bool:
        """Whether it was in the middle of a turn: started, and neither ended nor idle."""
        if when < self.start(agent):
            return False
        if following := self.after(agent.agent_id, when, 1):
            return following[0].kind not in _BETWEEN_TURNS
        end = self.end(agent)
        if end and end <= when:
            return False
        if not self.is_logged(agent):
            return self._working_by_hearsay(agent, when)
        last = self.spans[agent.agent_id][-1]
        if last.status is SpanStatus.IN_PROGRESS:
            return end is not None or _is_recent(last, when)
        return end is not None and not is_statement(last)

    def _working_by_hearsay(self, agent: Agent, when: Instant) -> bool:
        """Without its own steps, the words to it and from it decide."""
        events = self.about[agent.agent_id]
        index = bisect_left(events, when, key=moment)
        earlier = reversed(events[max(index - NEARBY, 0) : index])
        latest = next(filter(_tells_of_work, earlier), None)
        if latest is None or latest.name in (IDLE, NOTIFICATION):
            return False
        has_returned = latest.is_complete and finish(latest) <= when
        if latest.action is Action.DELEGATE and has_returned and not agent.background:
            return False
        later = events[index : index + NEARBY]
        if idle := next((span for span in later if span.name == IDLE), None):
            return not idle.timed or when[0] <= sent_at(idle)
        return self.end(agent) is not None or _is_recent(latest, when)

    def alongside(self, span: Span, only: Agent | None = None) -> Iterator[Agent]:
        """The other agents at work during a span. A parent that waits for it is not."""
        own, when = self.agent(span.agent_id), moment(span)
        if only:
            candidates = [] if only.internal else [only]
        else:
            index = bisect_right(self._starts, when)
            candidates = self.by_start[max(index - NEARBY, 0) : index]
            candidates += [main for main in self.trace.agents[:1] if main.parent_id is None]
        excluded = self._with_waiting_parents(own)
        others = (agent for agent in candidates if agent.agent_id not in excluded)
        return (agent for agent in others if self.working(agent, when))

    def _with_waiting_parents(self, agent: Agent) -> set[str]:
        found = {agent.agent_id}
        while agent.parent_id and not agent.background and agent.parent_id not in found:
            found.add(agent.parent_id)
            agent = self.agent(agent.parent_id)
        return found
