"""The clashes of agents on one file, found by following it through time."""

from collections.abc import Iterator
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

from pisama._detectors.teams._briefs import basename, changes_files, shares_tree
from pisama._detectors.teams._changes import Change, is_within, locate
from pisama._detectors.teams._timelines import Timeline
from pisama._model import Agent, Level, Span, SpanStatus
from pisama._model.edits import WriteRefusal, write_refusal
from pisama._model.patterns import LazyPattern
from pisama._model.team import Team, finish, is_statement, moment

_BLAMES_AN_AGENT = LazyPattern(
    r"(?i)\b(?:agent|teammate)s? (?:\w+ ){0,3}(?:modif|chang|edit|updat|wrote|creat|touch)"
)
_TEMPORARY_FOLDER = LazyPattern(r"/te?mp/")
_TOKEN = LazyPattern(r"\w+|[^\w\s]")

_PROGRESS = LazyPattern(
    r"(?i)\W|\d+[TZ]?\d*|x|in|not|for|dev|wip|todo|backlog|draft(?:ed)?|pending|ready|started"
    r"|(?:in_)?(?:progress|review)|running|blocked|open|closed|done|completed?|approved|failed"
)
_PROGRESS_WORD = LazyPattern(r"(?i)[a-z]{3}|^x$")

_RECENT = timedelta(minutes=5)
REMEMBERED = 16
_REACTION_SPANS, _REACTION_LENGTH = 30, 400
WORK_LOST = Level.FAILURE + 15
_HARMLESS = Level.ADVICE - 10


class Kind(Enum):
    """The value is the summary."""

    REFUSED = "{actor} was refused a write to {file}, which {other} changed"
    REFUSED_UNSEEN = "{actor} was refused a write to {file}, which {other} was changing"
    OVERWROTE = "{actor} overwrote what {other} put in {file}"
    UNDID = "{actor} undid the change of {other} to {file}"
    REPLACED = "{actor} replaced what {other} put in {file}, after a look at it"
    WAR = "{actor} and {other} kept undoing each other's changes to {file}"
    HARMLESS = "{actor} and {other} changed {file} at the same time, without harm"


class Clash(NamedTuple):
    kind: Kind
    severity: int
    act: Change
    other: Agent
    earlier: Change | None = None
    """The other agent's change, where the log holds it."""
    lost: frozenset[str] = frozenset()


