"""Work that a child did, or began, and that never reached its parent."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from pisama.plugin import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Evidence,
    Issue,
    LazyPattern,
    Level,
    Outcome,
    Span,
    SpanKind,
    Trace,
    cite,
    detector,
)
from pisama.plugin.teams import Team, is_incoming, is_statement, moment, retry_of
from pisama_claude_code._detectors._messages import unanswered_requests
from pisama_claude_code._reader.facts import Facts

_WAITING_WORDS = (
    r"(?i)\b(?:waiting (?:for|on)|awaiting|(?:I'll|will|let me) wait|still (?:running|working))"
)
_WAITING = LazyPattern(_WAITING_WORDS)
_ADMITS_A_GAP = LazyPattern(
    rf"{_WAITING_WORDS}|timed out|stopped|did(?:n't| not) (?:return|finish|complete)"
)
_AGENTS = r"(?:[\w-]+ ){0,2}(?:sub-?)?(?:agents|reviewers|teammates)"
_ALL_ARE_BACK = LazyPattern(
    rf"(?im)(?:^|[.!] )\W*(?:(?:all|both) {_AGENTS} (?:have |are )?(?:now )?(?:completed?|finished"
    r"|returned|reported|agreed?|converged|done)"
    rf"|based on (?:the|all) {_AGENTS}'? (?:findings|results|reports))"
)

_UNPROVEN = Level.ADVICE - 5
"""The log may have been cut, or the user chose to leave."""
_LONG_SILENCE = timedelta(hours=1)
_LAST_WORDS, _OPENING = 400, 600
_REPORT_LENGTH = 1_500
_WATCHED_SPANS = 100


class Loss(NamedTuple):
    summary: str
    """With `{}` for the names of the children."""
    severity: int
    proof: list[tuple[Span, str]]
    fix: str | None = None
    cause: str = ""
    """Losses of one cause are one issue. Without it, the last record of the proof is the cause."""


@detector(
    fix='Tell the lead: "Collect the result of every background agent before you conclude."',
    defers_to=("team_lifecycle",),
)
def lost_result(trace: Trace) -> Iterator[Issue]:
    """A sub-agent whose result never reached its parent.

    Catches: a result that was queued and never delivered; a background agent that the session
    left behind; a teammate that answers a request for its report by going idle; a run that ends
    while it waits; a conclusion drawn from children that had not returned.

    Proof: the spawn, the absence of the result on each of the four routes of delivery, and a
    record that shows the session going on or ending without it.

    Leaves alone: results fetched with `TaskOutput`, read from the output file or delivered in
    the middle of a turn, and agents that were stopped. Work still open where the log is cut or
    the user quits is advice.
    """
    team = Team(trace)
    session = _Session(team, trace.facts)
    by_event: dict[tuple[str, int, str], dict[str, Loss]] = defaultdict(dict)
    for agent in team.children:
        spawn = team.spawn(agent)
        if spawn is None or spawn.peer != agent.agent_id:
            continue  # An agent of a workflow reports to the workflow.
        if loss := session.loss(agent, spawn):
            last_proof, _ = loss.proof[-1]
            cause = loss.cause or last_proof.span_id
            by_event[loss.summary, loss.severity, cause][agent.agent_id] = loss
    for losses in by_event.values():
        yield _issue(team, losses)


def _issue(team: Team, losses: dict[str, Loss]) -> Issue:
    agents, first = list(map(team.agent, losses)), next(iter(losses.values()))
    earliest = min(losses, key=lambda agent_id: moment(losses[agent_id].proof[0][0]))
    retries = [retry for agent in agents if (retry := retry_of(team, agent))]
    is_proven = first.severity >= Level.WARNING
    outcome: Outcome = "open" if is_proven else "unknown"
    if len(retries) == len(agents) and all(retry.result_id for retry in retries):
        outcome = "recovered"
    return Issue(
        type="lost_result",
        summary=first.summary.format(team.names(agents)),
        severity=first.severity,
        confidence=0.8 if is_proven else 0.4,
        evidence=list(_evidence(team, losses, retries)),
        recommendation=first.fix,
        outcome=outcome,
        agents=list(losses),
        event=team.event(team.agent(earliest), "its result is lost"),
        wasted=team.cost(agents) if is_proven else {},
    )


def _evidence(team: Team, losses: dict[str, Loss], retries: list[Agent]) -> Iterator[Evidence]:
    proof = {span.span_id: cite(span, why) for loss in losses.values() for span, why in loss.proof}
    yield from proof.values()
    for respawn in map(team.spawn, retries):
        if respawn and respawn.span_id not in proof:
            yield cite(respawn, "the job is given out again")
    for spawn in map(team.spawn, map(team.agent, losses)):
        if spawn and spawn.result_line:
            yield cite(spawn, "the receipt", result=True)


class _Session:
    """The main agent's records that tell whether a result arrived."""

    def __init__(self, team: Team, facts: Facts) -> None:
        self._team, self._facts = team, facts
        own = team.spans[MAIN_AGENT]
        self._prompts = [span for span in own if span.kind is SpanKind.USER_INPUT]
        self._compactions = [span for span in own if span.name == "compaction"]
        self._removals = [span for span in facts.queue if span.name == "remove"]
        self._queued = {span.peer: span for span in facts.queue if span.name == "enqueue"}
        self._last_words = next(filter(is_statement, reversed(own)), None)
        end = next((span for span in reversed(own) if span.name == "end"), None)
        self._end = None if self._goes_on_after(end) else end

    def loss(self, agent: Agent, spawn: Span) -> Loss | None:
        if loss := self._ended_while_waiting(agent):
            return loss
        if agent.outcome is AgentOutcome.KILLED:
            return self._presumed(agent)  # Whoever stopped it expects no result.
        if agent.result_id or agent.outcome is AgentOutcome.FAILED:
            return None
        if agent.agent_id in self._facts.teams:
            return self._silent_teammate(agent) or self._presumed(agent)
        if agent.parent_id != MAIN_AGENT:
            return self._presumed(agent)  # Only the main agent's queue is logged.
        if queued := self._queued.get(agent.agent_id):
            return self._undelivered(agent, queued)
        still_open = Loss("The log holds no result of {}", _UNPROVEN, [(spawn, "the spawn")])
        return self._abandoned(agent, spawn) or self._presumed(agent) or still_open

    def _goes_on_after(self, span: Span | None) -> bool:
        if span is None or self._last_words is None:
            return False
        return moment(span) < moment(self._last_words)

    def _ended_while_waiting(self, agent: Agent) -> Loss | None:
        if self._end is None or not agent.background:
            return None
        if not _WAITING.search(self._end.output_text[-_LAST_WORDS:]):
            return None
        ended = self._team.end(agent)
        if ended and ended <= moment(self._end):
            return None
        proof = [(self._end, "the end")]
        return Loss("The run ended while waiting for {}", Level.FAILURE + 10, proof)

    def _undelivered(self, agent: Agent, queued: Span) -> Loss | None:
        summary = "The result of {} was ready and never delivered"
        proof, severity = [(queued, "it is queued")], Level.WARNING + 15
        prompt, retry = _next(self._prompts, queued), retry_of(self._team, agent)
        if prompt is None or not self._goes_on_after(prompt):
            return Loss(summary, severity if retry else _UNPROVEN, proof)
        if not retry and self._may_hide_a_delivery(queued, until=prompt):
            return None
        return Loss(summary, severity, [*proof, (prompt, "the session goes on")])

    def _may_hide_a_delivery(self, queued: Span, *, until: Span) -> bool:
        """Older logs show one in mid-turn as a bare `remove`, and a compaction can absorb one."""
        hiding = (_next(self._removals, queued), _next(self._compactions, queued))
        return any(span and moment(span) < moment(until) for span in hiding)

    def _abandoned(self, agent: Agent, spawn: Span) -> Loss | None:
        summary, team = "{} was left behind and never reported", self._team
        if forgotten := next(filter(_shows_it_is_gone, team.about[agent.agent_id]), None):
            return Loss(summary, Level.WARNING + 10, [(forgotten, "the CLI no longer knows it")])
        retry = retry_of(team, agent)
        if not agent.background and not retry:
            return None
        restart = _next(self._facts.restarts, spawn)
        if restart and self._goes_on_after(restart):
            user_left_it = restart.name == "exit" and not retry
            severity = _UNPROVEN if user_left_it else Level.WARNING + 15
            return Loss(summary, severity, [(restart, "the session restarts")])
        if retry and retry.result_id and (respawn := team.spawn(retry)):
            return Loss(summary, Level.WARNING + 10, [(respawn, "the job is given out again")])
        if prompt := self._prompt_after_long_silence(agent, spawn):
            return Loss(summary, Level.WARNING + 5, [(prompt, "the session goes on")])
        return None

    def _prompt_after_long_silence(self, agent: Agent, spawn: Span) -> Span | None:
        """Where the log shows notices at all, an hour without one is no slow agent."""
        if not self._prompts or not any(self._queued):
            return None
        last_sign_of_life = (self._team.spans[agent.agent_id] or [spawn])[-1]
        silence = self._prompts[-1].start_time - last_sign_of_life.start_time
        return self._prompts[-1] if silence > _LONG_SILENCE else None

    def _silent_teammate(self, agent: Agent) -> Loss | None:
        unanswered = list(unanswered_requests(self._team, agent))
        if not unanswered:
            return None
        _, first_idle = unanswered[0]
        if not self._goes_on_after(first_idle):
            return None  # The report may be on its way.
        proof = []
        for request, idle in unanswered:
            proof += [(request, "it is asked for its report"), (idle, "it goes idle instead")]
        return Loss(
            summary="{} never sent the report that the lead asked for",
            severity=Level.WARNING + 5,
            proof=proof,
            fix="Give the teammate's agent type the SendMessage tool: its text reaches nobody.",
            cause=self._facts.teams[agent.agent_id],
        )

    def _presumed(self, agent: Agent) -> Loss | None:
        """The parent speaks of its children's results before any word has come from one."""
        team, polled = self._team, False
        for span in team.after(agent.parent_id, team.start(agent), _WATCHED_SPANS):
            if span.kind is SpanKind.USER_INPUT or self._brings_word(span):
                return None
            polled |= span.action is Action.WAIT and span.peer == agent.agent_id
            if is_statement(span) and _concludes(span.output_text, after_polling=polled):
                return Loss(
                    summary="The parent drew its conclusion from {}, which had not returned",
                    # A stream omits incoming messages, so there they may have returned unseen.
                    severity=_UNPROVEN if self._facts.is_stream else Level.FAILURE,
                    proof=[(span, "the conclusion")],
                )
        return None

    def _brings_word(self, span: Span) -> bool:
        child = self._team.agent(span.peer)
        if child.outcome is AgentOutcome.KILLED:
            return False
        return is_incoming(span) or child.result_id == span.span_id


def _shows_it_is_gone(span: Span) -> bool:
    return bool(span.attributes.get("orphaned")) or "No task found" in (span.error_message or "")


def _concludes(text: str, *, after_polling: bool) -> bool:
    if _ALL_ARE_BACK.search(text[:_OPENING]):
        return True
    gives_a_full_report = after_polling and len(text) > _REPORT_LENGTH
    return gives_a_full_report and not _ADMITS_A_GAP.search(text)


def _next(spans: list[Span], after: Span) -> Span | None:
    index = bisect_right(spans, moment(after), key=moment)
    return spans[index] if index < len(spans) else None
