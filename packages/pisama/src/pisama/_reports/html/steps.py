"""The spans of a run as the steps of its transcript."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from pisama._model import Agent, Span, SpanKind, SpanStatus, Trace
from pisama._reports.html.lanes import Cast, is_plan
from pisama._reports.html.parts import IN_FULL, Draft, drafts_of
from pisama._reports.html.quoting import Quoter
from pisama._reports.html.shapes import Lane, Step, StepKind

_KINDS: dict[SpanKind, StepKind] = {
    SpanKind.USER_INPUT: "prompt",
    SpanKind.LLM: "reply",
    SpanKind.USER_OUTPUT: "reply",
    SpanKind.MESSAGE: "message",
    SpanKind.HANDOFF: "message",
    SpanKind.TOOL: "call",
    SpanKind.RETRIEVAL: "call",
    SpanKind.SYSTEM: "event",
    SpanKind.HOOK: "event",
}
_STATUSES: dict[SpanStatus, Literal["failed", "refused", "cancelled", "unanswered"]] = {
    SpanStatus.ERROR: "failed",
    SpanStatus.TIMEOUT: "failed",
    SpanStatus.BLOCKED: "refused",
    SpanStatus.CANCELLED: "cancelled",
    SpanStatus.IN_PROGRESS: "unanswered",
}


class Steps:
    """The steps of a run, whose texts are still to be quoted."""

    def __init__(self, trace: Trace, cast: Cast, quoter: Quoter, cited: Collection[str]) -> None:
        self.origin = min((span.start_time for span in trace.spans if span.timed), default=None)
        self.steps: list[Step] = []
        self.spans: list[Span] = []
        """That of each step which the log holds."""
        self.position: dict[str | None, int] = {}
        """Of a step, by the id of its span."""
        self.sources = {trace.file or "": 0}
        self._cast, self._quoter = cast, quoter
        self._drafts: list[list[Draft]] = []
        self._lane_of = {agent.name: n for n, agent in enumerate(cast.agents) if agent.name}
        self._lane_of |= {agent.agent_id: n for n, agent in enumerate(cast.agents)}
        for lane, span in zip(cast.lane_of_span, trace.spans, strict=True):
            if span.span_id in cited or not _only_counts_tokens(span):
                self._add(span, lane, is_cited=span.span_id in cited)

    def _add(self, span: Span, lane: int, *, is_cited: bool) -> None:
        kind = self._kind(span, self._cast.agents[lane])
        peer = self._lane_of.get(span.peer or "")
        step = Step(
            kind=kind,
            name="" if kind in ("prompt", "reply") else self._quoter.name(span.name),
            action=span.action.value if span.action else "",
            status=_STATUSES.get(span.status, ""),
            lane=lane,
            peer=peer,
            source=self.sources.setdefault(span.file, len(self.sources)) if span.file else 0,
            line=span.line,
            result_line=span.result_line,
            record=span.step,
        )
        if self.origin and span.timed:
            step.start = _milliseconds(self.origin, span.start_time)
            step.took = max(_milliseconds(span.start_time, span.end_time or span.start_time), 0)
        other = None if peer is None else self._cast.agents[peer]
        child = other if other and other.parent_id else None
        self.position.setdefault(span.span_id, len(self.steps))
        self.spans.append(span)
        self.steps.append(step)
        self._drafts.append(drafts_of(span, kind, child, is_cited=is_cited))

    def _kind(self, span: Span, agent: Agent) -> StepKind:
        if self._cast.is_workflow and span.name == agent.agent_id:
            return "plan" if is_plan(span) else "node"
        if span.action is not None:
            return "call"
        kind = _KINDS.get(span.kind, "node")
        if not agent.parent_id or span.failed:
            return kind
        if kind == "reply" and agent.report and span.output_text == agent.report:
            return "report"
        if span.kind in (SpanKind.HANDOFF, SpanKind.USER_INPUT, SpanKind.MESSAGE):
            is_brief = agent.brief and agent.brief in (span.input_text, span.output_text)
            return "brief" if is_brief or span.name == "brief" else kind
        return kind

    def follow_children(self, lanes: list[Lane]) -> None:
        """Give each child a brief and a report, from its parent's records if it has no own."""
        for position, step in enumerate(self.steps):
            lane = lanes[step.lane]
            if step.kind == "brief" and lane.brief is None:
                lane.brief = position
            elif step.kind == "report":
                lane.report = position
        for number, (lane, agent) in enumerate(zip(lanes, self._cast.agents, strict=True)):
            if not agent.parent_id:
                continue
            lane.spawn, lane.result = map(self.position.get, (agent.spawn_id, agent.result_id))
            if agent.brief and lane.brief is None:
                lane.brief = self._derive("brief", agent.brief, number, lane.spawn)
            if agent.report and lane.report is None:
                lane.report = self._derive("report", agent.report, number, lane.result)

    def _derive(self, kind: StepKind, text: str, lane: int, told_in: int | None) -> int:
        step = Step(kind, lane=lane, derived=True)
        if told_in is not None:
            other = self.steps[told_in]
            step.source, step.line, step.record = other.source, other.line, other.record
            step.start = other.start
            if kind == "report":
                step.line = other.result_line or other.line
                step.start = None if other.start is None else other.start + other.took
        self.steps.append(step)
        self._drafts.append([Draft("text", text, IN_FULL)])
        return len(self.steps) - 1

    def quote(self) -> None:
        for drafts in self._drafts:
            for draft in drafts:
                self._quoter.learn(draft.value, draft.most)
        for step, drafts in zip(self.steps, self._drafts, strict=True):
            step.parts = [(kind, self._quoter.quote(value, most)) for kind, value, most in drafts]


def _only_counts_tokens(span: Span) -> bool:
    """A reply that holds nothing but calls, which are steps of their own."""
    is_request = span.kind is SpanKind.LLM or (span.kind is SpanKind.SYSTEM and bool(span.usage))
    return is_request and not (span.output_text or span.failed)


def _milliseconds(earlier: datetime, later: datetime) -> int:
    return round((later - earlier).total_seconds() * 1000)
