"""Follows what passed between the agents, to set `peer` on the spans and learn how each ended."""

from bisect import bisect_right, insort

from pisama.plugin import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Span,
    SpanKind,
    SpanStatus,
    parse_time,
)
from pisama.plugin.incoming import failure_in_report
from pisama.plugin.teams import IDLE
from pisama_claude_code._reader import endings
from pisama_claude_code._reader.facts import argument, is_shutdown, recipient
from pisama_claude_code._reader.results import POLLING, SPAWNING, refused_by_user
from pisama_claude_code._reader.tree import Tree

ENDED = ("completed", "failed", "killed", "stopped", "error")


class Outcomes:
    def __init__(self, tree: Tree) -> None:
        self._agents, self._spans, self._facts = tree.agents, tree.spans, tree.facts
        self._by_call = tree.by_call
        self._own_errors: dict[str, str] = {}

    def settle(self) -> None:
        for agent_id, spans in self._spans.items():
            self._own_ending(self._agents[agent_id], spans)
        if len(self._agents) == 1:
            return
        for span in self._facts.queue:
            if agent := self._task(span):
                span.peer = agent.agent_id
                if span.name == "enqueue" and span.attributes["status"] in ENDED:
                    self._end(agent, span, delivered=False)
        for spans in self._spans.values():
            for span in spans:
                if span.kind is SpanKind.MESSAGE:
                    self._arrival(span)
                elif span.action in (Action.READ, Action.RUN):
                    self._read_output(span)
                elif span.action:
                    self._call(span)
        self._end_at_restarts()
        self._mark_missing_steps()
        # The queue may hold the only record of a failure.
        for span in self._facts.queue:
            if "failure" in span.attributes and not self._agents[span.peer or ""].result_id:
                insort(self._spans[MAIN_AGENT], span, key=lambda each: each.line or 0)

    def _own_ending(self, agent: Agent, spans: list[Span]) -> None:
        last = next((s for s in reversed(spans) if s.kind is not SpanKind.SYSTEM), None)
        if last is None:
            return
        is_teammate = agent.agent_id in self._facts.teams
        if last.kind is SpanKind.LLM and last.failed:
            agent.outcome, agent.error = AgentOutcome.FAILED, last.output_text
        elif is_teammate:
            return  # A teammate that has answered is idle, not ended.
        elif spans[-1].name == "interrupt":
            agent.outcome = AgentOutcome.KILLED
        elif last.kind is SpanKind.LLM and last.output_data:
            agent.outcome, agent.report = AgentOutcome.COMPLETED, last.output_text
        if error := agent.error or (agent.parent_id and endings.blocked(spans)):
            self._own_errors[agent.agent_id] = error
        if last.timed and agent.outcome is not AgentOutcome.UNKNOWN and not is_teammate:
            agent.end_time = spans[-1].end_time or spans[-1].start_time

    def _call(self, call: Span) -> None:
        if agent := self._by_call.get(call.span_id):
            if call.is_complete and (call.error_message or call.attributes["status"] in ENDED):
                self._end(agent, call)
        elif call.name == "SendMessage":
            name = call.attributes.get("resumedAgentId") or recipient(call)
            call.peer = self._address(str(name), call)
            if is_shutdown(call, "response") and call.status is SpanStatus.OK:
                self._shut_down(self._agents[call.agent_id], call)
        elif call.name in (*POLLING, "TaskStop"):
            name = argument(call, "task_id") or argument(call, "agentId")
            if not (agent := self._agents.get(name) or self._facts.holder(name, call)):
                return
            call.peer = agent.agent_id
            if call.name == "TaskStop" and call.status is SpanStatus.OK:
                agent.outcome, agent.end_time = AgentOutcome.KILLED, call.end_time
            elif call.attributes.get("status") in ENDED:
                self._end(agent, call)

    def _read_output(self, call: Span) -> None:
        """A parent may fetch a result from the file `<agent id>.output`."""
        for head in (call.path or call.command or "").split(".output")[:-1]:
            if agent := self._agents.get(head.rpartition("/")[2]):
                call.peer = agent.agent_id
                running = agent.end_time and call.end_time and call.end_time < agent.end_time
                if not running and call.status is SpanStatus.OK:
                    agent.result_id = agent.result_id or call.span_id

    def _arrival(self, span: Span) -> None:
        if span.name == "notification":
            if agent := self._task(span):
                span.peer = agent.agent_id
                if span.attributes["status"] in ENDED:
                    self._end(agent, span)
            return
        span.peer = self._address(span.attributes["from"], span)
        if span.peer not in self._facts.teams or span.agent_id != self._agents[span.peer].parent_id:
            return
        agent = self._agents[span.peer]
        if span.name == "message":
            agent.report, agent.result_id = span.output_text, span.span_id
            if agent.outcome is AgentOutcome.FAILED and agent.agent_id not in self._own_errors:
                agent.outcome = AgentOutcome.UNKNOWN
        elif span.name == IDLE and span.attributes.get("idleReason") == "failed":
            agent.outcome = AgentOutcome.FAILED
            agent.error = str(span.attributes.get("failureReason") or "its turn failed")
            span.attributes["failure"] = agent.error
        elif span.name in ("shutdown_approved", "teammate_terminated"):
            self._shut_down(agent, span)

    def _shut_down(self, agent: Agent, span: Span) -> None:
        # Messages arrive late; their own time is that of the event.
        when = parse_time(span.attributes.get("timestamp")) or span.start_time
        agent.end_time = min(when, agent.end_time or when) if span.timed else None
        if agent.outcome is AgentOutcome.UNKNOWN:
            agent.outcome = AgentOutcome.COMPLETED

    def _task(self, span: Span) -> Agent | None:
        logged = span.attributes
        by_id = self._agents.get(logged.get("task", ""))
        return by_id or self._by_call.get(logged.get("call", ""))

    def _address(self, name: str, span: Span) -> str | None:
        # Only versions that have no inboxes call the lead `main`.
        if name.partition("@")[0] == "team-lead" or name == MAIN_AGENT:
            misnamed = "main's inbox" in str(span.attributes.get("message"))
            return None if self._facts.is_member or misnamed else MAIN_AGENT
        agent = self._agents.get(name) or self._facts.holder(name, span)
        return agent.agent_id if agent else None

    def _end(self, agent: Agent, span: Span, *, delivered: bool = True) -> None:
        """Take in a result. After a resume an agent has several, and the last one decides."""
        logged, text = span.attributes, span.output_text
        if span.name in POLLING:
            text = text.partition("<output>")[2].rpartition("</output>")[0].strip() or text
            text = text.rpartition("--- RESULT ---")[2].strip()
        elif text == logged.get("summary") and agent.report:
            text = agent.report  # The notification only points at the report.
        agent.reported_tokens = max(agent.reported_tokens, logged.get("tokens", 0))
        agent.reported_calls = max(agent.reported_calls, logged.get("tool_uses", 0))
        summary = logged.get("summary", "")
        if endings.orphaned(summary):
            logged["orphaned"] = True
            return
        error = failure_in_report(text) or self._own_errors.get(agent.agent_id)
        if span.error_message or logged["status"] in ("failed", "error"):
            error = error or summary or text or "it failed"
        stopped = span.status is SpanStatus.CANCELLED or refused_by_user(text)
        if stopped or logged["status"] in ("killed", "stopped"):
            agent.outcome = AgentOutcome.KILLED
        elif error:
            agent.outcome, agent.error = AgentOutcome.FAILED, error
            logged["failure"] = error
        else:
            agent.outcome, agent.error = AgentOutcome.COMPLETED, None
        if lost := logged.get("agents_error"):
            logged["failure"] = f"{lost} of its {logged.get('agent_count')} agents failed"
        agent.report = text
        if delivered:
            agent.result_id = span.span_id
        # A notification waits in the queue until the parent is free.
        if span.timed and (span.name in SPAWNING or not delivered or agent.end_time is None):
            agent.end_time = span.end_time or span.start_time

    def _mark_missing_steps(self) -> None:
        for agent_id, spans in self._spans.items():
            agent = self._agents[agent_id]
            if not (agent.parent_id and spans):
                continue
            # Records of progress, in the parent's file, leave out the replies that make no call.
            in_parents_file = agent.file == self._agents[agent.parent_id].file
            last = next((s for s in reversed(spans) if s.kind is not SpanKind.SYSTEM), spans[-1])
            lacks_last_reply = in_parents_file and last.kind is not SpanKind.LLM
            lacks_calls = sum(span.action is not None for span in spans) < agent.reported_calls
            agent.steps_missing = lacks_last_reply or lacks_calls

    def _end_at_restarts(self) -> None:
        restarts = [span.start_time for span in self._facts.restarts if span.timed]
        for agent in self._agents.values():
            in_process = agent.parent_id and agent.agent_id not in self._facts.teams
            if in_process and agent.start_time and not agent.end_time:
                own = self._spans[agent.agent_id]
                index = bisect_right(restarts, own[-1].start_time if own else agent.start_time)
                agent.end_time = restarts[index] if index < len(restarts) else None
