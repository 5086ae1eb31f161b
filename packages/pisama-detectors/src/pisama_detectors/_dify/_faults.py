"""The errors of a run, sorted so that one rule reports each."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from pisama.plugin import Level, SpanStatus
from pisama_detectors._dify._facts import Facts, NodeRun
from pisama_detectors._dify._findings import Finding

_LIMIT = re.compile(r"(?i)max(?:imum)?[ _](?:execution |call )?(?:steps|time|iterations?|depth)\b")
_BAD_DATA = re.compile(
    r"(?i)variable .{0,200}(?:does not exist|not found)|output .{0,100} (?:is not|is missing|must)"
    r"|not all output parameters|validation error|schema|type ?(?:error|mismatch)"
    r"|(?:missing|required|invalid|unexpected) (?:\w+ ){0,2}(?:param|arg|field|propert|type)"
    r"|(?:param|argument|field).{0,80}(?:required|missing|invalid|not found|must be|should be)"
)
_SURVIVED = Level.WARNING + 10
_FATAL = Level.FAILURE + 15


class Fault(Enum):
    LIMIT = auto()
    CLASSIFIER = auto()
    DATA = auto()
    OTHER = auto()


def failures(facts: Facts, fault: Fault) -> Iterator[Finding]:
    """The failures of one kind that stand at the end of the run."""
    latest = {node.node_id: node for node in facts.nodes if not node.container}
    ended_well = facts.run is not None and facts.run.span.status is SpanStatus.OK
    for node in _causes(facts):
        if _fault_of(node) is not fault:
            continue
        if not latest.get(node.node_id, node).span.failed:
            continue  # A retry succeeded.
        summary = f"{node.label} failed: {node.error}"
        if node.handled or ended_well:
            summary += "; the run went on without its result"
            yield Finding(summary=summary, severity=_SURVIVED, spans=[node.span])
        else:
            yield Finding(summary=summary, severity=_FATAL, spans=[node.span])


def _causes(facts: Facts) -> list[NodeRun]:
    """The last failure of each node; where no node explains a failed run, the run."""
    failed = {node.node_id: node for node in facts.nodes if node.span.failed}
    failed_within = {node.container for node in failed.values()}
    # A container fails with the node inside it, unless it has hit a limit of its own.
    causes = [
        node
        for node in failed.values()
        if node.node_id not in failed_within or _fault_of(node) is Fault.LIMIT
    ]
    is_explained = any(not node.handled for node in causes)
    if facts.run and facts.run.span.failed and not is_explained:
        causes.append(facts.run)
    return causes


def _fault_of(failed: NodeRun) -> Fault:
    error = failed.error
    if _LIMIT.search(error):
        return Fault.LIMIT
    if failed.kind == "question-classifier":
        return Fault.CLASSIFIER
    if failed.kind == "llm" and "variable" not in error.lower():
        return Fault.OTHER  # A provider's "invalid parameter" is not about the app's data.
    return Fault.DATA if _BAD_DATA.search(error) else Fault.OTHER
