"""A lead starts a second worker on a task that is still being done. A part of `duplicate_work`."""

from collections.abc import Iterator
from functools import lru_cache

from pisama._detectors.teams._briefs import (
    changes_files,
    files_in,
    is_comparison,
    is_review,
    likeness,
    same_title,
    together,
)
from pisama._model import Action, Agent, AgentOutcome, Span, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._model.team import NEARBY, Team, is_statement, moment, prose_sent

_GIVEN_UP_FOR_LOST = LazyPattern(
    r"(?i)\b(?:stuck|stalled|hung|hanging|unresponsive|not responding|no response|respawn\w*"
    r"|gone (?:quiet|idle)|taking (?:too|so) long|tak(?:e|ing) over|a replacement"
    r"|(?:seems|appears) (?:to have |to be )?(?:dead|died|crashed|lost))\b"
)
_FOLLOWS_ANOTHER = LazyPattern(
    r"(?i)\btak(?:e|ing) over\b|\b(?:agent|worker|teammate) (?:\w+ ){0,3}"
    r"(?:stuck|stalled|hung|unresponsive|died|crashed)\b"
)
_PART_NUMBER = LazyPattern(r"(?i)\b(?:phase|step|part|batch|wave|round|group|chunk) #?(\d{1,4})\b")
_CALLS_IT_OFF = LazyPattern(
    r"(?i)\b(?:stop|stand down|abort|cancel|shut ?down|hand (?:it )?over)\b"
)
_TASK_NUMBER = LazyPattern(r"(?i)\b(?:task|ticket|story|issue) #?(\d[\d.-]{0,8}\b|[A-Z]+-\d+)")
_OPENING = 300
"""A brief names its own task here, and those of others further on."""
_LEAD_UP_SPANS, _LEAD_UP_LENGTH = 6, 1_000
_RELATED = 0.4
_CUT_OFF = (AgentOutcome.FAILED, AgentOutcome.KILLED)


def needless_replacements(team: Team) -> Iterator[tuple[Agent, Agent]]:
    """Each worker, with the one that was started in its place while it was still at work."""
    if not any(child.background for child in team.children):
        return
    for index, second in enumerate(team.by_start):
        is_announced = _is_said_to_replace(team, second)
        if not is_announced and not _numbers(_TASK_NUMBER, second):
            continue
        for first in reversed(team.by_start[max(index - NEARBY, 0) : index]):
            if not _has_the_same_job(first, second) or not _may_replace(team, first, second):
                continue
            # One issue or story may well be shared out, so its number alone proves nothing.
            if is_announced or _write_the_same_files(team, first, second):
                yield first, second
                break


def _may_replace(team: Team, first: Agent, second: Agent) -> bool:
    if not first.background or first.parent_id != second.parent_id or first.role != second.role:
        return False
    if first.outcome in _CUT_OFF or second.outcome in _CUT_OFF:
        return False
    if together(team, first, second) or not team.working(first, team.start(second)):
        return False
    if _was_called_off(team, first) or is_comparison(team, second):
        return False
    return _works_on(team, first, second)


def _works_on(team: Team, first: Agent, second: Agent) -> bool:
    """Its later calls or its report prove that it was only slow."""
    if any(span.action for span in team.after(first.agent_id, team.start(second), _LEAD_UP_SPANS)):
        return True
    result = team.result(first)
    return result is not None and moment(result) > team.start(second)


def _was_called_off(team: Team, agent: Agent) -> bool:
    result = team.result(agent)
    for span in team.about[agent.agent_id]:
        if result and moment(span) > moment(result):
            break
        if span.action is Action.MESSAGE and span.agent_id == agent.parent_id:
            text = prose_sent(span)
            if text is None or _CALLS_IT_OFF.search(text[:_OPENING]):
                return True
    return False


def _has_the_same_job(first: Agent, second: Agent) -> bool:
    tasks = _numbers(_TASK_NUMBER, first), _numbers(_TASK_NUMBER, second)
    parts = _numbers(_PART_NUMBER, first), _numbers(_PART_NUMBER, second)
    if any(one and other and one != other for one, other in (tasks, parts)):
        return False
    if not all(tasks) and not _reads_like(first, second):
        return False
    # Unless one writes and the other checks.
    return is_review(first) == is_review(second) and changes_files(first) == changes_files(second)


def _numbers(pattern: LazyPattern, agent: Agent) -> frozenset[str]:
    return _numbers_in(pattern, f"{agent.name} {agent.brief[:_OPENING]}")


@lru_cache(maxsize=4 * NEARBY)
def _numbers_in(pattern: LazyPattern, text: str) -> frozenset[str]:
    return frozenset(pattern.findall(text))


def _reads_like(first: Agent, second: Agent) -> bool:
    """Briefs from one template name different files."""
    one, other = files_in(first.brief), files_in(second.brief)
    if not one <= other and not other <= one:
        return False
    if same_title(first, second):
        return True
    is_related = likeness(first.brief, second.brief) >= _RELATED
    return is_related and bool(one and other) and changes_files(first)


def _write_the_same_files(team: Team, first: Agent, second: Agent) -> bool:
    one, other = _written(team, first), _written(team, second)
    return len(one & other) > len(one | other) / 2


def _written(team: Team, agent: Agent) -> set[str]:
    writes = (call for call in team.calls(agent) if call.action is Action.WRITE)
    return {call.path for call in writes if call.path and call.status is SpanStatus.OK}


def replacing_words(team: Team, second: Agent) -> Span | None:
    """Where the lead says that it takes a worker for lost."""
    lead_up = team.before(second.parent_id, team.start(second), _LEAD_UP_SPANS)
    last = next(filter(is_statement, reversed(lead_up)), None)
    return last if last and _GIVEN_UP_FOR_LOST.search(last.output_text[:_LEAD_UP_LENGTH]) else None


def _is_said_to_replace(team: Team, second: Agent) -> bool:
    in_brief = _FOLLOWS_ANOTHER.search(second.brief[:_OPENING])
    return bool(in_brief or replacing_words(team, second))
