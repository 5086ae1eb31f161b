"""A whole run: its spans and its agents."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pisama._model.agent import Agent
from pisama._model.errors import TraceError
from pisama._model.facts import StoredFacts, pack_facts
from pisama._model.live import Live
from pisama._model.span import Platform, Span, SpanKind, SpanStatus, new_id, unmark_call
from pisama._model.stored import TRANSIENT, Stored
from pisama._model.times import now

NATIVE = "native"
"""The format of a trace that was built in code, or stored without the format that it came from."""
VERSION_KEY, VERSION = "pisama_trace", 2
"""Marks native JSON. Version 1 had no mark, and kept only metadata, spans and agents."""
_SINCE_VERSION_2 = ("format", "file", "warnings", "incomplete", "facts")


@dataclass
class TraceMetadata(Stored):
    """Whose run it was, and where."""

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
    format: str = NATIVE
    """The name of the reader that first read it, which decides the rules that apply."""
    file: str | None = None
    warnings: list[str] = field(default_factory=list)
    """Parts of the input that could not be read."""
    incomplete: str | None = None
    """Why too little of the input was understood for a result without findings to mean anything."""
    facts: Any = field(default=None, metadata=TRANSIENT, repr=False, compare=False)
    """What a reader leaves for its format's rules, of the type that `Reader.facts` declares."""
    live: Live | None = field(default=None, metadata=TRANSIENT, repr=False, compare=False)
    """Set while the guard judges a step. The spans are then the latest ones of the run so far."""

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

    def to_dict(self) -> dict[str, Any]:
        facts = pack_facts(self.facts, self.spans, self.agents)
        return {VERSION_KEY: VERSION, **super().to_dict(), "facts": facts}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Trace":
        """The facts stay packed until the trace is analysed or passed to `load_trace`."""
        given = data if isinstance(data, dict) else {}
        _require_known_version(given.get(VERSION_KEY, VERSION))
        if given and VERSION_KEY not in given:
            # Version 1 had no such fields, so here they are its writer's own.
            data = {key: item for key, item in given.items() if key not in _SINCE_VERSION_2}
        trace = super().from_dict(data)
        for span, stored in zip(trace.spans, data.get("spans") or (), strict=True):
            unmark_call(span, stored)
        if trace.format != NATIVE:
            trace.facts = StoredFacts(data.get("facts"))
        return trace

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), default=str)

    @classmethod
    def from_json(cls, json_str: str) -> "Trace":
        return cls.from_dict(json.loads(json_str))


def _require_known_version(version: object) -> None:
    if str(version) not in (str(VERSION), f"{VERSION}.0"):
        raise TraceError(
            f"`{VERSION_KEY}` is {version}, and this release reads native traces up to version "
            f"{VERSION}; upgrade Pisama, or convert the original log again"
        )
