"""A whole run: its spans and its agents."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pisama._model.agent import Agent
from pisama._model.span import Platform, Span, SpanKind, SpanStatus, new_id
from pisama._model.stored import TRANSIENT, Stored
from pisama._model.times import now


@dataclass
class TraceMetadata(Stored):
    session_id: str = field(default_factory=new_id)
    user_id: str | None = None
    platform: Platform = Platform.GENERIC
    platform_version: str | None = None
    environment: str = "development"
    host: str | None = None
    created_at: datetime = field(default_factory=now)
    tags: dict[str, str] = field(default_factory=dict)
    custom: dict[str, Any] = field(default_factory=dict)
    title: str | None = None
    reward: float | None = None
    """A benchmark's verdict. Reports group by it; no detector reads it."""


@dataclass
class Trace(Stored):
    """A run. Each agent's spans are in the order in which that agent took them."""

    trace_id: str = field(default_factory=new_id)
    spans: list[Span] = field(default_factory=list)
    metadata: TraceMetadata = field(default_factory=TraceMetadata)

    agents: list[Agent] = field(default_factory=list)
    """Parents before their children. A run with one agent may leave it empty."""
    cut_short: bool = False
    """The log ends before the run did."""
    format: str = field(default="native", metadata=TRANSIENT)
    file: str | None = field(default=None, metadata=TRANSIENT)
    warnings: list[str] = field(default_factory=list, metadata=TRANSIENT)
    facts: Any = field(default=None, metadata=TRANSIENT, repr=False)
    """Typed facts that a framework's reader leaves for that framework's detectors."""

    @property
    def calls(self) -> list[Span]:
        return [span for span in self.spans if span.action is not None]

    @property
    def span_count(self) -> int:
        return len(self.spans)

    @property
    def error_count(self) -> int:
        return sum(span.status == SpanStatus.ERROR for span in self.spans)

    @property
    def duration_ms(self) -> float | None:
        timed = [span for span in self.spans if span.timed]
        if not (ends := [span.end_time for span in timed if span.end_time]):
            return None
        return (max(ends) - min(span.start_time for span in timed)).total_seconds() * 1000

    def by_agent(self) -> dict[str, list[Span]]:
        groups = defaultdict(list)
        for span in self.spans:
            groups[span.agent_id].append(span)
        return dict(groups)

    def add_span(self, span: Span) -> Span:
        span.trace_id = self.trace_id
        self.spans.append(span)
        return span

    def create_span(
        self,
        name: str,
        kind: SpanKind = SpanKind.SYSTEM,
        parent_id: str | None = None,
        **kwargs: Any,
    ) -> Span:
        kwargs.setdefault("platform", self.metadata.platform)
        return self.add_span(Span(name=name, kind=kind, parent_id=parent_id, **kwargs))

    def get_span(self, span_id: str) -> Span | None:
        return next((span for span in self.spans if span.span_id == span_id), None)

    def get_children(self, span_id: str) -> list[Span]:
        return [span for span in self.spans if span.parent_id == span_id]

    def get_root_spans(self) -> list[Span]:
        return [span for span in self.spans if span.parent_id is None]

    def get_spans_by_kind(self, kind: SpanKind) -> list[Span]:
        return [span for span in self.spans if span.kind == kind]

    def get_tool_sequence(self) -> list[str]:
        return [span.name for span in self.get_spans_by_kind(SpanKind.TOOL)]

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), default=str)

    @classmethod
    def from_json(cls, json_str: str) -> "Trace":
        return cls.from_dict(json.loads(json_str))
