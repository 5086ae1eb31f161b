"""How a parent makes up for a child that brought back no work."""

from itertools import takewhile

from pisama._detectors.teams._briefs import basename, changes_files, is_review, retry_of
from pisama._model import Action, Agent, AgentOutcome, Span, SpanKind, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._model.team import Team, finish, is_statement

_MOST_RETRIES = 5
_WATCHED_CALLS = 40
_NEXT_CALLS = 3
_REACTION_LENGTH = 500
_FIRST_THREE_WORDS = LazyPattern(r"\S+ \S+ \S+")
_TAKES_IT_OVER = LazyPattern(r"(?i)\b(?:myself|directly|manually|inline|by hand|on my own)\b")
_CUT_OFF = (AgentOutcome.FAILED, AgentOutcome.KILLED)
_LOOKING = (Action.READ, Action.SEARCH, Action.FETCH)
_WORKING = (*_LOOKING, Action.WRITE, Action.RUN)


def repair_of(team: Team, agent: Agent, failed: Span) -> Span | None:
    """The spawn of a retry that does not fail, or the parent's first call on the job."""
    if retry := _successful_retry(team, agent):
        return team.spawn(retry)
    if announced := _announced_takeover(team, agent, failed):
        return announced
    if is_review(agent):
        return None  # The point was another pair of eyes.
    return _call_on_the_job(team, agent, failed) or _own_research(team, agent, failed)


def next_step(team: Team, agent: Agent, failed: Span) -> Span | None:
    """The parent's first piece of work after a failure, before anyone has to prompt it."""
    for span in _rest_of_turn(team, agent, failed):
        if span.action is Action.DELEGATE and not span.failed:
            return span
        if span.action in _WORKING and span.status is SpanStatus.OK:
            return span
    return None


def _successful_retry(team: Team, agent: Agent) -> Agent | None:
    retry = retry_of(team, agent)
    for _ in range(_MOST_RETRIES):
        if retry and retry.outcome is AgentOutcome.FAILED:
            retry = retry_of(team, retry)
    return retry if retry and retry.outcome not in _CUT_OFF else None


def _rest_of_turn(team: Team, agent: Agent, failed: Span) -> list[Span]:
    following = team.after(agent.parent_id, finish(failed))
    return list(takewhile(lambda span: span.kind is not SpanKind.USER_INPUT, following))


def _announced_takeover(team: Team, agent: Agent, failed: Span) -> Span | None:
    statements = filter(is_statement, _rest_of_turn(team, agent, failed))
    reaction = next((span.output_text[:_REACTION_LENGTH] for span in statements), "")
    return next_step(team, agent, failed) if _TAKES_IT_OVER.search(reaction) else None


def _call_on_the_job(team: Team, agent: Agent, failed: Span) -> Span | None:
    """A call on a file or a command that the child's brief or report names."""
    counts = (Action.WRITE,) if changes_files(agent) else (*_LOOKING, Action.WRITE)
    job = f"{agent.brief} {agent.report}"
    since = min(finish(failed), team.end(agent) or finish(failed))
    calls = [span for span in team.after(agent.parent_id, since) if span.action]
    for call in calls[:_WATCHED_CALLS]:
        if call.status is not SpanStatus.OK:
            continue
        name = basename(call.path or "")
        if call.action in counts and name and name in agent.brief:
            return call
        if _runs_a_command_of(job, call):
            return call
    return None


def _runs_a_command_of(job: str, call: Span) -> bool:
    start = _FIRST_THREE_WORDS.match(call.command or "")
    if start is None or "test" in start[0]:
        return False  # Running the tests does not do the job.
    return start[0] in job


def _own_research(team: Team, agent: Agent, failed: Span) -> Span | None:
    """A child was to look something up, and the parent's next calls look."""
    if changes_files(agent):
        return None
    calls = [span for span in _rest_of_turn(team, agent, failed) if span.action]
    return next((call for call in calls[:_NEXT_CALLS] if call.action in _LOOKING), None)
