"""Data that does not fit the node that gets it."""

import re
from collections.abc import Iterator
from http import HTTPStatus
from itertools import zip_longest
from typing import NamedTuple

from pisama.plugin import Issue, Level, SpanStatus, Trace, detector, excerpt, text_of
from pisama.plugin.graphs import from_edges, reachable
from pisama.plugin.readers import count, listed, object_at, objects
from pisama_detectors._dify._facts import Design, Facts, NodeRun, facts_of
from pisama_detectors._dify._faults import Fault, failures
from pisama_detectors._dify._findings import Finding, as_issues

_TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_BUILT_IN_SCOPES = ("sys", "env", "conversation", "rag")
_REFERENCE = re.compile(r"\{\{#(\w{1,50})\.[\w.]{1,300}#\}\}")
_TEMPLATES = ("answer", "prompt_template", "tool_parameters", "url", "headers", "params")
_SELECTORS = ("iterator_selector", "output_selector", "query_variable_selector")
_TESTED_BY_THE_APP = Level.ADVICE - 5
_DESIGN_FAULT = Level.WARNING + 10


class _Misfit(NamedTuple):
    words: str
    variable: str = ""
    """The output that shows it, which an If/Else could test."""


@detector(
    fix="Give each required parameter a value of its type, choose the variable again after "
    "replacing a node, and test status_code or __is_success with an If/Else before using a result."
)
def dify_tool_schema_mismatch(trace: Trace) -> list[Issue]:
    """A node gets or gives data that does not fit.

    Catches: an error about a parameter, a variable or a code node's outputs; an HTTP 4xx or 5xx,
    or a failed parameter extraction, that counts as success; inputs against `inputs.schema`. In
    an app, a required tool parameter with no value and a variable from a node that is gone.

    Proof: the node's error, status code or definition.

    Leaves alone: a result that an If/Else tests next, optional parameters, and nodes that are not
    connected. Errors of keys, quotas and networks go to `dify_model_fallback`.
    """
    facts = facts_of(trace)
    findings = [*failures(facts, Fault.DATA), *_false_successes(facts)]
    has_run = bool(facts.nodes or facts.run)
    if facts.settings and not has_run:
        findings += _design_faults(facts)
    elif not findings:
        facts.require_nodes()
    return as_issues("dify_tool_schema_mismatch", findings)


def _false_successes(facts: Facts) -> Iterator[Finding]:
    tested = _tested_variables(facts)
    for node, following in zip_longest(facts.nodes, facts.nodes[1:]):
        if node.span.status is not SpanStatus.OK:
            continue
        if not (misfit := _misfit(node)):
            continue
        if facts.designs:
            is_tested = f"{node.node_id}\n{misfit.variable}" in tested
        else:  # The conditions are unknown, so an If/Else that runs next is taken to test it.
            is_tested = bool(misfit.variable) and _is_if_else(following)
        yield Finding(
            summary=f"{node.label} {misfit.words}",
            severity=_TESTED_BY_THE_APP if is_tested else Level.FAILURE,
            spans=[node.span],
        )


def _is_if_else(node: NodeRun | None) -> bool:
    return node is not None and node.kind == "if-else"


def _misfit(node: NodeRun) -> _Misfit | None:
    outputs = node.part("outputs")
    if node.kind == "http-request":
        code = count(outputs, "status_code")
        if code >= HTTPStatus.BAD_REQUEST:
            return _Misfit(f"got HTTP {code}, which counts as success", variable="status_code")
    elif node.kind == "parameter-extractor":
        if outputs.get("__is_success") == 0:
            reason = excerpt(text_of(outputs.get("__reason")), 120)
            return _Misfit(f"extracted nothing: {reason}", variable="__is_success")
    elif node.kind == "tool" and (breaches := list(_against_schema(node))):
        return _Misfit("; ".join(breaches))
    return None


def _tested_variables(facts: Facts) -> set[str]:
    """The variables in the conditions of If/Else nodes: a node's id and a name, a line each."""
    return {
        text_of(listed(condition.get("variable_selector")))
        for design in facts.designs.values()
        for case in [design.data, *objects(design.data.get("cases"))]
        for condition in objects(case.get("conditions"))
    }


def _against_schema(tool: NodeRun) -> Iterator[str]:
    inputs = tool.part("inputs")
    schema = object_at(inputs, "schema")
    given = inputs | object_at(inputs.get("parameters") or inputs.get("arguments"))
    for name in listed(schema.get("required")):
        if given.get(str(name)) is None:
            yield f'lacks the required parameter "{name}"'
    for name, rule in object_at(schema, "properties").items():
        wanted = str(object_at(rule).get("type"))
        if wanted not in _TYPES or given.get(name) is None:
            continue
        if type(given[name]) not in _TYPES[wanted]:
            yield f'got a "{name}" that is not of type {wanted}'


def _design_faults(facts: Facts) -> Iterator[Finding]:
    for design in _connected(facts):
        label = f'Node "{design.span.name}"'
        for name in _unset_parameters(design):
            summary = f'{label} has no value for the required parameter "{name}"'
            yield Finding(summary=summary, severity=_DESIGN_FAULT, spans=[design.span])
        for source in _sources(design):
            if source not in facts.designs and source not in _BUILT_IN_SCOPES:
                summary = f"{label} reads from node {source}, which does not exist"
                yield Finding(summary=summary, severity=_DESIGN_FAULT, spans=[design.span])


def _connected(facts: Facts) -> list[Design]:
    """The nodes that a run can reach. The editor lets others lie about half made."""
    links = [(str(edge.get("source")), str(edge.get("target"))) for edge in facts.edges]
    links += [(design.parent, name) for name, design in facts.designs.items()]
    starts = [
        name
        for name, design in facts.designs.items()
        if design.kind.startswith(("start", "trigger"))
    ]
    reached = reachable(from_edges(links), starts)
    return [design for name, design in facts.designs.items() if name in reached]


def _unset_parameters(design: Design) -> Iterator[str]:
    data = design.data
    given = object_at(data, "tool_configurations") | object_at(data, "tool_parameters")
    for schema in objects(data.get("paramSchemas")):
        if not schema.get("required"):
            continue
        if schema.get("default") is not None:
            continue
        name = str(schema.get("name"))
        value = given.get(name)
        if isinstance(value, dict):
            value = value.get("value", value)
        if value in (None, "", []):
            yield name


def _sources(design: Design) -> Iterator[str]:
    """The nodes whose variables it reads."""
    data = design.data
    entries = []
    if design.kind == "end":
        entries = objects(data.get("outputs"))
    elif design.kind in ("code", "template-transform"):
        entries = objects(data.get("variables"))
    selectors = [entry.get("value_selector") for entry in entries]
    selectors += [data.get(key) for key in _SELECTORS]
    yield from (str(selector[0]) for selector in map(listed, selectors) if selector)
    yield from _REFERENCE.findall(text_of([data.get(key) for key in _TEMPLATES]))
