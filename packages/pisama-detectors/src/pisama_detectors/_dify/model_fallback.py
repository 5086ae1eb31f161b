import re
from collections.abc import Iterator

from pisama._model import Issue, Trace, detector, text_of
from pisama._readers._builder import Record, object_at, pick
from pisama_detectors._dify._facts import Facts, Finding, facts_of, issues

_RELEASE = r"-(?:latest|preview|[\d-]{3,10})$"


@detector(
    fix="Correct the cause in the node's error, often a key, a quota or the network. Turn on "
    "retries, and have the fail branch report that it was taken.",
    formats=("dify",),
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
    findings = [*facts.faults("other"), *_substitutions(facts)]
    if not findings and facts.run and facts.run.record["status"] == "partial-succeeded":
        if not any(node.fault for node in facts.nodes):
            findings.append(("The run went on past a node that failed", 45, [facts.run.span]))
    elif not findings:
        facts.require_nodes()
    return issues("dify_model_fallback", findings)


def _model(values: Record) -> str:
    model = pick(values, "actual_model", "model_name", "model")
    return text_of(object_at(model).get("name") if isinstance(model, dict) else model)


def _family(model: str) -> str:
    return re.sub(_RELEASE, "", model.lower().rpartition("/")[2])


def _substitutions(facts: Facts) -> Iterator[Finding]:
    for node in facts.of_kind("llm"):
        # In a real run, `inputs` holds the user's own variables.
        asked = _model(node.part("inputs") if facts.summarised else facts.design(node))
        used = _model(node.part("process_data") | node.metadata) or _model(node.part("outputs"))
        if asked and used and _family(asked) != _family(used):
            yield f"{node.label} asks for {asked}, but {used} answered", 50, [node.span]
        elif reason := text_of(node.metadata.get("model_fallback_reason")):
            yield f"{node.label} fell back to another model: {reason[:120]}", 50, [node.span]
