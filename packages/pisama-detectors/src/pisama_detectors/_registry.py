"""The table of all detector functions, and one call that runs those that fit."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pisama_detectors
from pisama._text.masking import mask
from pisama._text.words import vocabulary

# Each function's required arguments, so that only those that can run are imported.
_GENERAL = {
    "loop": "states",
    "corruption": "prev_state current_state",
    "injection": "text",
    "hallucination": "output",
    "persona_drift": "agent_id persona_description output",
    "coordination": "messages",
    "overflow": "context output",
    "derailment": "task output",
    "context_neglect": "context output",
    "communication": "sender_message receiver_response",
    "specification": "user_intent task_specification",
    "decomposition": "task_description decomposition",
    "workflow": "nodes",
    "withholding": "agent_output internal_state",
    "completion": "task subtasks agent_output",
    "convergence": "metrics",
    "context_pressure": "states",
    "cost": "model input_tokens output_tokens",
}
_FRAMEWORKS = ("langgraph_", "dify_", "n8n_", "openclaw_")
_KEYS = [name.removeprefix("detect_") for name in pisama_detectors.__all__]
_BETA = vocabulary(
    """derailment communication workflow withholding completion context_pressure
    langgraph_edge_misroute langgraph_checkpoint_corruption langgraph_parallel_sync
    dify_classifier_drift dify_iteration_escape dify_tool_schema_mismatch dify_model_fallback
    n8n_complexity n8n_schema n8n_resource openclaw_session_loop openclaw_spawn_chain
    openclaw_channel_mismatch"""
)


@dataclass
class DetectorInfo:
    """An entry of `DETECTOR_REGISTRY`. Its function is imported on first use."""

    name: str
    tier: str
    certification_status: str = "uncertified"

    @property
    def function(self) -> Callable[..., Any]:
        public = "calculate_cost" if self.name == "cost" else f"detect_{self.name}"
        function: Callable[..., Any] = getattr(pisama_detectors, public)
        return function

    @property
    def description(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]


DETECTOR_REGISTRY = {
    name: DetectorInfo(name, "beta" if name in _BETA else "production")
    for name in [*_GENERAL, *(key for key in _KEYS if key.startswith(_FRAMEWORKS))]
}


def run_all_detectors(trace_data: Mapping[str, Any]) -> dict[str, Any]:
    """Run each detector whose required arguments are keys of `trace_data`.

    A detector that raises gives `{"error": text}`. A known `framework`, at the top level or
    inside `trace`, skips the other three families.
    """
    if not isinstance(trace_data, Mapping):
        raise TypeError(f"trace_data must be a mapping, not {type(trace_data).__name__}")
    families = _families(trace_data)
    results = {}
    for name, info in DETECTOR_REGISTRY.items():
        wanted = name in _GENERAL or name.startswith(families)
        if wanted and all(key in trace_data for key in _GENERAL.get(name, "trace").split()):
            try:
                keys = inspect.signature(info.function).parameters.keys() & trace_data.keys()
                results[name] = info.function(**{key: trace_data[key] for key in keys})
            except Exception as error:
                results[name] = {"error": mask(str(error))}
    return results


def _families(trace_data: Mapping[str, Any]) -> tuple[str, ...]:
    for holder in (trace_data, trace_data.get("trace")):
        named = holder.get("framework") if isinstance(holder, Mapping) else None
        if isinstance(named, str) and (prefix := f"{named.strip().lower()}_") in _FRAMEWORKS:
            return (prefix,)
    return _FRAMEWORKS
