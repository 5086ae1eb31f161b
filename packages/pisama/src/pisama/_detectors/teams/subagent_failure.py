"""A child that brought back a failure in place of its work."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.teams._briefs import changes_files, is_review, retry_of
from pisama._detectors.teams._causes import DIAGNOSES
from pisama._detectors.teams._repairs import next_step, repair_of
from pisama._model import Agent, AgentOutcome, Evidence, Issue, Level, Span, Trace, detector
from pisama._model.failures import FailureCause, bare_error, cause_of
from pisama._model.team import (
    Team,
    failure_told,
    finish,
    is_from_a_plug_in,
    is_general,
    looks_completed,
)
from pisama._text.evidence import cite, excerpt


class Failure(NamedTuple):
    agent: Agent
    span: Span
    """The record that tells of it."""
    error: str
    cause: FailureCause
    repair: Span | None
    """Where the work is taken up again."""


@detector(
    fix="Check each sub-agent's report before relying on it, and redo the work that failed.",
    defers_to=("runaway_delegation",),
)
def subagent_failure(trace: Trace) -> Iterator[Issue]:
    """A sub-agent that died, hit a limit, was denied its tools or could not be started.

    Catches: a child whose report is an API error, a usage, context or turn limit, a refusal for
    lack of permission or a statement that it gave up, also when the log marks it `completed`;
    a failed spawn; a workflow that fails or loses agents.

    Proof: the record that brought the failure to the parent, and the spawn. It is `recovered`
    when the child was resumed, a later child got the job and finished, or the parent did the job
    itself; only a new reviewer, or a parent that says so, makes up for a review. Children that
    one outage took down give one issue.

    Leaves alone: a child that a person or its parent stopped, a spawn that the user declined,
    and a report that only discusses errors or permissions. A failed spawn, or an API error that
    hit one job, is advice once the job is done, unless a general agent had to stand in for a
    plug-in's.
    """
    team = Team(trace)
    failures = [failure for agent in team.by_start if (failure := _failure(team, agent))]
    for wave in _waves(team, failures):
        yield _issue(team, wave)


def _failure(team: Team, agent: Agent) -> Failure | None:
    # A child that failed and was resumed has a good outcome, and a record of the failure.
    about = team.about[agent.agent_id]
    span = next((span for span in about if failure_told(span) is not None), None)
    if span is None and agent.outcome is AgentOutcome.FAILED:
        own = team.spans[agent.agent_id]
        span = own[-1] if own else team.result(agent) or team.spawn(agent)
    if span is None:
        return None
    error = failure_told(span) or agent.error or span.output_text or "it failed"
    cause = cause_of(error)
    return Failure(agent, span, error, cause=cause, repair=_repair(team, agent, span, cause))


def _repair(team: Team, agent: Agent, failed: Span, cause: FailureCause) -> Span | None:
    result = team.result(agent)
    was_resumed = agent.outcome is not AgentOutcome.FAILED and result is not failed
    if was_resumed:
        return result
    repair = repair_of(team, agent, failed)
    if repair is None and cause is FailureCause.NOT_STARTED:
        # The parent is told at once that nothing ran, and chooses another way.
        return next_step(team, agent, failed)
    return repair


def _waves(team: Team, failures: list[Failure]) -> list[list[Failure]]:
    """The failures of one outage: those of siblings at work together, and of their retries."""
    waves: list[list[Failure]] = []
    latest: dict[tuple[str | None, FailureCause], list[Failure]] = {}
    wave_of_retry: dict[str, list[Failure]] = {}

    def belongs(agent: Agent, wave: list[Failure]) -> bool:
        is_retry = wave_of_retry.get(agent.agent_id) is wave
        return is_retry or team.start(agent) < finish(wave[0].span)

    for failure in failures:
        kind = failure.agent.parent_id, failure.cause
        wave = latest.get(kind)
        if wave is None or not belongs(failure.agent, wave):
            wave = latest[kind] = []
            waves.append(wave)
        wave.append(failure)
        if retry := retry_of(team, failure.agent):
            wave_of_retry[retry.agent_id] = wave
    return waves


def _is_made_good(wave: list[Failure]) -> bool:
    if not any(failure.repair for failure in wave):
        return False
    # What a parent read in place of which child is not exact, so research is not counted.
    undone = [failure.agent for failure in wave if not failure.repair]
    return not any(changes_files(agent) or is_review(agent) for agent in undone)


def _severity(team: Team, wave: list[Failure]) -> int:
    cause = wave[0].cause
    if not _is_made_good(wave):
        return DIAGNOSES[cause].severity
    if cause is FailureCause.NOT_STARTED and any(
        _ran_without_its_type(team, f.agent) for f in wave
    ):
        return Level.WARNING + 5
    retries = {retry.agent_id for each in wave if (retry := retry_of(team, each.agent))}
    jobs = sum(failure.agent.agent_id not in retries for failure in wave)
    spent_little = jobs == 1 or cause is FailureCause.NOT_STARTED
    return Level.ADVICE if DIAGNOSES[cause].mishap and spent_little else Level.WARNING + 5


def _ran_without_its_type(team: Team, agent: Agent) -> bool:
    """A plug-in lacks the agent that it asks for, and so will each time."""
    retry = retry_of(team, agent)
    return is_from_a_plug_in(agent) and retry is not None and is_general(retry)


def _issue(team: Team, wave: list[Failure]) -> Issue:
    first, agents = wave[0], [failure.agent for failure in wave]
    diagnosis, recovered = DIAGNOSES[first.cause], _is_made_good(wave)
    hidden = ", though the log says completed" if looks_completed(first.span) else ""
    return Issue(
        type="subagent_failure",
        summary=f"{team.names(agents)} {diagnosis.phrase}{hidden}: "
        f"{excerpt(bare_error(first.error), 90)}",
        severity=_severity(team, wave),
        confidence=0.95,
        evidence=list(_evidence(team, wave, diagnosis.phrase)),
        recommendation=diagnosis.fix,
        outcome="recovered" if recovered else "open",
        event=team.event(min(wave, key=lambda each: finish(each.span)).agent, first.cause.name),
        agents=[agent.agent_id for agent in agents],
        wasted=team.cost(agent for agent in agents if agent.outcome is AgentOutcome.FAILED),
    )


def _evidence(team: Team, wave: list[Failure], phrase: str) -> Iterator[Evidence]:
    for failure in wave:
        name = team.name(failure.agent.agent_id)
        yield cite(failure.span, f"{name} {phrase}", failure.error, result=True)
    repairs = {failure.repair.span_id: failure.repair for failure in wave if failure.repair}
    for repair in repairs.values():
        yield cite(repair, "the work is taken up again")
    for failure in wave:
        if spawn := team.spawn(failure.agent):
            yield cite(spawn, f"{team.name(failure.agent.agent_id)} is started")
