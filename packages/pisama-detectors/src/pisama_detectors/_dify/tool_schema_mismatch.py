import re
from collections.abc import Iterator
from functools import cache

from pisama._model import Issue, SpanStatus, Trace, detector, text_of
from pisama._readers._builder import count, listed, object_at, objects
from pisama._text.evidence import excerpt
from pisama._text.graphs import from_edges, reachable
from pisama_detectors._dify._facts import Design, Facts, Finding, NodeRun, facts_of, issues

_TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_SCOPES = ("sys", "env", "conversation", "rag")
_REFERENCE = r"\{\{#(\w{1,50})\.[\w.]{1,300}#\}\}"
_TEMPLATES = ("answer", "prompt_template", "tool_parameters", "url", "headers", "params")


@detector(
    fix="Give each required parameter a value of its type, choose the variable again after "
    "replacing a node, and test status_code or __is_success with an If/Else before using a result.",
    formats=("dify",),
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
    findings = [*facts.faults("data"), *_false_successes(facts)]
    if facts.settings and not (facts.nodes or facts.run):
        findings += _design_faults(facts)
    elif not findings:
        facts.require_nodes()
    return issues("dify_tool_schema_mismatch", findings)


def _false_successes(facts: Facts) -> Iterator[Finding]:
    tested = cache(lambda: _tested(facts))
    for node, after in zip(facts.nodes, [*facts.nodes[1:], None], strict=False):
        outputs, name = node.part("outputs"), "status_code"
        if node.kind == "http-request" and (code := count(outputs, name)) >= 400:
            problem = f"got HTTP {code}, which counts as success"
        elif node.kind == "parameter-extractor" and outputs.get(name := "__is_success") == 0:
            problem = f"extracted nothing: {excerpt(text_of(outputs.get('__reason')), 120)}"
        elif not node.fault and (problem := "; ".join(_against_schema(node))):
            name = ""
        else:
            continue
        guarded = name and after and after.kind == "if-else" and not facts.designs
        if node.span.status is SpanStatus.OK:
            handled = guarded or f"{node.node_id}\n{name}" in tested()
            yield f"{node.label} {problem}", 25 if handled else 60, [node.span]


def _tested(facts: Facts) -> set[str]:
    """The variables in the conditions of If/Else nodes."""
    return {
        text_of(listed(condition.get("variable_selector")))
        for design in facts.designs.values()
        for case in [design.data, *objects(design.data.get("cases"))]
        for condition in objects(case.get("conditions"))
    }


def _against_schema(node: NodeRun) -> Iterator[str]:
    inputs = node.part("inputs")
    schema = object_at(inputs, "schema") if node.kind == "tool" else {}
    given = inputs | object_at(inputs.get("parameters") or inputs.get("arguments"))
    for name in listed(schema.get("required")):
        if given.get(str(name)) is None:
            yield f'lacks the required parameter "{name}"'
    for name, rule in object_at(schema, "properties").items():
        wanted = _TYPES.get(kind := str(object_at(rule).get("type")))
        if wanted and given.get(name) is not None and type(given[name]) not in wanted:
            yield f'got a "{name}" that is not of type {kind}'


def _design_faults(facts: Facts) -> Iterator[Finding]:
    links = [(str(edge.get("source")), str(edge.get("target"))) for edge in facts.edges]
    links += [(design.parent, name) for name, design in facts.designs.items()]
    starts = [n for n, d in facts.designs.items() if d.kind.startswith(("start", "trigger"))]
    live = reachable(from_edges(links), starts)
    for design in (design for name, design in facts.designs.items() if name in live):
        label = f'Node "{design.span.name}"'
        for name in _unset_parameters(design):
            yield f'{label} has no value for the required parameter "{name}"', 50, [design.span]
        for source in _sources(design):
            if source not in facts.designs and source not in _SCOPES:
                yield f"{label} reads from node {source}, which does not exist", 50, [design.span]


def _unset_parameters(design: Design) -> Iterator[str]:
    data = design.data
    given = object_at(data, "tool_configurations") | object_at(data, "tool_parameters")
    for schema in objects(data.get("paramSchemas")):
        value = given.get(name := str(schema.get("name")))
        value = value.get("value", value) if isinstance(value, dict) else value
        if schema.get("required") and schema.get("default") is None and value in (None, "", []):
            yield name


def _sources(design: Design) -> Iterator[str]:
    """The nodes whose variables it reads."""
    data = design.data
    entries = objects(data.get("outputs")) if design.kind == "end" else []
    if design.kind in ("code", "template-transform"):
        entries = objects(data.get("variables"))
    selectors = [entry.get("value_selector") for entry in entries]
    selectors += [data.get(f"{key}_selector") for key in ("iterator", "output", "query_variable")]
    yield from (str(selector[0]) for selector in map(listed, selectors) if selector)
    yield from re.findall(_REFERENCE, text_of([data.get(key) for key in _TEMPLATES]))
