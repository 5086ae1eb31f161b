"""The counts that a report shows, for one run or for a whole input."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import msgpack

from pisama._engine.fingerprints import (
    event_fingerprints,
    fingerprint,
    run_fingerprint,
    span_fingerprints,
)
from pisama._model import Action, Issue, Platform, Span, SpanKind, SpanStatus, Trace, Usage
from pisama._text.masking import mask

_UNSUCCESSFUL = (SpanStatus.ERROR, SpanStatus.TIMEOUT, SpanStatus.BLOCKED, SpanStatus.CANCELLED)
_DECIMALS = 6

Mark = tuple[int, int, float]
"""A step's key, errors and output tokens. The last two may be higher in a later copy."""


class Step(msgspec.Struct, gc=False, array_like=True):
    """What one span adds to the counts."""

    key: int
    calls: bool = False
    errors: bool = False
    subagents: bool = False
    usage: Usage | None = None
    model: str | None = None
    time: datetime | None = None
    is_one_request: bool = False
    agent: int | None = None
    """The position, among the agents that a result lists, of the one that used the tokens."""


@dataclass
class Account:
    """What a worker hands on of a run, so that a batch can price it and count it once."""

    steps: list[Step]
    events: dict[str, int]
    """The fingerprint of each issue's event, by the issue's id."""
    has_forks: bool
    """Its host forks a run by copying its history, with the ids and times, to another file."""
    packed: "_Packed | None" = None
    """In place of `steps`, in the cache."""

    def all_steps(self) -> list[Step]:
        return msgpack.decode(self.packed.steps, type=list[Step]) if self.packed else self.steps

    def marks(self) -> list[Mark]:
        if self.packed:
            return self.packed.marks
        return [
            (step.key, int(step.errors), float(step.usage.output_tokens if step.usage else 0))
            for step in self.steps
        ]

    def tally(self, *, priced: bool) -> "Tally":
        kept = self.packed.tally if self.packed and priced else None
        return kept or Tally.of(self.all_steps(), priced=priced)

    def pack(self) -> None:
        """Work out what each batch needs. Then only a history that repeats needs its steps."""
        steps = msgpack.encode(self.steps)
        # A request without a time has the price of the day.
        is_dated = all(step.time for step in self.steps if step.usage)
        tally = self.tally(priced=True) if is_dated else None
        self.packed, self.steps = _Packed(steps, self.marks(), tally), []


class _Packed(msgspec.Struct, array_like=True):
    steps: bytes
    marks: list[Mark]
    tally: "Tally | None"


@dataclass
class Tally:
    calls: int = 0
    errors: int = 0
    subagents: int = 0
    usage: Usage = field(default_factory=Usage)
    usd: float | None = None
    """None where no price was asked for."""
    all_priced: bool = True
    usd_by_agent: dict[int | None, float] = field(default_factory=dict)
    """Of one run, by `Step.agent`. It is not added up."""
    unpriced_agents: set[int | None] = field(default_factory=set)

    @classmethod
    def of(cls, steps: list[Step], *, priced: bool = False) -> "Tally":
        used = [step.usage for step in steps if step.usage]
        tally = cls(
            calls=sum(step.calls for step in steps),
            errors=sum(step.errors for step in steps),
            subagents=sum(step.subagents for step in steps),
            usage=Usage(**{kind: sum(map(attrgetter(kind), used)) for kind in Usage().counts()}),
        )
        if priced:
            prices = _prices(steps)
            tally.usd = sum(filter(None, prices), 0.0)
            tally.all_priced = None not in prices
            agents = (step.agent for step in steps if step.usage)
            for agent, price in zip(agents, prices, strict=True):
                if price is None:
                    tally.unpriced_agents.add(agent)
                tally.usd_by_agent[agent] = tally.usd_by_agent.get(agent, 0) + (price or 0)
        return tally

    def add(self, other: "Tally", times: int = 1) -> None:
        self.calls += times * other.calls
        self.errors += times * other.errors
        self.subagents += times * other.subagents
        self.usage += Usage(**{kind: times * n for kind, n in other.usage.counts().items()})
        if other.usd is not None:
            self.usd = (self.usd or 0) + times * other.usd
        self.all_priced = self.all_priced and other.all_priced

    def to_dict(self, *, usage_complete: bool = True) -> dict[str, Any]:
        stats: dict[str, Any] = {
            "tool_calls": self.calls,
            "tool_errors": self.errors,
            "subagents": self.subagents,
            "usage": self.usage.counts(),
        }
        if self.usd is not None:
            complete = usage_complete and self.all_priced
            stats["cost"] = {"usd": round(self.usd, _DECIMALS), "complete": complete}
        return stats

    def cost_of_agent(self, place: int, *, usage_complete: bool) -> dict[str, Any]:
        usd = round(self.usd_by_agent.get(place, 0.0), _DECIMALS)
        return {"usd": usd, "complete": usage_complete and place not in self.unpriced_agents}


