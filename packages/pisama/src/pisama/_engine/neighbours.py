"""Finds what two sessions did to each other, as a batch's results go by.

A worker gives each session's footprint, a few numbers. Where two footprints clash, both logs are
read again and joined into one trace, in which the sessions are two agents. The ordinary rules
judge that trace, and the result that comes later gets what they find.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache as once
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import msgpack

from pisama._detectors.teams._footprint import JOINT_RULES, Footprint
from pisama._engine.analysis import run
from pisama._engine.cache import Cache
from pisama._engine.job import FileResult, Job, failure, mask_names_in
from pisama._engine.loading import load_traces
from pisama._engine.registry import select
from pisama._model import MAIN_AGENT, Agent, Issue, Level, Trace
from pisama._model.team import SESSION
from pisama._text.scrubbing import NameScrubber, scrub_spans

_ROOM = 200_000
"""How many events of footprints are remembered. The sessions that came first are forgotten."""
_MOST_COMPARED, _MOST_JOINED = 256, 8
"""For one session."""
_DAY = 86_400
_SHORT_ID = 8
_ROOT = "sessions"

_Shelf = tuple[str, int]
"""A folder of logs, and a day."""


class _Session:
    def __init__(self, result: FileResult, footprint: Footprint) -> None:
        self.file, self.trace_id, self.size = result.file, result.trace_id, footprint.size
        folder = os.path.dirname(self.file)
        days = {int(time // _DAY) for turn in footprint.turns for time in turn}
        self.shelves: list[_Shelf] = [(folder, day) for day in sorted(days)]
        self._start, self._end = footprint.turns[0].start, footprint.turns[-1].end
        self._packed = msgpack.encode(footprint)  # It takes a sixth of the memory.

    def may_clash_with(self, footprint: Footprint) -> bool:
        if self._end < footprint.turns[0].start or footprint.turns[-1].end < self._start:
            return False
        own = msgpack.decode(self._packed, type=Footprint)
        return footprint.may_upset(own) or own.may_upset(footprint)


class Neighbours:
    def __init__(self, job: Job, cache: Cache | None = None) -> None:
        self._job, self._cache = job, cache
        self._shelves: dict[_Shelf, deque[_Session]] = defaultdict(deque)
        self._remembered: deque[_Session] = deque()
        self._used = 0
        self._reported: set[tuple[str, str]] = set()

    def judge(self, batch: list[FileResult]) -> list[FileResult]:
        """Add to each result the issues between its session and those that came before."""
        for result in batch:
            footprint, result._footprint = result._footprint, None
            if footprint is None or not os.path.isfile(result.file):
                continue  # A pipe cannot be read again.
            session = _Session(result, footprint)
            try:
                self._judge(result, session, footprint)
            except Exception as error:
                result.status = "analysis_error"
                result.error = failure(Path(result.file), error).error
            self._remember(session)
        return batch

    def _judge(self, result: FileResult, session: _Session, footprint: Footprint) -> None:
        nearby = self._of_the_same_days(session)
        clashing = (other for other in nearby if other.may_clash_with(footprint))
        others = list(islice(clashing, _MOST_JOINED))
        if not others:
            return
        chosen = select(self._job.detectors, result.format or "", self._job.exclude)
        rules = [rule.name for rule in chosen if rule.name in JOINT_RULES]
        if not rules:
            return
        own = once(partial(self._read, session))
        issues = [issue for other in others for issue in self._clashes(session, own, other, rules)]
        if new := list(filter(self._is_new, issues)):
            self._add(result, new)
            self._draw_again(result, own, [session, *others])

    def _clashes(
        self, session: _Session, own: Callable[[], Trace], other: _Session, rules: list[str]
    ) -> list[Issue]:
        def find() -> list[Issue]:
            issues = _between(own(), self._read(other), rules)
            mask_names_in(issues, NameScrubber().scrub)
            return issues

        if not self._cache:
            return find()
        subject = f"clashes {session.trace_id} {other.trace_id}"
        return self._cache.remembered(subject, [session.file, other.file], list[Issue], find)

    def _draw_again(
        self, result: FileResult, own: Callable[[], Trace], sessions: list[_Session]
    ) -> None:
        if not (view := self._job.view):
            return
        if not self._cache:
            result._view = view(own(), result)
            return
        subject = " ".join(["view", *(issue.id for issue in result.issues + result.silenced)])
        files, shape = [session.file for session in sessions], self._cache.view_shape
        result._view = self._cache.remembered(subject, files, shape, lambda: view(own(), result))

    def _of_the_same_days(self, session: _Session) -> list[_Session]:
        shelves = (self._shelves.get(shelf, ()) for shelf in session.shelves)
        latest = (other for shelf in shelves for other in islice(reversed(shelf), _MOST_COMPARED))
        return list(dict.fromkeys(islice(latest, _MOST_COMPARED)))

    def _read(self, session: _Session) -> Trace:
        trace, *others = load_traces(Path(session.file))
        trace = next((each for each in others if each.trace_id == session.trace_id), trace)
        if self._job.scrub:
            scrub_spans(trace)
        return trace

    def _is_new(self, issue: Issue) -> bool:
        """A fork of one of the two sessions holds the same event."""
        event = issue.type, issue.evidence[0]["span_ids"][0]
        is_new = event not in self._reported
        self._reported.add(event)
        return is_new

    def _add(self, result: FileResult, issues: list[Issue]) -> None:
        for issue in issues:
            if issue.id in self._job.silence:
                result.silenced.append(issue)
                result.silenced_by[issue.id] = issue.id
            else:
                result.issues.append(issue)
        result.issues.sort(key=lambda issue: -issue.severity)
        is_serious = any(issue.severity >= Level.WARNING for issue in result.issues)
        if is_serious and result.status == "clean":
            result.status = "issues"

    def _remember(self, session: _Session) -> None:
        for shelf in session.shelves:
            self._shelves[shelf].append(session)
        self._remembered.append(session)
        self._used += session.size
        while self._used > _ROOM:
            oldest = self._remembered.popleft()
            self._used -= oldest.size
            for shelf in oldest.shelves:
                self._shelves[shelf].popleft()
                if not self._shelves[shelf]:
                    del self._shelves[shelf]


def _between(own: Trace, other: Trace, rules: list[str]) -> list[Issue]:
    """The agents of `own` keep their ids, so that its result's tree of agents can show them."""
    prefix = f"{other.trace_id}:"
    # In one order, whichever came first, so that an issue keeps its id.
    parts = sorted([_as_agents(own, ""), _as_agents(other, prefix)], key=lambda t: t.trace_id)
    joined = Trace(
        trace_id=" ".join(part.trace_id for part in parts),
        spans=[span for part in parts for span in part.spans],
        agents=[Agent(_ROOT), *(agent for part in parts for agent in part.agents)],
    )
    analysis = run(joined, rules)
    for each in analysis.detector_assessments:
        if each["assessment"] == "error" and each["detector_name"] in rules:
            raise RuntimeError(f"{each['detector_name']} crashed ({each['reason']})")
    return [
        issue
        for issue in analysis.issues + analysis.advice
        if len({agent_id.startswith(prefix) for agent_id in issue.agents}) > 1
        if issue.severity >= Level.ADVICE
    ]


def _as_agents(trace: Trace, prefix: str) -> Trace:
    """A copy whose main agent is a child of the root, with a prefix before each agent's id."""

    def renamed(agent_id: str | None) -> str | None:
        return agent_id and prefix + agent_id

    main, *children = trace.agents or [Agent(MAIN_AGENT)]
    name = f"session {trace.trace_id[:_SHORT_ID]}"
    session = Agent(prefix + main.agent_id, name, SESSION, parent_id=_ROOT, background=True)
    agents = [
        replace(
            child,
            agent_id=prefix + child.agent_id,
            name=f"{child.label} of {name}",
            parent_id=renamed(child.parent_id),
        )
        for child in children
    ]
    spans = [
        replace(span, agent_id=prefix + span.agent_id, peer=renamed(span.peer))
        for span in trace.spans
    ]
    return Trace(trace_id=trace.trace_id, spans=spans, agents=[session, *agents])
