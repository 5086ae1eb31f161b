"""Let an agent check its own output before it answers."""

import asyncio
import time
from typing import Any

from pisama._engine.runner import Assessment
from pisama._model import Issue
from pisama._model.options import require_number
from pisama._text.nli.loading import EntailmentChoice, load_entailment
from pisama.agents._case import Case, texts
from pisama.agents._outcome import Outcome
from pisama.agents._self_check import DEFAULT_RULES, chosen_rules, review, settings

__all__ = ["check", "configure_check"]

_TIMEOUT_MS = 2000
_TIMEOUT_WITH_MODEL_MS = 30_000


def configure_check(
    *, timeout_ms: float | None = None, entailment: EntailmentChoice = None
) -> None:
    """Set, process-wide, the defaults of `check` and of its tool. A bare call resets them.

    `entailment` is loaded at once, and also serves an evaluator that runs in this process.
    """
    if timeout_ms is not None:
        require_number("timeout_ms", timeout_ms, 0.0)
    settings.entailment, settings.timeout_ms = load_entailment(entailment), timeout_ms


async def check(
    output: str,
    context: dict[str, Any] | None = None,
    detectors: list[str] | None = None,
    timeout_ms: float | None = None,
    *,
    entailment: EntailmentChoice = None,
) -> dict[str, Any]:
    """Check an output with every detector that its context allows, or with those named.

    `context` may hold `sources`, `query`, `task`, `subtasks`, `success_criteria`, `persona`,
    `allowed_actions`, `prev_state` and `current_state`.

    The `verdict` is `failed` only with proof. It is `unknown` if there are `unverified_claims`, if
    nothing could run, and after a time-out or a crash. `passed` is true for neither.

    `entailment` settles reworded claims: `"nli"` for the model of `pisama nli download`, the
    folder of another, or a function from a premise and a claim to a probability. `timeout_ms` is
    2,000 by default, and 30,000 with a model, whose loading does not count.
    """
    model = settings.entailment
    if entailment is not None:
        model = await asyncio.to_thread(load_entailment, entailment)
    started = time.monotonic()
    timeout_ms = settings.timeout_ms if timeout_ms is None else timeout_ms
    if timeout_ms is None:
        timeout_ms = _TIMEOUT_WITH_MODEL_MS if model else _TIMEOUT_MS
    require_number("timeout_ms", timeout_ms, 0.0)
    case = Case(output, context, started + timeout_ms / 1000, model)
    named = texts("detectors", detectors)
    names = chosen_rules(case, named, DEFAULT_RULES)
    try:
        work = asyncio.to_thread(review, case, names, strict=bool(named))
        result = _result(await asyncio.wait_for(work, timeout_ms / 1000))
    except (TimeoutError, asyncio.TimeoutError):
        reason = f"no verdict within {timeout_ms:g} ms"
        result = _result([Assessment(name, reason=reason) for name in names])
        result |= {"error": reason, "timed_out": True}
    return result | {"check_time_ms": round((time.monotonic() - started) * 1000)}


def _result(assessments: list[Assessment]) -> dict[str, Any]:
    outcome = Outcome.of(assessments)
    result = outcome.to_dict() | {
        "issues": list(map(_item, outcome.failures)),
        "detectors_skipped": outcome.abstained | outcome.crashed,
    }
    if outcome.crashed:
        crashes = (f"{name} crashed: {why}" for name, why in outcome.crashed.items())
        result["error"] = "; ".join(crashes)
    return result


def _item(issue: Issue) -> dict[str, Any]:
    return {
        "detector": issue.type,
        "description": issue.summary,
        "severity": issue.level.priority,
        "confidence": round(issue.confidence, 2),
        "fix": issue.recommendation,
        "evidence": {each["description"]: each["excerpt"] for each in issue.evidence},
    }
