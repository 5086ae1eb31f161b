"""Delegation that multiplies agents without getting work done."""

from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors._briefs import likeness, on_purpose, retry_of
from pisama._detectors._causes import cause_of
from pisama._model import Action, Agent, AgentOutcome, Issue, Outcome, Trace, detector
from pisama._model.team import Team
from pisama._text.evidence import cite, excerpt

_MANY = 5
_LITTLE_WORK = 3


@detector(fix="Tell sub-agents to do their job themselves, and give each a part of its own.")
def runaway_delegation(trace: Trace) -> Iterator[Issue]:
    """Agents that are started again and again for one job.

    Catches: a brief passed down whole through three or more levels; five or more agents with one
    brief; a job respawned into the failure that stopped it before.

    Proof: each spawn, with its brief or the failure that it met. A lasting failure, such as a
    denied tool or a usage limit, counts from the second attempt, and an API error from the third.

    Leaves alone: a planned fan-out of any size, a job split among children, a retry that works,
    and like runs that were asked for in order to compare them.
    """
    team = Team(trace)
    yield from _passed_down(team)
    yield from _same_wall(team)
    yield from _copies(team)


def _passed_down(team: Team) -> Iterator[Issue]:
    heirs: dict[str, Agent] = {}
    for child in team.children:
        parent = team.agent(child.parent_id)
        if parent.parent_id and likeness(parent.brief, child.brief) >= 0.6:
            heirs.setdefault(parent.agent_id, child)
    heirs = {key: heir for key, heir in heirs.items() if _only_delegates(team, team.agent(key))}
    for first in sorted(heirs.keys() - {heir.agent_id for heir in heirs.values()}):
        chain = [team.agent(first)]
        while heir := heirs.get(chain[-1].agent_id):
            chain.append(heir)
        summary = f"One brief was passed down whole through {team.names(chain)}"
        yield _issue(team, summary, 60 if len(chain) > 2 else 30, chain, chain[:-1])


def _only_delegates(team: Team, agent: Agent) -> bool:
    return sum(call.action is not Action.DELEGATE for call in team.calls(agent)) <= _LITTLE_WORK


def _same_wall(team: Team) -> Iterator[Issue]:
    seen: set[str] = set()
    for first in team.by_start:
        if first.outcome is not AgentOutcome.FAILED or first.agent_id in seen:
            continue
        cause, chain = cause_of(first.error or ""), [first]
        while (retry := retry_of(team, chain[-1])) and retry.outcome is AgentOutcome.FAILED:
            if cause_of(retry.error or "") != cause or retry.agent_id in seen:
                break
            chain.append(retry)
            seen.add(retry.agent_id)
        if len(chain) >= (2 if cause.lasting else 3):
            error = excerpt(first.error or "", 80)
            summary = f"{team.names([first])} was started {len(chain)} times into one wall: {error}"
            passed = retry and retry.outcome is AgentOutcome.COMPLETED
            issue = _issue(team, summary, 55, chain, chain[1:], "recovered" if passed else "open")
            issue.recommendation = cause.fix
            yield issue


def _copies(team: Team) -> Iterator[Issue]:
    groups = defaultdict(list)
    for agent in team.by_start:
        if agent.brief and agent.outcome is not AgentOutcome.FAILED:
            groups[agent.parent_id, agent.name, agent.brief].append(agent)
    for group in groups.values():
        for first, last in zip(group, group[_MANY - 1 :], strict=False):
            # The same check after each of several changes is no burst.
            end = team.end(first)
            if (not end or team.start(last) < end) and not on_purpose(team, first, last):
                summary = f"{len(group)} agents were started with the brief of {team.names(group)}"
                yield _issue(team, summary, 60, group, group[1:])
                break


def _issue(
    team: Team,
    summary: str,
    severity: int,
    agents: list[Agent],
    needless: list[Agent],
    outcome: Outcome = "open",
) -> Issue:
    evidence = [cite(team.spawn(a), f"{team.name(a.agent_id)} is started", a.brief) for a in agents]
    ids = [agent.agent_id for agent in agents]
    wasted = team.cost(needless)
    return Issue(
        "runaway_delegation", summary, severity, 0.85, evidence, None, outcome, ids, wasted
    )
