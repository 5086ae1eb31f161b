"""Question classifiers that do not classify."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pisama.plugin import Issue, Level, SpanStatus, Trace, detector, excerpt, text_of
from pisama.plugin.readers import objects, pick
from pisama_detectors._dify._facts import Facts, NodeRun, facts_of
from pisama_detectors._dify._faults import Fault, failures
from pisama_detectors._dify._findings import Finding, as_issues

_CLASSIFIER = "question-classifier"
_LEAST_CONFIDENCE = 0.5
_ENOUGH_QUERIES = 5
_FIRST_CLASS_ID = "1"
"""What the editor gives the first class."""


@detector(
    fix="Use a model that returns JSON reliably, describe the classes so that they do not overlap, "
    "and put a catch-all class first: Dify takes the first class when it cannot read the answer."
)
def dify_classifier_drift(trace: Trace) -> list[Issue]:
    """A question classifier fails, or does not tell questions apart.

    Catches: a failed classifier; a branch that is not the one for the chosen class; one query in
    two classes; five or more different queries that all take the first class. Where the caller
    records it, a confidence under 0.5.

    Proof: the classifier's runs. Pass several runs in one list or file to compare them.

    Leaves alone: a deliberate "other" class, and a few runs in the first class.
    """
    facts = facts_of(trace)
    facts.require_nodes()
    findings = [
        *failures(facts, Fault.CLASSIFIER),
        *_doubts(facts),
        *_wrong_branches(facts),
        *_contradictions(facts),
        *_always_the_first_class(facts),
    ]
    return as_issues("dify_classifier_drift", findings)


def _chosen_class(node: NodeRun) -> str:
    return text_of(pick(node.part("outputs"), "class_id", "class_name", "category", "class"))


def _doubts(facts: Facts) -> Iterator[Finding]:
    for node in facts.of_kind(_CLASSIFIER):
        confidence = node.part("outputs").get("confidence")
        if isinstance(confidence, int | float) and confidence < _LEAST_CONFIDENCE:
            yield Finding(
                summary=f'{node.label} chose "{_chosen_class(node)}" with confidence {confidence}',
                severity=Level.WARNING + 5,
                spans=[node.span],
            )


def _wrong_branches(facts: Facts) -> Iterator[Finding]:
    classes_leading_to, nodes_leading_to = defaultdict(set), defaultdict(set)
    for edge in facts.edges:
        target = str(edge.get("target"))
        classes_leading_to[target].add(str(edge.get("sourceHandle")))
        nodes_leading_to[target].add(str(edge.get("source")))
    for node, following in pairwise(node for node in facts.nodes if not node.container):
        chosen = text_of(node.part("outputs").get("class_id"))
        if node.kind != _CLASSIFIER or not chosen:
            continue
        if node.handled:
            continue  # Its fail branch ran.
        if nodes_leading_to[following.node_id] != {node.node_id}:
            continue  # Another node may have led there.
        if chosen not in classes_leading_to[following.node_id]:
            yield Finding(
                summary=f'{node.label} chose class {chosen}, but "{following.span.name}" ran',
                severity=Level.FAILURE + 5,
                spans=[node.span, following.span],
            )


def _classified(facts: Facts) -> Iterator[tuple[str, NodeRun]]:
    """Each query that was given a class, in all runs of the input."""
    for run in facts.batch:
        for node in run.of_kind(_CLASSIFIER):
            if node.span.status is not SpanStatus.OK:
                continue
            query = text_of(pick(node.part("inputs"), "query", "text", "input")).strip().lower()
            if query and _chosen_class(node):
                yield query, node


def _contradictions(facts: Facts) -> Iterator[Finding]:
    first_answers: dict[tuple[str, str], NodeRun] = {}
    for query, node in _classified(facts):
        # A caller's list gives each run of a classifier an id of its own.
        classifier = "" if facts.summarised else node.node_id
        first = first_answers.setdefault((classifier, query), node)
        if _chosen_class(first) != _chosen_class(node):
            yield Finding(
                summary=f'{node.label} put "{excerpt(query, 60)}" in two different classes',
                severity=Level.WARNING + 10,
                spans=[node.span, first.span],
            )


def _always_the_first_class(facts: Facts) -> Iterator[Finding]:
    answers: dict[str, dict[str, NodeRun]] = defaultdict(dict)
    for query, node in _classified(facts):
        answers[node.node_id][query] = node
    for by_query in answers.values():
        nodes = list(by_query.values())
        if len(nodes) < _ENOUGH_QUERIES:
            continue
        first_class = _names_of_first_class(facts, nodes[0])
        if all(_chosen_class(node) in first_class for node in nodes):
            yield Finding(
                summary=f"{nodes[0].label} took its first class for all {len(nodes)} queries",
                severity=Level.WARNING + 15,
                spans=[node.span for node in nodes],
            )


def _names_of_first_class(facts: Facts, classifier: NodeRun) -> set[str]:
    classes = objects(facts.design(classifier).get("classes"))
    first = classes[0] if classes else {}
    return {text_of(first.get("id", _FIRST_CLASS_ID)), text_of(first.get("name"))}
