"""This package's rules, for the registry. Each is imported when a trace of its format is judged."""

from pisama.plugin import Listing

_BY_FORMAT = {
    "dify": [
        "classifier_drift",
        "iteration_escape",
        "model_fallback",
        "rag_poisoning",
        "tool_schema_mismatch",
        "variable_leak",
    ],
    "langgraph": [
        "checkpoint_corruption",
        "edge_misroute",
        "parallel_sync",
        "recursion",
        "state_corruption",
        "tool_failure",
    ],
    "n8n": ["complexity", "cycle", "error", "resource", "schema", "timeout"],
    "openclaw": [
        "channel_mismatch",
        "elevated_risk",
        "sandbox_escape",
        "session_loop",
        "spawn_chain",
        "tool_abuse",
    ],
}

RULES = [
    Listing(f"{family}_{name}", f"pisama_detectors._{family}.{name}", formats=(family,))
    for family, names in _BY_FORMAT.items()
    for name in names
]
