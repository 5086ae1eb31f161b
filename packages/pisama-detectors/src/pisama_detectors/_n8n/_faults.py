"""The errors of an execution, and what became of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from pisama.plugin import Issue, Level, Span, cite, excerpt, text_of
from pisama.plugin.graphs import reachable, reverse
from pisama.plugin.readers import object_at
from pisama_detectors._n8n._facts import Execution, Facts, Item, NodeRun
from pisama_detectors._n8n._workflow import Node

_NO_MESSAGE = "no message"
_AGENT_KINDS = ("agent", "agentTool", "openAiAssistant", "executeWorkflow")
"""Nodes whose `output` is an agent's answer. A sub-workflow hands on that of its own agent."""
_LIMIT_NOTICE = re.compile(
    r"Agent stopped due to (?:max iterations|iteration limit or time limit)\.?"
)
"""What LangChain returns in place of an answer. Version 3 of the AI Agent node fails instead."""
_TOOL_ERROR = re.compile(r'(?s)(?:HTTP \d{3} )?There was an error: ".*"')
"""What n8n's tools hand to their agent when they fail."""
_TESTS_THE_ANSWER = re.compile(r"(?i)agent stopped|iteration|there was an error")


class Fate(Enum):
    """What became of an error."""

    STOPPED = Level.CRITICAL, "failed and stopped the execution"
    PASSED_ON = (
        Level.FAILURE + 5,
        "failed, and the error left by its success output as if it were data",
    )
    GAVE_UP = (
        Level.FAILURE + 5,
        "ran out of iterations, and the notice left by its success output as its answer",
    )
    ECHOED = Level.FAILURE + 5, "gave a tool's error as its answer, by its success output"
    DROPPED = Level.FAILURE, "failed, and its error output is wired to nothing"
    ERASED = (
        Level.WARNING + 5,
        "failed, and its error branch ended the execution with an empty result",
    )
    REFUSED = Level.WARNING + 5, "stopped the execution on purpose"
    HANDLED = Level.ADVICE - 15, "failed, and the workflow handled the error"

    def __init__(self, severity: int, words: str) -> None:
        self.severity = severity
        self.words = words


@dataclass
class Fault:
    node: str | None
    span: Span | None
    message: str
    fate: Fate
    count: int = 1

    @property
    def is_serious(self) -> bool:
        return self.fate.severity >= Level.WARNING

    @property
    def is_accident(self) -> bool:
        """Nothing handled it, and its message is not the author's own, from Stop and Error."""
        return self.is_serious and self.fate is not Fate.REFUSED

    def issue(self, rule: str, recommendation: str | None = None) -> Issue:
        subject = f'Node "{self.node}"' if self.node else "A node that the export does not name"
        times = f" ({self.count} times)" if self.count > 1 else ""
        return Issue(
            type=rule,
            summary=f"{subject} {self.fate.words}{times}: {excerpt(self.message, 160)}",
            severity=self.fate.severity,
            confidence=0.8 if self.fate is Fate.ERASED else 0.95,
            evidence=[cite(self.span, f"{subject} fails", self.message, node=self.node)],
            recommendation=recommendation,
            outcome="recovered" if self.fate is Fate.HANDLED else "open",
            details={"node": self.node},
        )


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
    last_span = facts.spans.get(execution.last_node or "")
    leading_to_nothing = _nodes_before_an_empty_end(facts, execution)
    origins: dict[str, str] = {}
    for run in execution.runs:
        if execution.error and run.span is last_span:
            continue  # Its error is the execution's own.
        name = run.node.name
        for message, fate in _errors(facts, run, leading_to_nothing):
            is_second_hand = origins.setdefault(message, name) != name
            if is_second_hand and not _is_notice_of_its_own(run.node, message):
                continue  # It only carries an earlier node's error item along.
            if fault := found.get((name, fate)):
                fault.count += 1
            else:
                found[name, fate] = Fault(node=name, span=run.span, message=message, fate=fate)
    return list(found.values())


def _fatal(facts: Facts, execution: Execution) -> Fault | None:
    if execution.status not in ("error", "failed", "crashed") and not execution.error:
        return None
    if execution.status == "canceled" and "timed out" not in execution.error:
        return None  # A person or a shutdown stopped it.
    failed_nodes = (run.node.name for run in reversed(execution.runs) if run.span.failed)
    name = execution.last_node or next(failed_nodes, None)
    span = facts.spans.get(name or "")
    own_message = span.error_message if span else None
    is_deliberate = facts.workflow.node(name or "").kind == "stopAndError"
    return Fault(
        node=name,
        span=span,
        message=execution.error or own_message or f"status {execution.status}",
        fate=Fate.REFUSED if is_deliberate else Fate.STOPPED,
    )


