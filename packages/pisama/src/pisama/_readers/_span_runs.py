"""Runs from trees of spans, in which a model's span and a tool's span tell of one call."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

from pisama._model import MAIN_AGENT, Action, Agent, Span, SpanKind, SpanStatus, Trace, Usage
from pisama._model.errors import NotATraceError
from pisama._readers._builder import Builder
from pisama._readers._calls import Result
from pisama._readers._chat import Message, add_message, add_result
from pisama._readers._dialects import langchain_message
from pisama._readers._otel_spans import INPUT, OUTPUT, Node
from pisama._readers._usage import usage_of
from pisama._readers._values import (
    Record,
    arguments_of,
    content_text,
    listed,
    object_at,
    parsed,
    pick,
)
from pisama._readers.source import Source

_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_INPUT = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input", "gen_ai.retrieval.query.text", *INPUT, "content"),
)
_OUTPUT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "ai.response.text", *OUTPUT, "message"),
)
_TOKENS = {
    "prompt_tokens": ("input_tokens", "prompt_tokens", "prompt", "inputTokens", "promptTokens"),
    "completion_tokens": (
        *("output_tokens", "completion_tokens", "completion"),
        *("outputTokens", "completionTokens"),
    ),
    "cached_tokens": (
        *("cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read"),
        *("input_tokens.cached", "details.cache_read_tokens", "cached_tokens", "cache_read_tokens"),
        *("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
    ),
    "cache_write_tokens": (
        *("cache_creation.input_tokens", "cache_creation_input_tokens"),
        *("cache_write.input_tokens", "cache_write_input_tokens", "input_tokens.cache_write"),
        *("prompt_details.cache_write", "details.cache_write_tokens", "cache_write_tokens"),
        "inputTokenDetails.cacheWriteTokens",
    ),
}
_CALL_ATTRIBUTE = re.compile(r"(?i)tool[._]?(?:call[._]?)?(?:arg|input|param|result|output)")
_NO_FAULT = re.compile(r"Interrupt|GeneratorExit|Cancel|ParentCommand|Abort")
_NO_CONTENT = "tool spans hold no arguments or results; turn on content capture to have them judged"
_MOST_PARALLEL_CALLS = 256


def runs_of(source: Source, found: Iterable[Node]) -> Iterator[Trace]:
    """One run for each trace id. Its spans may come in any order."""
    traces: dict[str, dict[str, Node]] = defaultdict(dict)
    for node in found:
        traces[node.trace_id][node.id] = node
    has_runs = False
    for trace_id, nodes in traces.items():
        builder = _Run(source, _work(nodes)).builder
        for node in nodes.values():
            if _may_be_a_call(node):
                builder.pass_over(f"tool span {node.name}")
        if builder.trace.spans:
            has_runs = True
            yield builder.finish(trace_id)
    if not has_runs:
        raise NotATraceError(f"{source.name}: no span has GenAI or OpenInference attributes")


def _may_be_a_call(node: Node) -> bool:
    """A span of no known kind that has a tool's arguments or result, and is no part of a call."""
    if node.kind or (node.above and node.above.kind == "tool"):
        return False
    return any(map(_CALL_ATTRIBUTE.search, node.attributes))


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
    for node in work:
        if node.kind == "agent" and node.above and node.above.kind == "model":
            node.above.kind = "agent"  # Labelled as a request, it holds a whole run.
    # A framework, its model wrapper and the client may each log one request.
    inner = Counter(node.above for node in work if node.kind == "model")
    kept: list[Node] = []
    for node in work:
        while (outer := node.above) and outer.kind == "model":
            if node.kind == "model" and inner[outer] == 1:
                node.attributes = outer.attributes | node.attributes
                node.usage = node.usage or outer.usage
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
    if node.usage:
        return node.usage
    prefixes = ("gen_ai.usage.", "llm.token_count.", "ai.usage.")
    keys = {name: [p + end for p in prefixes for end in ends] for name, ends in _TOKENS.items()}
    return usage_of({name: node.get(*spellings) for name, spellings in keys.items()})


def _envelope(output: object) -> Record:
    """MCP's result, or LangChain's message, which may be inside a command to the graph."""
    wrapped = object_at(output)
    if "isError" in wrapped or "tool_call_id" in wrapped:
        return wrapped
    inside = listed(object_at(wrapped, "update").get("messages"))
    message = langchain_message(inside[-1] if inside else output) or {}
    return message if "tool_call_id" in message else {}


