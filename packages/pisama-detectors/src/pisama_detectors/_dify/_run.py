"""Builds spans and facts from the records of one app or run."""

from pisama.plugin import Action, Platform, SpanKind, SpanStatus, Trace, parse_time, text_of
from pisama.plugin.readers import Builder, Record, object_at, objects, parsed, usage_of
from pisama_detectors._dify._facts import CONTAINERS, Design, Facts, NodeRun

_KINDS = {"llm": SpanKind.LLM, "knowledge-retrieval": SpanKind.RETRIEVAL, "tool": SpanKind.TOOL}
_STATUSES = {
    **dict.fromkeys(("failed", "exception", "error"), SpanStatus.ERROR),
    **dict.fromkeys(("running", "pending", "scheduled"), SpanStatus.IN_PROGRESS),
    **dict.fromkeys(("stopped", "retry", "skipped"), SpanStatus.CANCELLED),
    "paused": SpanStatus.UNSET,
}
_JSON_FIELDS = ("inputs", "outputs", "process_data", "execution_metadata")


class Run:
    def __init__(self, file: str | None) -> None:
        self.builder = Builder(file, Platform.DIFY)
        self.facts = Facts()
        self.id = ""
        self._open: dict[str, NodeRun] = {}
        self._answer: list[str] = []

    def design(self, settings: Record) -> None:
        graph = object_at(parsed(settings.get("graph")))
        self.facts.settings, self.facts.edges = settings, objects(graph.get("edges"))
        for node in objects(graph.get("nodes")):
            if kind := (data := object_at(node, "data")).get("type"):
                name = text_of(data.get("title") or kind)
                span = self.builder.add(name, SpanKind.WORKFLOW, status=SpanStatus.UNSET)
                parent = text_of(node.get("parentId") or data.get("iteration_id"))
                self.facts.designs[str(node.get("id"))] = Design(str(kind), data, span, parent)

    def whole(self, record: Record) -> None:
        if not self.facts.run:
            self.facts.run = NodeRun("", "run", self.builder.add("workflow", SpanKind.WORKFLOW))
        self._fill(self.facts.run, record)

    def node(self, record: Record, *, streamed: bool = False) -> None:
        node_id = text_of(record.get("node_id") or record.get("title"))
        kind = text_of(record.get("node_type")).lower().replace("_", "-")
        # A container's own events do not share the id of its node events.
        key = node_id if kind in CONTAINERS else text_of(record.get("id") or node_id)
        node = self._open.get(key) if streamed else None
        if not node or (node.span.is_complete and record.get("status") == "running"):
            name = text_of(record.get("title")) or node_id
            span = self.builder.add(name, _KINDS.get(kind, SpanKind.TASK))
            span.action = Action.OTHER if kind == "tool" else None
            node = self._open[key] = NodeRun(node_id, kind, span)
            self.facts.nodes.append(node)
        self._fill(node, record)
        if node.container:
            # Each round works on an item of its own, so equal calls in them are no loop.
            node.span.agent_id = f"{node.container} {node.span.span_id}"
        if kind == "llm":
            details = node.part("process_data")
            node.span.model = text_of(details.get("model_name")) or None
            node.span.usage = usage_of(details.get("usage"))
            node.span.output_data = {"value": text_of(node.part("outputs").get("text"))}

    def _fill(self, node: NodeRun, record: Record) -> None:
        given = {key: value for key, value in record.items() if value is not None}
        node.record |= given | {key: parsed(given[key]) for key in _JSON_FIELDS if key in given}
        span, outputs = node.span, node.part("outputs")
        error = text_of(record.get("error") or record.get("error_message"))
        status = node.record["status"] = text_of(record.get("status")).lower()
        span.status = _STATUSES.get(status or ("error" if error else ""), SpanStatus.OK)
        error = error or text_of(outputs.get("error")) or "no message"
        span.error_message = error if span.failed else None
        span.input_data, span.output_data = node.part("inputs"), outputs
        span.result_line, span.end_time = self.builder.line, parse_time(record.get("finished_at"))

    def event(self, event: Record) -> None:
        name, data = text_of(event.get("event")).lower(), object_at(event, "data")
        subject, _, moment = name.partition("_")
        status = {"started": "running", "paused": "paused"}.get(moment)
        if subject == "workflow":
            self.whole({**data, "status": status or data.get("status")})
        elif subject in ("node", *CONTAINERS) and moment in ("started", "finished", "completed"):
            record = {"node_type": subject, **data, "status": status or data.get("status")}
            self.node(record, streamed=True)
        elif name == "error":
            self.whole({"status": "failed", "error": event.get("message") or event.get("code")})
        elif name in ("message", "agent_message", "message_replace"):
            kept = [] if name == "message_replace" else self._answer
            kept.append(text_of(event.get("answer")))
            self._answer = kept
        elif name == "agent_thought" and event.get("observation"):
            call = self.builder.call(None, text_of(event.get("tool")), event.get("tool_input"))
            self.builder.result(call, event["observation"])
            self.facts.nodes.append(NodeRun(call.name, "agent-tool", call))

    def trace(self) -> Trace:
        if self._answer and not self.facts.of_kind("answer"):
            outputs = {"answer": "".join(self._answer)}
            self.node({"node_type": "answer", "title": "Answer", "outputs": outputs})
        trace = self.builder.finish(self.id)
        whole = self.facts.run
        trace.cut_short = bool(whole and whole.span.status is SpanStatus.IN_PROGRESS)
        trace.facts = self.facts
        return trace
