"""The guard's options, from code, a file or the environment."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from pisama._live.config import GuardConfig, options_set
from pisama._model.options import as_flag, require_type

if TYPE_CHECKING:
    from pisama.agents.chaos import ChaosConfig

__all__ = ["BridgeConfig", "load_config"]

_USER_FILE = "~/.pisama/agent_sdk_config.json"
_FROM_ENVIRONMENT: dict[str, tuple[str, Callable[[str], object]]] = {
    "PISAMA_WARNING_THRESHOLD": ("warning_threshold", int),
    "PISAMA_BLOCK_THRESHOLD": ("block_threshold", int),
    "PISAMA_TIMEOUT_MS": ("detection_timeout_ms", float),
    "PISAMA_CONTEXT_WINDOW": ("context_window", int),
    "PISAMA_LOG_LEVEL": ("log_level", str),
    "PISAMA_ENABLE_BLOCKING": ("enable_blocking", as_flag),
    "PISAMA_ENABLE_RECOVERY": ("enable_recovery", as_flag),
    "PISAMA_FAIL_OPEN": ("fail_open", as_flag),
}


@dataclass
class BridgeConfig(GuardConfig):
    """The options of a `DetectionBridge`: those of the guard, and faults to inject."""

    chaos: "ChaosConfig | None" = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.chaos is not None:
            from pisama.agents.chaos import ChaosConfig

            require_type("chaos", self.chaos, ChaosConfig)

    @classmethod
    def from_env(cls) -> "BridgeConfig":
        options: dict[str, Any] = {}
        for variable, (option, read) in _FROM_ENVIRONMENT.items():
            if text := os.environ.get(variable, "").strip():
                try:
                    options[option] = read(text)
                except ValueError as error:
                    raise ValueError(f"{variable}: {error}") from None
        return cls(**options)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "BridgeConfig":
        """Read JSON: flat, as `save` writes it, or in sections."""
        from pathlib import Path

        from pisama.agents._stored_config import options_in

        try:
            content = json.loads(Path(path).expanduser().read_bytes())
            options = options_in(content, [option.name for option in fields(cls)], path)
            if isinstance(options.get("chaos"), dict):
                from pisama.agents.chaos import ChaosConfig

                options["chaos"] = ChaosConfig.from_dict(options["chaos"])
            return cls(**options)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        return options | {"chaos": self.chaos and self.chaos.to_dict()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the options that were set. The others follow the release that reads the file."""
        from pathlib import Path

        from pisama._model.files import write_atomically
        from pisama.agents._stored_config import VERSION

        options = self.to_dict()
        content = {"version": VERSION} | {name: options[name] for name in options_set(self)}
        with write_atomically(Path(path).expanduser()) as stream:
            stream.write(json.dumps(content, indent=2) + "\n")


def load_config(
    config_path: str | os.PathLike[str] | None = None, use_env: bool = True
) -> BridgeConfig:
    """The first of: the path, `PISAMA_CONFIG_PATH`, the user's file, the environment.

    A file that is named must exist.
    """
    if named := config_path or os.environ.get("PISAMA_CONFIG_PATH"):
        return BridgeConfig.from_file(named)
    if os.path.exists(os.path.expanduser(_USER_FILE)):
        return BridgeConfig.from_file(_USER_FILE)
    return BridgeConfig.from_env() if use_env else BridgeConfig()
