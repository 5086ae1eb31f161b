"""Errors, both those that stop an execution and those that it hides."""

from collections.abc import Iterator

from pisama.plugin import Issue, Level, Trace, cite, detector
from pisama_detectors._n8n._facts import Facts, facts_of
from pisama_detectors._n8n._faults import Fate, faults

_NAME = "n8n_error"
_REMEDIES = {
    Fate.PASSED_ON: 'Set On Error to "Continue (using error output)" and wire that to a handler.',
    Fate.GAVE_UP: "Find the tool that keeps the agent busy, or raise Max Iterations. Version 3 of "
    "the AI Agent node fails at the limit; with an older one, test its output with an If.",
    Fate.ECHOED: "Mend the tool, and test the agent's output with an If before you use it.",
    Fate.DROPPED: "Wire the node's error output to a node that records or reports the failure.",
    Fate.ERASED: "End the error branch with a node that reports the failure, or Stop and Error.",
    Fate.REFUSED: "If refusing is routine, answer with Respond to Webhook instead of failing.",
    Fate.HANDLED: "Nothing is needed unless it happens often.",
}


@detector(
    fix="Open the execution at that node and correct its input or settings.",
    defers_to=("n8n_timeout", "n8n_resource", "n8n_schema"),
)
def n8n_error(trace: Trace) -> Iterator[Issue]:
    """A node failed, whether or not the execution says so.

    Catches: a failed or crashed execution; an error item that leaves by a success output; an
    error output that is wired to nothing, or whose branch ends the run with an empty result;
    an AI agent whose whole answer is the notice of its iteration limit, or a tool's error.
    Stop and Error is a warning.

    Proof: the node's run and its error message.

    Leaves alone: an error that a handler takes or that the next If, Switch or Filter tests for;
    a node that returns a field named `error` by design; a tool error that its agent recovers
    from; an answer that only mentions an error; a run that a person cancelled. In a workflow,
    missing error handling is advice.
    """
    facts = facts_of(trace)
    if not facts.execution:
        yield from _unwired_error_outputs(facts)
        yield from _no_error_workflow(facts)
    elif found := faults(facts):
        yield from (fault.issue(_NAME, _REMEDIES.get(fault.fate)) for fault in found)
    else:
        facts.execution.require_runs()


def _unwired_error_outputs(facts: Facts) -> Iterator[Issue]:
    for name, node in facts.workflow.nodes.items():
        only_first_output_is_wired = facts.workflow.outputs[name].keys() <= {0}
        if node.has_error_output and only_first_output_is_wired:
            yield Issue(
                type=_NAME,
                summary=f'Node "{name}" would drop failed items: its error output is not wired',
                severity=Level.ADVICE,
                confidence=0.9,
                evidence=[cite(facts.spans[name], "the node continues on error")],
                recommendation=_REMEDIES[Fate.DROPPED],
            )


def _no_error_workflow(facts: Facts) -> Iterator[Issue]:
    if facts.workflow.settings.get("errorWorkflow"):
        return
    if any(node.kind == "errorTrigger" for node in facts.workflow.nodes.values()):
        return  # It is its own error workflow.
    yield Issue(
        type=_NAME,
        summary="No error workflow is set, so nobody is told when an execution fails",
        severity=Level.ADVICE - 20,
        confidence=0.9,
        evidence=[cite(None, "the settings have no errorWorkflow")],
        recommendation="Choose one in the settings.",
    )