def _add_late_result(builder: Builder, call: Span, result: Result) -> None:
    """The next request has the text of a result that the tool's span, if any, did not record."""
    if call.failed:
        result.status = result.status or call.status
    add_result(builder, call, result)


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
        self.prompts: dict[str, str] = {}
        self.heard: set[tuple[str, int, str]] = set()
        # Without model spans, an agent's own span has its prompt and its answer.
        speaks = not any(node.kind == "model" for node in work)
        moments = [(node.start, False, node) for node in work if speaks or node.kind != "agent"]
        moments += [(n.end or n.start, True, n) for n in work if speaks and n.kind == "agent"]
        for time, closing, node in sorted(moments, key=lambda moment: moment[:2]):
            self.builder.agent_id = self._agent(node if node.kind == "agent" else node.above)
            self.builder.at(node.step, node.line, time)
            model = node.get(
                "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id"
            )
            self.builder.model = content_text(model) or None
            self._add(node, closing)
        if outermost := [node for node in work if node.kind == "agent" and not node.above]:
            self._end(outermost[-1])

    def _end(self, agent: Node) -> None:
        """The error and the answer that only the agent's own span has."""
        builder = self.builder
        steps = [s for s in builder.trace.spans if s.action or s.kind is SpanKind.LLM]
        last_reply = steps[-1] if steps and steps[-1].kind is SpanKind.LLM else None
        if last_reply and last_reply.failed:
            return
        if agent.error and not _NO_FAULT.search(agent.error):
            builder.agent_id = MAIN_AGENT
            builder.at(agent.step, agent.line, agent.end)
            builder.note("exception", agent.error, failed=True)
        elif last_reply and not last_reply.output_text:
            answer = parsed(agent.get(*_OUTPUT))
            last_reply.output_data = {"value": answer if isinstance(answer, str) else ""}

    def _add(self, node: Node, closing: bool) -> None:
        builder = self.builder
        if node.kind == "tool":
            self._tool(node)
        elif node.kind == "retriever":
            self._retrieval(node)
        elif node.kind == "model":
            self._instructions(node.instructions())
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

    def _retrieval(self, node: Node) -> None:
        given = listed(parsed(node.get("gen_ai.retrieval.documents", *_OUTPUT)))
        documents = node.listed("retrieval.documents.") or given
        found = [
            pick(object_at(each), "content", "text", "page_content") or each for each in documents
        ]
        asked = {"value": content_text(node.get(*_INPUT))}
        span = self.builder.add(
            node.name, SpanKind.RETRIEVAL, input_data=asked, output_data={"value": found}
        )
        if node.error:
            span.status, span.error_message = SpanStatus.ERROR, node.error

    def _instructions(self, text: str) -> None:
        if text and (key := (self.builder.agent_id, -1, text)) not in self.heard:
            self.heard.add(key)
            self.builder.aside("system", text)

    def _history(self, messages: list[Message]) -> None:
        """Each request repeats the conversation: only what follows the last reply is new."""
        builder = self.builder
        newest = takewhile(lambda at: messages[at].role != "assistant", range(len(messages))[::-1])
        for at in reversed(list(newest)):
            message = messages[at]
            for result in message.results:
                if (call := builder.waiting(result.id)) and not call.output_text:
                    _add_late_result(builder, call, result)
            if (key := (builder.agent_id, at, message.text)) in self.heard:
                continue
            self.heard.add(key)
            if self._is_prompt_grown(messages):
                continue
            # smolagents gives results in the user's role.
            if message.text.startswith(("Observation:", "Error:")) and builder.waiting(None):
                builder.result(builder.waiting(None), message.text)
            else:
                add_message(builder, Message(message.role, message.text))

    def _is_prompt_grown(self, messages: list[Message]) -> bool:
        """Some agents keep the conversation in one text, which is no new word from the user."""
        if len(messages) > 1:
            return False
        earlier = self.prompts.get(self.builder.agent_id)
        self.prompts[self.builder.agent_id] = messages[0].text
        return bool(earlier and messages[0].text.startswith(earlier))

    def _reply(self, node: Node, message: Message) -> None:
        self.builder.model = self.builder.model or message.model
        reply = self.builder.reply(message.text, _usage(node) or message.usage)
        reply.end_time = node.end
        if node.error:
            reply.status, reply.error_message = SpanStatus.ERROR, node.error
        for call in add_message(
            self.builder,
            Message("", calls=message.calls, results=message.results, unknown=message.unknown),
        ):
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
        wrapped = _envelope(parsed(output))
        failed = node.error or wrapped.get("isError") is True or wrapped.get("status") == "error"
        output = wrapped.get("content", output)
        builder.result(call, output or node.error, True if failed else None)
        if output is None and not node.error:
            call.output_data = None  # A result that was not recorded is no empty result.
        if output is None and node.get(*_INPUT) is None and not call.input_data:
            # Content is opt-in. Calls of which nothing is known must not look like repeats.
            call.input_data = {"unrecorded": node.id}
            builder.trace.warnings.append(_NO_CONTENT)
        call.start_time, call.end_time, call.step = node.start, node.end, node.step
        self.calls[node], self.last_tool = call, node
