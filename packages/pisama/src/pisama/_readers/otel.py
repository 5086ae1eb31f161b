"""OpenTelemetry traces with GenAI or OpenInference attributes."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import takewhile

from pisama._model import MAIN_AGENT, Action, Agent, Span, SpanKind, SpanStatus, Trace, Usage
from pisama._model.errors import NotATraceError
from pisama._readers._builder import (
    Builder,
    arguments_of,
    content_text,
    object_at,
    parsed,
    usage_of,
)
from pisama._readers._chat import Message, add_message
from pisama._readers._otel_spans import RESOURCES, Node, attributes_of, node_of, raw_spans
from pisama._readers.source import Reader, Source

_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_INPUT = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("input.value", "traceloop.entity.input", "content"),
)
_OUTPUT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("output.value", "traceloop.entity.output", "message"),
)
_TOKENS = {
    "prompt_tokens": ("input_tokens", "prompt_tokens", "prompt"),
    "completion_tokens": ("output_tokens", "completion_tokens", "completion"),
    "cached_tokens": (
        *("cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read"),
    ),
    "cache_write_tokens": (
        *("cache_creation.input_tokens", "cache_creation_input_tokens"),
        "prompt_details.cache_write",
    ),
}
_NATIVE = tuple(SpanKind)
_NO_CONTENT = "tool spans hold no arguments or results; turn on content capture to have them judged"
_MOST_PARALLEL_CALLS = 256


def _recognises(source: Source) -> bool:
    if (object_at(source.first, "trace") or source.first).keys() & set(RESOURCES):
        return True
    spans = [span for record in source.sample for span in raw_spans(record)]
    # Native spans have `span_id` and `attributes` too.
    if any(s.keys() & {"input_data", "output_data"} or s.get("kind") in _NATIVE for s in spans):
        return False
    return any(
        "spanID" in span
        or {"parent_span_id", "attributes"} <= span.keys()
        or any(key.startswith(("gen_ai.", "openinference.")) for key in attributes_of(span))
        for span in spans
    )


def _read(source: Source) -> Iterator[Trace]:
    traces: dict[str, dict[str, Node]] = defaultdict(dict)
    spans = ((line, raw) for line, envelope in source.records(dict) for raw in raw_spans(envelope))
    for step, (line, raw) in enumerate(spans, 1):
        node = node_of(raw, line, step)
        traces[node.trace_id][node.id] = node
    runs = [_Run(source, _work(nodes)).builder.finish(key) for key, nodes in traces.items()]
    if not any(run.spans for run in runs):
        raise NotATraceError(f"{source.name}: no span has GenAI or OpenInference attributes")
    yield from (run for run in runs if run.spans)


def _work(nodes: dict[str, Node]) -> list[Node]:
    """The spans that have a kind, in order of start, and each piece of work once."""
    children: dict[str | None, list[Node]] = defaultdict(list)
    for node in nodes.values():
        children[node.parent_id if node.parent_id in nodes else None].append(node)
    queue = children[None]
    for node in queue:
        for child in children[node.id]:
            child.above = node if node.kind else node.above
            queue.append(child)
    work = sorted((node for node in nodes.values() if node.kind), key=lambda node: node.start)
    # A framework, its model wrapper and the client may each log one request.
    inner = Counter(node.above for node in work if node.kind == "model")
    kept: list[Node] = []
    for node in work:
        while (outer := node.above) and outer.kind == "model":
            if node.kind == "model" and inner[outer] == 1:
                node.attributes = outer.attributes | node.attributes
            node.above = outer.above
        if node.kind == "model" and inner[node]:
            continue
        if kept and _repeats(kept[-1], node):
            kept[-1].attributes = node.attributes | kept[-1].attributes
        elif node.get("gen_ai.tool.name") != "(merged tools)":  # Google ADK's sum of a batch.
            kept.append(node)
    return kept


def _repeats(outer: Node, node: Node) -> bool:
    """Whether two instrumentations logged the same work."""
    if outer.kind == node.kind == "tool":
        same_id = node.get(*_CALL_ID) and node.get(*_CALL_ID) == outer.get(*_CALL_ID)
        nested = node.above is outer or bool(same_id and outer.contains(node))
        return nested and outer.get(*_TOOL_NAME) == node.get(*_TOOL_NAME)
    if not outer.kind == node.kind == "model" or outer.name == node.name:
        return False
    one, other = ((m.text, [c.name for c in m.calls]) for m in (outer.output(), node.output()))
    return outer.contains(node) and one == other and any(one)


def _usage(node: Node) -> Usage | None:
    prefixes = ("gen_ai.usage.", "llm.token_count.")
    keys = {name: [p + end for p in prefixes for end in ends] for name, ends in _TOKENS.items()}
    return usage_of({name: node.get(*spellings) for name, spellings in keys.items()})


class _Run:
    def __init__(self, source: Source, work: list[Node]) -> None:
        self.builder = Builder(source.file)
        self.agent_ids: dict[Node | None, str] = {None: MAIN_AGENT}
        self.by_name: dict[str, str] = {}
        self.calls: dict[Node | None, Span] = {}
        self.last_tool: Node | None = None
        self.requested: dict[str, deque[Span]] = defaultdict(
            lambda: deque(maxlen=_MOST_PARALLEL_CALLS)
        )
        self.heard: set[tuple[str, int, str]] = set()
        # Without model spans, an agent's own span has its prompt and its answer.
        speaks = not any(node.kind == "model" for node in work)
        moments = [(node.start, False, node) for node in work if speaks or node.kind != "agent"]
        moments += [(n.end or n.start, True, n) for n in work if speaks and n.kind == "agent"]
        for time, closing, node in sorted(moments, key=lambda moment: moment[:2]):
            self.builder.agent_id = self._agent(node if node.kind == "agent" else node.above)
            self.builder.at(node.step, node.line, time)
            model = node.get("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
            self.builder.model = content_text(model) or None
            self._add(node, closing)

    def _add(self, node: Node, closing: bool) -> None:
        builder = self.builder
        if node.kind == "tool":
            self._tool(node)
        elif node.kind == "retriever":
            found = [each.get("content") for each in node.listed("retrieval.documents.")]
            asked = {"value": content_text(node.get(*_INPUT))}
            builder.add(
                node.name, SpanKind.RETRIEVAL, input_data=asked, output_data={"value": found}
            )
        elif node.kind == "model":
            self._history(node.inputs())
            self._reply(node, node.output())
        elif not closing:
            add_message(builder, Message("user", content_text(node.get(*_INPUT))))
        elif (answer := content_text(node.get(*_OUTPUT))) or node.error or _usage(node):
            self._reply(node, Message("assistant", answer))

    def _agent(self, scope: Node | None) -> str:
        """The agent at work under a span. The first is the main one, and a name is one agent."""
        if scope is None or scope in self.agent_ids:
            return self.agent_ids[scope]
        name = content_text(scope.get("gen_ai.agent.name", "agent.name")) or scope.name
        spawn = self.calls.get(scope) or self.calls.get(scope.above)
        if not spawn and self.last_tool and self.last_tool.contains(scope):
            spawn = self.calls[self.last_tool]
        if spawn or name not in self.by_name:
            agent_id = scope.id if spawn or self.by_name else MAIN_AGENT
            self.by_name.setdefault(name, agent_id)
        else:
            return self.agent_ids.setdefault(scope, self.by_name[name])
        if agent_id != MAIN_AGENT:
            agent = Agent(agent_id, name, internal=scope.kind != "agent", file=self.builder.file)
            agent.parent_id = spawn.agent_id if spawn else self.agent_ids.get(scope.above)
            if spawn and not agent.internal:
                spawn.action, spawn.peer, agent.spawn_id = Action.DELEGATE, agent_id, spawn.span_id
            self.builder.trace.agents.append(agent)
        return self.agent_ids.setdefault(scope, agent_id)

    def _history(self, messages: list[Message]) -> None:
        """Each request repeats the conversation: only what follows the last reply is new."""
        builder = self.builder
        newest = takewhile(lambda at: messages[at].role != "assistant", range(len(messages))[::-1])
        for at in reversed(list(newest)):
            message = messages[at]
            for result in message.results:
                if (call := builder.waiting(result.id)) and not call.output_text:
                    builder.result(call, result.content, result.is_error)
            if (key := (builder.agent_id, at, message.text)) in self.heard:
                continue
            self.heard.add(key)
            # smolagents gives results in the user's role.
            if message.text.startswith(("Observation:", "Error:")) and builder.waiting(None):
                builder.result(builder.waiting(None), message.text)
            else:
                add_message(builder, Message(message.role, message.text))

    def _reply(self, node: Node, message: Message) -> None:
        reply = self.builder.reply(message.text, _usage(node))
        reply.end_time = node.end
        if node.error:
            reply.status, reply.error_message = SpanStatus.ERROR, node.error
        for call in add_message(self.builder, Message("", calls=message.calls)):
            self.requested[call.name].append(call)

    def _tool(self, node: Node) -> None:
        """A tool's span completes the call that a model's span has asked for."""
        builder, name = self.builder, content_text(node.get(*_TOOL_NAME)) or node.name
        call_id, given = node.get(*_CALL_ID), arguments_of(node.get(*_INPUT))
        requested = self.requested[name]
        while requested and requested[0].is_complete:
            requested.popleft()
        call = min(
            (each for each in requested if not each.is_complete),
            key=lambda each: (
                each.span_id != call_id,
                each.agent_id != builder.agent_id,
                each.input_data != given,
            ),
            default=None,
        ) or builder.call(call_id, name, given)
        output = node.get(*_OUTPUT)
        wrapped = object_at(parsed(output))
        failed = node.error or wrapped.get("isError") is True
        if "isError" in wrapped or "tool_call_id" in wrapped:  # MCP's and LangChain's envelopes.
            output = wrapped.get("content")
        builder.result(call, output or node.error, True if failed else None)
        if output is None and node.get(*_INPUT) is None and not call.input_data:
            # Content is opt-in. Calls of which nothing is known must not look like repeats.
            call.input_data = {"unrecorded": node.id}
            builder.trace.warnings.append(_NO_CONTENT)
        call.start_time, call.end_time, call.step = node.start, node.end, node.step
        self.calls[node], self.last_tool = call, node


READER = Reader("otel", _recognises, _read)
