"""The hook that judges a call before it runs."""

from collections.abc import Mapping
from typing import Any

from pisama.agents._options import opted_in
from pisama.agents._review import UNCHECKED
from pisama.agents.bridge import DetectionBridge, get_bridge
from pisama.agents.hooks._base import Hook, log, names_a_call
from pisama.agents.hooks.matchers import HookMatcher
from pisama.agents.types import BridgeResult

__all__ = ["PreToolUseHook", "pre_tool_use_hook"]


class PreToolUseHook(Hook):
    """`matcher` skips other calls. With `fail_open=False`, errors of the hook itself are raised."""

    def __init__(
        self,
        bridge: DetectionBridge | None = None,
        fail_open: bool = True,
        auto_heal: bool | None = None,
        matcher: HookMatcher | None = None,
    ) -> None:
        self._bridge, self.fail_open = bridge, fail_open
        self.auto_heal = opted_in("PISAMA_AUTO_HEAL") if auto_heal is None else auto_heal
        self.matcher = matcher

    async def __call__(
        self, input_data: Mapping[str, Any], tool_use_id: str | None, context: object
    ) -> dict[str, Any]:
        try:
            if not (names_a_call(input_data, tool_use_id) and self._selects(input_data)):
                return {}
            result = await self.bridge.analyze_pre_tool(input_data, tool_use_id)
        except Exception:
            log.exception("Pisama: a call could not be checked")
            if not self.fail_open:
                raise
            config = getattr(self.bridge, "config", get_bridge().config)
            refuse = config.enable_blocking and not config.fail_open
            reason = UNCHECKED.format("the hook failed")
            result = BridgeResult(refuse, block_reason=f"Pisama: {reason}")
        if self.auto_heal and result.should_block:
            from pisama.agents.hooks._healing import heal_refusal

            await heal_refusal(result)
        return result.to_hook_output()

    def _selects(self, payload: Mapping[str, Any]) -> bool:
        return not self.matcher or self.matcher.matches(
            payload.get("tool_name", ""), payload.get("tool_input")
        )


async def pre_tool_use_hook(
    input_data: Mapping[str, Any],
    tool_use_id: str | None,
    context: object,
    *,
    auto_heal: bool | None = None,
) -> dict[str, Any]:
    """Refuse the call, advise the model, or reply `{}`."""
    return await PreToolUseHook(auto_heal=auto_heal)(input_data, tool_use_id, context)
