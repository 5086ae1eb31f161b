"""What a package needs to add rules, readers or a command to Pisama.

This module has the model and what every rule uses. Its submodules have the rest, by subject.
"""

from typing import TYPE_CHECKING

from pisama._lazy import lazy_exports
from pisama._model import (
    MAIN_AGENT,
    UNTIMED,
    Abstain,
    Action,
    Agent,
    AgentOutcome,
    Detector,
    Evidence,
    Issue,
    Level,
    Listing,
    Live,
    Moment,
    Outcome,
    Platform,
    RuleOptions,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    TraceError,
    TraceMetadata,
    Usage,
    Watcher,
    detector,
    parse_time,
    require_text,
    text_of,
)
from pisama._model.errors import require_shallow
from pisama._model.patterns import LazyPattern
from pisama._model.times import now
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.masking import mask, sensitive

if TYPE_CHECKING:
    from pisama._readers.source import Reader, Source
else:
    __getattr__ = lazy_exports(__name__, {"pisama._readers.source": "Reader Source"})

__all__ = [
    "MAIN_AGENT",
    "UNTIMED",
    "Abstain",
    "Action",
    "Agent",
    "AgentOutcome",
    "Detector",
    "Evidence",
    "Issue",
    "LazyPattern",
    "Level",
    "Listing",
    "Live",
    "Moment",
    "Outcome",
    "Platform",
    "Reader",
    "RuleOptions",
    "Source",
    "Span",
    "SpanKind",
    "SpanStatus",
    "Trace",
    "TraceError",
    "TraceMetadata",
    "Usage",
    "Watcher",
    "cite",
    "describe",
    "detector",
    "excerpt",
    "mask",
    "now",
    "parse_time",
    "require_shallow",
    "require_text",
    "sensitive",
    "text_of",
]
