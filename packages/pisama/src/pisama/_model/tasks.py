"""The calls by which agents keep a shared task list. Any format can hold them."""

from enum import Enum
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._model.span import Span, SpanStatus

IN_PROGRESS, COMPLETED = "in_progress", "completed"
ASSIGNMENT = "task_assignment"
"""The name of the message that tells a teammate of its task."""

_NUMBER = LazyPattern(r"#(\w+)")
_VERDICT_LENGTH = 40


class TaskEffect(Enum):
    NEW_LIST = "new list"
    NEW_TASK = "new task"
    UPDATE = "update"


TASK_SPANS = {
    "TeamCreate": TaskEffect.NEW_LIST,
    "TaskCreate": TaskEffect.NEW_TASK,
    "TaskUpdate": TaskEffect.UPDATE,
    ASSIGNMENT: TaskEffect.UPDATE,
}


class TaskStep(NamedTuple):
    effect: TaskEffect
    number: str = ""
    status: str = ""
    owner: object = None
    sets_owner: bool = False


def task_step(span: Span) -> TaskStep | None:
    """What a span did to the list; `None` if it did nothing."""
    effect = TASK_SPANS.get(span.name)
    if effect is None or span.status is not SpanStatus.OK:
        return None
    if effect is TaskEffect.NEW_LIST:
        return TaskStep(effect)
    if effect is TaskEffect.NEW_TASK:
        created = _NUMBER.search(span.output_text)
        return TaskStep(effect, number=created[1]) if created else None
    if "not found" in span.output_text[:_VERDICT_LENGTH]:
        return None
    fields = span.input_data or span.attributes
    return TaskStep(
        effect,
        number=str(fields.get("taskId")),
        status=str(fields.get("status", "")),
        owner=fields.get("owner"),
        sets_owner="owner" in fields,
    )
