"""Faults injected into tool calls, to see how an agent and its guard cope."""

from pisama.agents.chaos.config import ChaosConfig
from pisama.agents.chaos.experiments import (
    ChaosExperiment,
    ChaosResult,
    ContextTruncation,
    ErrorInjection,
    LatencyInjection,
    OutputCorruption,
    ToolFailure,
)

__all__ = [
    "ChaosConfig",
    "ChaosExperiment",
    "ChaosResult",
    "ContextTruncation",
    "ErrorInjection",
    "LatencyInjection",
    "OutputCorruption",
    "ToolFailure",
]
