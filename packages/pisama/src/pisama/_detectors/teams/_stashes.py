"""One agent pops the stash of another. A part of `shared_git_state`."""

from collections.abc import Iterator

from pisama._detectors.teams import _git
from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._changes import changes
from pisama._model import Issue, Level, Span
from pisama._model.team import Team, moment
from pisama._text.evidence import cite


def crossed_stashes(team: Team, runs: list[Span]) -> Iterator[Issue]:
    stashing = [span for span in runs if "stash" in (span.command or "")]
    if len({span.agent_id for span in stashing}) < 2:
        return
    stash = _Stash(team)
    for span in sorted(stashing, key=moment):
        for call in _git.calls(span):
            verb = _git.stash_verb(call)
            if verb == "push":
                stash.push(span)
            elif verb in ("pop", "apply", "drop"):
                issue = stash.take(span, chosen=_git.names_an_entry(call), kept=verb == "apply")
                if issue:
                    yield issue


class _Stash:
    """The one stack of a repository. An entry is the span that pushed it."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._entries: list[Span] = []
        self._latest_push: dict[str, Span] = {}

    def push(self, span: Span) -> None:
        self._latest_push[span.agent_id] = span
        if not _git.saved_nothing(span):
            self._entries.append(span)

    def take(self, span: Span, *, chosen: bool, kept: bool) -> Issue | None:
        if not self._entries:
            return None
        own = self._latest_push.pop(span.agent_id, None)
        taken = own if own and chosen else self._entries[-1]
        issue = None
        if own and self._took_anothers(span, own, taken):
            issue = _crossed(self._team, pop=span, own=own, top=taken)
        elif own in self._entries:
            taken = own
        if not kept and taken in self._entries:
            self._entries.remove(taken)
        return issue

    def _took_anothers(self, pop: Span, own: Span, top: Span) -> bool:
        if top.agent_id == pop.agent_id:
            return False
        # If what comes back is its own work, the two stashes are in different repositories.
        earlier = self._team.before(own.agent_id, moment(own))
        own_files = {basename(change.path) for span in earlier for change in changes(span)}
        restored = set(map(basename, _git.listed_as_changed(pop)))
        return not restored or not restored <= own_files


def _crossed(team: Team, *, pop: Span, own: Span, top: Span) -> Issue:
    taker, owner = team.name(pop.agent_id), team.name(top.agent_id)
    return Issue(
        type="shared_git_state",
        summary=f"{taker} took the stash of {owner} for its own",
        severity=Level.FAILURE + 10,
        confidence=0.85,
        evidence=[cite(pop, "the pop"), cite(top, "the stash on top"), cite(own, "its own stash")],
        agents=[pop.agent_id, top.agent_id],
    )
