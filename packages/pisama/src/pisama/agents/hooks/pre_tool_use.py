"""The hook that judges a call before it runs."""

from collections.abc import Mapping
from typing import Any

from pisama._live.config import GuardConfig
from pisama._live.logs import traceback_of
from pisama._live.review import UNCHECKED
from pisama._live.unjudged import keeps_data, may_destroy
from pisama._model.options import opted_in
from pisama.agents.bridge import DetectionBridge
from pisama.agents.hooks._base import Hook, log, names_a_call
from pisama.agents.hooks.matchers import HookMatcher
from pisama.agents.types import BridgeResult

__all__ = ["PreToolUseHook", "pre_tool_use_hook"]


class PreToolUseHook(Hook):
    """`matcher` skips other calls. With `fail_open=False`, a fault refuses any call."""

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
            if not self._selects(input_data):
                return {}
            if not (names_a_call(input_data, tool_use_id) or _may_destroy(input_data)):
                return {}
            result = await self.bridge.analyze_pre_tool(input_data, tool_use_id)
        except Exception as error:
            log.error("Pisama: a call could not be checked%s", traceback_of(error))
            result = self._unchecked(input_data, "the hook failed")
        if result.fault and not (self.fail_open or result.should_block):
            result = self._unchecked(input_data, result.fault)
        if self.auto_heal and result.should_block:
            from pisama.agents.hooks._healing import heal_refusal

            await heal_refusal(result)
        return result.to_hook_output()

    def _unchecked(self, payload: object, fault: str) -> BridgeResult:
        """The SDK lets the tool run if a hook raises, so a fault must become a reply."""
        config = self._config()
        is_strict = not (self.fail_open and config.fail_open)
        refuses = is_strict or (keeps_data(config) and _may_destroy(payload))
        reason = f"Pisama: {UNCHECKED.format(fault)}"
        return BridgeResult(config.enable_blocking and refuses, block_reason=reason)

    def _config(self) -> GuardConfig:
        try:
            return self.bridge.config
        except Exception:  # The bridge is what failed.
            return GuardConfig()

    def _selects(self, payload: Mapping[str, Any]) -> bool:
        return not self.matcher or self.matcher.matches(
            payload.get("tool_name", ""), payload.get("tool_input")
        )


def _may_destroy(payload: object) -> bool:
    if not isinstance(payload, Mapping):
        return False
    given = payload.get("tool_input")
    arguments = given if isinstance(given, Mapping) else {"value": given}
    return may_destroy(str(payload.get("tool_name") or "Bash"), arguments)


async def pre_tool_use_hook(
    input_data: Mapping[str, Any],
    tool_use_id: str | None,
    context: object,
    *,
    auto_heal: bool | None = None,
) -> dict[str, Any]:
    """Refuse the call, advise the model, or reply `{}`."""
    return await PreToolUseHook(auto_heal=auto_heal)(input_data, tool_use_id, context)
