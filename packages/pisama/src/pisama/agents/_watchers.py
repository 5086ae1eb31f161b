"""The detectors that run live, in the order in which they judge a call."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pisama._detectors.destructive_command import DestructiveCommandWatcher
from pisama._detectors.injection import InjectionWatcher
from pisama._detectors.loop import LoopWatcher
from pisama._detectors.tool_failure_cascade import CascadeWatcher
from pisama._model import Watcher

if TYPE_CHECKING:
    from pisama.agents.config import BridgeConfig

WATCHERS: dict[str, Callable[["BridgeConfig"], Watcher]] = {
    "destructive_command": lambda config: DestructiveCommandWatcher(
        look=True, allow=config.allow_commands, deny=config.deny_commands
    ),
    "loop": lambda config: LoopWatcher(
        config.loop_warn_at, config.loop_block_at, config.context_window, look=True
    ),
    "tool_failure_cascade": lambda config: CascadeWatcher(),
    "injection": lambda config: InjectionWatcher(config.detection_timeout_ms / 2),
}
