"""Typed detector functions, and the LangGraph, Dify, n8n and OpenClaw families."""

from typing import TYPE_CHECKING

from pisama.plugin.exports import lazy_exports
from pisama_detectors._homes import HOMES

if TYPE_CHECKING:
    from pisama_detectors._dify._api import (
        detect_dify_classifier_drift,
        detect_dify_iteration_escape,
        detect_dify_model_fallback,
        detect_dify_rag_poisoning,
        detect_dify_tool_schema_mismatch,
        detect_dify_variable_leak,
    )
    from pisama_detectors._hallucination import HallucinationSource, detect_hallucination
    from pisama_detectors._injection import detect_injection
    from pisama_detectors._langgraph._api import (
        detect_langgraph_checkpoint_corruption,
        detect_langgraph_edge_misroute,
        detect_langgraph_parallel_sync,
        detect_langgraph_recursion,
        detect_langgraph_state_corruption,
        detect_langgraph_tool_failure,
    )
    from pisama_detectors._langgraph._recorder import record_langgraph
    from pisama_detectors._n8n._api import (
        detect_n8n_complexity,
        detect_n8n_cycle,
        detect_n8n_error,
        detect_n8n_resource,
        detect_n8n_schema,
        detect_n8n_timeout,
    )
    from pisama_detectors._openclaw._api import (
        detect_openclaw_channel_mismatch,
        detect_openclaw_elevated_risk,
        detect_openclaw_sandbox_escape,
        detect_openclaw_session_loop,
        detect_openclaw_spawn_chain,
        detect_openclaw_tool_abuse,
    )
    from pisama_detectors._overflow import calculate_cost, detect_overflow
    from pisama_detectors._records import (
        detect_context_pressure,
        detect_convergence,
        detect_coordination,
        detect_corruption,
        detect_decomposition,
        detect_loop,
        detect_workflow,
    )
    from pisama_detectors._registry import DETECTOR_REGISTRY, run_all_detectors
    from pisama_detectors._texts import (
        detect_communication,
        detect_completion,
        detect_context_neglect,
        detect_derailment,
        detect_persona_drift,
        detect_specification,
        detect_withholding,
    )

__version__ = "0.3.10"
__all__ = [
    "DETECTOR_REGISTRY",
    "HallucinationSource",
    "__version__",
    "calculate_cost",
    "detect_communication",
    "detect_completion",
    "detect_context_neglect",
    "detect_context_pressure",
    "detect_convergence",
    "detect_coordination",
    "detect_corruption",
    "detect_decomposition",
    "detect_derailment",
    "detect_dify_classifier_drift",
    "detect_dify_iteration_escape",
    "detect_dify_model_fallback",
    "detect_dify_rag_poisoning",
    "detect_dify_tool_schema_mismatch",
    "detect_dify_variable_leak",
    "detect_hallucination",
    "detect_injection",
    "detect_langgraph_checkpoint_corruption",
    "detect_langgraph_edge_misroute",
    "detect_langgraph_parallel_sync",
    "detect_langgraph_recursion",
    "detect_langgraph_state_corruption",
    "detect_langgraph_tool_failure",
    "detect_loop",
    "detect_n8n_complexity",
    "detect_n8n_cycle",
    "detect_n8n_error",
    "detect_n8n_resource",
    "detect_n8n_schema",
    "detect_n8n_timeout",
    "detect_openclaw_channel_mismatch",
    "detect_openclaw_elevated_risk",
    "detect_openclaw_sandbox_escape",
    "detect_openclaw_session_loop",
    "detect_openclaw_spawn_chain",
    "detect_openclaw_tool_abuse",
    "detect_overflow",
    "detect_persona_drift",
    "detect_specification",
    "detect_withholding",
    "detect_workflow",
    "record_langgraph",
    "run_all_detectors",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, HOMES)
