"""Judge an agent's output or its whole run, in this process or at an endpoint."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, overload

import msgspec

from pisama._engine.loading import TraceInput, load_traces, source_of
from pisama._model import Trace
from pisama._model.options import ABOVE_ZERO, require_number, require_strings, require_url
from pisama.agents._evaluation import evaluate_output, evaluate_trace
from pisama.agents._findings import Finding

__all__ = ["EvalFailure", "EvalResult", "PisamaEvaluator"]

_Text = dict[str, Any] | str


class EvalFailure(Finding):
    """One finding of an evaluation."""


@dataclass
class EvalResult:
    passed: bool
    """True only if `verdict` is `passed`."""
    score: float
    """One minus the confidence of the surest failure or, without one, the share verified."""
    failures: list[EvalFailure] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    detectors_run: list[str] = field(default_factory=list)
    evaluation_time_ms: int = 0
    verdict: str = "unknown"
    """`passed`, `failed`, or `unknown` if a claim is unverified or too little could be judged."""
    warnings: list[EvalFailure] = field(default_factory=list)
    """Findings in a trace that do not fail it, such as a fault that the agent repaired."""
    detectors_skipped: dict[str, str] = field(default_factory=dict)
    detectors_failed: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    """Parts of a trace that could not be read."""
    claims: list[dict[str, Any]] = field(default_factory=list)
    """Each claim of an output, as `check` gives it."""
    unverified_claims: list[str] = field(default_factory=list)


class PisamaEvaluator:
    """Runs in this process unless `endpoint` or `base_url` names a service.

    Either may end in `/api/v1`. `api_key` defaults to `PISAMA_API_KEY`, and `timeout` is the
    seconds that one request may take.
    """

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        timeout: float = 30.0,
        *,
        endpoint: str | None = None,
    ) -> None:
        if base_url and endpoint:
            raise ValueError("give endpoint or base_url, not both")
        if url := endpoint or base_url:
            require_url("endpoint" if endpoint else "base_url", url)
        require_number("timeout", timeout, ABOVE_ZERO)
        self.api_key = os.environ.get("PISAMA_API_KEY") if api_key is None else api_key
        self.timeout, self._closed, self._service = timeout, False, None
        if url:
            from pisama._service import Service

            self._service = Service(url, self.api_key, timeout)
        self.base_url = self._service.url if self._service else None
        self._client = self._service.connect() if self._service else None

    @overload
    def evaluate(
        self, specification: TraceInput, *, detectors: list[str] | None = None
    ) -> Coroutine[Any, Any, EvalResult]: ...

    @overload
    def evaluate(
        self,
        specification: _Text,
        output: _Text,
        agent_role: str = "generator",
        detectors: list[str] | None = None,
        context_limit: int | None = None,
    ) -> EvalResult: ...

    def evaluate(
        self,
        specification: TraceInput,
        output: _Text | None = None,
        agent_role: str = "generator",
        detectors: list[str] | None = None,
        context_limit: int | None = None,
    ) -> EvalResult | Coroutine[Any, Any, EvalResult]:
        """`evaluate(specification, output)` judges an output; `await evaluate(trace)`, a run."""
        if output is None:
            return self.evaluate_async(specification, None, agent_role, detectors, context_limit)
        request = _request(specification, output, agent_role, detectors, context_limit)
        self._require_open()
        if self._service:
            return _result(self._service.post("/evaluate", request, self._client))
        return _result(evaluate_output(**request))

    async def evaluate_async(
        self,
        specification: TraceInput,
        output: _Text | None = None,
        agent_role: str = "generator",
        detectors: list[str] | None = None,
        context_limit: int | None = None,
    ) -> EvalResult:
        """`evaluate`, without holding up the event loop."""
        request = _request(specification, output, agent_role, detectors, context_limit)
        self._require_open()
        if not self._service:
            judge: Callable[..., Any] = evaluate_trace if output is None else evaluate_output
            return _result(await asyncio.to_thread(judge, **request))
        if output is None:
            request["trace"] = await asyncio.to_thread(_as_data, specification)
        return _result(await self._service.post_async("/evaluate", request))

    def close(self) -> None:
        """Close the connections, and refuse further calls."""
        self._closed = True
        if self._client:
            self._client.close()

    def __enter__(self) -> "PisamaEvaluator":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "PisamaEvaluator":
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError("the evaluator has been closed")


def _request(
    subject: object, output: object, role: str, detectors: object, context_limit: int | None
) -> dict[str, Any]:
    if output is not None:
        request = {"specification": subject, "output": output, "agent_role": role}
    elif role != "generator" or context_limit is not None:
        raise ValueError("agent_role and context_limit apply to an output, not to a trace")
    else:
        request = {"trace": subject}
    if detectors is not None:
        require_strings("detectors", detectors)
    options = {"detectors": detectors or None, "context_limit": context_limit}
    return request | {name: value for name, value in options.items() if value is not None}


def _as_data(trace: TraceInput) -> object:
    """The trace as data, since a server opens no files."""
    source = None if isinstance(trace, Trace) else source_of(trace)
    if source and source.path is None:
        return source.data
    return [run.to_dict() for run in load_traces(trace)]


def _result(answer: dict[str, Any]) -> EvalResult:
    # Other services state no verdict, and may give fractions of a millisecond.
    stated = {"verdict": "passed" if answer.get("passed") else "failed"} | answer
    if "passed" in answer:
        stated["passed"] = stated["verdict"] == "passed"
    if isinstance(spent := stated.get("evaluation_time_ms"), float):
        stated["evaluation_time_ms"] = round(spent)
    try:
        return msgspec.convert(stated, EvalResult, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"the endpoint's answer is not an evaluation: {error}") from None
