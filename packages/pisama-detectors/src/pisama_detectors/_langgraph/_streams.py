"""Streams in any mode, and state histories."""

from typing import Any, NamedTuple

from pisama.plugin import text_of
from pisama.plugin.readers import Record, integer, listed, object_at
from pisama_detectors._langgraph._messages import messages_in
from pisama_detectors._langgraph._run import Run, configurable

_MODES = ("updates", "values", "tasks", "checkpoints", "debug", "messages", "custom", "tools")
_DEBUG_TYPES = {"task": "start", "task_result": "result", "checkpoint": "checkpoints"}
# `json.dumps` writes a named tuple as a list.
_SNAPSHOT = ("values", "next", "config", "metadata", "created_at", "parent_config", "tasks")
_TASK = ("id", "name", "path", "error", "interrupts", "state", "result")


class Event(NamedTuple):
    kind: str
    data: Any
    namespace: list[str]
    step: int | None = None
    time: object = None
    certain: bool = True
    """False if only its general shape suggests LangGraph."""


def event_of(item: Any) -> Event | None:
    namespace, mode = [], None
    if isinstance(item, list) and len(item) >= 7 and configurable(item[2]):
        item = dict(zip(_SNAPSHOT, item, strict=False))
    elif isinstance(item, list) and len(item) in (2, 3):
        *labels, item = item
        namespace = listed(labels[0])
        mode = labels[-1] if isinstance(labels[-1], str) else None
    elif object_at(item).keys() >= {"type", "ns", "data"}:
        namespace, mode, item = listed(item["ns"]), item["type"], item["data"]
    namespace, data = list(map(str, namespace)), object_at(item)
    if mode not in (None, "debug", "tasks"):
        return Event(mode, item, namespace) if mode in _MODES else None
    if "payload" in data and "step" in data and (kind := _DEBUG_TYPES.get(str(data.get("type")))):
        return Event(kind, data["payload"], namespace, integer(data["step"]), data.get("timestamp"))
    if data.keys() >= {"values", "next", "config"}:
        kind = "history" if "created_at" in data else "checkpoints"
        return Event(kind, data, namespace, time=data.get("created_at"))
    if data.keys() >= {"id", "name", "triggers"}:
        return Event("start", data, namespace)
    if data.keys() >= {"id", "name", "result", "interrupts"}:
        return Event("result", data, namespace)
    if isinstance(item, str) and item.partition(":")[0].endswith(("Error", "Exception")):
        return Event("error", item, namespace, certain=False)
    if data.keys() in ({"error"}, {"exception"}) and isinstance(next(iter(data.values())), str):
        return Event("error", data, namespace, certain=False)
    if isinstance(data.get("messages"), list) and messages_in(data):
        return Event("values", data, namespace, certain=False)
    names = data.keys() - {"__metadata__"}
    name = names.pop() if len(names) == 1 else None
    # A key such as `$set` is an operator of some other log, and no node.
    if name and not name.startswith("$") and (_is_update(data[name]) or name == "__interrupt__"):
        spoken = bool(messages_in(object_at(data[name])))
        return Event("updates", data, namespace, certain=spoken or name == "__interrupt__")
    return None


def _is_update(value: object) -> bool:
    several = isinstance(value, list) and all(messages_in(object_at(part)) for part in value)
    return value is None or isinstance(value, dict) or (several and bool(value))


def replay(run: Run, events: list[tuple[int | None, int, Event]]) -> None:
    """`events` holds the line and the position of each."""
    kinds = {event.kind for _, _, event in events}
    # Modes that were streamed together tell the same thing twice.
    repeated = {"updates"} if "result" in kinds else set()
    if kinds & {"checkpoints", "history"}:
        repeated.add("values")
    if "history" in kinds:
        events = sorted(events, key=lambda each: _age(each[2]))
    for line, position, event in events:
        if event.kind in repeated:
            continue
        run.builder.at(position, line, event.time)
        run.enter(event.namespace)
        data = object_at(event.data)
        if event.kind == "start":
            run.start(data, event.step)
        elif event.kind == "result":
            run.finish(data, event.step)
        elif event.kind == "updates":
            run.update(data)
        elif event.kind == "values":
            run.state(data)
        elif event.kind == "checkpoints":
            run.checkpoint(data)
        elif event.kind == "history":
            run.enter(text_of(configurable(data["config"]).get("checkpoint_ns")).split())
            tasks = [_named(task) for task in listed(data.get("tasks"))]
            run.checkpoint({**data, "tasks": tasks}, with_tasks=True)
        elif event.kind == "error":
            run.fail(text_of(event.data))


def _named(task: Any) -> Record:
    return dict(zip(_TASK, task, strict=False)) if isinstance(task, list) else object_at(task)


def _age(event: Event) -> tuple[bool, str, str]:
    """Checkpoint ids grow with time."""
    config = configurable(object_at(event.data).get("config"))
    return event.kind != "history", str(config.get("thread_id")), str(config.get("checkpoint_id"))
