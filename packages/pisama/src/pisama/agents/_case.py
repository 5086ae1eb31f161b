"""An output and its context, as `check` and the evaluator show them to the detectors."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from pisama._model import SpanKind, Trace, require_text
from pisama._text.grounding.citations import read_sources
from pisama._text.nli.loading import Entailment


class Case:
    """The arguments of one check, of the right types."""

    def __init__(
        self, output: str, context: object, deadline: float, entailment: Entailment | None
    ) -> None:
        self.entailment = entailment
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
        self.before = _mapping("prev_state", given.get("prev_state"))
        after = given.get("current_state")
        self.after = None if after is None else _mapping("current_state", after)
        self.request = self.task or self.query
        self.asked = "\n".join([self.query, self.task, *self.subtasks, *self.criteria])

    def require_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def as_trace(self) -> Trace:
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
