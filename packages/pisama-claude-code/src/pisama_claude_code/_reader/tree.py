"""Builds the tree of agents: who started whom, with what brief, and which conversation is whose."""

from collections import defaultdict, deque
from pathlib import Path

from pisama.plugin import MAIN_AGENT, Agent, Span, SpanKind, SpanStatus, text_of
from pisama.plugin.teams import is_incoming
from pisama_claude_code._reader.facts import Facts, argument
from pisama_claude_code._reader.results import SPAWNING
from pisama_claude_code._reader.threads import Thread, Threads


class Tree:
    """The agents of one top-level file. It sets `agent_id` on the spans."""

    def __init__(self, threads: Threads, facts: Facts) -> None:
        main = Agent(MAIN_AGENT, threads.first.agent_name or MAIN_AGENT)
        self.agents = {MAIN_AGENT: main}
        self.spans: dict[str, list[Span]] = {}
        self.facts = facts
        self.by_call: dict[str, Agent] = {}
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
        if (team := threads.first.team_name) and not facts.is_member:
            self._earlier_members(team, threads.main.spans)

    def _earlier_members(self, team: str, spans: list[Span]) -> None:
        """Teammates that were spawned before this log begins, known by their messages."""
        for span in filter(is_incoming, spans):
            name = span.attributes["from"]
            if name not in ("", "system") and not self.facts.holder(name, span):
                agent = Agent(f"{name}@{team}", name, parent_id=MAIN_AGENT, background=True)
                self.agents[agent.agent_id], self.spans[agent.agent_id] = agent, []
                self.facts.named[name.lower()] = [(span, agent)]
                self.facts.teams[agent.agent_id] = team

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
                    if child.isolated:
                        _move_to_worktree(child, call, waiting[-1][1])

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
                isolated=bool(argument(call, "isolation")),
                cwd=logged.get("worktree") or (call.cwd if is_teammate else None),
            )
        if call.name == "Workflow":
            summary = call.output_text.partition("\nSummary: ")[2].partition("\n")[0]
            agent.role, agent.name = "workflow", agent.name or f"Workflow {summary[:50]}".strip()
            agent.brief = f"{summary} {text_of((call.input_data or {}).get('args'))}".strip()
            self._by_run[logged.get("run", "")] = agent
        elif given_name and call.status in (SpanStatus.OK, SpanStatus.IN_PROGRESS):
            self.facts.named.setdefault(given_name.lower(), []).append((call, agent))
        if is_teammate:
            self.facts.teams[agent.agent_id] = logged["team"]
        self.by_call[call.span_id], call.peer = agent, agent.agent_id
        return agent

    def _claim(self, agent: Agent, call: Span) -> list[Thread]:
        """The threads of a call: by id where the log has one, else by the text of the brief."""
        found = [*self._take(call.span_id), *self._take(call.attributes.get("task", ""))]
        if agent.agent_id in self.facts.teams:
            # Every turn of a teammate may get a file of its own.
            team = self.facts.teams[agent.agent_id]
            found += self._take(f"name {agent.name}@{team}") or self._take(f"name {agent.name}@")
        brief = argument(call, "prompt").strip()
        if brief and not found and call.status is not SpanStatus.BLOCKED:
            found = self._take(f"brief {brief}", most=1)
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
            spawn_id=workflow.spawn_id if workflow else None,
        )
        if meta.name:
            self.facts.named.setdefault(meta.name.lower(), []).append((first, agent))
        return agent


def _keys(thread: Thread) -> list[str]:
    keys = [thread.agent_id, thread.meta.tool_use_id]
    if name := thread.meta.name or thread.meta.agent_type:
        keys.append(f"name {name}@{thread.team or ''}")
    if thread.spans and not thread.meta.tool_use_id:
        first = thread.spans[0]
        keys.append(f"brief {(first.input_text or first.output_text).strip()}")
    return [key for key in keys if key]


def _move_to_worktree(agent: Agent, call: Span, threads: list[Thread]) -> None:
    """Progress records give a child's calls the folder of its parent."""
    worktree = agent.cwd or f"{call.cwd}/.claude/worktrees/agent-{agent.agent_id}"
    for span in (span for thread in threads for span in thread.spans if span.cwd == call.cwd):
        span.cwd = worktree
