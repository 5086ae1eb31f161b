"""Questions about the several agents of one run: who did what, and who was at work when."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

from pisama._model.agent import Agent, AgentOutcome
from pisama._model.detector import Abstain
from pisama._model.issue import usage_by_model
from pisama._model.span import Span, SpanKind, SpanStatus
from pisama._model.times import UNTIMED
from pisama._model.tools import Action
from pisama._model.trace import Trace

Moment = tuple[datetime, int]

IDLE = "idle_notification"
"""The name of the message by which an agent that lives on says that its turn is over."""

LEFT_OUT = "characters left out"
"""Marks the gap in a text of which a reader kept only the ends."""

NEARBY = 64
"""How many agents, started one after another, are compared. It keeps the time linear."""

_BETWEEN_TURNS = (SpanKind.MESSAGE, SpanKind.USER_INPUT, SpanKind.HANDOFF, SpanKind.SYSTEM)


def moment(span: Span) -> Moment:
    """Orders spans across agents: by time or, in a log without times, by position."""
    return span.start_time, span.line or span.step or 0


def finish(span: Span) -> Moment:
    return span.end_time or span.start_time, span.result_line or span.line or span.step or 0


def is_incoming(span: Span) -> bool:
    """A message as its recipient logged it. Its `peer` is the sender."""
    return span.kind is SpanKind.MESSAGE and "from" in span.attributes


def is_statement(span: Span) -> bool:
    return span.kind is SpanKind.LLM and bool(span.output_data)


class Team:
    """The agents of a trace. A child may be known only from its parent's records."""

    def __init__(self, trace: Trace, *, partial: bool = False) -> None:
        """With `partial`, the trace is one member's view, and need not hold any child."""
        self.trace = trace
        self.agents = {agent.agent_id: agent for agent in trace.agents}
        self.children = [agent for agent in trace.agents if agent.parent_id and not agent.internal]
        if not (self.children or partial):
            raise Abstain("the run has no sub-agents")
        self._moments: dict[str, list[Moment]] = {}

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
    def _starts(self) -> list[Moment]:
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
        if len(rest) > 3:
            rest, last = rest[:3], f"{len(rest) - 2} more"
        return f"{', '.join(rest)} and {last}" if rest else last

    def spawn(self, agent: Agent) -> Span | None:
        return self._by_id.get(agent.spawn_id)

    def result(self, agent: Agent) -> Span | None:
        return self._by_id.get(agent.result_id)

    def calls(self, agent: Agent) -> list[Span]:
        return [span for span in self.spans[agent.agent_id] if span.action]

    def cost(self, agents: Iterable[Agent]) -> dict[str, dict[str, int]]:
        return usage_by_model(span for agent in agents for span in self.spans[agent.agent_id])

    def start(self, agent: Agent) -> Moment:
        first = self.spawn(agent) or next(iter(self.spans[agent.agent_id]), None)
        return moment(first) if first else (agent.start_time or UNTIMED, 0)

    def end(self, agent: Agent) -> Moment | None:
        """When it stopped for good; `None` if the log does not say."""
        if agent.end_time:
            return agent.end_time, 0
        last = self.result(agent) or next(reversed(self.spans[agent.agent_id]), None)
        return finish(last) if last and agent.outcome is not AgentOutcome.UNKNOWN else None

    def _position(self, agent_id: str, when: Moment) -> int:
        if agent_id not in self._moments:
            self._moments[agent_id] = list(map(moment, self.spans[agent_id]))
        return bisect_right(self._moments[agent_id], when)

    def after(self, agent_id: str | None, when: Moment, most: int = 200) -> list[Span]:
        """The next spans of an agent."""
        start = self._position(agent_id or "", when)
        return self.spans[agent_id or ""][start : start + most]

    def before(self, agent_id: str | None, when: Moment, most: int = 200) -> list[Span]:
        """The latest spans of an agent, in their order."""
        stop = self._position(agent_id or "", when)
        return self.spans[agent_id or ""][max(stop - most, 0) : stop]

    def working(self, agent: Agent, when: Moment) -> bool:
        """Whether it was in the middle of a turn: started, and neither ended nor idle."""
        if when < self.start(agent):
            return False
        if following := self.after(agent.agent_id, when, 1):
            return following[0].kind not in _BETWEEN_TURNS
        if (end := self.end(agent)) and end <= when:
            return False
        if own := self.spans[agent.agent_id]:
            return own[-1].status is SpanStatus.IN_PROGRESS or (
                bool(end) and not is_statement(own[-1])
            )
        events = self.about[agent.agent_id]
        index = bisect_left(events, when, key=moment)
        for event in reversed(events[max(index - NEARBY, 0) : index]):
            if event.action is Action.DELEGATE:
                return agent.background or not event.is_complete or when < finish(event)
            if event.action is Action.MESSAGE or is_incoming(event):
                return event.name not in (IDLE, "notification")
        return False

    def alongside(self, span: Span, only: Agent | None = None) -> Iterator[Agent]:
        """The other agents at work during a span. A parent that waits for it is not."""
        own, when = self.agent(span.agent_id), moment(span)
        if only:
            candidates = [] if only.internal else [only]
        else:
            index = bisect_right(self._starts, when)
            candidates = self.by_start[max(index - NEARBY, 0) : index]
            candidates += [main for main in self.trace.agents[:1] if main.parent_id is None]
        waiting, child = {own.agent_id}, own
        while child.parent_id and not child.background and child.parent_id not in waiting:
            waiting.add(child.parent_id)
            child = self.agent(child.parent_id)
        return (a for a in candidates if a.agent_id not in waiting and self.working(a, when))
