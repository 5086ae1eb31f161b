"""Errors, both those that stop an execution and those that it hides."""

from collections.abc import Iterator

from pisama._model import Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._n8n._facts import Facts, facts_of
from pisama_detectors._n8n._faults import Fate, faults

_REMEDIES = {
    Fate.PASSED_ON: 'Set On Error to "Continue (using error output)" and wire that to a handler.',
    Fate.DROPPED: "Wire the node's error output to a node that records or reports the failure.",
    Fate.ERASED: "End the error branch with a node that reports the failure, or Stop and Error.",
    Fate.REFUSED: "If refusing is routine, answer with Respond to Webhook instead of failing.",
    Fate.HANDLED: "Nothing is needed unless it happens often.",
}


@detector(
    fix="Open the execution at that node and correct its input or settings.",
    formats=("n8n",),
    defers_to=("n8n_timeout", "n8n_resource", "n8n_schema"),
)
def n8n_error(trace: Trace) -> Iterator[Issue]:
    """A node failed, whether or not the execution says so.

    Catches: a failed or crashed execution; an error item that leaves by a success output; an
    error output that is wired to nothing, or whose branch ends the run with an empty result.
    Stop and Error is a warning.

    Proof: the node's run and its error message.

    Leaves alone: an error that a handler takes or that the next If, Switch or Filter tests for;
    a node that returns a field named `error` by design; a tool error that its agent recovers
    from; a run that a person cancelled. In a workflow, missing error handling is advice.
    """
    facts = facts_of(trace)
    if not facts.execution:
        yield from _advice(facts)
    elif found := faults(facts):
        yield from (fault.issue("n8n_error", _REMEDIES.get(fault.fate)) for fault in found)
    else:
        facts.execution.require_runs()


def _advice(facts: Facts) -> Iterator[Issue]:
    workflow = facts.workflow
    for name, node in workflow.nodes.items():
        if node.has_error_output and not any(workflow.outputs[name]):
            summary = f'Node "{name}" would drop failed items: its error output is not wired'
            evidence = [cite(facts.spans[name], "the node continues on error")]
            yield Issue("n8n_error", summary, 30, 0.9, evidence, _REMEDIES[Fate.DROPPED])
    kinds = {node.kind for node in workflow.nodes.values()}
    if not workflow.settings.get("errorWorkflow") and "errorTrigger" not in kinds:
        summary = "No error workflow is set, so nobody is told when an execution fails"
        evidence = [cite(None, "the settings have no errorWorkflow")]
        yield Issue("n8n_error", summary, 10, 0.9, evidence, "Choose one in the settings.")
