"""The history of a task list that several agents share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pisama._model import Span, SpanStatus
from pisama._model.team import Team, moment

_NAMES = ("TeamCreate", "TaskCreate", "TaskUpdate", "task_assignment")


@dataclass
class Task:
    number: str
    claim: Span | None = None
    """By which a child took it, while that child holds it."""
    completion: Span | None = None


class Update(NamedTuple):
    span: Span
    status: str
    claims: bool
    """A child starts on the task itself."""


def task_updates(team: Team) -> Iterator[tuple[Task, Update]]:
    """Each update and assignment in order of time, with its task as it stood before."""
    tasks: dict[str, Task] = {}
    for span in sorted((span for span in team.trace.spans if span.name in _NAMES), key=moment):
        if span.status is not SpanStatus.OK:
            continue
        if span.name == "TeamCreate":
            tasks.clear()
        elif span.name == "TaskCreate":
            if created := re.search(r"#(\w+)", span.output_text):
                tasks.pop(created[1], None)
        elif "not found" not in span.output_text[:40]:
            fields = span.input_data or span.attributes
            number, status = str(fields.get("taskId")), str(fields.get("status", ""))
            task, actor = tasks.setdefault(number, Task(number)), team.agent(span.agent_id)
            for_itself = fields.get("owner", actor.name) == actor.name
            starts = status == "in_progress" or (not status and "owner" in fields)
            claims = starts and for_itself and bool(actor.parent_id)
            yield task, Update(span, status, claims)
            if status:
                task.completion = span if status == "completed" else None
            hands_over = not for_itself and task.claim and task.claim.agent_id == actor.agent_id
            if claims or hands_over or status not in ("", "in_progress"):
                task.claim = span if claims else None
