"""Builds spans and facts from the events of a run, whichever export they come from."""

import re
from dataclasses import dataclass, field

from pisama.plugin import MAIN_AGENT, Platform, Span, SpanKind, SpanStatus, Trace, text_of
from pisama.plugin.readers import Builder, Record, integer, listed, object_at, objects
from pisama_detectors._langgraph._facts import SENT, Checkpoint, Edge, Facts, State, Task, Turn
from pisama_detectors._langgraph._messages import Conversation, messages_in

_CONTROL_FLOW = r"GraphInterrupt|NodeInterrupt|ParentCommand|\(Interrupt\(|Command\("


@dataclass
class _Graph:
    """Where the reading of one namespace stands."""

    turn: Turn
    tasks: dict[str, Task] = field(default_factory=dict)
    checkpoint: str | None = None
    heard: list[Record] = field(default_factory=list)
    step: int = 0
    step_over: bool = True


class Run:
    def __init__(self, file: str | None) -> None:
        self.builder = Builder(file, Platform.LANGGRAPH)
        self.facts = Facts()
        self._conversation = Conversation(self.builder)
        self._graphs: dict[str, _Graph] = {}
        self._subgraph_nodes: set[str] = set()
        self._updates_seen = False

    def enter(self, namespace: list[str]) -> None:
        """Direct the next events to a subgraph, or with no namespace to the outermost graph."""
        self.builder.agent_id = "|".join(namespace) or MAIN_AGENT
        self._subgraph_nodes.update(part.partition(":")[0] for part in namespace[-1:])

    @property
    def _graph(self) -> _Graph:
        if self.builder.agent_id not in self._graphs:
            self._graphs[self.builder.agent_id] = _Graph(self._new_turn())
        return self._graphs[self.builder.agent_id]

    def _new_turn(self) -> Turn:
        self.facts.turns.append(turn := Turn())
        if self.builder.agent_id == MAIN_AGENT:
            self.facts.main.append(turn)
        return turn

    def start(self, event: Record, step: int | None = None) -> None:
        graph = self._graph
        # A resumed task, or one that an entrypoint calls, starts in the middle of a step.
        late = str(event.get("id")) in graph.tasks or SENT in text_of(event.get("triggers"))
        if step is not None and step <= graph.step and graph.step_over and not late:
            graph.turn = self._new_turn()  # Without a checkpointer, each run counts from 1.
        self._task(event, step)

    def _task(self, event: Record, step: int | None) -> Task:
        graph = self._graph
        if known := graph.tasks.get(str(event.get("id"))):
            return known  # Resumed after an interrupt or an error.
        if step is None:
            step = graph.step + graph.step_over  # All tasks of a step start before one ends.
        graph.step, graph.step_over = step, False
        given = event.get("input") if isinstance(event.get("input"), dict) else None
        triggers = text_of(event.get("triggers") or event.get("path"))
        task = self._add_task(str(event.get("name")), step, given, triggers)
        if event.get("id"):
            graph.tasks[str(event["id"])] = task
        turn = graph.turn
        new_step = not turn.states or turn.states[-1].step != step - 1
        if given is not None and new_step and not (task.sent or turn.merges_shown):
            self._add_state(State(given, task.span, step - 1))
            turn.merged -= 1
        return task

    def _add_task(self, name: str, step: int | None, given: Record | None, triggers: str) -> Task:
        span = self.builder.add(name, SpanKind.TASK, status=SpanStatus.UNSET)
        self._graph.turn.tasks.append(task := Task(name, span, step, given, triggers=triggers))
        return task

    def finish(self, event: Record, step: int | None = None) -> None:
        task, error = self._task(event, step), text_of(event.get("error"))
        self._graph.step_over = True
        task.span.result_line, task.span.error_message = self.builder.line, None
        if event.get("interrupts") or re.match(_CONTROL_FLOW, error):
            task.span.status = SpanStatus.UNSET
        elif "CancelledError" in error[:40]:
            task.span.status = SpanStatus.CANCELLED
        elif error:
            task.span.status, task.span.error_message = SpanStatus.ERROR, error
        elif event.get("result") is not None:
            task.span.status = SpanStatus.OK
        self._write(task, event.get("result"))

    def update(self, chunk: Record) -> None:
        for name, update in chunk.items():
            if not name.startswith("__"):
                task = self._add_task(name, None, None, "")
                task.span.status = SpanStatus.OK
                self._write(task, update)

    def _write(self, task: Task, result: object) -> None:
        # Several commands give a list of updates, and versions before 1.0 a list of pairs.
        for part in listed(result) or [result]:
            pair = isinstance(part, list) and len(part) == 2
            for key, value in ({str(part[0]): part[1]} if pair else object_at(part)).items():
                if key.startswith("__"):
                    continue
                writes = listed(object_at(value).get("$writes")) or [value]
                task.update[key] = writes[-1]
                self._updates_seen = True
                if task.name not in self._subgraph_nodes or self.builder.agent_id != MAIN_AGENT:
                    self._hear([m for write in writes for m in messages_in({key: write})], task)
        task.span.output_data = task.update

    def _hear(self, messages: list[Record], task: Task) -> None:
        if messages:
            graph = self._graph
            earlier = messages_in(task.input) if task.input and len(messages) > 1 else graph.heard
            self._conversation.hear(messages, earlier)
            graph.heard = messages

    def state(self, values: object, step: int | None = None) -> State:
        span = self.builder.add("state", SpanKind.SYSTEM)
        self._graph.turn.merges_shown = True
        return self._add_state(State(object_at(values), span, step))

    def _add_state(self, state: State) -> State:
        graph = self._graph
        turn = graph.turn
        if not self._updates_seen:
            if (messages := messages_in(state.values)) != graph.heard:
                self._conversation.hear(messages, graph.heard)
            graph.heard = messages
        elif not any(task.span.is_complete for task in turn.tasks[:1]):
            # Updates tell all but the prompt that opens a turn.
            prompts = [m for m in messages_in(state.values)[-1:] if m["type"] == "human"]
            self._conversation.hear(prompts, [])
        turn.states.append(state)
        turn.merged = len(turn.tasks)
        return state

    def checkpoint(self, event: Record, *, with_tasks: bool = False) -> None:
        own, parent = (configurable(event.get(key)) for key in ("config", "parent_config"))
        metadata, graph = object_at(event, "metadata"), self._graph
        name, parent_name = text_of(own.get("checkpoint_id")), text_of(parent.get("checkpoint_id"))
        source, step = str(metadata.get("source", "loop")), integer(metadata.get("step"))
        # With durability="exit", a stream names no parents and a history skips steps.
        linked = graph.checkpoint == parent_name or not with_tasks
        follows = source == "loop" and linked and (step or 0) - graph.step in (0, 1)
        if graph.checkpoint not in (None, name) and not follows:
            graph.turn = self._new_turn()
        graph.checkpoint, graph.step, graph.step_over = name, step or 0, True
        state = self.state(event.get("values"), step)
        thread = f"{own.get('thread_id')} {own.get('checkpoint_ns')}"
        self.facts.checkpoints.append(Checkpoint(name, parent_name or None, thread, source, state))
        for task in objects(event.get("tasks")) if with_tasks else ():
            if task.get("name") != "__start__":
                self.finish({**task, "input": state.values}, (step or 0) + 1)

    def drawing(self, graph: Record) -> None:
        for node in objects(graph.get("nodes")):
            name = str(node.get("id"))
            self.facts.nodes[name] = self.builder.add(name, SpanKind.WORKFLOW)
        for edge in objects(graph.get("edges")):
            condition = text_of(edge.get("condition"))
            conditional = edge.get("conditional") or edge.get("edge_type") == "conditional"
            ends = str(edge.get("source")), str(edge.get("target"))
            self.facts.edges.append(Edge(*ends, bool(conditional or condition), condition))

    def fail(self, error: str) -> Span:
        self.enter([])
        self.facts.error = self.builder.note("exception", error, failed=True)
        return self.facts.error

    def trace(self, trace_id: object = None) -> Trace:
        first = self.facts.checkpoints[0].id if self.facts.checkpoints else None
        trace = self.builder.finish(trace_id or first)
        trace.facts = self.facts
        return trace


def configurable(config: object) -> Record:
    return object_at(config, "configurable")
