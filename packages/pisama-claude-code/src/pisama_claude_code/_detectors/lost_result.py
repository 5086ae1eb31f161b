"""Work that a child did, or began, and that never reached its parent."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from pisama._detectors._briefs import retry_of
from pisama._model import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Issue,
    Span,
    SpanKind,
    Trace,
    detector,
)
from pisama._model.team import IDLE, Team, is_incoming, is_statement, moment
from pisama._text.evidence import cite
from pisama_claude_code._reader.facts import FORMATS, Facts, argument, is_shutdown

_ADVICE = 25
_LONG = timedelta(hours=1)
_WAITING = (
    r"(?i)\b(?:waiting (?:for|on)|awaiting|(?:I'll|will|let me) wait|still (?:running|working))"
)
_ADMITS = rf"{_WAITING}|timed out|stopped|did(?:n't| not) (?:return|finish|complete)"
_REPORT = 1500
_AGENTS = r"(?:[\w-]+ ){0,2}(?:sub-?)?(?:agents|reviewers|teammates)"
_ALL_BACK = (
    rf"(?im)(?:^|[.!] )\W*(?:(?:all|both) {_AGENTS} (?:have |are )?(?:now )?(?:completed?|finished"
    r"|returned|reported|agreed?|converged|done)"
    rf"|based on (?:the|all) {_AGENTS}'? (?:findings|results|reports))"
)
_ASKS_FOR_REPORT = (
    r"(?i)\b(?:send|resend|share|need|give)(?: me)? your (?:[\w/+-]+ ){0,8}"
    r"(?:findings|results?|output|review|report|analysis)"
)


class Loss(NamedTuple):
    what: str
    severity: int
    proof: tuple[tuple[Span, str], ...]
    fix: str | None = None


@detector(
    fix='Tell the lead: "Collect the result of every background agent before you conclude."',
    formats=FORMATS,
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
    judge = _Judge(team, trace.facts)
    groups: dict[tuple[str, int, str], list[tuple[Agent, Loss]]] = defaultdict(list)
    for agent in team.children:
        spawn = team.spawn(agent)
        if spawn and spawn.peer == agent.agent_id and (loss := judge.loss(agent, spawn)):
            groups[loss.what, loss.severity, loss.proof[-1][0].span_id].append((agent, loss))
    for (what, severity, _), group in groups.items():
        agents = [agent for agent, _ in group]
        proof = {span.span_id: cite(span, text) for _, loss in group for span, text in loss.proof}
        retries = [retry for agent in agents if (retry := retry_of(team, agent))]
        spawns = (team.spawn(retry) for retry in retries)
        again = [
            cite(s, "the job is given out again") for s in spawns if s and s.span_id not in proof
        ]
        launched = (team.spawn(agent) for agent in agents)
        launches = [cite(s, "the receipt", result=True) for s in launched if s and s.result_line]
        redone = len(retries) == len(agents) and all(retry.result_id for retry in retries)
        yield Issue(
            "lost_result",
            what.format(team.names(agents)),
            severity,
            0.8 if severity > _ADVICE else 0.4,
            [*proof.values(), *again, *launches],
            group[0][1].fix,
            "recovered" if redone else "open" if severity > _ADVICE else "unknown",
            [agent.agent_id for agent in agents],
            team.cost(agents) if severity > _ADVICE else {},
        )


class _Judge:
    def __init__(self, team: Team, facts: Facts) -> None:
        self.team, self.facts = team, facts
        own = team.spans[MAIN_AGENT]
        self.prompts = [span for span in own if span.kind is SpanKind.USER_INPUT]
        self.compactions = [span for span in own if span.name == "compaction"]
        self.removals = [span for span in facts.queue if span.name == "remove"]
        self.queued = {span.peer: span for span in facts.queue if span.name == "enqueue"}
        self.last_words = next(filter(is_statement, reversed(own)), None)
        end = next((span for span in reversed(own) if span.name == "end"), None)
        self.end = None if self._goes_on(end) else end

    def loss(self, agent: Agent, spawn: Span) -> Loss | None:
        if self.end and agent.background and re.search(_WAITING, self.end.output_text[-400:]):
            ended = self.team.end(agent)
            if not ended or moment(self.end) < ended:
                return Loss("The run ended while waiting for {}", 70, ((self.end, "the end"),))
        if agent.outcome is AgentOutcome.KILLED:
            return self._presumed(agent)
        if agent.result_id or agent.outcome is AgentOutcome.FAILED:
            return None
        if agent.agent_id in self.facts.teams:
            return self._silent_teammate(agent) or self._presumed(agent)
        if agent.parent_id != MAIN_AGENT:
            return self._presumed(agent)  # Only the main agent's queue is logged.
        if queued := self.queued.get(agent.agent_id):
            return self._undelivered(agent, queued)
        still_open = Loss("The log holds no result of {}", _ADVICE, ((spawn, "the spawn"),))
        return self._abandoned(agent, spawn) or self._presumed(agent) or still_open

    def _goes_on(self, span: Span | None) -> bool:
        return bool(span and self.last_words and moment(span) < moment(self.last_words))

    def _undelivered(self, agent: Agent, queued: Span) -> Loss | None:
        what, proof = "The result of {} was ready and never delivered", (queued, "it is queued")
        prompt, retry = _next(self.prompts, queued), retry_of(self.team, agent)
        if not (prompt and self._goes_on(prompt)):
            return Loss(what, 55 if retry else _ADVICE, (proof,))
        # Older logs show a delivery in mid-turn as a bare `remove`, and compaction can absorb one.
        hidden = (_next(self.removals, queued), _next(self.compactions, queued))
        if not retry and any(span and moment(span) < moment(prompt) for span in hidden):
            return None
        return Loss(what, 55, (proof, (prompt, "the session goes on")))

    def _abandoned(self, agent: Agent, spawn: Span) -> Loss | None:
        what = "{} was left behind and never reported"
        for span in self.team.about[agent.agent_id]:
            if span.attributes.get("orphaned") or "No task found" in (span.error_message or ""):
                return Loss(what, 50, ((span, "the CLI no longer knows it"),))
        restart, retry = _next(self.facts.restarts, spawn), retry_of(self.team, agent)
        if not (agent.background or retry):
            return None
        if restart and self._goes_on(restart):
            quit_first = restart.name == "exit" and not retry
            return Loss(what, _ADVICE if quit_first else 55, ((restart, "the session restarts"),))
        if retry and (again := self.team.spawn(retry)) and retry.result_id:
            return Loss(what, 50, ((again, "the job is given out again"),))
        # Where the log shows notices at all, an hour without one is no slow agent.
        last = self.prompts[-1] if self.prompts else None
        own = self.team.spans[agent.agent_id] or [spawn]
        if last and any(self.queued) and last.start_time - own[-1].start_time > _LONG:
            return Loss(what, 45, ((last, "the session goes on"),))
        return None

    def _silent_teammate(self, agent: Agent) -> Loss | None:
        asked, proof = None, []
        for span in self.team.about[agent.agent_id]:
            if span.action is Action.MESSAGE and span.agent_id == agent.parent_id:
                text = argument(span, "message") or argument(span, "content")
                wanted = len(text) < 600 and re.search(_ASKS_FOR_REPORT, text)
                asked = span if wanted and not is_shutdown(span) else None
            elif asked and span.name == IDLE and not span.attributes.get("summary"):
                proof += [(asked, "it is asked for its report"), (span, "it goes idle instead")]
                asked = None
        if proof and self._goes_on(proof[1][0]):
            fix = "Give the teammate's agent type the SendMessage tool: its text reaches nobody."
            return Loss("{} was asked for its report and never sent it", 45, tuple(proof), fix)
        return None

    def _presumed(self, agent: Agent) -> Loss | None:
        """The parent speaks of its children's results before any word has come from one."""
        polled = False
        for span in self.team.after(agent.parent_id, self.team.start(agent), 100):
            child, text = self.team.agent(span.peer), span.output_text
            word = is_incoming(span) or child.result_id == span.span_id
            if span.kind is SpanKind.USER_INPUT or (
                word and child.outcome is not AgentOutcome.KILLED
            ):
                break
            polled |= child is agent and span.action is Action.WAIT
            if not is_statement(span):
                continue
            gave_up = polled and len(text) > _REPORT and not re.search(_ADMITS, text)
            if gave_up or re.search(_ALL_BACK, text[:600]):
                # A stream omits incoming messages, so there they may have returned unseen.
                severity = _ADVICE if self.facts.is_stream else 60
                what = "The parent drew its conclusion from {}, which had not returned"
                return Loss(what, severity, ((span, "the conclusion"),))
        return None


def _next(spans: list[Span], after: Span) -> Span | None:
    index = bisect_right(spans, moment(after), key=moment)
    return spans[index] if index < len(spans) else None
