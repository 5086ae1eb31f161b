"""One job done by two agents."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain

from pisama._detectors._briefs import on_purpose, same_job, together
from pisama._detectors._tasks import task_updates
from pisama._model import Action, Agent, AgentOutcome, Issue, SpanKind, Trace, detector
from pisama._model.team import NEARBY, Team, finish
from pisama._text.evidence import cite

_ALIKE = 8
"""How many earlier agents with its name, and with its brief, an agent is compared with."""
_CHANGING = (Action.WRITE, Action.RUN, Action.DELEGATE, Action.MESSAGE)


@detector(
    fix="Give each agent a job of its own, and have the lead check what runs before it spawns.",
    defers_to=("runaway_delegation", "lost_result"),
)
def duplicate_work(trace: Trace) -> Iterator[Issue]:
    """One job that two agents both did.

    Catches: a second agent started with the brief of one that is still running, or whose answer
    has just arrived; two teammates at work on one task of the task list.

    Proof: both spawns and, where the log holds them, calls that are mostly the same. For a task,
    both claims, the second while the first holder is still at work.

    Leaves alone: a retry after a failure or a refusal, a resume, a rerun after a change, briefs
    from one template for different targets, and a deliberate comparison.
    """
    team = Team(trace)
    yield from _like_briefs(team)
    yield from _one_task(team)


def _like_briefs(team: Team) -> Iterator[Issue]:
    groups: dict[str, list[Agent]] = {}
    leaders: dict[str, Agent] = {}
    latest: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_ALIKE))
    for index, second in enumerate(team.by_start):
        alike = [latest[key] for key in {second.name, second.brief} if key]
        for first in (team.by_start[at] for at in sorted({*chain(*alike)}) if index - at <= NEARBY):
            if same_job(first, second) and _needless(team, first, second):
                leader = leaders[second.agent_id] = leaders.get(first.agent_id, first)
                groups.setdefault(leader.agent_id, [leader]).append(second)
                break
        for places in alike:
            places.append(index)
    for first, *others in groups.values():
        summary = f"The job of {team.names([first])} was done by {len(others) + 1} agents"
        evidence = [
            cite(team.spawn(a), f"{team.name(a.agent_id)} gets it again", a.brief) for a in others
        ]
        evidence.append(
            cite(team.spawn(first), f"{team.name(first.agent_id)} gets the job", first.brief)
        )
        agents = [agent.agent_id for agent in (first, *others)]
        wasted = team.cost(others)
        yield Issue("duplicate_work", summary, 50, 0.85, evidence, None, "open", agents, wasted)


def _needless(team: Team, first: Agent, second: Agent) -> bool:
    if {first.outcome, second.outcome} & {AgentOutcome.FAILED, AgentOutcome.KILLED}:
        return False
    if second.parent_id == first.agent_id or on_purpose(team, first, second):
        return False
    one, other = (
        {(call.name, call.command or call.path or call.input_text) for call in team.calls(agent)}
        for agent in (first, second)
    )
    if one and other and len(one & other) < min(len(one), len(other)) / 2:
        return False
    if first.name != second.name and not (len(one) > 1 and one == other):
        return False  # Workers with one brief and their own names share out a queue, or vote.
    if together(team, first, second):
        return True
    if team.working(first, team.start(second)):
        return first.outcome is AgentOutcome.COMPLETED or bool(team.spans[first.agent_id])
    if not (result := team.result(first)) or not (one and other):
        return False
    spawned = team.start(second)
    since = team.after(first.parent_id, finish(result))
    between = (span for span in since if finish(span) < spawned)
    return not any(s.action in _CHANGING or s.kind is SpanKind.USER_INPUT for s in between)


def _one_task(team: Team) -> Iterator[Issue]:
    reported = set()
    for task, update in task_updates(team):
        holder, actor = task.claim, update.span.agent_id
        if not (holder and update.claims and holder.agent_id != actor) or id(task) in reported:
            continue
        if team.working(team.agent(holder.agent_id), finish(update.span)):
            reported.add(id(task))
            names = f"{team.name(holder.agent_id)} and {team.name(actor)}"
            evidence = [cite(update.span, "the second claim"), cite(holder, "the first claim")]
            fix = "Have the lead assign each task, or have teammates check its owner first."
            summary = f"{names} both worked on task #{task.number}"
            yield Issue("duplicate_work", summary, 55, 0.85, evidence, fix)