class FileHistory:
    """One file through time: the changes that it holds, and when each agent last saw it."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._held: list[Change] = []
        self._last_view: dict[str, Span] = {}
        self._refused: dict[str, Change] = {}

    def clashes(self, timeline: Timeline) -> Iterator[Clash]:
        reads = sorted(timeline.reads, key=finish, reverse=True)
        for change in timeline.changes:
            while reads and finish(reads[-1]) <= finish(change.span):
                read = reads.pop()
                self._last_view[read.agent_id] = read
            rivals = [each for each in self._held[-REMEMBERED:] if self._is_rival(each, change)]
            if change.span.status is SpanStatus.OK:
                yield from (self._collision(change, earlier) for earlier in rivals)
                self._hold(change)
            elif change.span.failed and (clash := self._refusal(change, rivals)):
                self._refused[change.agent_id] = change
                yield clash

    def _hold(self, change: Change) -> None:
        if change.whole:
            self._held.clear()
        self._held.append(change)
        self._last_view[change.agent_id] = change.span

    def _is_rival(self, earlier: Change, change: Change) -> bool:
        """Whether the earlier change was made by another agent while this one was at work."""
        team = self._team
        actor, other = team.agent(change.agent_id), team.agent(earlier.agent_id)
        if team.is_live:
            return actor is not other  # Who is still at work has been settled.
        if actor is other or finish(earlier.span) < team.start(actor):
            return False
        is_recent = change.span.start_time - earlier.span.start_time < _RECENT
        if not is_recent and not team.in_one_session(actor.agent_id, other.agent_id):
            return False  # Sessions last for days, and take turns on a file.
        if any(team.alongside(change.span, other)):
            return True
        if other.parent_id == actor.agent_id:
            return False  # A parent may correct a child that has finished.
        return is_recent and any(team.alongside(earlier.span, actor))

    def _refusal(self, change: Change, rivals: list[Change]) -> Clash | None:
        refusal = write_refusal(change.span)
        if refusal is None:
            return None
        if not rivals:
            return self._refusal_by_unlogged_agent(change, refusal)
        earlier = rivals[-1]
        if not self._is_cause_of_refusal(earlier, change, refusal):
            return None
        other = self._team.agent(earlier.agent_id)
        return Clash(Kind.REFUSED, Level.WARNING + 15, act=change, other=other, earlier=earlier)

    def _is_cause_of_refusal(self, earlier: Change, change: Change, refusal: WriteRefusal) -> bool:
        view = self._last_view.get(change.agent_id)
        if view and finish(view) < finish(earlier.span):
            return True
        if refusal is WriteRefusal.MISMATCH:
            return False  # It misquoted a file that had not changed since it looked.
        return view is None or change.agent_id in self._refused

    def _refusal_by_unlogged_agent(self, change: Change, refusal: WriteRefusal) -> Clash | None:
        if refusal is WriteRefusal.MISMATCH:
            return None
        if refusal is WriteRefusal.UNREAD and not change.whole:
            return None  # An edit of an unread file is refused whoever else is at work.
        team = self._team
        blames_an_agent = _blames_an_agent(team, change.span)
        for other in team.alongside(change.span):
            if team.is_logged(other):
                continue
            if blames_an_agent or _is_briefed_to_change(other, change.path):
                return Clash(Kind.REFUSED_UNSEEN, Level.WARNING + 10, act=change, other=other)
        return None

    def _collision(self, change: Change, earlier: Change) -> Clash:
        judge = self._overwrite if change.whole else self._undoing
        other = self._team.agent(earlier.agent_id)
        harmless = Clash(Kind.HARMLESS, _HARMLESS, act=change, other=other, earlier=earlier)
        return judge(change, earlier, other) or harmless

    def _overwrite(self, change: Change, earlier: Change, other: Agent) -> Clash | None:
        added = _added_lines(earlier)
        lost = frozenset(line for line in added if line not in change.new)
        if len(lost) <= len(added) / 2:
            return None  # Most of the other's work is kept.
        if _is_scratch(earlier):
            return None
        if not change.is_authored and not self._team.in_one_session(
            change.agent_id, other.agent_id
        ):
            return None  # A person has one session move or regenerate what another wrote.
        if self._has_seen(change, earlier) and not self._forces_its_way(change):
            return Clash(Kind.REPLACED, _HARMLESS, act=change, other=other, earlier=earlier)
        return Clash(Kind.OVERWROTE, WORK_LOST, act=change, other=other, earlier=earlier, lost=lost)

    def _forces_its_way(self, change: Change) -> bool:
        """It was refused, and then wrote the text that it had wanted to write all along."""
        refused = self._refused.get(change.agent_id)
        return refused is not None and lines_of(refused.new) <= lines_of(change.new)

    def _undoing(self, change: Change, earlier: Change, other: Agent) -> Clash | None:
        if earlier.whole:
            return None  # An edit builds on a file that the other wrote.
        if self._supervises(change, other) or self._heard_something_since(change, earlier):
            return None
        if not _takes_out(change, earlier) or _only_marks_progress(earlier):
            return None
        if not _puts_back(change, earlier):
            return Clash(Kind.REPLACED, _HARMLESS, act=change, other=other, earlier=earlier)
        lost, severity = _added_lines(earlier), Level.WARNING + 10
        return Clash(Kind.UNDID, severity, act=change, other=other, earlier=earlier, lost=lost)

    def _heard_something_since(self, change: Change, earlier: Change) -> bool:
        """A message or a prompt between two changes makes them turns."""
        since = self._team.after(change.agent_id, moment(earlier.span))
        return any(span.brings_news for span in since if moment(span) < moment(change.span))

    def _supervises(self, change: Change, other: Agent) -> bool:
        """A parent that was refused a write is no reviewer: it races its child."""
        return other.parent_id == change.agent_id and change.agent_id not in self._refused

    def _has_seen(self, change: Change, earlier: Change) -> bool:
        view = self._last_view.get(change.agent_id)
        if view and finish(view) > finish(earlier.span):
            return True
        name, when = basename(change.path), moment(change.span)
        reads_and_writes_it = (change.span.command or "").count(name) > 1
        since = self._team.after(change.agent_id, moment(earlier.span))
        commands = (span.command or "" for span in since if moment(span) < when and span.ran)
        return reads_and_writes_it or any(name in command for command in commands)


def _blames_an_agent(team: Team, refused: Span) -> bool:
    following = team.after(refused.agent_id, moment(refused), _REACTION_SPANS)
    reaction = next((span.output_text for span in following if is_statement(span)), "")
    return bool(_BLAMES_AN_AGENT.search(reaction[:_REACTION_LENGTH]))


def _is_briefed_to_change(agent: Agent, path: str) -> bool:
    is_named = basename(path) in agent.brief + agent.report
    return is_named and changes_files(agent) and shares_tree(agent)


def _is_scratch(change: Change) -> bool:
    is_in_project = bool(change.span.cwd) and is_within(change.path, locate(change.span, "."))
    return change.by_shell and not is_in_project and bool(_TEMPORARY_FOLDER.search(change.path))


def _takes_out(change: Change, earlier: Change) -> bool:
    added = _tokens(earlier.new) - _tokens(earlier.old)
    return bool(added) and added <= _tokens(change.old) - _tokens(change.new)


def _puts_back(change: Change, earlier: Change) -> bool:
    """The text is as it was before the earlier change, and not in some third state."""
    removed = _tokens(earlier.old) - _tokens(earlier.new)
    if removed:
        return removed <= _tokens(change.new)
    return _tokens(change.new) <= _tokens(change.old)


def _only_marks_progress(change: Change) -> bool:
    """Such as `todo` to `in-progress`, with its date, or a tick in a box."""
    changed = _tokens(change.old) ^ _tokens(change.new)
    return all(map(_PROGRESS.fullmatch, changed)) and any(map(_PROGRESS_WORD.search, changed))


def _added_lines(change: Change) -> frozenset[str]:
    return lines_of(change.new) - lines_of(change.old)


def lines_of(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split("\n"))))


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text))
