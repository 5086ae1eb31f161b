"""Reads n8n workflows and executions."""

import json
import zlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from pisama.plugin import (
    MAIN_AGENT,
    Action,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    Usage,
    parse_time,
    text_of,
)
from pisama.plugin.readers import Builder, Reader, Source, count
from pisama_detectors._n8n._exports import Record, is_workflow, recognises, records
from pisama_detectors._n8n._facts import Execution, Facts, NodeRun
from pisama_detectors._n8n._faults import error_text
from pisama_detectors._n8n._workflow import Node, Workflow, number, present

_SUB_NODES = {"ai_tool": SpanKind.TOOL, "ai_languageModel": SpanKind.LLM}


def _read(source: Source) -> Iterator[Trace]:
    for line, record in records(source):
        builder = Builder(source.file, Platform.N8N)
        builder.line = line
        if is_workflow(record) and "data" not in record:
            facts = Facts(Workflow.of(record))
            for builder.step, node in enumerate(facts.workflow.nodes.values(), 1):
                builder.add(node.name, SpanKind.WORKFLOW, node.name, status=SpanStatus.UNSET)
        else:
            document = record.get("workflowData") or record.get("workflow") or record
            facts = Facts(Workflow.of({"nodes": [], **present(document)}))
            facts.execution = _execution(builder, record, facts.workflow)
            builder.trace.cut_short = facts.execution.unfinished
        trace = builder.finish(record.get("id") or record.get("executionId") or facts.workflow.name)
        facts.spans = {span.name: span for span in trace.spans}
        trace.facts, trace.metadata.title = facts, facts.workflow.name or None
        yield trace


def _execution(builder: Builder, record: Record, workflow: Workflow) -> Execution:
    data = present(record.get("data"))
    result, state = present(data.get("resultData")), present(data.get("executionData"))
    attached = {link.source: link.kind for link in workflow.links if link.kind != "main"}
    found = [
        (name, present(run))
        for name, runs in present(result.get("runData")).items()
        for run in filter(None, runs)
    ]
    # Older versions have no index, and a clock too coarse to order quick nodes by.
    found.sort(key=lambda each: [number(each[1].get(k)) for k in ("executionIndex", "startTime")])
    runs = []
    for step, (name, run) in enumerate(found, 1):
        builder.at(step, builder.line, run.get("startTime"))
        runs.append(_run(builder, workflow.node(name), run, attached.get(name)))

    error = present(result.get("error"))
    started, stopped = (parse_time(record.get(key)) for key in ("startedAt", "stoppedAt"))
    contexts = present(state.get("contextData")).items()
    blamed = error.get("node")
    return Execution(
        status=str(record.get("status") or _status(record, data, error)).lower(),
        error=error_text(error),
        last_node=result.get("lastNodeExecuted")
        or (blamed.get("name") if isinstance(blamed, dict) else blamed),
        seconds=(stopped - started).total_seconds() if started and stopped else None,
        partial="destinationNode" in present(data.get("startData")),
        runs=runs,
        items_left={
            key.removeprefix("node:"): len(context["items"])
            for key, context in contexts
            if "currentRunIndex" in context and context.get("items")
        },
    )


def _status(record: Record, data: Record, error: Record) -> str:
    """For exports that state none."""
    if error:
        return "error"
    if record.get("waitTill") or data.get("waitTill"):
        return "waiting"
    pending = present(data.get("executionData")).get("nodeExecutionStack")
    return "success" if record.get("finished", not pending) else "unknown"


def _run(builder: Builder, node: Node, run: Record, attached_as: str | None) -> NodeRun:
    data, given = present(run.get("data")), present(run.get("inputOverride"))
    channel = attached_as or next(iter(data or given), "main")
    outputs = [list(filter(None, items or ())) for items in data.get(channel, ())]
    produced = [item.get("json") for items in outputs for item in items]

    kind = _SUB_NODES.get(channel, SpanKind.TASK)
    builder.agent_id = MAIN_AGENT if channel == "main" else _owner(run)
    span = builder.add(node.name, kind, output_data={"value": produced})
    if kind is SpanKind.TOOL:
        asked = [item.get("json") for items in given.get(channel, ()) for item in items]
        # The node's name is the user's choice, and says nothing of what the tool does.
        span.action, span.input_data = Action.OTHER, {"value": json.dumps(asked, default=str)}
    elif kind is SpanKind.LLM:
        _describe_reply(span, node, present(produced[0] if produced else None))
    if span.timed:
        span.end_time = span.start_time + timedelta(milliseconds=number(run.get("executionTime")))
    if "error" in run or run.get("executionStatus") in ("error", "crashed"):
        span.status, span.error_message = SpanStatus.ERROR, error_text(run.get("error"))
    encoded = json.dumps(outputs, default=str)
    digest = zlib.crc32(encoded.encode())
    return NodeRun(node, span, outputs, channel != "main", len(encoded), digest)


def _owner(run: Record) -> str:
    """Each run of an agent node is a conversation of its own."""
    source = present(next(iter(run.get("source", ())), None))
    return f"{source.get('previousNode', 'agent')} {count(source, 'previousNodeRun') + 1}"


def _describe_reply(span: Span, node: Node, reply: Record) -> None:
    generations: Any = present(reply.get("response")).get("generations", ())
    texts = [each.get("text") for choices in generations for each in choices]
    span.output_data = {"value": text_of(texts)}
    model = node.parameters.get("model") or node.parameters.get("modelName")
    span.model = text_of(model.get("value") if isinstance(model, dict) else model) or None
    if tokens := present(reply.get("tokenUsage")):
        span.usage = Usage(count(tokens, "promptTokens"), count(tokens, "completionTokens"))


READER = Reader("n8n", recognises, _read, facts=Facts)
