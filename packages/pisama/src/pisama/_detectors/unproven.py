"""Names that callers may ask for, for failures that a trace cannot prove. They always abstain."""

from pisama._model import Abstain, Detector, Issue, Trace

# What a trace lacks, and what to use in its place.
_GAPS = {
    "approval_bypass": ("which actions need approval", "`check_compliance` with your rules"),
    "critic_quality": ("whether a review was right", "`unsupported_report` or `false_success`"),
    "entity_confusion": ("which entity was meant", "`hallucination`"),
    "exploration_safety": ("which actions were trials", "`destructive_command`"),
    "mcp_protocol": ("the MCP messages behind a call", "`tool_failure_cascade`"),
    "memory_staleness": ("when a remembered fact stopped being true", "`context_neglect`"),
    "model_selection": ("how another model would have done", "`cost`"),
    "parallel_consistency": ("which parallel results must agree", "`write_conflict`"),
    "propagation": ("which later steps relied on a wrong fact", "`hallucination`"),
    "reasoning_consistency": ("whether a change of mind was justified", "`false_success`"),
    "routing": ("which agent was the right one", "`coordination`"),
    "task_starvation": ("the tasks that waited and never ran", "`completion`"),
    "workflow": (
        "the paths that were not taken",
        "`pisama_detectors.detect_workflow` on the graph",
    ),
}


def _abstainer(name: str, gap: str, instead: str) -> Detector:
    def abstain(trace: Trace) -> list[Issue]:
        raise Abstain(f"a trace does not show {gap}; use {instead}")

    doc = f"Always abstains: a trace does not show {gap}."
    return Detector(name, abstain, doc, f"Use {instead}.", default=False)


# The registry finds detectors among a module's attributes.
globals().update({name: _abstainer(name, *entry) for name, entry in _GAPS.items()})
