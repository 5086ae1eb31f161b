"""The work of other running agents that a call could take away, by the journal and by git."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pisama._detectors.teams._changes import Change, is_within
from pisama._detectors.teams._so_far import RunSoFar, can_look
from pisama._detectors.teams._uncommitted import UncommittedWork, is_untracked
from pisama._model import Agent
from pisama._model.team import moment

if TYPE_CHECKING:
    from pisama._shell.policy.look import Look

_LOOK_SECONDS = 5.0


class Unsaved(NamedTuple):
    owner: Agent
    change: Change
    is_untracked: bool | None
    """`None` where neither git nor the journal says."""
    is_ignored: bool = False


class WorkAtRisk:
    def __init__(self, run: RunSoFar) -> None:
        self._run, self.work = run, UncommittedWork(run)
        self._look: Look | None = None
        if can_look(run.live):
            from pisama._shell.policy import look

            self._look = look.Look(_LOOK_SECONDS)

    @cached_property
    def by_the_journal(self) -> list[Unsaved]:
        """Each agent's latest change first. A program's output or a copy can be made again."""
        found = []
        for other in self._run.alongside(self._run.now):
            made = self.work.at(other.agent_id, moment(self._run.now))
            authored = (change for change in made if change.is_authored)
            found += [Unsaved(other, each, is_untracked(each.path, made)) for each in authored]
        return found

    def confirmed(self, unsaved: Unsaved) -> Unsaved | None:
        """`None` if git says that the file holds no change: someone has committed or undone it."""
        path = unsaved.change.path
        if self._look is None or (top := self.tree_of(path)) is None:
            return unsaved
        from pisama._shell.policy.look import OutOfTime, Unavailable

        with suppress(Unavailable, OutOfTime):
            listed = self._look.changes(top, others=True)
            state = next((each.state for each in listed if is_within(path, each.path)), None)
            if state is None:
                return None
            return unsaved._replace(
                is_untracked=state in ("untracked", "ignored"), is_ignored=state == "ignored"
            )
        return unsaved

    def tree_of(self, path: str) -> str | None:
        """The top of the working tree that holds a path, if the disk can tell."""
        if self._look is None:
            return None
        from pisama._shell.policy.look import repository

        return repository(path)
