"""Fixes for a detection: those that the detectors carry, or those of a named endpoint."""

import logging
import os
from dataclasses import dataclass
from typing import Any

from pisama._healing.indication import announce
from pisama._model.options import ABOVE_ZERO, known_fields, require_number, require_type
from pisama._text.digging import dig

_IN_PRACTICE = {
    "claude_sdk": "Instructions go in `ClaudeAgentOptions(system_prompt=...)` or the sub-agent's"
    " `AgentDefinition`; `max_turns` bounds a run.",
    "claude_code": "Instructions go in CLAUDE.md or the sub-agent's file under .claude/agents/.",
    "managed_agents": "Instructions go in the agent's system prompt or, for a session that is"
    " running, in a user message.",
    "langgraph": "Instructions go in the prompt of the node that calls the model.",
    "dify": "Instructions go in the prompt of the LLM or Agent node.",
    "n8n": "Instructions go in the AI Agent node's System Message.",
    "openclaw": "Instructions go in AGENTS.md in the agent's workspace.",
}
# What a family calls its own detector of a general failure.
_OWN_NAMES = {
    "loop": "recursion iteration_escape cycle session_loop",
    "tool_failure_cascade": "tool_failure tool_schema_mismatch error tool_abuse",
    "corruption": "state_corruption schema",
    "write_conflict": "parallel_sync",
    "routing": "edge_misroute classifier_drift channel_mismatch",
    "runaway_delegation": "spawn_chain",
}


@dataclass
class HealingResult:
    """A fix, and what was done with it. `applied` is false for advice."""

    applied: bool
    escalated: bool
    risk_level: str
    fix: dict[str, Any] | None = None
    approval_url: str | None = None
    message: str = ""
    verification_passed: bool | None = None
    verification_reason: str | None = None
    recommended_verification: dict[str, Any] | None = None

    @property
    def prompt_patch(self) -> str | None:
        """The most specific text of the fix."""
        texts = (
            dig(self.fix, "metadata", "framework_specific_code"),
            dig(self.fix, "code_changes", 0, "suggested_code"),
            *(dig(self.fix, key) for key in ("rationale", "description", "title")),
        )
        return next((text for text in texts if isinstance(text, str) and text.strip()), None)

    @property
    def ide_patch(self) -> dict[str, Any] | None:
        return patch if isinstance(patch := dig(self.fix, "ide_patch"), dict) else None


def heal_now(
    *,
    detection_type: str,
    details: dict[str, Any] | None = None,
    framework: str = "",
    method: str | None = None,
    api_url: str | None = None,
    api_key: str | None = None,
    timeout_s: float = 5.0,
) -> HealingResult:
    """Get the fix for a detection. It is local unless `api_url` or `PISAMA_API_URL` is set."""
    require_number("timeout_s", timeout_s, ABOVE_ZERO)
    request = _request(detection_type, details, framework, method)
    if url := api_url or os.environ.get("PISAMA_API_URL"):
        from pisama._service import Service, httpx

        service = Service(url, api_key or os.environ.get("PISAMA_API_KEY"), timeout_s)
        try:
            answer = service.post("/healing/trigger/sync", request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            message = f"The healing endpoint is unreachable or failed: {error}"
            logging.getLogger("pisama.agents.heal").warning(message)
            return HealingResult(False, False, "unknown", message=message)
        blank: dict[str, Any] = {"applied": False, "escalated": False, "risk_level": "unknown"}
        result = HealingResult(**blank | known_fields(HealingResult, answer))
    else:
        result = local_healing(**request)
    announce(result, detection_type, details)
    return result


def local_healing(
    detection_type: str,
    details: dict[str, Any] | None = None,
    framework: str | None = "",
    method: str | None = None,
) -> HealingResult:
    """A detector's fix as advice. Nothing is applied, and its risk is not assessed."""
    from pisama._engine.registry import find_detector, rules

    request = _request(detection_type, details, framework, method)
    name, framework = detection_type.strip().lower(), request["framework"].strip().lower()
    own = (f"{framework}_{each}" for each in [name, *_OWN_NAMES.get(name, "").split()])
    try:
        detector = find_detector(next((each for each in own if each in rules()), name))
    except ValueError as error:
        return HealingResult(False, False, "unknown", message=str(error))
    advice = request["details"].get("recommendation") or detector.fix
    scope = framework if framework in _IN_PRACTICE else None
    text = f"{advice} {_IN_PRACTICE.get(framework, '')}".strip()
    fix = advice_fix(text, detector=detector.name, framework=scope, method=method or None)
    message = f"This is advice for {scope or 'any framework'}; nothing was applied."
    return HealingResult(False, False, "unknown", fix, message=message)


def advice_fix(text: str, **about: str | None) -> dict[str, Any]:
    title = f"Fix for {about['detector']}"
    return {"title": title, "description": text, "fix_type": "advice", "metadata": about}


def _request(name: str, details: object, framework: object, method: object) -> dict[str, Any]:
    request = {"detection_type": name, "details": details or {}}
    request |= {"framework": framework or "", "method": method or ""}
    for key, value in request.items():
        require_type(key, value, dict if key == "details" else str)
    return request
