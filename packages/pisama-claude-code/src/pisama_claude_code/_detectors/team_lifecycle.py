"""Teams that do not wind down, and task lists that do not match the work."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from pisama._detectors._tasks import Task, Update, task_updates
from pisama._model import (
    Action,
    Agent,
    AgentOutcome,
    Issue,
    Span,
    SpanStatus,
    Trace,
    detector,
    parse_time,
)
from pisama._model.team import IDLE, Team, moment
from pisama._text.evidence import cite
from pisama_claude_code._reader.facts import FORMATS, Facts, argument, is_shutdown

_ACTIVE = r"active member\(s\): (.*?)\. Use"
_FORCED = r"\brm\b.{0,200}\.claude/teams/"


@detector(
    fix="Shut down every teammate and delete the team when its work is done.", formats=FORMATS
)
def team_lifecycle(trace: Trace) -> Iterator[Issue]:
    """A team that does not shut down, or whose task list is out of step.

    Catches: a teammate that ignores shutdown requests; an old team that is still running when
    the next is created; an update of a task that is not on the list; a finished task that a
    teammate takes up again.

    Proof: the requests with the idle notices and failed `TeamDelete` calls that follow them, the
    refused `TeamCreate`, or the updates of the task.

    Leaves alone: a `TeamDelete` that comes too early and later succeeds, a teammate that is only
    slow or that declines with a reason, and a task reopened by the lead or after feedback.
    """
    team = Team(trace, partial=trace.facts.joins_late)
    calls = [span for span in trace.spans if span.name in ("TeamCreate", "TeamDelete")]
    yield from _ignored_shutdowns(team, trace.facts, calls)
    yield from _old_teams(team, trace.facts, calls)
    yield from _missing_tasks(team, trace.facts)
    reported = set()
    for task, update in task_updates(team):
        if id(task) not in reported and (issue := _taken_up_again(team, task, update)):
            reported.add(id(task))
            yield issue


def _still_active(call: Span) -> list[str]:
    listed = re.search(_ACTIVE, call.output_text)
    return listed[1].split(", ") if listed else []


def _ignored_shutdowns(team: Team, facts: Facts, calls: list[Span]) -> Iterator[Issue]:
    refusals = defaultdict(list)
    for call in calls:
        for name in _still_active(call):
            if agent := facts.holder(name, call):
                refusals[agent.agent_id].append(call)
    groups: dict[tuple[str, bool], list[tuple[Agent, list[Span]]]] = defaultdict(list)
    for agent_id, name in facts.teams.items():
        agent, events = team.agent(agent_id), team.about[agent_id]
        requests = [s for s in events if is_shutdown(s) and s.status is SpanStatus.OK]
        if not requests or any(span.name == "shutdown_rejected" for span in events):
            continue
        idles = [span for span in events if span.name == IDLE and _sent_after(span, requests[0])]
        failed = [call for call in refusals[agent_id] if moment(call) > moment(requests[0])]
        following = team.after(agent.parent_id, moment((failed or requests)[-1]), 40)
        forced = [span for span in following if re.search(_FORCED, span.command or "")]
        deleted = any(s.name == "TeamDelete" and s.attributes.get("success") for s in following)
        stopped = agent.outcome in (AgentOutcome.COMPLETED, AgentOutcome.KILLED)
        if ended := stopped or (deleted and not forced):
            # A teammate that was only busy approves the first request in the end.
            approved = {span.attributes.get("requestId") for span in events} - {None}
            passed_over = approved and requests[0].attributes.get("request_id") not in approved
            ignored = bool(idles) and len(requests) > (1 if passed_over else 2)
        else:
            signs = len(requests) - 1 + len(failed) + len(forced)
            ignored = signs >= (1 if idles else 3 if facts.is_stream else 2)
        if ignored:
            groups[name, ended].append((agent, [*requests, *idles, *failed, *forced]))
    for (_, ended), group in groups.items():
        agents = [agent for agent, _ in group]
        proof = {span.span_id: span for _, spans in group for span in spans}
        yield Issue(
            "team_lifecycle",
            f"{team.names(agents)} did not shut down when asked",
            45 if ended else 55,
            0.9,
            [_step(span) for span in sorted(proof.values(), key=moment)],
            "Give every teammate's agent type the SendMessage tool: it needs it to approve a "
            "shutdown. Removing the team's folder does not stop it.",
            "recovered" if ended else "open",
            [agent.agent_id for agent in agents],
        )


def _sent_after(message: Span, call: Span) -> bool:
    """Messages arrive late, so their own time decides."""
    return (parse_time(message.attributes.get("timestamp")) or message.start_time) > call.start_time


def _step(span: Span) -> dict[str, object]:
    if span.name == "TeamDelete":
        return cite(span, "the team cannot be deleted", result=True)
    if span.action is Action.MESSAGE:
        return cite(span, "the request")
    return cite(span, "it goes idle instead" if span.name == IDLE else "removal by force")


def _old_teams(team: Team, facts: Facts, calls: list[Span]) -> Iterator[Issue]:
    reported = set()
    for index, call in enumerate(calls):
        old = re.search(r'Already leading team "([^"]*)"', call.error_message or "")
        if not old or old[1] in reported:
            continue
        reported.add(old[1])
        members = (team.agent(key) for key, name in facts.teams.items() if name == old[1])
        alive = [a for a in members if not (end := team.end(a)) or moment(call) < end]
        following = calls[index + 1 : index + 9]
        refused = [each for each in following[:1] if _still_active(each)]
        created = [s for s in following if s.name == "TeamCreate" and s.status is SpanStatus.OK]
        who = f", with {team.names(alive)} still alive" if alive else ""
        evidence = [cite(call, "the next team is refused", result=True), *map(_step, refused)]
        yield Issue(
            "team_lifecycle",
            f'The finished team "{old[1]}" was left in place{who}',
            45 if alive or refused else 30,
            0.9,
            evidence + [cite(span, "the next team is created") for span in created[:1]],
            None,
            "recovered" if created else "open",
            [agent.agent_id for agent in alive],
        )


def _missing_tasks(team: Team, facts: Facts) -> Iterator[Issue]:
    missed = [
        span
        for span in team.trace.spans
        if span.name == "TaskUpdate"
        and re.search(r"Task (?:#?\w+ )?not found", span.output_text[:60])
        and argument(span, "status") != "deleted"
    ]
    if missed:
        numbers = ", ".join(list(dict.fromkeys(f"#{argument(s, 'taskId')}" for s in missed))[:5])
        yield Issue(
            "team_lifecycle",
            f"{team.name(missed[0].agent_id)} updated task {numbers}, which is not on the list",
            40 if facts.teams or facts.joins_late else 25,
            0.9,
            [cite(span, "the update is lost", result=True) for span in missed[:20]],
            "Create tasks after the team, and have agents call TaskList before they update one.",
        )


def _taken_up_again(team: Team, task: Task, update: Update) -> Issue | None:
    done, span = task.completion, update.span
    if not done:
        return None
    if span.name == "task_assignment":
        again = _starts_over(team, span)
    elif update.claims or update.status == "in_progress":
        # Whoever knows that it was finished, and has heard something since, reopens it on purpose.
        own = done.agent_id == span.agent_id
        since = (s for s in team.after(span.agent_id, moment(done)) if moment(s) < moment(span))
        told = any(s.name in ("message", "prompt") and (own or not update.claims) for s in since)
        again = not told and (update.claims or not own)
    else:
        again = False
    if not again:
        return None
    return Issue(
        "team_lifecycle",
        f"{team.name(span.agent_id)} took up task #{task.number} after it was finished",
        50,
        0.8,
        [cite(span, "it is taken up"), cite(done, "it was completed")]
        + [cite(s, "its agent is started") for s in [team.spawn(team.agent(span.agent_id))] if s],
        "Tell teammates to check a task's status with TaskGet before they start on it.",
    )


def _starts_over(team: Team, assignment: Span) -> bool:
    """After a late assignment it sets to work, before any other task or message gives it cause."""
    agent_id, when = assignment.agent_id, moment(assignment)
    batch = [span for span in team.before(agent_id, when, 9) if span.line == assignment.line]
    causes = ("TaskUpdate", "message", "task_assignment", "prompt")
    later = (span for span in batch + team.after(agent_id, when) if span is not assignment)
    until = takewhile(lambda span: span.name not in causes, later)
    work = [span.action for span in until if span.path or span.command]
    return Action.WRITE in work or len(work) >= 3
