"""Delegation that multiplies agents without getting work done."""

from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors.teams._briefs import ALIKE, likeness, on_purpose, retry_of, together
from pisama._detectors.teams._causes import DIAGNOSES
from pisama._detectors.teams._repairs import repair_of
from pisama._model import Action, Agent, AgentOutcome, Issue, Level, Outcome, Trace, detector
from pisama._model.failures import FailureCause, cause_of
from pisama._model.team import Team, failure_told
from pisama._text.evidence import cite, excerpt

_BURST = 5
_LITTLE_WORK = 3
_DEEP = 3
_TRIES_AT_A_LASTING_FAILURE, _TRIES_AT_A_PASSING_ONE = 2, 3


@detector(fix="Tell sub-agents to do their job themselves, and give each a part of its own.")
def runaway_delegation(trace: Trace) -> Iterator[Issue]:
    """Agents that are started again and again for one job.

    Catches: a brief passed down whole through three or more levels; five or more agents with one
    brief; a job respawned into the failure that stopped it before.

    Proof: each spawn, with its brief or the failure that it met. A lasting failure, such as a
    denied tool or a usage limit, counts from the second attempt, and an API error from the third.

    Leaves alone: a planned fan-out of any size, a job split among children, a retry that works,
    and like runs that were asked for in order to compare them. Failed spawns and API errors are
    advice once the job is done.
    """
    team = Team(trace)
    yield from _briefs_passed_down(team)
    yield from _respawns_into_one_wall(team)
    yield from _bursts_of_copies(team)


def _briefs_passed_down(team: Team) -> Iterator[Issue]:
    heirs = _heirs(team)
    inherited = {heir.agent_id for heir in heirs.values()}
    for first in sorted(heirs.keys() - inherited):
        chain = [team.agent(first)]
        while heir := heirs.get(chain[-1].agent_id):
            chain.append(heir)
        yield _issue(
            team,
            summary=f"One brief was passed down whole through {team.names(chain)}",
            severity=Level.FAILURE if len(chain) >= _DEEP else Level.ADVICE,
            agents=chain,
            needless=chain[:-1],
        )


def _heirs(team: Team) -> dict[str, Agent]:
    """For each sub-agent that only hands its brief on, the child that gets it."""
    heirs: dict[str, Agent] = {}
    for child in team.children:
        parent = team.agent(child.parent_id)
        if parent.parent_id and likeness(parent.brief, child.brief) >= ALIKE:
            heirs.setdefault(parent.agent_id, child)
    return {key: heir for key, heir in heirs.items() if _only_delegates(team, team.agent(key))}


def _only_delegates(team: Team, agent: Agent) -> bool:
    return sum(call.action is not Action.DELEGATE for call in team.calls(agent)) <= _LITTLE_WORK


def _respawns_into_one_wall(team: Team) -> Iterator[Issue]:
    walls: list[list[list[Agent]]] = []
    for tries in _series_of_tries(team):
        if walls and _met_the_same_wall(team, walls[-1][0][0], tries[0]):
            walls[-1].append(tries)
        else:
            walls.append([tries])
    return (_wall(team, jobs) for jobs in walls)


def _series_of_tries(team: Team) -> Iterator[list[Agent]]:
    """For each job that failed too often in one way, the agents that were given it."""
    counted: set[str] = set()
    for first in team.by_start:
        cause, tries = _cause(first), [first]
        if cause is None or first.agent_id in counted:
            continue
        while (retry := retry_of(team, tries[-1])) and retry.agent_id not in counted:
            if _cause(retry) is not cause:
                break
            tries.append(retry)
            counted.add(retry.agent_id)
        is_lasting = DIAGNOSES[cause].lasting
        if len(tries) >= (_TRIES_AT_A_LASTING_FAILURE if is_lasting else _TRIES_AT_A_PASSING_ONE):
            yield tries


def _met_the_same_wall(team: Team, one: Agent, other: Agent) -> bool:
    return _cause(one) is _cause(other) and together(team, one, other)


def _wall(team: Team, jobs: list[list[Agent]]) -> Issue:
    firsts = [tries[0] for tries in jobs]
    error = firsts[0].error or ""
    diagnosis = DIAGNOSES[cause_of(error)]
    severity = max(Level.WARNING + 15, diagnosis.severity)
    if is_done := all(_is_done_after_all(team, tries[-1]) for tries in jobs):
        severity = Level.ADVICE if diagnosis.mishap else Level.WARNING + 15
    agents = [agent for tries in jobs for agent in tries]
    issue = _issue(
        team,
        summary=f"{team.names(firsts)} {'was' if len(jobs) == 1 else 'were'} started "
        f"{len(jobs[0])} times into one wall: {excerpt(error, 80)}",
        severity=severity,
        agents=agents,
        needless=[agent for tries in jobs for agent in tries[1:]],
        fix=diagnosis.fix,
        outcome="recovered" if is_done else "open",
    )
    issue.evidence += [
        cite(span, f"{team.name(agent.agent_id)} {diagnosis.phrase}", result=True)
        for agent in agents
        for span in team.about[agent.agent_id]
        if failure_told(span)
    ]
    return issue


def _is_done_after_all(team: Team, last_try: Agent) -> bool:
    failed = team.result(last_try) or team.spawn(last_try)
    return failed is not None and repair_of(team, last_try, failed) is not None


def _cause(agent: Agent) -> FailureCause | None:
    return cause_of(agent.error or "") if agent.outcome is AgentOutcome.FAILED else None


def _bursts_of_copies(team: Team) -> Iterator[Issue]:
    copies = defaultdict(list)
    for agent in team.by_start:
        if agent.brief and agent.outcome is not AgentOutcome.FAILED:
            copies[agent.parent_id, agent.name, agent.brief].append(agent)
    for group in copies.values():
        windows = zip(group, group[_BURST - 1 :], strict=False)
        if any(_is_burst(team, first, last) for first, last in windows):
            yield _issue(
                team,
                summary=f"{len(group)} agents were started with the brief of {team.names(group)}",
                severity=Level.FAILURE,
                agents=group,
                needless=group[1:],
            )


def _is_burst(team: Team, first: Agent, last: Agent) -> bool:
    end = team.end(first)
    if end and end <= team.start(last):
        return False  # The same check, after each of several changes.
    return not on_purpose(team, first, last)


def _issue(
    team: Team,
    *,
    summary: str,
    severity: int,
    agents: list[Agent],
    needless: list[Agent],
    fix: str | None = None,
    outcome: Outcome = "open",
) -> Issue:
    return Issue(
        type="runaway_delegation",
        summary=summary,
        severity=severity,
        confidence=0.85,
        evidence=[
            cite(team.spawn(agent), f"{team.name(agent.agent_id)} is started", agent.brief)
            for agent in agents
        ],
        recommendation=fix,
        outcome=outcome,
        agents=[agent.agent_id for agent in agents],
        wasted=team.cost(needless),
    )
