"""LangSmith runs and LangChain's run trees, nested or one a line."""

from collections.abc import Iterator

from pisama._model import UNTIMED, Trace, parse_time
from pisama._readers._otel_spans import Node, plain_attributes
from pisama._readers._span_runs import runs_of
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, object_at, objects, pick
from pisama._readers.source import Reader, Source

_KINDS = {"llm": "model", "chat_model": "model", "tool": "tool", "retriever": "retriever"}


def _runs(record: Record, parent: Record) -> Iterator[Record]:
    """A nested run need not name its parent or its trace."""
    if "run_type" in record:
        trace_id = record.get("trace_id") or parent.get("trace_id")
        parent_id = record.get("parent_run_id") or parent.get("id")
        trace_id = trace_id or (record.get("id") if "child_runs" in record else None)
        parent = record | {"trace_id": trace_id, "parent_run_id": parent_id}
        yield parent
    for child in objects(pick(record, "child_runs", "runs")):
        yield from _runs(child, parent)


def _recognises(source: Source) -> bool:
    return any("inputs" in run for record in source.sample for run in _runs(record, {}))


def _read(source: Source) -> Iterator[Trace]:
    runs = ((line, run) for line, record in source.records(dict) for run in _runs(record, {}))
    return runs_of(source, (_node(run, line, step) for step, (line, run) in enumerate(runs, 1)))


def _node(run: Record, line: int | None, step: int) -> Node:
    metadata = object_at(run, "extra", "metadata")
    is_root = not run["parent_run_id"]
    kind = _KINDS.get(str(run["run_type"])) or ("agent" if is_root else None)
    given, output = _unwrapped(run.get("inputs"), "input"), _unwrapped(run.get("outputs"), "output")
    if kind == "retriever":
        given = _unwrapped(given, "query")
        documents = objects(_unwrapped(output, "documents"))
        output = [(object_at(each, "kwargs") or each).get("page_content") for each in documents]
    attributes = plain_attributes(given, output, metadata.get("ls_model_name"))
    if call_id := pick(metadata, "lc_tool_call_id") or object_at(run, "extra").get("tool_call_id"):
        attributes["gen_ai.tool.call.id"] = call_id
    # Tracers append the traceback to the exception.
    error = content_text(run.get("error")).partition("Traceback (most recent")[0].strip()
    return Node(
        trace_id=content_text(run["trace_id"]),
        id=content_text(run.get("id")) or f"run-{step}",
        parent_id=content_text(run["parent_run_id"]),
        name=content_text(run.get("name")),
        kind=kind,
        start=parse_time(run.get("start_time")) or UNTIMED,
        end=parse_time(run.get("end_time")),
        error=error or content_text(run.get("error")) or None,
        attributes=attributes,
        line=line,
        step=step,
        usage=usage_of(pick(object_at(output), "usage_metadata")) or usage_of(run),
    )


def _unwrapped(value: object, key: str) -> object:
    """Tracers put a value that is no dict under one key."""
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


# A graph's runs go to the LangGraph reader, if it is installed.
READER = Reader("langsmith", _recognises, _read, fallback=True)
