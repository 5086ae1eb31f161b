"""The changes that an agent has made and that nobody has committed."""

from bisect import bisect_right
from functools import cached_property

from pisama._detectors.teams import _git
from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._changes import Change, changes
from pisama._model import Span, SpanStatus
from pisama._model.edits import created_the_file
from pisama._model.team import NEARBY, Instant, Team, moment


class UncommittedWork:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._changes: dict[str, list[Change]] = {}

    @cached_property
    def _commits(self) -> list[Span]:
        found = filter(_git.commits, self._team.trace.spans)
        if self._team.is_live:
            found = filter(_git.has_committed, found)
        return sorted(found, key=moment)

    def changes_of(self, agent_id: str) -> list[Change]:
        """All of them, committed or not, in order."""
        if agent_id not in self._changes:
            done = (span for span in self._team.spans[agent_id] if span.status is SpanStatus.OK)
            self._changes[agent_id] = [change for span in done for change in changes(span)]
        return self._changes[agent_id]

    def at(self, agent_id: str, when: Instant) -> list[Change]:
        """Its latest changes that no commit has taken by then, the last first."""
        made = self.changes_of(agent_id)
        stop = bisect_right(made, when, key=lambda change: moment(change.span))
        latest = made[max(stop - NEARBY, 0) : stop]
        return [change for change in reversed(latest) if not self._is_committed(change, when)]

    def _is_committed(self, change: Change, when: Instant) -> bool:
        if _git.commits(change.span):
            return True
        start = bisect_right(self._commits, moment(change.span), key=moment)
        for commit in self._commits[start : start + NEARBY]:
            if moment(commit) > when:
                break
            if commit.agent_id == change.agent_id or _git.may_commit(commit, basename(change.path)):
                return True
        return False


def is_untracked(path: str, uncommitted: list[Change]) -> bool | None:
    """`None` where the log does not say whether git knows the file."""
    first = next(change for change in reversed(uncommitted) if change.path == path)
    return None if first.by_shell else created_the_file(first.span)
