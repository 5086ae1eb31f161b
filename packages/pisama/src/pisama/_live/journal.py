"""What the guard remembers of one session. It is bounded, however long the session runs."""

from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from itertools import accumulate
from operator import attrgetter
from typing import Any

from pisama._model import Issue, Moment, Span, Trace
from pisama._model.live import Step

MOST_OPEN_CALLS = 512
_MOST_AGENTS = 256
_BUSY_AGENTS = 4
"""So many agents at once each keep their full share of steps."""
_MOST_CHARACTERS = 4_000_000
_SLACK = 1.5
"""How far the journal outgrows its bounds before it is trimmed, so that trimming is rare."""
_SIZE = attrgetter("size")


class OpenCall:
    """A call that was announced and has no result yet."""

    def __init__(self, span: Span, issues: list[Issue] | None = None) -> None:
        self.span = span
        self.issues = issues or []
        """What was said of it, for a host that announces it again."""


class AgentState:
    def __init__(self, turn_id: str | None = None) -> None:
        self.turn_id = turn_id
        self.memo: dict[Hashable, Any] = {}


class Journal:
    """A session's journal in memory. Use it from one thread at a time."""

    def __init__(self) -> None:
        self.trace = Trace(format="live")
        self.steps: list[Step] = []
        self.notes: dict[str, Any] = {}
        self.agents: OrderedDict[str, AgentState] = OrderedDict()
        self.calls: OrderedDict[tuple[str, str], OpenCall | None] = OrderedDict()
        """By agent and id; `None` once the call's result has been counted."""
        self._characters = 0
        self.kept = 0
        """How many steps the last trim left."""

    def open_call(self, agent_id: str, call_id: str) -> OpenCall | None:
        return self.calls.get((agent_id, call_id))

    def has_result(self, agent_id: str, call_id: str) -> bool:
        key = agent_id, call_id
        return key in self.calls and self.calls[key] is None

    def note_call(self, span: Span, state: OpenCall | None) -> None:
        self.calls[span.agent_id, span.span_id] = state
        if len(self.calls) > MOST_OPEN_CALLS:
            self.calls.popitem(last=False)

    def agent(self, agent_id: str) -> AgentState:
        if (state := self.agents.get(agent_id)) is None:
            state = self.agents[agent_id] = AgentState()
            if len(self.agents) > _MOST_AGENTS:
                self.agents.popitem(last=False)
        self.agents.move_to_end(agent_id)
        return state

    def add(self, moment: Moment, span: Span, *, is_new: bool = True) -> None:
        """Add a step. The span of a call that was announced is not new when its result comes."""
        size = len(span.input_text if moment is Moment.BEFORE_CALL else span.output_text)
        number = self.steps[-1].number + 1 if self.steps else 1
        self.steps.append(Step(number, moment, span, size))
        self._characters += size
        if is_new:
            self.trace.spans.append(span)

    def trim(self, steps_per_agent: int) -> None:
        """Forget old steps. A busy sub-agent does not push out the history of the others."""
        length = len(self.steps)
        is_long = length > self.kept * _SLACK and length > steps_per_agent * _SLACK
        if not is_long and self._characters <= _MOST_CHARACTERS * _SLACK:
            return
        latest = self._latest_steps(steps_per_agent)
        totals = list(accumulate(map(_SIZE, latest)))
        fitting = bisect_right(totals, _MOST_CHARACTERS) + 1  # With the one that fills it.
        kept = latest[: min(fitting, steps_per_agent * _BUSY_AGENTS)]
        self.restore(kept[::-1], kept=len(kept))

    def _latest_steps(self, steps_per_agent: int) -> list[Step]:
        """So many of each agent, the newest first."""
        if len(self.agents) == 1:
            return self.steps[-steps_per_agent:][::-1]
        latest = []
        counts: defaultdict[str, int] = defaultdict(int)
        for step in reversed(self.steps):
            counts[step.span.agent_id] += 1
            if counts[step.span.agent_id] <= steps_per_agent:
                latest.append(step)
        return latest

    def restore(self, steps: list[Step], *, kept: int) -> None:
        self.steps, self.kept = steps, kept
        self._characters = sum(map(_SIZE, steps))
        self.trace.spans = list({id(step.span): step.span for step in steps}.values())
