"""The run trees that LangChain's tracers collect, nested or as a flat list."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pisama.plugin import UNTIMED, Trace, parse_time, text_of
from pisama.plugin.readers import Record, integer, listed, object_at, objects
from pisama_detectors._langgraph._messages import messages_in
from pisama_detectors._langgraph._plain import ROUTER_NOTE
from pisama_detectors._langgraph._run import Run


def is_run_tree(record: Record) -> bool:
    return "run_type" in record and any(
        "langgraph_node" in _metadata(each) or _metadata(each).get("ls_integration") == "langgraph"
        for each in _walk(record)
    )


def read_run_trees(file: str | None, records: list[Record]) -> Iterator[Trace]:
    traces: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in records:
        for each in _walk(record):
            traces[text_of(record.get("trace_id"))][str(each.get("id") or id(each))] = each
    for trace_id, members in traces.items():
        run = Run(file)
        in_order = sorted(members.values(), key=lambda r: parse_time(r.get("end_time")) or UNTIMED)
        for position, each in enumerate(in_order, 1):
            run.builder.at(position, None, each.get("start_time"))
            if any(str(tag).startswith("graph:step:") for tag in listed(each.get("tags"))):
                _add_node(run, each)
            elif not each.get("parent_run_id") and "langgraph_node" not in _metadata(each):
                if not run.facts.tasks and messages_in(object_at(each, "outputs")):
                    run.state(each["outputs"])  # A root that was saved without its children.
                if error := _error(each):
                    run.fail(error)
                run.facts.completed = not error and bool(each.get("end_time"))
        yield run.trace(trace_id)


def _add_node(run: Run, node: Record) -> None:
    metadata = _metadata(node)
    if node.get("name") == "__start__" and not node.get("error"):
        return
    run.enter(text_of(metadata.get("langgraph_checkpoint_ns")).split("|")[:-1])
    result: Any = object_at(node, "outputs")
    if result.keys() == {"output"}:
        result = _updates(result)
    event = {
        "name": node.get("name"),
        "input": node.get("inputs"),
        "triggers": metadata.get("langgraph_triggers"),
        "error": _error(node),
        "result": result,
    }
    run.finish(event, integer(metadata.get("langgraph_step")))


def _updates(outputs: Record) -> Record | list[Any]:
    """Tracers put under `output` what a node returned if it is no dict: commands, or nothing."""
    returned = outputs["output"]
    parts = objects(listed(returned) or [returned])
    if any("goto" in part for part in parts):
        return [object_at(part, "update") if "goto" in part else part for part in parts]
    return {} if returned is None else outputs


def _error(record: Record) -> str:
    """Tracers append the traceback to the exception."""
    error, _, traceback = text_of(record.get("error")).partition("Traceback (most recent")
    return f"{error} {ROUTER_NOTE}" if 'branch.py", line' in traceback else error.strip()


def _metadata(record: Record) -> Record:
    return object_at(object_at(record, "extra").get("metadata") or record.get("metadata"))


def _walk(record: Record) -> Iterator[Record]:
    for child in objects(record.get("child_runs")):
        yield from _walk(child)
    yield record
