"""What both hooks share."""

import logging
from collections.abc import Mapping
from typing import Any

from pisama.agents.bridge import DetectionBridge, get_bridge

log = logging.getLogger("pisama.agents.hooks")


class Hook:
    _bridge: DetectionBridge | None

    @property
    def bridge(self) -> DetectionBridge:
        """Its own or, without one, the process-wide bridge of the moment."""
        return self._bridge or get_bridge()

    @bridge.setter
    def bridge(self, bridge: DetectionBridge | None) -> None:
        self._bridge = bridge


def names_a_call(payload: Mapping[str, Any], tool_use_id: str | None) -> bool:
    if tool_use_id or payload.get("tool_use_id") or "tool_calls" in payload:
        return True
    log.warning("Pisama: a payload without a tool_use_id was not checked")
    return False
