"""One job done by two agents."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain

from pisama._detectors.teams._briefs import on_purpose, same_job, together
from pisama._detectors.teams._replacements import needless_replacements, replacing_words
from pisama._detectors.teams._tasks import Task, task_updates
from pisama._model import Action, Agent, AgentOutcome, Issue, Level, Span, SpanKind, Trace, detector
from pisama._model.team import NEARBY, Team, finish
from pisama._text.evidence import cite

_NAMESAKES = 8
"""How many earlier agents with its name, and with its brief, an agent is compared with."""
_CHANGING = (Action.WRITE, Action.RUN, Action.DELEGATE, Action.MESSAGE)
_CUT_OFF = (AgentOutcome.FAILED, AgentOutcome.KILLED)


@detector(
    fix="Give each agent a job of its own, and have the lead check what runs before it spawns.",
    defers_to=("runaway_delegation", "lost_result"),
)
def duplicate_work(trace: Trace) -> Iterator[Issue]:
    """One job that two agents both did.

    Catches: a second agent started with the brief of one that is still running, or whose answer
    has just arrived; a worker started in place of one that the lead takes for stuck, and that
    goes on; two teammates at work on one task of the task list.

    Proof: both spawns and, where the log holds them, calls that are mostly the same. For a
    replacement, one task number or title, and the first worker's later calls or report. For a
    task, both claims, the second while the first holder is still at work.

    Leaves alone: a retry after a failure or a refusal, a resume, a rerun after a change, briefs
    from one template for different targets, a deliberate comparison, a reviewer beside a worker,
    and a replacement for a worker that was told to stop.
    """
    team = Team(trace)
    issues = [
        *(_replaced_worker(team, *pair) for pair in needless_replacements(team)),
        *(_repeated_job(team, first, others) for first, *others in _groups_with_one_job(team)),
        *_shared_tasks(team),
    ]
    reported: set[frozenset[str]] = set()
    for issue in issues:
        if frozenset(issue.agents) not in reported:
            reported.add(frozenset(issue.agents))
            yield issue


def _groups_with_one_job(team: Team) -> list[list[Agent]]:
    groups: dict[str, list[Agent]] = {}
    originals: dict[str, Agent] = {}
    for second, candidates in _with_namesakes(team):
        for first in candidates:
            if same_job(first, second) and _is_needless(team, first, second):
                original = originals[second.agent_id] = originals.get(first.agent_id, first)
                groups.setdefault(original.agent_id, [original]).append(second)
                break
    return list(groups.values())


def _with_namesakes(team: Team) -> Iterator[tuple[Agent, list[Agent]]]:
    """Each child, with the latest earlier ones that have its name or its brief."""
    latest: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_NAMESAKES))
    for index, agent in enumerate(team.by_start):
        namesakes = [latest[key] for key in {agent.name, agent.brief} if key]
        near = sorted({earlier for earlier in chain(*namesakes) if index - earlier <= NEARBY})
        yield agent, [team.by_start[earlier] for earlier in near]
        for places in namesakes:
            places.append(index)


def _is_needless(team: Team, first: Agent, second: Agent) -> bool:
    if first.outcome in _CUT_OFF or second.outcome in _CUT_OFF:
        return False  # A retry.
    if second.parent_id == first.agent_id:
        return False  # Passing a job down is `runaway_delegation`.
    if on_purpose(team, first, second):
        return False
    one, other = _steps(team, first), _steps(team, second)
    if len(one & other) < min(len(one), len(other)) / 2:
        return False  # They went different ways.
    took_the_same_steps = len(one) > 1 and one == other
    if first.name != second.name and not took_the_same_steps:
        return False  # Workers with one brief and their own names share out a queue, or vote.
    if together(team, first, second):
        return True
    if team.working(first, team.start(second)):
        # One that is never heard of again may have hung, and the second replaces it.
        return first.outcome is AgentOutcome.COMPLETED or team.is_logged(first)
    return bool(one and other) and _nothing_changed_between(team, first, second)


def _steps(team: Team, agent: Agent) -> set[tuple[str, str]]:
    return {(call.name, call.command or call.path or call.input_text) for call in team.calls(agent)}


def _nothing_changed_between(team: Team, first: Agent, second: Agent) -> bool:
    result = team.result(first)
    if result is None:
        return False
    respawned = team.start(second)
    since = team.after(first.parent_id, finish(result))
    return not any(_gives_cause_to_rerun(span) for span in since if finish(span) < respawned)


def _gives_cause_to_rerun(span: Span) -> bool:
    return span.action in _CHANGING or span.kind is SpanKind.USER_INPUT


def _repeated_job(team: Team, first: Agent, others: list[Agent]) -> Issue:
    evidence = [
        cite(team.spawn(other), f"{team.name(other.agent_id)} gets it again", other.brief)
        for other in others
    ]
    original = cite(team.spawn(first), f"{team.name(first.agent_id)} gets the job", first.brief)
    return Issue(
        type="duplicate_work",
        summary=f"The job of {team.names([first])} was done by {len(others) + 1} agents",
        severity=Level.WARNING + 10,
        confidence=0.85,
        evidence=[*evidence, original],
        agents=[agent.agent_id for agent in (first, *others)],
        wasted=team.cost(others),
        event=team.event(others[0], "repeats a job"),
    )


def _replaced_worker(team: Team, first: Agent, second: Agent) -> Issue:
    one, other = team.name(first.agent_id), team.name(second.agent_id)
    evidence = [
        cite(team.spawn(second), f"{other} gets it again", second.brief),
        cite(team.spawn(first), f"{one} gets the job", first.brief),
    ]
    if words := replacing_words(team, second):
        evidence.append(cite(words, "the lead's reason"))
    later_steps = team.after(first.agent_id, team.start(second), 1)
    evidence += [cite(span, f"{one} is still at work") for span in later_steps]
    return Issue(
        type="duplicate_work",
        summary=f"{other} was started on the task of {one}, which was still at work on it",
        severity=Level.WARNING + 15,
        confidence=0.8,
        evidence=evidence,
        recommendation='Check that their changes agree. Tell the lead: "A quiet worker may be '
        'busy. Ask it, and stop it before you start another on its task."',
        agents=[first.agent_id, second.agent_id],
        wasted=team.cost([second]),
        event=team.event(second, "repeats a job"),
    )


def _shared_tasks(team: Team) -> Iterator[Issue]:
    reported: set[Task] = set()
    for task, update in task_updates(team):
        if task.claim is None or not update.claims or task in reported:
            continue
        holder, claimant = task.claim.agent_id, update.span.agent_id
        if holder == claimant:
            continue
        if not team.working(team.agent(holder), finish(update.span)):
            continue  # The task was left lying.
        reported.add(task)
        names = f"{team.name(holder)} and {team.name(claimant)}"
        yield Issue(
            type="duplicate_work",
            summary=f"{names} both worked on task #{task.number}",
            severity=Level.WARNING + 15,
            confidence=0.85,
            evidence=[cite(update.span, "the second claim"), cite(task.claim, "the first claim")],
            recommendation="Have the lead assign each task, or have teammates check its owner "
            "first.",
            agents=[claimant, holder],
        )
