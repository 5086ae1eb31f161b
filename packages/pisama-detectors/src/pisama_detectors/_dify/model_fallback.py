"""Failed nodes, and models that stood in for others."""

import re
from collections.abc import Iterator

from pisama.plugin import Issue, Level, Trace, detector, text_of
from pisama.plugin.readers import Record, pick
from pisama_detectors._dify._facts import Facts, NodeRun, facts_of
from pisama_detectors._dify._faults import Fault, failures
from pisama_detectors._dify._findings import Finding, as_issues

_NAME = "dify_model_fallback"
_RELEASE_SUFFIX = re.compile(r"-(?:latest|preview|[\d-]{3,10})$")
_LONGEST_REASON = 120


@detector(
    fix="Correct the cause in the node's error, often a key, a quota or the network. Turn on "
    "retries, and have the fail branch report that it was taken."
)
def dify_model_fallback(trace: Trace) -> list[Issue]:
    """A model or another node failed, with a fallback or without one.

    Catches: a failure that a default value or a fail branch hides; a model other than the one
    that the node asks for; any failed node or run that no other Dify detector explains.

    Proof: the node's error, or the two model names.

    Leaves alone: different models on different nodes, a dated release of the same model, a retry
    that succeeds, and a run that a person stopped.
    """
    facts = facts_of(trace)
    if findings := [*failures(facts, Fault.OTHER), *_substitutions(facts)]:
        return as_issues(_NAME, findings)
    if facts.run and facts.run.record["status"] == "partial-succeeded":
        return as_issues(_NAME, _unnamed_failure(facts, facts.run))
    facts.require_nodes()
    return []


def _unnamed_failure(facts: Facts, run: NodeRun) -> Iterator[Finding]:
    if any(node.span.failed for node in facts.nodes):
        return  # The rule for that node's kind of error reports it.
    summary = "The run went on past a node that failed"
    yield Finding(summary=summary, severity=Level.WARNING + 5, spans=[run.span])


def _substitutions(facts: Facts) -> Iterator[Finding]:
    for node in facts.of_kind("llm"):
        # In a real run, `inputs` holds the user's own variables.
        asked = _model(node.part("inputs") if facts.summarised else facts.design(node))
        used = _model(node.part("process_data") | node.metadata) or _model(node.part("outputs"))
        if _are_different_models(asked, used):
            summary = f"{node.label} asks for {asked}, but {used} answered"
        elif reason := text_of(node.metadata.get("model_fallback_reason")):
            summary = f"{node.label} fell back to another model: {reason[:_LONGEST_REASON]}"
        else:
            continue
        yield Finding(summary=summary, severity=Level.WARNING + 10, spans=[node.span])


def _model(values: Record) -> str:
    model = pick(values, "actual_model", "model_name", "model")
    return text_of(model.get("name") if isinstance(model, dict) else model)


def _are_different_models(asked: str, used: str) -> bool:
    if not (asked and used):
        return False
    return _without_release(asked) != _without_release(used)


def _without_release(model: str) -> str:
    """`openai/gpt-4o-2024-08-06` is `gpt-4o`."""
    return _RELEASE_SUFFIX.sub("", model.lower().rpartition("/")[2])
