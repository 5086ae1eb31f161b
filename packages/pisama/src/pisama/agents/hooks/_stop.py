"""The hook that judges the end of a turn: `Stop` and `SubagentStop`."""

from collections.abc import Mapping
from typing import Any

from pisama.agents.bridge import DetectionBridge
from pisama.agents.hooks._base import Hook, log


class StopHook(Hook):
    def __init__(self, bridge: DetectionBridge | None = None) -> None:
        self._bridge = bridge

    async def __call__(
        self, input_data: Mapping[str, Any], tool_use_id: str | None, context: object
    ) -> dict[str, Any]:
        try:
            result = await self.bridge.analyze_stop(input_data)
        except Exception:
            log.exception("Pisama: the end of a turn could not be checked")
            return {}
        # Advice goes to the application alone: anything said to the model would prolong the turn.
        reply = {"systemMessage": result.system_message} if result.system_message else {}
        if result.should_block and result.block_reason:
            reply |= {"decision": "block", "reason": result.block_reason}
        return reply
