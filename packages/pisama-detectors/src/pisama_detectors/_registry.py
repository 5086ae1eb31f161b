"""The table of all detector functions, and one call that runs those that fit."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from itertools import starmap
from typing import Any

from pisama.plugin import mask
from pisama.plugin.words import vocabulary
from pisama_detectors._homes import HOMES

_FRAMEWORKS = ("langgraph_", "dify_", "n8n_", "openclaw_")
_BETA = vocabulary(
    """derailment communication workflow withholding completion context_pressure
    langgraph_edge_misroute langgraph_checkpoint_corruption langgraph_parallel_sync
    dify_classifier_drift dify_iteration_escape dify_tool_schema_mismatch dify_model_fallback
    n8n_complexity n8n_schema n8n_resource openclaw_session_loop openclaw_spawn_chain
    openclaw_channel_mismatch"""
)


@dataclass
class DetectorInfo:
    name: str
    description: str
    function: Callable[..., Any]
    tier: str
    certification_status: str = "uncertified"


def _entry(public: str, module: str) -> DetectorInfo:
    name, function = public.partition("_")[2], getattr(import_module(module, __package__), public)
    description = (function.__doc__ or "").partition("\n")[0]
    return DetectorInfo(name, description, function, "beta" if name in _BETA else "production")


_FUNCTIONS = sorted(
    (name, module)
    for module, names in HOMES.items()
    for name in names.split()
    if name.startswith(("detect_", "calculate_"))
)
DETECTOR_REGISTRY = {info.name: info for info in starmap(_entry, _FUNCTIONS)}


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
        if name.startswith(_FRAMEWORKS) and not name.startswith(families):
            continue
        parameters = inspect.signature(info.function).parameters
        if all(key in trace_data for key, each in parameters.items() if each.default is each.empty):
            arguments = {key: trace_data[key] for key in parameters if key in trace_data}
            try:
                results[name] = info.function(**arguments)
            except Exception as error:
                results[name] = {"error": mask(str(error))}
    return results


def _families(trace_data: Mapping[str, Any]) -> tuple[str, ...]:
    for holder in (trace_data, trace_data.get("trace")):
        named = holder.get("framework") if isinstance(holder, Mapping) else None
        if isinstance(named, str) and (prefix := f"{named.strip().lower()}_") in _FRAMEWORKS:
            return (prefix,)
    return _FRAMEWORKS