def _errors(facts: Facts, run: NodeRun, leading_to_nothing: set[str]) -> Iterator[tuple[str, Fate]]:
    if run.attached:  # Its owner sees the error, and fails in turn unless it recovers.
        if run.span.failed:
            yield run.span.error_message or _NO_MESSAGE, Fate.HANDLED
        elif run.outputs:
            yield from ((answer, Fate.HANDLED) for answer, _ in _non_answers(run, 0))
        return
    for output, items in enumerate(run.outputs):
        targets = facts.workflow.outputs[run.node.name].get(output, [])
        if _is_error_output(run, output):
            fate = _fate_on_error_output(targets, leading_to_nothing)
            yield from ((_error_in(item) or _NO_MESSAGE, fate) for item in items)
        elif messages := _errors_among_results(run, output):
            is_tested = any(_tests_for_errors(facts.workflow.node(name)) for name in targets)
            fate = Fate.HANDLED if is_tested else Fate.PASSED_ON
            yield from ((message, fate) for message in messages)
        for answer, fate in _non_answers(run, output):
            is_tested = any(_tests_the_answer(facts.workflow.node(name)) for name in targets)
            yield answer, Fate.HANDLED if is_tested else fate


def _non_answers(run: NodeRun, output: int) -> Iterator[tuple[str, Fate]]:
    """An agent's answers that are nothing but a notice of failure."""
    if run.node.type and run.node.kind not in _AGENT_KINDS:
        return  # It may have read such a text from anywhere, such as a table of past answers.
    for item in run.outputs[output]:
        answer = object_at(item, "json").get("output")
        if not isinstance(answer, str):
            continue
        if _LIMIT_NOTICE.fullmatch(answer := answer.strip()):
            yield answer, Fate.GAVE_UP
        elif _TOOL_ERROR.fullmatch(answer):
            yield answer, Fate.ECHOED


def _is_notice_of_its_own(node: Node, message: str) -> bool:
    """Every agent that runs out of iterations says the same."""
    return node.kind in _AGENT_KINDS and bool(_LIMIT_NOTICE.fullmatch(message))


def _is_error_output(run: NodeRun, output: int) -> bool:
    """n8n adds it after a node's own outputs."""
    return run.node.has_error_output and 0 < output == len(run.outputs) - 1


def _fate_on_error_output(targets: list[str], leading_to_nothing: set[str]) -> Fate:
    if not targets:
        return Fate.DROPPED
    return Fate.ERASED if leading_to_nothing.intersection(targets) else Fate.HANDLED


def _errors_among_results(run: NodeRun, output: int) -> list[str]:
    items = run.outputs[output]
    if _may_have_continued(run, output):
        suspects = items
    else:  # A field named `error` is then there by design. Only n8n's own mark counts.
        suspects = [item for item in items if item.get("error")]
    if messages := list(filter(None, map(_error_in, suspects))):
        return messages
    passed_its_input_on = run.span.failed and bool(items)
    return [run.span.error_message or _NO_MESSAGE] if passed_its_input_on else []


def _may_have_continued(run: NodeRun, output: int) -> bool:
    if run.node.continues:
        return True
    if run.node.type or output > 0:
        return False
    # Without its settings, as in the database's encoding, go by the shape that n8n writes.
    return all(object_at(item, "json").keys() == {"error"} for item in run.outputs[output])


def _error_in(item: Item) -> str:
    error = item.get("error") or object_at(item, "json").get("error")
    return error_text(error) if error else ""


def _tests_for_errors(node: Node) -> bool:
    return "error" in _conditions(node).lower()


def _tests_the_answer(node: Node) -> bool:
    return bool(_TESTS_THE_ANSWER.search(_conditions(node)))


def _conditions(node: Node) -> str:
    return text_of(node.parameters) if node.kind in ("if", "switch", "filter") else ""


def _nodes_before_an_empty_end(facts: Facts, execution: Execution) -> set[str]:
    """If the last node only reshapes data and is left with none, the nodes that lead to it."""
    if not execution.runs:
        return set()
    last = execution.runs[-1]
    if last.node.kind not in ("set", "code"):
        return set()  # Any other node may have reported the error, and returned nothing.
    contents = [item.get("json") for items in last.outputs for item in items]
    if not contents or any(contents):
        return set()
    return reachable(reverse(facts.workflow.graph), [last.node.name])
