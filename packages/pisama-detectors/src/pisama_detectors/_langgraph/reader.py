"""Reads LangGraph streams, state histories, run trees, drawn graphs and recordings."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pisama.plugin import Trace, TraceError, text_of
from pisama.plugin.readers import Reader, Record, Source, listed, object_at, objects
from pisama_detectors._langgraph._facts import Facts
from pisama_detectors._langgraph._plain import plain
from pisama_detectors._langgraph._run import Run
from pisama_detectors._langgraph._run_trees import is_run_tree, read_run_trees
from pisama_detectors._langgraph._streams import event_of, replay
from pisama_detectors._langgraph._summaries import is_summary, read_summary

_EVENT_KEYS = ("events", "stream", "chunks", "updates", "history")


def _opening(source: Source) -> list[Any]:
    if source.is_folder or source.is_archive or source.start.startswith(b"SQLite"):
        return []
    if source.sample and (source.path or isinstance(source.data, dict)):
        return source.sample
    return [plain(item) for _, item in islice(source.records(object), 5)]


def _recognises(source: Source) -> bool:
    opening = _opening(source)
    first = object_at(opening[0] if opening else None)
    if is_summary(first) or _is_drawing(first) or any(map(is_run_tree, objects(opening))):
        return True
    if first.get("framework") == "langgraph" and "spans" not in first:
        return True
    events = [event_of(item) for item in plain(_bundled(first)[:5]) or opening]
    updates = [event for event in events if event and event.kind == "updates"]
    known = list(filter(None, events))
    if 2 * len(known) < len(events):
        return False  # Some other log, of which a few records happen to fit.
    return any(event.certain for event in known) or 1 < len(updates) == len(events)


def understands(source: Source) -> bool:
    """For a caller who has named the framework: shapes too plain to tell from other files."""
    if _recognises(source):
        return True
    first = plain(next(iter(_opening(source)), None))
    record = object_at(first)
    return bool(
        event_of(first) or _has_nodes(record) or _bundled(record) or "checkpoints" in record
    )


def _is_drawing(record: Record) -> bool:
    nodes = objects(record.get("nodes"))
    return "edges" in record and any(node.get("id") == "__start__" for node in nodes)


def _has_nodes(record: Record) -> bool:
    nodes = record.get("nodes")
    return isinstance(nodes, list) and all("node_id" in object_at(node) for node in nodes)


def _bundled(record: Record) -> list[Any]:
    return next(filter(None, (listed(record.get(key)) for key in _EVENT_KEYS)), [])


def _read(source: Source) -> Iterator[Trace]:
    done: dict[int, Any] = {}
    items = [(line, plain(item, done)) for line, item in source.records(object)]
    records = objects([item for _, item in items])
    if any(map(is_run_tree, records)):
        yield from read_run_trees(source.file, records)
    elif items and all(_is_whole_run(object_at(item)) for _, item in items):
        for line, record in items:
            yield _read_whole_run(source, line, record)
    else:
        run = Run(source.file)
        _read_events(source, run, items)
        yield run.trace()


def _is_whole_run(record: Record) -> bool:
    wrapped = "framework" in record or "checkpoints" in record or bool(_bundled(record))
    return wrapped or is_summary(record) or _is_drawing(record) or _has_nodes(record)


def _read_whole_run(source: Source, line: int | None, record: Record) -> Trace:
    run = Run(source.file)
    run.builder.line = line
    if _is_drawing(record):
        run.drawing(record)
    elif is_summary(record) or not (_bundled(record) or "graph" in record):
        read_summary(run, record)
    else:
        run.drawing(object_at(record, "graph"))
        _read_events(source, run, ((line, item) for item in _bundled(record)))
        run.builder.at(None, line)
        run.facts.logged = [run.builder.note("log", str(t)) for t in listed(record.get("logged"))]
        if "routers" in record:
            run.facts.routers = list(map(str, listed(record["routers"])))
        if error := text_of(record.get("error") or record.get("exception")):
            run.fail(error)
        run.facts.completed = not error and bool(record.keys() & {"error", "exception"})
    return run.trace(text_of(record.get("run_id")))


def _read_events(source: Source, run: Run, items: Iterable[tuple[int | None, Any]]) -> None:
    events, unknown = [], []
    for position, (line, item) in enumerate(items, 1):
        if event := event_of(item):
            events.append((line, position, event))
        else:
            unknown.append(f"{source.name}:{line or f' item {position}'}")
            run.builder.pass_over("not a LangGraph chunk")
    if unknown and not events:
        raise TraceError(f"{unknown[0]}: expected a LangGraph stream chunk or state snapshot")
    if unknown:
        source.warnings.append(f"{unknown[0]}: not a LangGraph chunk; {len(unknown)} skipped")
    replay(run, events)


READER = Reader("langgraph", _recognises, _read, facts=Facts)