def _prices(steps: list[Step]) -> list[float | None]:
    from pisama._text.prices import estimate_cost

    return [
        estimate_cost(step.model, step.usage, step.time, is_one_request=step.is_one_request)
        for step in steps
        if step.usage
    ]


def account_of(trace: Trace, issues: list[Issue], position: int) -> Account:
    """Without the work of agents whose own files give results. `position` is that in the file."""
    elsewhere = {agent.agent_id for agent in trace.agents if agent.separate}
    run = run_fingerprint(trace, position)
    keyed = list(zip(trace.spans, span_fingerprints(trace.spans, run), strict=True))
    listed = (agent for agent in trace.agents if not agent.internal)
    places = {agent.agent_id: place for place, agent in enumerate(listed)}
    steps = [
        _step(span, key, places.get(span.agent_id))
        for span, key in keyed
        if span.agent_id not in elsewhere
    ]
    is_claude_code = trace.metadata.platform is Platform.CLAUDE_CODE
    if not is_claude_code:
        # Other formats may hold a child without the call that started it.
        children = sum(bool(agent.parent_id) and not agent.internal for agent in trace.agents)
        uncalled = children - sum(step.subagents for step in steps)
        steps += [
            Step(fingerprint(f"{run} {number}"), subagents=True) for number in range(uncalled)
        ]
    events = event_fingerprints(issues, keyed, run)
    return Account(steps or [Step(run)], events, has_forks=is_claude_code)


@lru_cache(maxsize=256)
def _masked(model: str) -> str:
    return mask(model)


def _step(span: Span, key: int, agent: int | None) -> Step:
    # A tool span without an action is a result whose call is missing from the log.
    is_tool = span.action is not None or span.kind is SpanKind.TOOL
    failed = is_tool and span.status in _UNSUCCESSFUL
    counts = (span.action is not None, failed, span.action is Action.DELEGATE and not failed)
    if not (span.usage and span.usage.total):
        return Step(key, *counts)
    time = span.start_time if span.timed else None
    return Step(
        key,
        *counts,
        span.usage,
        span.model and _masked(span.model),
        time,
        span.kind is SpanKind.LLM,
        agent,
    )


def partly_logged(trace: Trace) -> set[str]:
    """The agents that used more tokens than the log shows, by id."""
    spans = trace.by_agent()
    counted = {name for name, own in spans.items() if any(span.usage for span in own)}
    found = {name for name in spans.keys() - counted if any(map(_took_tokens, spans[name]))}
    found.update(agent.agent_id for agent in trace.agents if agent.steps_missing)
    return found | _without_steps(trace, spans)


def _took_tokens(span: Span) -> bool:
    return span.kind is SpanKind.LLM and not span.failed


def _without_steps(trace: Trace, spans: dict[str, list[Span]]) -> set[str]:
    absent = [agent for agent in trace.agents if agent.parent_id and agent.agent_id not in spans]
    if not absent:
        return set()
    never_started = {span.span_id for span in trace.spans if span.status is SpanStatus.BLOCKED}
    parents = {agent.parent_id for agent in trace.agents}
    return {
        agent.agent_id
        for agent in absent
        if agent.spawn_id not in never_started
        if not (agent.role == "workflow" and agent.agent_id in parents)  # Its agents do the work.
    }


def has_unlogged_child(trace: Trace) -> bool:
    """A call started an agent of which the log holds nothing more, not even a name."""
    if any(agent.parent_id for agent in trace.agents):
        return False
    return any(span.action is Action.DELEGATE and span.ran for span in trace.spans)
