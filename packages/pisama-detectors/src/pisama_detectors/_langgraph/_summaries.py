"""The dict that callers write themselves: `nodes`, `edges`, `state_snapshots`, `checkpoints`."""

from pisama.plugin import UNTIMED, Action, SpanKind, SpanStatus, parse_time, text_of
from pisama.plugin.readers import Record, count, integer, listed, object_at, objects
from pisama_detectors._langgraph._facts import Checkpoint, State, Task, Turn
from pisama_detectors._langgraph._run import Run

_STATUSES = {
    "failed": SpanStatus.ERROR,
    "error": SpanStatus.ERROR,
    "timeout": SpanStatus.TIMEOUT,
    "running": SpanStatus.UNSET,
    "interrupted": SpanStatus.UNSET,
}


def is_summary(record: Record) -> bool:
    steps = objects(record.get("nodes"))[:1] + objects(record.get("checkpoints"))[:1]
    return (
        bool(record.keys() & {"total_supersteps", "state_snapshots"})
        or record.get("status") == "recursion_limit"
        or any("superstep" in each for each in steps)
    )


def read_summary(run: Run, record: Record) -> None:
    facts, builder, turn = run.facts, run.builder, Turn()
    facts.summarised, facts.turns, facts.main = True, [turn], [turn]
    run.drawing({"edges": record.get("edges")})
    for builder.step, node in enumerate(objects(record.get("nodes")), 1):
        _add_node(run, turn, node)
    snapshots = enumerate(objects(record.get("state_snapshots")), 1)
    turn.states = sorted((_state(run, *each) for each in snapshots), key=lambda s: s.step or 0)
    turn.merged = len(turn.tasks)
    _add_checkpoints(run, objects(record.get("checkpoints")))
    facts.state_keys = list(map(str, listed(object_at(record, "state_schema").get("keys"))))

    status, error = text_of(record.get("status")).lower(), text_of(record.get("error"))
    facts.completed = status in ("completed", "succeeded", "success")
    if limit := count(record, "recursion_limit"):
        facts.steps_used = count(record, "total_supersteps") or len(turn.steps()), limit
    builder.step = None
    if status == "recursion_limit":
        run.fail(f"GraphRecursionError: {error or 'the status is recursion_limit'}")
    elif error or status in ("failed", "error"):
        run.fail(error or f"the status is {status}")


def _add_node(run: Run, turn: Turn, node: Record) -> None:
    name = str(node.get("node_id") or node.get("id") or node.get("title"))
    status, error = text_of(node.get("status")).lower(), text_of(node.get("error"))
    if status in ("skipped", "pending"):
        run.facts.nodes.setdefault(name, run.builder.add(name, SpanKind.WORKFLOW))
        return
    given, update = object_at(node, "inputs"), object_at(node, "outputs")
    span = run.builder.add(name, SpanKind.TASK, input_data=given, output_data=update)
    if node.get("node_type") == "tool":
        span.kind, span.action = SpanKind.TOOL, Action.OTHER
        span.name = text_of(node.get("title")) or name
    span.status = _STATUSES.get(status or ("error" if error else ""), SpanStatus.OK)
    if span.failed:
        span.error_message = error or text_of(update.get("error")) or "no message"
    run.facts.nodes.setdefault(name, span)
    turn.tasks.append(Task(name, span, integer(node.get("superstep")), given or None, update))


def _state(run: Run, position: int, record: Record) -> State:
    run.builder.step = position
    span = run.builder.add("state", SpanKind.SYSTEM)
    return State(object_at(record, "state"), span, integer(record.get("superstep")))


def _add_checkpoints(run: Run, records: list[Record]) -> None:
    """They name no parent, so each follows the one that was made before it."""
    timed = all(parse_time(record.get("created_at")) for record in records)

    def age(item: tuple[int, Record]) -> tuple[object, int]:
        made = parse_time(item[1].get("created_at")) if timed else UNTIMED
        return made, count(item[1], "superstep")

    parent = None
    for position, record in sorted(enumerate(records, 1), key=age):
        name = text_of(record.get("checkpoint_id")) or f"number {position}"
        state = _state(run, position, record)
        run.facts.checkpoints.append(Checkpoint(name, parent, "", "loop", state))
        parent = name
