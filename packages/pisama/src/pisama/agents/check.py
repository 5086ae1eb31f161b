"""Let an agent check its own output before it answers."""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from pisama._detectors.completion import judge_completion
from pisama._detectors.corruption import judge_corruption
from pisama._detectors.derailment import judge_derailment
from pisama._detectors.hallucination import judge_hallucination
from pisama._detectors.persona_drift import judge_persona_drift
from pisama._detectors.specification import judge_specification
from pisama._engine.registry import find_detector
from pisama._model import FAILURE, WARNING, Abstain, Issue, SpanKind, Trace, require_text
from pisama._text.evidence import excerpt
from pisama._text.grounding.citations import read_sources

__all__ = ["check", "configure_check"]

_RULES = ("hallucination", "derailment", "specification", "completion")
_api_url: str | None = None


def configure_check(api_url: str) -> None:
    """Name a service to ask if the local check crashes. An empty string names none."""
    global _api_url
    _api_url = require_text("api_url", api_url)


async def check(
    output: str,
    context: dict[str, Any] | None = None,
    detectors: list[str] | None = None,
    timeout_ms: float = 2000,
) -> dict[str, Any]:
    """Check an output with every detector that its context allows, or with those named.

    `context` may hold `sources`, `query`, `task`, `subtasks`, `success_criteria`, `persona`,
    `allowed_actions`, `prev_state` and `current_state`. In the result, `detectors_skipped` says
    what could not run, and `verdict` is `unknown` if nothing did. A time-out or a crash fails.
    """
    started = time.monotonic()
    if isinstance(timeout_ms, bool) or not isinstance(timeout_ms, int | float):
        raise TypeError(f"timeout_ms must be a number, not {type(timeout_ms).__name__}")
    if not timeout_ms >= 0:
        raise ValueError(f"timeout_ms must not be negative, but is {timeout_ms}")
    named = [n if n in _RULES else find_detector(n).name for n in _texts("detectors", detectors)]
    case = _Case(output, context, started + timeout_ms / 1000)
    names = list(dict.fromkeys(named)) or [*_RULES, *case.extras]
    try:
        work = asyncio.to_thread(case.run, names, bool(named))
        result = await asyncio.wait_for(work, timeout_ms / 1000)
    except (TimeoutError, asyncio.TimeoutError):
        result = _unfinished(names, f"no verdict within {timeout_ms:g} ms") | {"timed_out": True}
    except Exception as error:
        result = await _ask_service(case, names, excerpt(repr(error)))
    return result | {"check_time_ms": round((time.monotonic() - started) * 1000)}


class _Case:
    """The arguments of one check, of the right types."""

    def __init__(self, output: str, context: object, deadline: float) -> None:
        given = _mapping("context", context)
        self.output, self.deadline = require_text("output", output), deadline
        self.sources = read_sources(given.get("sources"))
        self.query, self.task, self.persona = (
            "" if given.get(key) is None else require_text(key, given[key])
            for key in ("query", "task", "persona")
        )
        self.subtasks, self.criteria, self.actions = (
            _texts(key, given.get(key))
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

    def run(self, names: list[str], named: bool) -> dict[str, Any]:
        issues: list[Issue] = []
        skipped = {}
        for name in names:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            try:
                found = self._detect(name)
            except Abstain as reason:
                skipped[name] = str(reason)
                continue
            if name == "specification" and not named:  # An answer need not repeat its task.
                found = [each for each in found if each.details["kind"] == "conflicting_spec"]
            if name == "derailment" and not (named or issues or "hallucination" in skipped):
                found = []  # A faithful report on a tool's output need share no word with its task.
            issues += [each for each in found if each.severity >= WARNING]
        ran = [name for name in names if name not in skipped]
        return _result([_item(issue) for issue in issues], ran, skipped)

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


def _needs(given: object, what: str) -> None:
    if not given:
        raise Abstain(f"needs {what} in the context")


def _texts(argument: str, value: object) -> list[str]:
    if value is None or isinstance(value, str):
        return [value] if value else []
    if not isinstance(value, Sequence):
        raise TypeError(f"{argument} must be a list of strings, not {type(value).__name__}")
    return [require_text(f"{argument}[{number}]", each) for number, each in enumerate(value)]


def _mapping(argument: str, value: object) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{argument} must be a mapping, not {type(value).__name__}")
    return value or {}


def _item(issue: Issue) -> dict[str, Any]:
    return {
        "detector": issue.type,
        "description": issue.summary,
        "severity": "high" if issue.severity >= FAILURE else "medium",
        "confidence": round(issue.confidence, 2),
        "fix": issue.recommendation,
        "evidence": {each["description"]: each["excerpt"] for each in issue.evidence},
    }


def _result(
    issues: list[dict[str, Any]], ran: list[str], skipped: dict[str, str]
) -> dict[str, Any]:
    return {
        "passed": not issues,
        "verdict": "failed" if issues else "passed" if ran else "unknown",
        "score": round(1 - max((each["confidence"] for each in issues), default=0.0), 2),
        "issues": issues,
        "detectors_run": ran,
        "detectors_skipped": skipped,
    }


def _unfinished(names: list[str], error: str) -> dict[str, Any]:
    failed = {"passed": False, "score": 0.0, "error": error}
    return _result([], [], dict.fromkeys(names, error)) | failed


async def _ask_service(case: _Case, names: list[str], crash: str) -> dict[str, Any]:
    if not (url := _api_url or os.environ.get("PISAMA_API_URL")):
        return _unfinished(names, f"the check crashed: {crash}")
    specification = {
        "text": case.request,
        "user_intent": case.query,
        "sources": [source.content for source in case.sources],
        "subtasks": case.subtasks,
        "success_criteria": case.criteria,
    }
    body = {"specification": specification, "output": {"text": case.output}, "detectors": names}
    try:
        from pisama.agents._http import Service

        service = Service(url, os.environ.get("PISAMA_API_KEY"))
        request = service.post_async("/evaluate", body | {"agent_role": "generator"})
        answer = await asyncio.wait_for(request, case.deadline - time.monotonic())
        issues = [each | {"fix": each.get("suggested_fix")} for each in answer["failures"]]
        return _result(issues, answer["detectors_run"], {})
    except Exception as error:
        return _unfinished(names, f"the check crashed: {crash}; the service failed: {error!r}")
