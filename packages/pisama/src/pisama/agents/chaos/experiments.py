"""The kinds of fault."""

from pisama._chaos.experiments import (
    ChaosExperiment,
    ChaosResult,
    ContextTruncation,
    ErrorInjection,
    LatencyInjection,
    OutputCorruption,
    ToolFailure,
)

__all__ = [
    "ChaosExperiment",
    "ChaosResult",
    "ContextTruncation",
    "ErrorInjection",
    "LatencyInjection",
    "OutputCorruption",
    "ToolFailure",
]
