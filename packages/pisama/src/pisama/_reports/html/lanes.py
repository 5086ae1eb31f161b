"""The lanes of a run: its agents, or the nodes of a workflow."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama._engine.stats import partly_logged
from pisama._model import MAIN_AGENT, Agent, AgentOutcome, Span, SpanKind, SpanStatus, Trace, Usage
from pisama._reports.costs import cost_of_spans
from pisama._reports.html.quoting import Quoter
from pisama._reports.html.shapes import Lane
from pisama._reports.wording import printable
from pisama._text.evidence import excerpt

_WORKFLOWS = ("n8n", "dify", "langgraph")
_WHOLE = "workflow"
"""The lane of what belongs to no node."""
_NAME_LENGTH = 80


class Cast(NamedTuple):
    agents: list[Agent]
    """A workflow's nodes count as its agents."""
    lane_of_span: list[int]
    is_workflow: bool


def cast_of(trace: Trace) -> Cast:
    is_workflow = trace.format in _WORKFLOWS and any(_is_node(trace, span) for span in trace.spans)
    if is_workflow:
        owners = list(_node_names(trace))
        agents = {name: Agent(name) for name in sorted(owners, key=lambda name: name != _WHOLE)}
        for name, span in zip(owners, trace.spans, strict=True):
            if _is_node(trace, span) and span.is_complete and not is_plan(span):
                agents[name].outcome = _outcome_of_node(span)
    else:
        owners = [span.agent_id for span in trace.spans]
        agents = {agent.agent_id: agent for agent in trace.agents}
        for name in dict.fromkeys(owners) or [MAIN_AGENT]:
            agents.setdefault(name, Agent(name))
    position = {name: number for number, name in enumerate(agents)}
    return Cast(list(agents.values()), [position[name] for name in owners], is_workflow)


def is_plan(span: Span) -> bool:
    """It stands for a node as the workflow defines it. Dify's span for the whole run does not."""
    return span.kind is SpanKind.WORKFLOW and span.output_data is None and not span.failed


def _is_node(trace: Trace, span: Span) -> bool:
    """In LangGraph, replies and calls happen inside a node. Elsewhere each is a node itself."""
    if trace.format == "langgraph":
        return span.kind in (SpanKind.TASK, SpanKind.WORKFLOW)
    return span.kind is not SpanKind.SYSTEM


def _node_names(trace: Trace) -> Iterator[str]:
    latest: dict[str, str] = {}
    for span in trace.spans:
        if _is_node(trace, span):
            if not is_plan(span):
                latest[span.agent_id] = span.name
            yield span.name
        elif span.kind in (SpanKind.SYSTEM, SpanKind.USER_INPUT):
            yield _WHOLE
        else:
            yield latest.get(span.agent_id, _WHOLE)


def _outcome_of_node(last_run: Span) -> AgentOutcome:
    if last_run.failed:
        return AgentOutcome.FAILED
    if last_run.status is SpanStatus.CANCELLED:
        return AgentOutcome.KILLED
    return AgentOutcome.COMPLETED


def lanes_of(trace: Trace, cast: Cast, quoter: Quoter) -> list[Lane]:
    spans: dict[int, list[Span]] = defaultdict(list)
    for number, span in zip(cast.lane_of_span, trace.spans, strict=True):
        spans[number].append(span)
    partial = partly_logged(trace)
    position = {agent.agent_id: number for number, agent in enumerate(cast.agents)}
    lanes = []
    for number, (agent, name) in enumerate(zip(cast.agents, _names(cast.agents), strict=True)):
        lane = Lane(
            id=quoter.name(agent.agent_id),
            name=name,
            role=_short(agent.role),
            parent=position.get(agent.parent_id or ""),
            outcome=agent.outcome.value,
            internal=agent.internal,
            separate=agent.separate,
            complete=cast.is_workflow or agent.agent_id not in partial,
        )
        _add_figures(lane, agent, spans[number])
        lanes.append(lane)
    return lanes


def _add_figures(lane: Lane, agent: Agent, spans: list[Span]) -> None:
    lane.calls = sum(span.action is not None for span in spans)
    if not lane.complete:
        lane.calls = max(lane.calls, agent.reported_calls)
        lane.reported_tokens = agent.reported_tokens
    usage = sum((span.usage for span in spans if span.usage), Usage())
    if usage.total:
        sent = usage.input_tokens + usage.cache_creation_input_tokens
        lane.tokens = sent, usage.cache_read_input_tokens, usage.output_tokens
        cost = cost_of_spans(spans, complete=lane.complete)
        lane.usd, lane.cost = round(cost.usd, 6), str(cost)
    lane.models = sorted(map(_short, {span.model for span in spans if span.model}))


def _names(agents: list[Agent]) -> Iterator[str]:
    """Agents that share a name are numbered, in the order in which they were started."""
    labels = [_short(agent.name or _job_of(agent) or agent.label) for agent in agents]
    bearers = Counter(labels)
    seen: Counter[str] = Counter()
    for label in labels:
        seen[label] += 1
        yield label if bearers[label] == 1 else f"{label} #{seen[label]}"


def _job_of(agent: Agent) -> str:
    """A child without a name or a role is better known by its brief than by its id."""
    return agent.brief if agent.parent_id and not agent.role else ""


def _short(text: str) -> str:
    return printable(excerpt(text, _NAME_LENGTH))
