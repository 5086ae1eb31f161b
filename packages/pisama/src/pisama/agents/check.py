"""Let an agent check its own output before it answers."""

import asyncio
import os
import time
from typing import Any

from pisama._engine.registry import find_detector
from pisama._model import FAILURE, Issue, require_text
from pisama._text.evidence import excerpt
from pisama.agents._case import DEFAULT_RULES, Case, texts
from pisama.agents._options import require_number

__all__ = ["check", "configure_check"]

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
    require_number("timeout_ms", timeout_ms, 0.0)
    named = [find_detector(name).name for name in texts("detectors", detectors)]
    case = Case(output, context, started + timeout_ms / 1000)
    names = list(dict.fromkeys(named)) or [*DEFAULT_RULES, *case.extras]
    try:
        work = asyncio.to_thread(_judge, case, names, bool(named))
        result = await asyncio.wait_for(work, timeout_ms / 1000)
    except (TimeoutError, asyncio.TimeoutError):
        result = _unfinished(names, f"no verdict within {timeout_ms:g} ms") | {"timed_out": True}
    except Exception as error:
        result = await _ask_service(case, names, excerpt(repr(error)))
    return result | {"check_time_ms": round((time.monotonic() - started) * 1000)}


def _judge(case: Case, names: list[str], strict: bool) -> dict[str, Any]:
    for name in names:
        if time.monotonic() > case.deadline:
            raise TimeoutError
        case.judge(name, strict=strict)
    return _result([_item(issue) for issue in case.issues], case.judged, case.skipped)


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


async def _ask_service(case: Case, names: list[str], crash: str) -> dict[str, Any]:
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
