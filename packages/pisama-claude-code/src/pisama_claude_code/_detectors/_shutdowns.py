"""Teammates that do not shut down when they are asked to. A part of `team_lifecycle`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama.plugin import (
    Action,
    Agent,
    AgentOutcome,
    Evidence,
    Issue,
    LazyPattern,
    Level,
    Span,
    SpanStatus,
    cite,
)
from pisama.plugin.teams import IDLE, Team, moment, sent_at
from pisama_claude_code._detectors._messages import unanswered_requests
from pisama_claude_code._reader.facts import Facts, is_shutdown

_ACTIVE_MEMBERS = LazyPattern(r"active member\(s\): (.*?)\. Use")
_REMOVES_TEAM_FOLDER = LazyPattern(r"\brm\b.{0,200}\.claude/teams/")
_FOLLOWING_SPANS = 40
_STOPPED = (AgentOutcome.COMPLETED, AgentOutcome.KILLED)
_FIX = (
    "Give every teammate's agent type the SendMessage tool: it needs it to approve a shutdown. "
    "Removing the team's folder does not stop it."
)


class _Shutdown(NamedTuple):
    """All that followed the first request to one teammate."""

    agent: Agent
    requests: list[Span]
    idle_notices: list[Span]
    failed_deletions: list[Span]
    removals_by_force: list[Span]
    ended: bool

    @property
    def steps(self) -> list[Span]:
        return self.requests + self.idle_notices + self.failed_deletions + self.removals_by_force


def still_active(deletion: Span) -> list[str]:
    """The names of the members because of which a `TeamDelete` failed."""
    listed = _ACTIVE_MEMBERS.search(deletion.output_text)
    return listed[1].split(", ") if listed else []


def cite_step(span: Span) -> Evidence:
    if span.name == "TeamDelete":
        return cite(span, "the team cannot be deleted", result=True)
    if span.action is Action.MESSAGE:
        return cite(span, "the request")
    return cite(span, "it goes idle instead" if span.name == IDLE else "removal by force")


def ignored_shutdowns(team: Team, facts: Facts, team_calls: list[Span]) -> Iterator[Issue]:
    held_up = defaultdict(list)
    for call in team_calls:
        for name in still_active(call):
            if agent := facts.holder(name, call):
                held_up[agent.agent_id].append(call)
    groups = defaultdict(list)
    for agent_id, team_name in facts.teams.items():
        shutdown = _shutdown(team, team.agent(agent_id), held_up[agent_id])
        if shutdown and _was_ignored(team, facts, shutdown):
            groups[team_name, shutdown.ended].append(shutdown)
    for group in groups.values():
        yield _issue(team, group)


def _shutdown(team: Team, agent: Agent, held_up: list[Span]) -> _Shutdown | None:
    events = team.about[agent.agent_id]
    requests = [span for span in events if is_shutdown(span) and span.status is SpanStatus.OK]
    if not requests:
        return None
    if any(span.name == "shutdown_rejected" for span in events):
        return None  # It declined, with a reason.
    first = requests[0]
    failed_deletions = [call for call in held_up if moment(call) > moment(first)]
    last_try = (failed_deletions or requests)[-1]
    following = team.after(agent.parent_id, moment(last_try), _FOLLOWING_SPANS)
    forced = [span for span in following if _REMOVES_TEAM_FOLDER.search(span.command or "")]
    team_is_deleted = not forced and any(map(_deletes_the_team, following))
    return _Shutdown(
        agent=agent,
        requests=requests,
        idle_notices=[s for s in events if s.name == IDLE and sent_at(s) > first.start_time],
        failed_deletions=failed_deletions,
        removals_by_force=forced,
        ended=agent.outcome in _STOPPED or team_is_deleted,
    )


def _deletes_the_team(span: Span) -> bool:
    return span.name == "TeamDelete" and bool(span.attributes.get("success"))


def _was_ignored(team: Team, facts: Facts, shutdown: _Shutdown) -> bool:
    reminders = len(shutdown.requests) - 1
    if shutdown.ended:
        if not shutdown.idle_notices:
            return False  # It was only busy.
        return reminders > (0 if _passed_over_first_request(team, shutdown) else 1)
    signs = reminders + len(shutdown.failed_deletions) + len(shutdown.removals_by_force)
    if shutdown.idle_notices:
        return signs > 0
    # A stream omits the notices, and the approval too.
    return signs > (2 if facts.is_stream else 1)


def _passed_over_first_request(team: Team, shutdown: _Shutdown) -> bool:
    """A teammate that was only busy approves the first request in the end."""
    events = team.about[shutdown.agent.agent_id]
    approved = {span.attributes.get("requestId") for span in events} - {None}
    return bool(approved) and shutdown.requests[0].attributes.get("request_id") not in approved


def _issue(team: Team, group: list[_Shutdown]) -> Issue:
    agents, ended = [shutdown.agent for shutdown in group], group[0].ended
    steps = {span.span_id: span for shutdown in group for span in shutdown.steps}
    evidence = [cite_step(span) for span in sorted(steps.values(), key=moment)]
    # One that cannot approve a shutdown cannot report either: two signs of one cause.
    unanswered = [pair for agent in agents for pair in unanswered_requests(team, agent)]
    for request, idle in unanswered:
        evidence += [cite(request, "it is asked for its report"), cite_step(idle)]
    silent = ", and a report that the lead asked for never came" if unanswered else ""
    return Issue(
        type="team_lifecycle",
        summary=f"{team.names(agents)} did not shut down when asked{silent}",
        severity=Level.ADVICE if ended else Level.WARNING + 15,
        confidence=0.9,
        evidence=evidence,
        recommendation=_FIX,
        outcome="recovered" if ended else "open",
        agents=[agent.agent_id for agent in agents],
    )
