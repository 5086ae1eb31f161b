"""The types that readers make and detectors read."""

from pisama._model.agent import Agent, AgentOutcome
from pisama._model.detector import Abstain, Detector, Listing, Watcher, detector
from pisama._model.errors import TraceError, require_text
from pisama._model.issue import Evidence, Issue, Outcome, usage_by_model
from pisama._model.levels import Level
from pisama._model.live import LIVE_MOMENTS, Live, Moment, RuleOptions
from pisama._model.span import (
    MAIN_AGENT,
    Event,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    Usage,
    text_of,
)
from pisama._model.times import UNTIMED, parse_time
from pisama._model.tools import Action
from pisama._model.trace import Trace, TraceMetadata

__all__ = [
    "LIVE_MOMENTS",
    "MAIN_AGENT",
    "UNTIMED",
    "Abstain",
    "Action",
    "Agent",
    "AgentOutcome",
    "Detector",
    "Event",
    "Evidence",
    "Issue",
    "Level",
    "Listing",
    "Live",
    "Moment",
    "Outcome",
    "Platform",
    "RuleOptions",
    "Span",
    "SpanKind",
    "SpanStatus",
    "Trace",
    "TraceError",
    "TraceMetadata",
    "Usage",
    "Watcher",
    "detector",
    "parse_time",
    "require_text",
    "text_of",
    "usage_by_model",
]
