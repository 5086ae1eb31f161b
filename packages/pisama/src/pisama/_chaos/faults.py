"""Puts faults into hook payloads on their way to the guard, which knows nothing of them."""

import asyncio
from collections.abc import Mapping
from typing import Any

from pisama._chaos.config import ChaosConfig, draw
from pisama._model import MAIN_AGENT

Payload = Mapping[str, Any]


async def disturb_call(chaos: ChaosConfig, payload: Payload) -> tuple[Payload, str | None]:
    """The payload that the guard is to see, and the error with which the call fails, if it does."""
    name, given = payload["tool_name"], payload.get("tool_input")
    arguments = given if isinstance(given, dict) else {}
    effect = draw(chaos, name, _agent_type(payload), lambda each: each.apply_pre(name, arguments))
    if effect.block:
        return payload, effect.message
    if effect.delay_ms:
        await asyncio.sleep(effect.delay_ms / 1000)
    if effect.modified_input is not None:
        payload = {**payload, "tool_input": effect.modified_input}
    return payload, None


def disturb_result(chaos: ChaosConfig, payload: Payload) -> Payload:
    name, response = payload["tool_name"], payload.get("tool_response")
    effect = draw(chaos, name, _agent_type(payload), lambda each: each.apply_post(name, response))
    if effect.modified_output is None:
        return payload
    return {**payload, "tool_response": effect.modified_output}


def _agent_type(payload: Payload) -> str:
    return str(payload.get("agent_type") or MAIN_AGENT)
