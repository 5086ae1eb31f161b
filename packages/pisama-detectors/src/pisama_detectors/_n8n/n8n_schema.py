"""Data or nodes that are not where the workflow expects them."""

import re
from collections.abc import Iterator

from pisama._model import Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._n8n._facts import Facts, facts_of
from pisama_detectors._n8n._faults import Fate, faults

_WRONG_SHAPE = (
    r"(?i)cannot read propert|cannot destructure|cannot convert undefined|is not iterable"
    r"|wrong type: |conversion error: |must be of type|expects an? \w+ but we got"
    r"|referenced node (?:doesn't|does not) exist|paired item data|doesn't return items properly"
    r"|doesn't fit required format"
)
# `$('Name')` counts only before one of n8n's accessors, as scraping code has a `$` of its own.
_REFERENCE = (
    r"""\$(?:node\[|\()(?P<quote>["'`])(?P<name>[^\n\\$]{1,200}?)(?P=quote)"""
    r"(?:\]|\)\??\.(?:item|all\(|params|(?:first|last)\(\)\??\.(?:json|binary)))"
)
_CODE_KEYS = ("jsCode", "functionCode")
_RENAME = "Name an existing node there; it was probably renamed or deleted."


@detector(
    fix="Compare the node's input with what it expects, and check or default the field before it.",
    formats=("n8n",),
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
        yield from _connections(facts)
        yield from _references(facts)
        return
    facts.execution.require_runs()
    for fault in faults(facts):
        raised = fault.serious and fault.fate is not Fate.REFUSED
        if raised and re.search(_WRONG_SHAPE, fault.message):
            yield fault.issue("n8n_schema", _RENAME if "Referenced" in fault.message else None)


def _connections(facts: Facts) -> Iterator[Issue]:
    nodes = facts.workflow.nodes
    broken = [
        link for link in facts.workflow.links if not {link.source, link.target} <= nodes.keys()
    ]
    if broken:
        evidence = [
            cite(facts.spans.get(link.source), "a connection", f"{link.source} → {link.target}")
            for link in broken[:5]
        ]
        first = broken[0].target if broken[0].source in nodes else broken[0].source
        more = f", as do {len(broken) - 1} more" if broken[1:] else ""
        summary = f'A connection names a node that does not exist, "{first}"{more}'
        yield Issue("n8n_schema", summary, 60, 0.95, evidence, _RENAME)


def _references(facts: Facts) -> Iterator[Issue]:
    workflow = facts.workflow
    wired = {name for link in workflow.links for name in (link.source, link.target)}
    users: dict[str, dict[str, str]] = {}
    for name, node in workflow.nodes.items():
        if not node.disabled and (name in wired or not wired):
            for match in re.finditer(_REFERENCE, "\n".join(_scripts(node.parameters))):
                if match["name"] not in workflow.nodes:
                    users.setdefault(match["name"], {})[name] = match[0]
    for missing, quotes in users.items():
        evidence = [
            cite(facts.spans[name], f'"{name}" refers to it', quote, node=name)
            for name, quote in quotes.items()
        ]
        summary = f'Node "{next(iter(quotes))}" refers to "{missing}", which does not exist'
        yield Issue("n8n_schema", summary, 55, 0.85, evidence, _RENAME)


def _scripts(value: object, key: str = "") -> Iterator[str]:
    """The JavaScript in a node's parameters."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _scripts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _scripts(item)
    elif isinstance(value, str) and key in _CODE_KEYS:
        # In code, `{{ }}` is text, such as part of a workflow that the code builds.
        yield re.sub(r"(?s)(?<!\S)(?://[^\n]*|/\*.*?(?:\*/|$))|\{\{[^{}]*\}\}", "", value)
    elif isinstance(value, str) and value.startswith("="):
        yield from (part.partition("}}")[0] for part in value.split("{{")[1:])
