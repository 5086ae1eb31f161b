"""The module of each public name, so that it is imported on use."""

from pisama_detectors._rules import RULES

HOMES = {
    f"._{family}._api": " ".join(f"detect_{rule.name}" for rule in RULES if family in rule.formats)
    for family in ("dify", "langgraph", "n8n", "openclaw")
} | {
    "._hallucination": "HallucinationSource detect_hallucination",
    "._injection": "detect_injection",
    "._langgraph._recorder": "record_langgraph",
    "._overflow": "calculate_cost detect_overflow",
    "._records": "detect_context_pressure detect_convergence detect_coordination"
    " detect_corruption detect_decomposition detect_loop detect_workflow",
    "._registry": "DETECTOR_REGISTRY run_all_detectors",
    "._texts": "detect_communication detect_completion detect_context_neglect"
    " detect_derailment detect_persona_drift detect_specification detect_withholding",
}
