"""For each file that agents may contend for, its changes and reads across all of them."""

from collections import defaultdict
from typing import NamedTuple

from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._changes import Change, changes, locate
from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.team import Team, finish

_BETWEEN_NAMES = LazyPattern(r"[\s/>;'\"]")


class Timeline(NamedTuple):
    path: str
    changes: list[Change]
    """In order of time, refused ones too."""
    reads: list[Span]


def contested_files(team: Team) -> list[Timeline]:
    """The files that two agents changed, or to which a write was refused."""
    calls = [span for span in team.trace.spans if span.path or span.command]
    changed: dict[str, list[Change]] = defaultdict(list)
    reads: dict[str, list[Span]] = defaultdict(list)
    writers: dict[str, set[str]] = defaultdict(set)
    for call in calls:
        if call.action is Action.WRITE:
            for change in changes(call):
                changed[change.path].append(change)
                writers[basename(change.path)].add(call.agent_id)
    several_agents_act = len({call.agent_id for call in calls}) > 1
    for call in calls if several_agents_act else ():
        if _is_worth_parsing(team, call, writers):
            for change in changes(call):
                changed[change.path].append(change)
        elif call.action is Action.READ and call.path and basename(call.path) in writers:
            reads[locate(call, call.path)].append(call)
    return [
        Timeline(path, sorted(found, key=lambda change: finish(change.span)), reads[path])
        for path, found in changed.items()
        if _is_contested(found)
    ]


def _is_worth_parsing(team: Team, call: Span, writers: dict[str, set[str]]) -> bool:
    """The shell parser is slow. It gets a child's here-documents, and what names another's file."""
    if not call.command:
        return False
    is_child = call.agent_id != team.trace.agents[0].agent_id
    if is_child and "<<" in call.command:
        return True
    named = writers.keys() & _BETWEEN_NAMES.split(call.command)
    return any(writers[name] != {call.agent_id} for name in named)


def _is_contested(found: list[Change]) -> bool:
    if any(change.span.failed for change in found):
        return True
    return len({change.agent_id for change in found}) > 1
