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
    Evidence,
    Issue,
    Level,
    Moment,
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
    from pisama._engine.batch import analyze_many
    from pisama._engine.job import FileResult
    from pisama._engine.loading import load_trace
    from pisama._readers.source import Reader, Source
    from pisama._reports.scrub import scrub_file
    from pisama._text.evidence import cite
    from pisama._text.scrubbing import ScrubReport, scrub_trace
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "._engine.analysis": "AnalyzeResult analyze async_analyze",
            "._engine.loading": "load_trace",
            "._readers.source": "Reader Source",
            "._engine.batch": "analyze_many",
            "._engine.job": "FileResult",
            "._reports.scrub": "scrub_file",
            "._text.evidence": "cite",
            "._text.scrubbing": "ScrubReport scrub_trace",
        },
    )

__version__ = "1.1.0"
__all__ = [
    "Abstain",
    "Action",
    "Agent",
    "AgentOutcome",
    "AnalyzeResult",
    "Detector",
    "Event",
    "Evidence",
    "FileResult",
    "Issue",
    "Level",
    "Moment",
    "Platform",
    "Reader",
    "ScrubReport",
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
    "analyze_many",
    "async_analyze",
    "cite",
    "detector",
    "load_trace",
    "scrub_file",
    "scrub_trace",
]
