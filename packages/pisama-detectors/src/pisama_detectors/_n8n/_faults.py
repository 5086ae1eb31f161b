"""The errors of an execution, and what became of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from pisama._model import WARNING, Issue, Span, text_of
from pisama._readers._builder import object_at
from pisama._text.evidence import cite, excerpt
from pisama._text.graphs import reachable, reverse
from pisama_detectors._n8n._facts import Execution, Facts, Item, NodeRun


class Fate(Enum):
    """What became of an error: its severity, and how to say it."""

    STOPPED = 80, "failed and stopped the execution"
    PASSED_ON = 65, "failed, and the error left by its success output as if it were data"
    DROPPED = 60, "failed, and its error output is wired to nothing"
    ERASED = 45, "failed, and its error branch ended the execution with an empty result"
    REFUSED = 45, "stopped the execution on purpose"
    HANDLED = 15, "failed, and the workflow handled the error"


@dataclass
class Fault:
    node: str | None
    span: Span | None
    message: str
    fate: Fate
    count: int = 1

    def issue(self, detector: str, recommendation: str | None = None) -> Issue:
        severity, phrase = self.fate.value
        subject = f'Node "{self.node}"' if self.node else "A node that the export does not name"
        times = f" ({self.count} times)" if self.count > 1 else ""
        return Issue(
            detector,
            f"{subject} {phrase}{times}: {excerpt(self.message, 160)}",
            severity,
            0.8 if self.fate is Fate.ERASED else 0.95,
            [cite(self.span, f"{subject} fails", self.message, node=self.node)],
            recommendation,
            outcome="recovered" if self.fate is Fate.HANDLED else "open",
            details={"node": self.node},
        )

    @property
    def serious(self) -> bool:
        return self.fate.value[0] >= WARNING


def error_text(error: object) -> str:
    if not isinstance(error, dict) or "message" not in error:
        return text_of(error)
    message, detail = text_of(error["message"]), text_of(error.get("description"))
    return message if detail in message else f"{message} ({detail})"


def faults(facts: Facts) -> list[Fault]:
    """One for each node and fate. The one that stopped the execution comes first."""
    if not (execution := facts.execution):
        return []
    fatal = _fatal(facts, execution)
    found = {(fatal.node, fatal.fate): fatal} if fatal else {}
    origins: dict[str, str] = {}
    erased = _ends_empty(facts, execution)
    for run in execution.runs:
        if execution.error and run.span is facts.spans.get(execution.last_node or ""):
            continue
        name = run.node.name
        for message, fate in _errors(facts, run, erased):
            # Later nodes may carry the same error item along.
            if origins.setdefault(message, name) == name:
                found.setdefault((name, fate), Fault(name, run.span, message, fate, 0)).count += 1
    return list(found.values())


def _fatal(facts: Facts, execution: Execution) -> Fault | None:
    failed = execution.status in ("error", "failed", "crashed")
    if not failed and not execution.error:
        return None
    if execution.status == "canceled" and "timed out" not in execution.error:
        return None  # A person or a shutdown stopped it.
    broken = (run.node.name for run in reversed(execution.runs) if run.span.failed)
    name = execution.last_node or next(broken, None)
    span = facts.spans.get(name or "")
    message = execution.error or (span and span.error_message) or f"status {execution.status}"
    refused = facts.workflow.node(name or "").kind == "stopAndError"
    return Fault(name, span, message, Fate.REFUSED if refused else Fate.STOPPED)


def _errors(facts: Facts, run: NodeRun, erased: set[str]) -> Iterator[tuple[str, Fate]]:
    node, workflow = run.node, facts.workflow
    if run.attached:  # Its owner sees the error, and fails in turn unless it recovers.
        if run.span.failed:
            yield run.span.error_message or "no message", Fate.HANDLED
        return
    for output, items in enumerate(run.outputs):
        targets = workflow.outputs[node.name].get(output, [])
        if node.has_error_output and 0 < output == len(run.outputs) - 1:
            handled = Fate.ERASED if erased.intersection(targets) else Fate.HANDLED
            fate = handled if targets else Fate.DROPPED
            yield from ((_error_in(item) or "no message", fate) for item in items)
            continue
        # A node that does not continue on error may return a field of that name by design.
        # Without its settings, as in the database's encoding, go by the shape that n8n writes.
        shaped = not (node.type or output) and all(
            [*object_at(i, "json")] == ["error"] for i in items
        )
        marked = (item for item in items if node.continues or shaped or item.get("error"))
        messages = list(filter(None, map(_error_in, marked)))
        if items and run.span.failed and not messages:  # It passed its input on.
            messages = [run.span.error_message or "no message"]
        checked = messages and any(_checks_errors(facts, target) for target in targets)
        yield from ((message, Fate.HANDLED if checked else Fate.PASSED_ON) for message in messages)


def _error_in(item: Item) -> str:
    content = item.get("json")
    error = item.get("error") or (isinstance(content, dict) and content.get("error"))
    return error_text(error) if error else ""


def _checks_errors(facts: Facts, name: str) -> bool:
    node = facts.workflow.node(name)
    return node.kind in ("if", "switch", "filter") and "error" in text_of(node.parameters).lower()


def _ends_empty(facts: Facts, execution: Execution) -> set[str]:
    """If the last node only reshapes data and is left with none, the nodes that lead to it."""
    for last in execution.runs[-1:]:
        items = [item.get("json") for output in last.outputs for item in output]
        if last.node.kind in ("set", "code") and items and not any(items):
            return reachable(reverse(facts.workflow.graph), [last.node.name])
    return set()
