"""Teams that do not wind down, and task lists that do not match the work."""

from collections.abc import Iterator
from itertools import takewhile

from pisama.plugin import Action, Issue, LazyPattern, Level, Span, SpanStatus, Trace, cite, detector
from pisama.plugin.teams import Task, Team, Update, moment, task_updates
from pisama_claude_code._detectors._shutdowns import cite_step, ignored_shutdowns, still_active
from pisama_claude_code._reader.facts import Facts, argument

_ALREADY_LEADING = LazyPattern(r'Already leading team "([^"]*)"')
_NO_SUCH_TASK = LazyPattern(r"Task (?:#?\w+ )?not found")
_VERDICT_LENGTH = 60
_FOLLOWING_TEAM_CALLS = 8
_MENDING_SPANS = 30
_MOST_NUMBERS, _MOST_CITED = 5, 20

_FEEDBACK = ("message", "prompt")
_CAUSES_FOR_WORK = ("TaskUpdate", "task_assignment", *_FEEDBACK)
_BATCH = 9
"""Messages that arrive together share a record."""
_MORE_THAN_A_LOOK = 3


@detector(fix="Shut down every teammate and delete the team when its work is done.")
def team_lifecycle(trace: Trace) -> Iterator[Issue]:
    """A team that does not shut down, or whose task list is out of step.

    Catches: a teammate that ignores shutdown requests; an old team that is still running when
    the next is created; an update of a task that is not on the list; a finished task that a
    teammate takes up again.

    Proof: the requests with the idle notices and failed `TeamDelete` calls that follow them, the
    refused `TeamCreate`, or the updates of the task.

    Leaves alone: a `TeamDelete` that comes too early and later succeeds, a teammate that is only
    slow or that declines with a reason, and a task reopened by the lead or after feedback.
    Advice: a teammate that shuts down in the end, and a lost update that only closes a task or
    after which the agent looks at the list again.
    """
    team = Team(trace, partial=trace.facts.joins_late)
    team_calls = [span for span in trace.spans if span.name in ("TeamCreate", "TeamDelete")]
    yield from ignored_shutdowns(team, trace.facts, team_calls)
    yield from _old_teams(team, trace.facts, team_calls)
    yield from _missing_tasks(team, trace.facts)
    yield from _reopened_tasks(team)


def _old_teams(team: Team, facts: Facts, team_calls: list[Span]) -> Iterator[Issue]:
    reported = set()
    for position, call in enumerate(team_calls, 1):
        old = _ALREADY_LEADING.search(call.error_message or "")
        if old and old[1] not in reported:
            reported.add(old[1])
            following = team_calls[position : position + _FOLLOWING_TEAM_CALLS]
            yield _old_team(team, facts, old[1], refused=call, following=following)


def _old_team(
    team: Team, facts: Facts, name: str, *, refused: Span, following: list[Span]
) -> Issue:
    members = (team.agent(agent_id) for agent_id, its in facts.teams.items() if its == name)
    alive = [agent for agent in members if not (end := team.end(agent)) or moment(refused) < end]
    failed_deletion = [call for call in following[:1] if still_active(call)]
    created = next(filter(_creates_a_team, following), None)
    evidence = [cite(refused, "the next team is refused", result=True)]
    evidence += map(cite_step, failed_deletion)
    if created:
        evidence.append(cite(created, "the next team is created"))
    who = f", with {team.names(alive)} still alive" if alive else ""
    return Issue(
        type="team_lifecycle",
        summary=f'The finished team "{name}" was left in place{who}',
        severity=Level.WARNING + 5 if alive or failed_deletion else Level.ADVICE,
        confidence=0.9,
        evidence=evidence,
        outcome="recovered" if created else "open",
        agents=[agent.agent_id for agent in alive],
    )


def _creates_a_team(call: Span) -> bool:
    return call.name == "TeamCreate" and call.status is SpanStatus.OK


def _missing_tasks(team: Team, facts: Facts) -> Iterator[Issue]:
    lost = [span for span in team.trace.spans if span.name == "TaskUpdate" and _is_lost(span)]
    if not lost:
        return
    numbers = list(dict.fromkeys(f"#{argument(span, 'taskId')}" for span in lost))
    others_read_the_list = bool(facts.teams) or facts.joins_late
    misleads = others_read_the_list and any(_leaves_work_unlisted(team, span) for span in lost)
    yield Issue(
        type="team_lifecycle",
        summary=f"{team.name(lost[0].agent_id)} updated task {', '.join(numbers[:_MOST_NUMBERS])}, "
        "which is not on the list",
        severity=Level.WARNING if misleads else Level.ADVICE - 5,
        confidence=0.9,
        evidence=[cite(span, "the update is lost", result=True) for span in lost[:_MOST_CITED]],
        recommendation="Create tasks after the team, and have agents call TaskList before they "
        "update one.",
    )


def _is_lost(update: Span) -> bool:
    if argument(update, "status") == "deleted":
        return False  # The task is gone, as was wanted.
    return bool(_NO_SUCH_TASK.search(update.output_text[:_VERDICT_LENGTH]))


def _leaves_work_unlisted(team: Team, update: Span) -> bool:
    if argument(update, "status") == "completed":
        return False  # The work is done, and its task was cleared away first.
    following = team.after(update.agent_id, moment(update), _MENDING_SPANS)
    return not any(span.name in ("TaskCreate", "TaskList") for span in following)


def _reopened_tasks(team: Team) -> Iterator[Issue]:
    reported: set[Task] = set()
    for task, update in task_updates(team):
        if task.completion is None or task in reported:
            continue
        if not _takes_it_up_unaware(team, update, task.completion):
            continue
        reported.add(task)
        evidence = [cite(update.span, "it is taken up"), cite(task.completion, "it was completed")]
        if spawn := team.spawn(team.agent(update.span.agent_id)):
            evidence.append(cite(spawn, "its agent is started"))
        yield Issue(
            type="team_lifecycle",
            summary=f"{team.name(update.span.agent_id)} took up task #{task.number} after it was "
            "finished",
            severity=Level.WARNING + 10,
            confidence=0.8,
            evidence=evidence,
            recommendation="Tell teammates to check a task's status with TaskGet before they "
            "start on it.",
        )


def _takes_it_up_unaware(team: Team, update: Update, completion: Span) -> bool:
    span = update.span
    if span.name == "task_assignment":
        return _starts_over(team, span)
    if not update.claims and update.status != "in_progress":
        return False
    finished_it_itself = completion.agent_id == span.agent_id
    if update.claims and not finished_it_itself:
        return True
    if finished_it_itself and not update.claims:
        return False  # The lead reopens its own task.
    # Whoever knows that it was finished, and has heard something since, reopens it on purpose.
    since = team.after(span.agent_id, moment(completion))
    return not any(each.name in _FEEDBACK for each in since if moment(each) < moment(span))


def _starts_over(team: Team, assignment: Span) -> bool:
    """After a late assignment it sets to work, before any other task or message gives it cause."""
    agent_id, when = assignment.agent_id, moment(assignment)
    batch = [span for span in team.before(agent_id, when, _BATCH) if span.line == assignment.line]
    later = (span for span in batch + team.after(agent_id, when) if span is not assignment)
    unprompted = takewhile(lambda span: span.name not in _CAUSES_FOR_WORK, later)
    work = [span.action for span in unprompted if span.path or span.command]
    return Action.WRITE in work or len(work) >= _MORE_THAN_A_LOOK
