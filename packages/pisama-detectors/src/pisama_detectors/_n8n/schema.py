"""Data or nodes that are not where the workflow expects them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama.plugin import Issue, Level, Trace, cite, detector
from pisama_detectors._n8n._facts import Facts, facts_of
from pisama_detectors._n8n._faults import faults
from pisama_detectors._n8n._workflow import Node, Workflow

_NAME = "n8n_schema"
_WRONG_SHAPE = re.compile(
    r"(?i)cannot read propert|cannot destructure|cannot convert undefined|is not iterable"
    r"|wrong type: |conversion error: |must be of type|expects an? \w+ but we got"
    r"|referenced node (?:doesn't|does not) exist|paired item data|doesn't return items properly"
    r"|doesn't fit required format"
)
# `$('Name')` counts only before one of n8n's accessors, as scraping code has a `$` of its own.
_REFERENCE = re.compile(
    r"""\$(?:node\[|\()(?P<quote>["'`])(?P<name>[^\n\\$]{1,200}?)(?P=quote)"""
    r"(?:\]|\)\??\.(?:item|all\(|params|(?:first|last)\(\)\??\.(?:json|binary)))"
)
# In code, `{{ }}` is text, such as part of a workflow that the code builds.
_COMMENT_OR_TEMPLATE = re.compile(r"(?s)(?<!\S)(?://[^\n]*|/\*.*?(?:\*/|$))|\{\{[^{}]*\}\}")
_CODE_KEYS = ("jsCode", "functionCode")
_RENAME = "Name an existing node there; it was probably renamed or deleted."
_MOST_CITED = 5


@detector(
    fix="Compare the node's input with what it expects, and check or default the field before it."
)
def n8n_schema(trace: Trace) -> Iterator[Issue]:
    """A node met data of the wrong shape, or names a node that does not exist.

    Catches: in an execution, an error about a missing field, a wrong type or a missing node; in
    a workflow, a connection, an expression or code that names a missing node.

    Proof: the error message, or the reference itself.

    Leaves alone: any two node types wired together, as every node passes JSON items; disabled
    and unconnected nodes; comments in code; errors that a handler takes.
    """
    facts = facts_of(trace)
    if not facts.execution:
        yield from _broken_connections(facts)
        yield from _broken_references(facts)
        return
    facts.execution.require_runs()
    for fault in faults(facts):
        if fault.is_accident and _WRONG_SHAPE.search(fault.message):
            names_a_missing_node = "Referenced" in fault.message
            yield fault.issue(_NAME, _RENAME if names_a_missing_node else None)


def _broken_connections(facts: Facts) -> Iterator[Issue]:
    nodes = facts.workflow.nodes
    broken = [
        link for link in facts.workflow.links if not {link.source, link.target} <= nodes.keys()
    ]
    if not broken:
        return
    first, *others = broken
    missing = first.target if first.source in nodes else first.source
    more = f", as do {len(others)} more" if others else ""
    yield Issue(
        type=_NAME,
        summary=f'A connection names a node that does not exist, "{missing}"{more}',
        severity=Level.FAILURE,
        confidence=0.95,
        evidence=[
            cite(facts.spans.get(link.source), "a connection", f"{link.source} → {link.target}")
            for link in broken[:_MOST_CITED]
        ],
        recommendation=_RENAME,
    )


def _broken_references(facts: Facts) -> Iterator[Issue]:
    quotes_by_missing_node: dict[str, dict[str, str]] = defaultdict(dict)
    for node in _nodes_in_use(facts.workflow):
        for reference in _REFERENCE.finditer("\n".join(_scripts(node.parameters))):
            if reference["name"] not in facts.workflow.nodes:
                quotes_by_missing_node[reference["name"]][node.name] = reference[0]
    for missing, quotes in quotes_by_missing_node.items():
        yield Issue(
            type=_NAME,
            summary=f'Node "{next(iter(quotes))}" refers to "{missing}", which does not exist',
            severity=Level.WARNING + 15,
            confidence=0.85,
            evidence=[
                cite(facts.spans[name], f'"{name}" refers to it', quote, node=name)
                for name, quote in quotes.items()
            ],
            recommendation=_RENAME,
        )


def _nodes_in_use(workflow: Workflow) -> list[Node]:
    enabled = [node for node in workflow.nodes.values() if not node.disabled]
    if not workflow.links:
        return enabled
    connected = {name for link in workflow.links for name in (link.source, link.target)}
    return [node for node in enabled if node.name in connected]


def _scripts(value: object, key: str = "") -> Iterator[str]:
    """The JavaScript in a node's parameters."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _scripts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _scripts(item)
    elif isinstance(value, str) and key in _CODE_KEYS:
        yield _COMMENT_OR_TEMPLATE.sub("", value)
    elif isinstance(value, str) and value.startswith("="):  # n8n's mark of an expression.
        yield from (part.partition("}}")[0] for part in value.split("{{")[1:])
