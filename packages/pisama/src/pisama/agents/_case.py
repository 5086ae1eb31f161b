"""An output and its context, as `check` and the evaluator show them to the detectors."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pisama._detectors.completion import judge_completion
from pisama._detectors.corruption import judge_corruption
from pisama._detectors.derailment import judge_derailment
from pisama._detectors.hallucination import judge_hallucination
from pisama._detectors.persona_drift import judge_persona_drift
from pisama._detectors.specification import judge_specification
from pisama._engine.registry import find_detector
from pisama._model import WARNING, Abstain, Issue, SpanKind, Trace, require_text
from pisama._text.grounding.citations import read_sources

DEFAULT_RULES = ("hallucination", "derailment", "specification", "completion")
_PROVEN = 0.65


class Case:
    """The arguments of one check, of the right types, and what has been found so far."""

    def __init__(self, output: str, context: object, deadline: float) -> None:
        given = _mapping("context", context)
        self.output, self.deadline = require_text("output", output), deadline
        self.sources = read_sources(_with_content(given.get("sources")))
        self.query, self.task, self.persona = (
            "" if given.get(key) is None else require_text(key, given[key])
            for key in ("query", "task", "persona")
        )
        self.subtasks, self.criteria, self.actions = (
            texts(key, given.get(key))
            for key in ("subtasks", "success_criteria", "allowed_actions")
        )
        self.before, self.after = (
            _mapping(key, given.get(key)) for key in ("prev_state", "current_state")
        )
        self.request = self.task or self.query
        offered = {
            "corruption": self.before and given.get("current_state") is not None,
            "persona_drift": self.persona or self.actions,
        }
        self.extras = [name for name, possible in offered.items() if possible]
        self.issues: list[Issue] = []
        self.judged: list[str] = []
        self.skipped: dict[str, str] = {}

    def judge(self, name: str, *, strict: bool) -> None:
        """Add one detector's issues, or its reason to abstain. Only `strict` keeps weak signs."""
        try:
            found = self._detect(name)
        except Abstain as reason:
            self.skipped[name] = str(reason)
            return
        if name == "specification" and not strict:  # An answer need not repeat its task.
            found = [each for each in found if each.details["kind"] == "conflicting_spec"]
        if name == "derailment" and not strict:
            # A right answer need share no word with its task, least of all a faithful report.
            faithful = "hallucination" in self.judged and not self.issues
            found = [each for each in found if each.confidence >= _PROVEN and not faithful]
        self.issues += [each for each in found if each.severity >= WARNING]
        self.judged.append(name)

    def _detect(self, name: str) -> list[Issue]:
        output, request = self.output, self.request
        if name == "hallucination":
            asked = "\n".join([self.query, self.task, *self.subtasks, *self.criteria])
            judgement = judge_hallucination(output, self.sources, asked, self.deadline)
        elif name == "derailment":
            _needs(request, "`task` or `query`")
            judgement = judge_derailment(f"{self.task}\n{self.query}".strip(), output)
        elif name == "specification":
            _needs(self.task, "`task`")
            judgement = judge_specification(self.task, output)
        elif name == "completion":
            _needs(self.task or self.subtasks or self.criteria, "`task` or `subtasks`")
            judgement = judge_completion(request, self.subtasks, output, self.criteria)
        elif name == "corruption":
            _needs(name in self.extras, "`prev_state` and `current_state`")
            judgement = judge_corruption(self.before, self.after)
        elif name == "persona_drift":
            _needs(name in self.extras, "`persona` or `allowed_actions`")
            judgement = judge_persona_drift(self.persona, output, self.actions or None)
        else:
            return find_detector(name)(self._trace())
        if judgement.abstained and not judgement.issues:
            raise Abstain(judgement.abstained)
        return judgement.issues

    def _trace(self) -> Trace:
        """The context as a short run, which any other detector can read."""
        trace = Trace()
        for kind, text in ((SpanKind.SYSTEM, self.persona), (SpanKind.USER_INPUT, self.request)):
            if text:
                trace.create_span("prompt", kind, input_data={"value": text})
        for content, names in self.sources:
            data = {"value": content, "name": list(names)}
            trace.create_span("source", SpanKind.RETRIEVAL, output_data=data)
        trace.create_span("output", SpanKind.LLM, output_data={"value": self.output})
        return trace


def _with_content(source: object) -> object:
    """A mapping without `content`, such as a tool's result, is its own content."""
    if isinstance(source, list | tuple):
        return [_with_content(each) if isinstance(each, Mapping) else each for each in source]
    if source and isinstance(source, Mapping) and "content" not in source:
        return {**source, "content": json.dumps(dict(source), default=str, ensure_ascii=False)}
    return source


def _needs(given: object, what: str) -> None:
    if not given:
        raise Abstain(f"needs {what} in the context")


def texts(argument: str, value: object) -> list[str]:
    if value is None or isinstance(value, str):
        return [value] if value else []
    if not isinstance(value, Sequence):
        raise TypeError(f"{argument} must be a list of strings, not {type(value).__name__}")
    return [require_text(f"{argument}[{number}]", each) for number, each in enumerate(value)]


def _mapping(argument: str, value: object) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{argument} must be a mapping, not {type(value).__name__}")
    return value or {}
