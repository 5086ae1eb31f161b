"""Local failure detection for AI agents, with no model calls."""

from typing import TYPE_CHECKING

from pisama._lazy import lazy_exports
from pisama._model import (
    Abstain,
    Action,
    Agent,
    AgentOutcome,
    Detector,
    Event,
    Issue,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    TraceError,
    TraceMetadata,
    Usage,
    detector,
)

if TYPE_CHECKING:
    from pisama._engine.analysis import AnalyzeResult, analyze, async_analyze
    from pisama._engine.loading import load_trace
    from pisama._readers.source import Reader, Source
    from pisama._text.evidence import cite
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "._engine.analysis": "AnalyzeResult analyze async_analyze",
            "._engine.loading": "load_trace",
            "._readers.source": "Reader Source",
            "._text.evidence": "cite",
        },
    )

__version__ = "1.0.0"
__all__ = [
    "Abstain",
    "Action",
    "Agent",
    "AgentOutcome",
    "AnalyzeResult",
    "Detector",
    "Event",
    "Issue",
    "Platform",
    "Reader",
    "Source",
    "Span",
    "SpanKind",
    "SpanStatus",
    "Trace",
    "TraceError",
    "TraceMetadata",
    "Usage",
    "__version__",
    "analyze",
    "async_analyze",
    "cite",
    "detector",
    "load_trace",
]
