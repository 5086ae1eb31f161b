"""The history of a task list that several agents share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pisama._model import Agent, Span
from pisama._model.tasks import COMPLETED, IN_PROGRESS, TASK_SPANS, TaskEffect, TaskStep, task_step
from pisama._model.team import Team, moment


@dataclass(eq=False)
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
    for span in sorted((span for span in team.trace.spans if span.name in TASK_SPANS), key=moment):
        step = task_step(span)
        if step is None:
            continue
        if step.effect is TaskEffect.NEW_LIST:
            tasks.clear()
        elif step.effect is TaskEffect.NEW_TASK:
            tasks.pop(step.number, None)  # The number is used again.
        else:
            task, actor = (
                tasks.setdefault(step.number, Task(step.number)),
                team.agent(span.agent_id),
            )
            update = Update(span, status=step.status, claims=_claims(step, actor))
            yield task, update
            _apply(task, update, gives_away=_names_another_owner(step, actor))


def _names_another_owner(step: TaskStep, actor: Agent) -> bool:
    return step.sets_owner and step.owner != actor.name


def _claims(step: TaskStep, actor: Agent) -> bool:
    if not actor.parent_id or _names_another_owner(step, actor):
        return False
    return step.status == IN_PROGRESS if step.status else step.sets_owner


def _apply(task: Task, update: Update, *, gives_away: bool) -> None:
    if update.status:
        task.completion = update.span if update.status == COMPLETED else None
    by_holder = task.claim is not None and task.claim.agent_id == update.span.agent_id
    is_put_down = update.status not in ("", IN_PROGRESS)
    if update.claims:
        task.claim = update.span
    elif is_put_down or (by_holder and gives_away):
        task.claim = None
