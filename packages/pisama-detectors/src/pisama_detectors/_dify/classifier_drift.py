from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pisama._model import Issue, SpanStatus, Trace, detector, text_of
from pisama._readers._builder import object_at, objects, pick
from pisama._text.evidence import excerpt
from pisama_detectors._dify._facts import Facts, Finding, NodeRun, facts_of, issues

_KIND = "question-classifier"
_ENOUGH_QUERIES = 5


@detector(
    fix="Use a model that returns JSON reliably, describe the classes so that they do not overlap, "
    "and put a catch-all class first: Dify takes the first class when it cannot read the answer.",
    formats=("dify",),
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
    findings = [*facts.faults("classifier"), *_doubts(facts), *_wrong_branches(facts)]
    return issues("dify_classifier_drift", [*findings, *_across_runs(facts)])


def _class(node: NodeRun) -> str:
    return text_of(pick(node.part("outputs"), "class_id", "class_name", "category", "class"))


def _doubts(facts: Facts) -> Iterator[Finding]:
    for node in facts.of_kind(_KIND):
        confidence, chosen = node.part("outputs").get("confidence"), _class(node)
        if isinstance(confidence, int | float) and confidence < 0.5:
            yield f'{node.label} chose "{chosen}" with confidence {confidence}', 45, [node.span]


def _wrong_branches(facts: Facts) -> Iterator[Finding]:
    handles, sources = defaultdict(set), defaultdict(set)
    for edge in facts.edges:
        handles[str(edge.get("target"))].add(str(edge.get("sourceHandle")))
        sources[str(edge.get("target"))].add(str(edge.get("source")))
    for node, after in pairwise(node for node in facts.nodes if not node.container):
        chosen = text_of(node.part("outputs").get("class_id"))
        only_way_in = node.kind == _KIND and sources[after.node_id] == {node.node_id}
        if chosen and only_way_in and not node.handled and chosen not in handles[after.node_id]:
            summary = f'{node.label} chose class {chosen}, but "{after.span.name}" ran'
            yield summary, 65, [node.span, after.span]


def _across_runs(facts: Facts) -> Iterator[Finding]:
    by_query: dict[tuple[str, str], NodeRun] = {}
    by_node: dict[str, dict[str, NodeRun]] = defaultdict(dict)
    for node in (node for run in facts.batch for node in run.of_kind(_KIND)):
        query = text_of(pick(node.part("inputs"), "query", "text", "input")).strip().lower()
        if query and _class(node) and node.span.status is SpanStatus.OK:
            by_node[node.node_id][query] = node
            # A caller's list gives each run of a classifier an id of its own.
            other = by_query.setdefault(("" if facts.summarised else node.node_id, query), node)
            if _class(other) != _class(node):
                summary = f'{node.label} put "{excerpt(query, 60)}" in two different classes'
                yield summary, 50, [node.span, other.span]
    for queries in by_node.values():
        nodes = list(queries.values())
        first = object_at(next(iter(objects(facts.design(nodes[0]).get("classes"))), None))
        # The editor gives the first class the id 1.
        names = {text_of(first.get("id", "1")), text_of(first.get("name"))}
        if len(nodes) >= _ENOUGH_QUERIES and all(_class(node) in names for node in nodes):
            summary = f"{nodes[0].label} took its first class for all {len(nodes)} queries"
            yield summary, 55, [node.span for node in nodes]
