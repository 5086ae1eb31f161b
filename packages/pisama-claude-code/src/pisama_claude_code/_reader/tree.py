"""Builds the tree of agents: who started whom, with what brief, and how each really ended."""

from collections import defaultdict, deque
from pathlib import Path

from pisama._model import MAIN_AGENT, Action, Agent, AgentOutcome, Span, SpanKind, SpanStatus
from pisama_claude_code._reader import endings
from pisama_claude_code._reader.facts import Facts, argument, recipient
from pisama_claude_code._reader.results import POLLING, SPAWNING
from pisama_claude_code._reader.threads import Thread, Threads

_LEAD_NAMES = (MAIN_AGENT, "team-lead")
_ENDED = ("completed", "failed", "killed", "stopped", "error")


class Tree:
    """The agents of one top-level file. It sets `agent_id` and `peer` on the spans."""

    def __init__(self, threads: Threads, facts: Facts) -> None:
        main = Agent(MAIN_AGENT, threads.first.agent_name or MAIN_AGENT)
        self.agents = {MAIN_AGENT: main}
        self.spans: dict[str, list[Span]] = {}
        self._facts = facts
        self._by_call: dict[str, Agent] = {}
        self._by_run: dict[str, Agent] = {}
        self._unclaimed = {id(thread): thread for thread in threads.children.values()}
        self._index: dict[str, deque[Thread]] = defaultdict(deque)
        for thread in threads.children.values():
            for key in _keys(thread):
                self._index[key].append(thread)

        self._grow(main, [threads.main])
        while self._unclaimed:
            thread = self._unclaimed.pop(next(iter(self._unclaimed)))
            if thread.spans:
                self._grow(self._without_call(thread), [thread])

    def _grow(self, root: Agent, threads: list[Thread]) -> None:
        waiting = deque([(root, threads)])
        while waiting:
            agent, threads = waiting.popleft()
            spans = [span for thread in threads for span in thread.spans]
            self.attach(agent, spans)
            for thread in threads:
                agent.file = agent.file or thread.file
                agent.role = agent.role or thread.meta.agent_type or ""
                agent.cwd = thread.meta.worktree_path or agent.cwd
            for call in spans:
                if call.name in SPAWNING and call.action:
                    child = self._spawn(agent, call)
                    waiting.append((child, self._claim(child, call)))

    def attach(self, agent: Agent, spans: list[Span]) -> None:
        for span in spans:
            span.agent_id = agent.agent_id
        self.spans.setdefault(agent.agent_id, []).extend(spans)
        if spans:
            agent.cwd = agent.cwd or spans[0].cwd
            agent.start_time = agent.start_time or (spans[0].start_time if spans[0].timed else None)

    def _spawn(self, parent: Agent, call: Span) -> Agent:
        logged, given_name = call.attributes, call.attributes.get("name") or argument(call, "name")
        is_teammate = logged.get("status") == "teammate_spawned"
        agent_id = f"{given_name}@{logged['team']}" if is_teammate else logged.get("task")
        resumed = argument(call, "resume")
        if (agent := self.agents.get(resumed)) is None:
            if not agent_id or agent_id in self.agents:
                agent_id = call.span_id
            agent = self.agents[agent_id] = Agent(
                agent_id,
                name=given_name or argument(call, "description"),
                role=argument(call, "subagent_type"),
                parent_id=parent.agent_id,
                brief=argument(call, "prompt"),
                background=is_teammate or logged.get("status") == "async_launched",
                spawn_id=call.span_id,
                start_time=call.start_time if call.timed else None,
                cwd=logged.get("worktree"),
            )
        if call.name == "Workflow":
            agent.role, agent.name = "workflow", agent.name or _workflow_name(call)
            self._by_run[logged.get("run", "")] = agent
        elif given_name and call.status in (SpanStatus.OK, SpanStatus.IN_PROGRESS):
            self._facts.named.setdefault(given_name.lower(), []).append((call, agent))
        if is_teammate:
            self._facts.teams[agent.agent_id] = logged["team"]
        if argument(call, "isolation"):
            self._facts.isolated.add(agent.agent_id)
        self._by_call[call.span_id], call.peer = agent, agent.agent_id
        return agent

    def _claim(self, agent: Agent, call: Span) -> list[Thread]:
        """The threads of a call: by id where the log has one, else by the text of the brief."""
        found = [*self._take(call.span_id), *self._take(call.attributes.get("task", ""))]
        if agent.agent_id in self._facts.teams:
            # Every turn of a teammate may get a file of its own.
            team = self._facts.teams[agent.agent_id]
            found += self._take(f"name {agent.name}@{team}") or self._take(f"name {agent.name}@")
        if not found and call.status is not SpanStatus.BLOCKED:
            found = self._take(f"brief {argument(call, 'prompt').strip()}", most=1)
        return sorted((each for each in found if each.spans), key=lambda t: t.spans[0].start_time)

    def _take(self, key: str, most: int = -1) -> list[Thread]:
        found: list[Thread] = []
        candidates = self._index.get(key)
        while candidates and len(found) != most:
            if thread := self._unclaimed.pop(id(candidates.popleft()), None):
                found.append(thread)
        return found

    def _without_call(self, thread: Thread) -> Agent:
        """An agent of a workflow or a skill, or one that the CLI started for its own ends."""
        first, meta = thread.spans[0], thread.meta
        agent_id = thread.agent_id or first.span_id
        workflow = self._by_run.get(Path(thread.file or "").parent.name or "none")
        parent = workflow or self.agents.get(meta.parent_agent_id or "")
        brief = first.input_text if first.kind is SpanKind.HANDOFF else ""
        idle = not workflow and not any(span.action for span in thread.spans)
        internal = (
            idle or brief == "Warmup" or agent_id.startswith(("acompact", "aprompt_", "aside_"))
        )
        if agent_id in self.agents:
            return self.agents[agent_id]
        agent = self.agents[agent_id] = Agent(
            agent_id,
            name=meta.name or meta.description or "",
            parent_id=parent.agent_id if parent else MAIN_AGENT,
            brief=brief,
            internal=internal,
            spawn_id=workflow and workflow.spawn_id,
        )
        if meta.name:
            self._facts.named.setdefault(meta.name.lower(), []).append((first, agent))
        return agent

    def settle(self) -> None:
        """Follow what passed between the agents, to learn how each ended."""
        for agent_id, spans in self.spans.items():
            self._own_ending(self.agents[agent_id], spans)
        for span in self._facts.queue:
            if agent := self._task(span):
                span.peer = agent.agent_id
                if span.name == "enqueue" and span.attributes["status"] in _ENDED:
                    self._end(agent, span, delivered=False)
        outputs = {f"{agent_id}.output": agent for agent_id, agent in self.agents.items()}
        for spans in self.spans.values():
            for span in spans:
                if span.kind is SpanKind.MESSAGE:
                    self._arrival(span)
                elif span.action in (Action.READ, Action.RUN):
                    self._read_output(span, outputs)
                elif span.action:
                    self._call(span)

    def _own_ending(self, agent: Agent, spans: list[Span]) -> None:
        last = next((s for s in reversed(spans) if s.kind is not SpanKind.SYSTEM), None)
        if last is None:
            return
        if agent.agent_id in self._facts.teams and not last.failed:
            return  # A teammate that has answered is idle, not ended.
        if spans[-1].name == "interrupt":
            agent.outcome = AgentOutcome.KILLED
        elif last.kind is SpanKind.LLM and last.failed:
            agent.outcome, agent.error = AgentOutcome.FAILED, last.error_message
        elif last.kind is SpanKind.LLM and last.output_data:
            agent.outcome, agent.report = AgentOutcome.COMPLETED, last.output_text
        if last.timed and agent.outcome is not AgentOutcome.UNKNOWN:
            agent.end_time = spans[-1].end_time or spans[-1].start_time

    def _call(self, call: Span) -> None:
        if call.span_id in self._by_call:
            if call.is_complete and (call.error_message or call.attributes["status"] in _ENDED):
                self._end(self._by_call[call.span_id], call)
        elif call.name == "SendMessage":
            call.peer = self._address(
                call.attributes.get("resumedAgentId") or recipient(call), call
            )
        elif call.name in (*POLLING, "TaskStop"):
            agent = self.agents.get(argument(call, "task_id") or argument(call, "agentId"))
            if agent is None:
                return
            call.peer = agent.agent_id
            if call.name == "TaskStop" and call.status is SpanStatus.OK:
                agent.outcome, agent.end_time = AgentOutcome.KILLED, call.end_time
            elif call.attributes.get("status") in _ENDED:
                self._end(agent, call)

    def _read_output(self, call: Span, outputs: dict[str, Agent]) -> None:
        head, found, _ = (call.path or call.command or "").partition(".output")
        if found and (agent := outputs.get(head.rpartition("/")[2] + found)):
            call.peer = agent.agent_id
            ended = agent.end_time and call.end_time and agent.end_time <= call.end_time
            if ended and call.status is SpanStatus.OK:
                agent.result_id = agent.result_id or call.span_id

    def _arrival(self, span: Span) -> None:
        if span.name == "notification":
            if agent := self._task(span):
                span.peer = agent.agent_id
                if span.attributes["status"] in _ENDED:
                    self._end(agent, span)
            return
        span.peer = self._address(span.attributes["from"], span)
        if span.peer not in self._facts.teams or span.agent_id != self.agents[span.peer].parent_id:
            return
        agent = self.agents[span.peer]
        if span.name == "message":
            agent.report, agent.result_id = span.output_text, span.span_id
            if agent.outcome is AgentOutcome.FAILED and not self.spans[agent.agent_id]:
                agent.outcome = AgentOutcome.UNKNOWN
        elif span.attributes.get("idleReason") == "failed":
            span.status, agent.outcome = SpanStatus.ERROR, AgentOutcome.FAILED
            agent.error = str(span.attributes.get("failureReason") or "its turn failed")
        elif span.name in ("shutdown_approved", "teammate_terminated"):
            agent.end_time = span.start_time if span.timed else None
            if agent.outcome is AgentOutcome.UNKNOWN:
                agent.outcome = AgentOutcome.COMPLETED

    def _task(self, span: Span) -> Agent | None:
        logged = span.attributes
        return self.agents.get(logged.get("task", "")) or self._by_call.get(logged.get("call", ""))

    def _address(self, name: str, span: Span) -> str | None:
        if name in _LEAD_NAMES:
            return None if self._facts.is_member else MAIN_AGENT
        agent = self.agents.get(name) or self._facts.holder(name, span)
        return agent and agent.agent_id

    def _end(self, agent: Agent, span: Span, *, delivered: bool = True) -> None:
        """Take in a result. After a resume an agent has several, and the last one decides."""
        logged, text = span.attributes, span.output_text
        if span.name in POLLING:
            text = text.partition("<output>")[2].rpartition("</output>")[0].strip() or text
        elif text == logged.get("summary") and agent.report:
            text = agent.report  # The notification only points at the report.
        error = endings.death(text) or endings.denial(text)
        if span.error_message or logged["status"] in ("failed", "error"):
            error = error or logged.get("summary") or text or "it failed"
        stopped = span.status is SpanStatus.CANCELLED or text.startswith("The user doesn't want")
        if stopped or logged["status"] in ("killed", "stopped"):
            agent.outcome = AgentOutcome.KILLED
        elif error:
            agent.outcome, agent.error = AgentOutcome.FAILED, error
            span.attributes["failure"] = error
        elif agent.outcome is not AgentOutcome.FAILED or not self._died_last(agent):
            agent.outcome = AgentOutcome.COMPLETED
        if lost := logged.get("agents_error"):
            agent.error = logged["failure"] = (
                f"{lost} of its {logged.get('agent_count')} agents failed"
            )
        agent.report = text
        if delivered:
            agent.result_id = span.span_id
        # A notification waits in the queue until the parent is free.
        if span.timed and (span.name in SPAWNING or not delivered or agent.end_time is None):
            agent.end_time = span.end_time or span.start_time

    def _died_last(self, agent: Agent) -> bool:
        """Its own file ends in an API error, though the parent was handed earlier words."""
        spans = self.spans.get(agent.agent_id)
        return bool(spans and spans[-1].kind is SpanKind.LLM and spans[-1].failed)


def _keys(thread: Thread) -> list[str]:
    keys = [thread.agent_id, thread.meta.tool_use_id]
    if name := thread.meta.name or thread.meta.agent_type:
        keys.append(f"name {name}@{thread.team or ''}")
    if thread.spans and not thread.meta.tool_use_id:
        first = thread.spans[0]
        keys.append(f"brief {(first.input_text or first.output_text).strip()}")
    return [key for key in keys if key]


def _workflow_name(call: Span) -> str:
    summary = call.output_text.partition("\nSummary: ")[2].partition("\n")[0]
    return f"Workflow: {summary[:60]}" if summary else "Workflow"
