"""A child that brought back a failure in place of its work."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors._briefs import basename, changes_files, retry_of
from pisama._detectors._causes import Cause, cause_of
from pisama._model import Action, Agent, AgentOutcome, Issue, Span, SpanStatus, Trace, detector
from pisama._model.team import Team, finish
from pisama._text.evidence import cite, excerpt


class Failure(NamedTuple):
    agent: Agent
    span: Span
    error: str
    repair: Span | None


@detector(fix="Check each sub-agent's report before relying on it, and redo the work that failed.")
def subagent_failure(trace: Trace) -> Iterator[Issue]:
    """A sub-agent that died, hit a limit, was denied its tools or could not be started.

    Catches: a child whose report is an API error, a usage, context or turn limit, a refusal for
    lack of permission or a statement that it gave up, also when the log marks it `completed`;
    a failed spawn; a workflow that fails or loses agents.

    Proof: the record that brought the failure to the parent, and the spawn. It is `recovered`
    when the child was resumed, a later child got the job and finished, or the parent went on to
    the files or commands of the brief. Children that one outage took down give one issue.

    Leaves alone: a child that a person or its parent stopped, a spawn that the user declined,
    and a report that only discusses errors or permissions.
    """
    team = Team(trace)
    waves: list[tuple[Cause, list[Failure]]] = []
    latest: dict[tuple[str | None, Cause], list[Failure]] = {}
    retried: dict[str, list[Failure]] = {}
    for failure in filter(None, (_failure(team, agent) for agent in team.by_start)):
        cause = cause_of(failure.error)
        agent, key = failure.agent, (failure.agent.parent_id, cause)
        wave = latest.get(key)
        retries = wave is not None and retried.get(agent.agent_id) is wave
        if not wave or not (retries or team.start(agent) < finish(wave[0].span)):
            wave = latest[key] = []
            waves.append((cause, wave))
        wave.append(failure)
        if retry := retry_of(team, agent):
            retried[retry.agent_id] = wave
    return (_issue(team, cause, wave) for cause, wave in waves)


def _failure(team: Team, agent: Agent) -> Failure | None:
    marked = next((s for s in team.about[agent.agent_id] if "failure" in s.attributes), None)
    if agent.outcome is not AgentOutcome.FAILED and not marked:
        return None
    own = team.spans[agent.agent_id]
    if not (span := marked or (own[-1] if own else team.result(agent) or team.spawn(agent))):
        return None
    error = span.attributes.get("failure") or agent.error or span.output_text or "it failed"
    return Failure(agent, span, error, _repair(team, agent, span))


def _repair(team: Team, agent: Agent, failed: Span) -> Span | None:
    if agent.outcome is not AgentOutcome.FAILED and (result := team.result(agent)) is not failed:
        return result
    retry = retry_of(team, agent)
    for _ in range(5):
        if retry and retry.outcome is AgentOutcome.FAILED:
            retry = retry_of(team, retry)
    if retry and retry.outcome is AgentOutcome.COMPLETED:
        return team.spawn(retry)
    wanted = (Action.WRITE,) if changes_files(agent) else (Action.READ, Action.SEARCH, Action.WRITE)
    task = f"{agent.brief} {agent.report}"
    since = min(finish(failed), team.end(agent) or finish(failed))
    for call in team.after(agent.parent_id, since):
        if call.status is not SpanStatus.OK:
            continue
        if call.action in wanted and (name := basename(call.path or "")) and name in agent.brief:
            return call
        words = re.match(r"\S+ \S+ \S+", call.command or "")
        if words and words[0] in task and "test" not in words[0]:
            return call
    return None


def _issue(team: Team, cause: Cause, wave: list[Failure]) -> Issue:
    agents = [failure.agent for failure in wave]
    evidence = [
        cite(span, f"{team.name(agent.agent_id)} {cause.phrase}", error, result=True)
        for agent, span, error, _ in wave
    ]
    repairs = {failure.repair.span_id: failure.repair for failure in wave if failure.repair}
    evidence += [cite(span, "the work is taken up again") for span in repairs.values()]
    evidence += [
        cite(s, f"{team.name(a.agent_id)} is started") for a in agents if (s := team.spawn(a))
    ]
    # What a parent read in place of which child is not exact, so only a missing change counts.
    recovered = repairs and all(each.repair or not changes_files(each.agent) for each in wave)
    hidden = wave[0].span.attributes.get("status") == "completed" and not wave[0].span.error_message
    marked = ", though the log says completed" if hidden else ""
    reason = re.sub(r"^(?:denied its tools|it gave up): | \{.*", "", wave[0].error)
    return Issue(
        "subagent_failure",
        f"{team.names(agents)} {cause.phrase}{marked}: {excerpt(reason, 90)}",
        45 if recovered else cause.severity,
        0.95,
        evidence,
        cause.fix,
        "recovered" if recovered else "open",
        [agent.agent_id for agent in agents],
        team.cost(agent for agent in agents if agent.outcome is AgentOutcome.FAILED),
    )
