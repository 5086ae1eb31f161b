"""The hook that judges the end of a turn, and notes the other events that are not about a call."""

from collections.abc import Mapping
from typing import Any

from pisama._live.logs import traceback_of
from pisama.agents.bridge import DetectionBridge
from pisama.agents.hooks._base import Hook, log


class TurnHook(Hook):
    def __init__(self, event: str, bridge: DetectionBridge | None = None) -> None:
        self._event, self._bridge = event, bridge

    async def __call__(
        self, input_data: Mapping[str, Any], tool_use_id: str | None, context: object
    ) -> dict[str, Any]:
        try:
            result = await self.bridge.analyze_turn({**input_data, "hook_event_name": self._event})
        except Exception as error:
            log.error("Pisama: %s could not be checked%s", self._event, traceback_of(error))
            return {}
        # Advice goes to the application alone: anything said to the model would prolong the turn.
        reply = {"systemMessage": result.system_message} if result.system_message else {}
        if result.should_block and result.block_reason:
            reply |= {"decision": "block", "reason": result.block_reason}
        return reply
