"""Reads Dify apps, runs, node executions and event streams."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pisama.plugin import Trace, TraceError, require_shallow, text_of
from pisama.plugin.readers import Reader, Record, Source, count, object_at, objects
from pisama_detectors._dify._facts import Facts
from pisama_detectors._dify._run import Run

_STREAM = r"\s*(?:event: ?ping\s+)*(?:data: ?\{|event: ?ping)"
_EVENT_IDS = {"task_id", "workflow_run_id", "conversation_id", "message_id"}
_WRAPPERS = ("app", "dsl", "run", "workflow_run", "data", "node_executions", "events", "runs")


def _kind(record: Record) -> str | None:
    event = text_of(record.get("event"))
    if event and (record.keys() & _EVENT_IDS or event.startswith(("workflow_", "node_"))):
        return "event"
    if "mode" in object_at(record, "app") and record.keys() & {"workflow", "model_config"}:
        return "app"
    if record.keys() >= {"node_id", "node_type"} and "superstep" not in record:
        return "node"
    if "status" in record and record.keys() & {"total_steps", "exceptions_count", "workflow_id"}:
        return "run"
    return None


def _parts(record: Record) -> Iterator[tuple[str, Record]]:
    """The records inside whatever an endpoint or a caller has wrapped them in."""
    if kind := _kind(record) or ("event" if "event" in record else None):
        yield kind, record
    elif record.keys() & {"status", "workflow_run_id"} and "nodes" in record:
        yield "run", record
    for key in (*_WRAPPERS, "nodes") if kind in (None, "run") and "event" not in record else ():
        members = objects(value := record.get(key)) or objects([value])
        for inner in sorted(members, key=lambda member: count(member, "index")):
            yield from [("node", inner)] if key == "nodes" else _parts(inner)


def _is_stream(source: Source) -> bool:
    if source.path:
        opening = source.start.decode(json.detect_encoding(source.start), "ignore")
    else:
        opening = source.data[:256] if isinstance(source.data, str) else ""
    return bool(re.match(_STREAM, opening.lstrip("\ufeff")))


def _recognises(source: Source) -> bool:
    if _is_stream(source):
        return any(_kind(record) for _, record in _stream(source, []))
    foreign = {"total_supersteps", "state_snapshots", "recursion_limit", "spans", "steps"}
    if source.first.keys() & foreign or source.first.get("framework", "dify") != "dify":
        return False
    return any(_kind(part) for record in source.sample for _, part in _parts(record))


def understands(source: Source) -> bool:
    """For a caller who has named the framework: also YAML text and the barest list of nodes."""
    if _is_stream(source):
        return True
    records = [record for _, record in _records(source)]
    return any(record.get("nodes") == [] for record in records) or any(
        kind == "event" or _kind(part) or "node_type" in part
        for record in records
        for kind, part in _parts(record)
    )


def _stream(source: Source, warnings: list[str]) -> Iterator[tuple[int | None, Record]]:
    if source.path:
        lines: Any = ((number, line.decode(errors="replace")) for number, line in source.lines())
    else:
        lines = enumerate(source.data.split("\n"), 1)
    for number, line in lines:
        field, _, payload = line.lstrip("\ufeff \t").partition(":")
        if field == "data":
            try:
                require_shallow(source.name, record := json.loads(payload))
                yield number, object_at(record)
            except json.JSONDecodeError:
                warnings.append(f"{source.name}:{number}: skipped, the event is not valid JSON")


def _records(source: Source) -> Iterator[tuple[int | None, Record]]:
    if _is_stream(source):
        return _stream(source, source.warnings)
    if not source.path and isinstance(source.data, str):
        from pisama.plugin.readers import load_yaml

        source = Source(value=load_yaml(source.name, source.data.encode(errors="replace")))
    # An array may hold the events of each run in an array of their own.
    items = source.records(object)
    return ((line, record) for line, item in items for record in objects(item) or objects([item]))


def _read(source: Source) -> Iterator[Trace]:
    runs = [run := Run(source.file)]
    named: dict[str, Run] = {}
    position = 0
    for line, record in _records(source):
        for kind, part in _parts(record):
            name = text_of(part.get("workflow_run_id") or (kind == "run" and part.get("id")) or "")
            if name in named:
                run = named[name]
            elif _starts_anew(run, kind, part, name):
                runs.append(run := Run(source.file))
            if name:
                named[name], run.id = run, name
            position += kind != "run"
            run.builder.at(position or None, line, part.get("created_at"))
            run.facts.summarised = "nodes" in record
            _absorb(run, kind, part)
    if not (position or run.facts.run) and (_is_stream(source) or "nodes" not in source.first):
        raise TraceError(f"{source.name}: holds no Dify app, run or event")
    first = runs[0].facts
    for each in runs:
        if not each.facts.designs:  # An app that comes before several runs describes them all.
            each.facts.designs, each.facts.edges = first.designs, first.edges
    runs[-1].facts.earlier = [each.facts for each in runs[:-1]]
    return (each.trace() for each in runs)


def _starts_anew(run: Run, kind: str, part: Record, name: str) -> bool:
    if kind == "app":
        return bool(run.facts.settings)
    if name:
        return bool(run.id)
    return bool(run.facts.run) and (kind == "run" or part.get("event") == "workflow_started")


def _absorb(run: Run, kind: str, part: Record) -> None:
    if kind == "event":
        run.event(part)
    elif kind == "node":
        run.node(part)
    elif kind == "app":
        run.design(object_at(part.get("workflow") or part.get("model_config")))
    else:
        run.whole(part)
        if part.get("graph"):
            run.design({"graph": part["graph"]})


READER = Reader("dify", _recognises, _read, facts=Facts)
