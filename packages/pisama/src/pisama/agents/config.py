"""The guard's options, from code, a file or the environment."""

import json
import logging
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pisama.agents._options import (
    ABOVE_ZERO,
    require_number,
    require_pattern,
    require_strings,
    require_type,
)
from pisama.agents._watchers import WATCHERS
from pisama.agents.chaos import ChaosConfig

__all__ = ["BridgeConfig", "load_config"]

_log = logging.getLogger(__name__)
_PUBLISHED_DEFAULTS = {"loop", "repetition", "coordination", "cost"}
_RANGES: dict[str, tuple[float, ...]] = {
    "warning_threshold": (0, 100),
    "block_threshold": (0, 100),
    "detection_timeout_ms": (ABOVE_ZERO,),
    "total_timeout_ms": (ABOVE_ZERO,),
    "context_window": (1,),
    "max_sessions": (1,),
    "session_ttl_seconds": (0.0,),
    "loop_warn_at": (2,),
    "loop_block_at": (2,),
}
_SECTIONS = ("detection", "session", "logging")
_SHORT_NAMES = {
    "timeout_ms": "detection_timeout_ms",
    "ttl_seconds": "session_ttl_seconds",
    "level": "log_level",
    "telemetry": "enable_telemetry",
}
_FROM_ENVIRONMENT = {
    "PISAMA_WARNING_THRESHOLD": int,
    "PISAMA_BLOCK_THRESHOLD": int,
    "PISAMA_TIMEOUT_MS": float,
    "PISAMA_CONTEXT_WINDOW": int,
    "PISAMA_LOG_LEVEL": str,
    "PISAMA_ENABLE_BLOCKING": bool,
    "PISAMA_ENABLE_RECOVERY": bool,
    "PISAMA_FAIL_OPEN": bool,
    "PISAMA_TELEMETRY": bool,
    "PISAMA_TELEMETRY_API_KEY": str,
    "PISAMA_TELEMETRY_HOST": str,
}


@dataclass
class BridgeConfig:
    """The options of a `DetectionBridge`. Those of telemetry are accepted and send nothing."""

    warning_threshold: int = 40
    block_threshold: int = 60
    detection_timeout_ms: float = 80
    total_timeout_ms: float = 100
    enable_blocking: bool = True
    enable_recovery: bool = True
    fail_open: bool = True
    context_window: int = 10
    max_sessions: int = 100
    session_ttl_seconds: float = 3600
    enabled_detectors: list[str] = field(default_factory=lambda: list(WATCHERS))
    disabled_detectors: list[str] = field(default_factory=list)
    tool_patterns: list[str] = field(default_factory=lambda: [".*"])
    excluded_tools: list[str] = field(default_factory=lambda: ["AskUserQuestion", "user_input"])
    log_level: str = "INFO"
    log_detections: bool = True
    chaos: ChaosConfig | None = None
    enable_telemetry: bool = False
    telemetry_api_key: str = field(default="", repr=False)
    telemetry_host: str = ""
    loop_warn_at: int = 3
    loop_block_at: int = 5
    allow_commands: list[str] = field(default_factory=list)
    deny_commands: list[str] = field(default_factory=list)
    ask_permission: bool = False

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            if name in _RANGES:
                require_number(name, value, *_RANGES[name])
            elif option.type == list[str]:
                require_strings(name, value)
            elif option.type in (bool, str):
                require_type(name, value, option.type)
        if self.chaos is not None:
            require_type("chaos", self.chaos, ChaosConfig)
        for pattern in self.tool_patterns:
            require_pattern("tool_patterns", pattern)
        if not isinstance(logging.getLevelName(self.log_level.upper()), int):
            raise ValueError(f"log_level must be a level such as INFO, not {self.log_level!r}")
        live_detectors(self)

    @classmethod
    def from_env(cls) -> "BridgeConfig":
        options: dict[str, Any] = {}
        for variable, kind in _FROM_ENVIRONMENT.items():
            if not (text := os.environ.get(variable, "").strip()):
                continue
            if kind is bool and text.lower() not in ("true", "false"):
                _log.warning("%s=%s counts as false: only `true` is true", variable, text)
            name = variable.removeprefix("PISAMA_").lower()
            try:
                value = text.lower() == "true" if kind is bool else kind(text)
            except ValueError:
                raise ValueError(f"{variable} must be a number, not {text!r}") from None
            options[_SHORT_NAMES.get(name, name)] = value
        return cls(**options)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "BridgeConfig":
        """Read JSON: flat, as `save` writes it, or in sections."""
        try:
            given = json.loads(Path(path).read_bytes())
            require_type("the content", given, dict)
            for section in _SECTIONS:
                require_type(section, given.get(section, {}), dict)
                given |= given.pop(section, {})
            options = {_SHORT_NAMES.get(name, name): value for name, value in given.items()}
            for unknown in sorted(options.keys() - {option.name for option in fields(cls)}):
                _log.warning("%s: the unknown option %r is ignored", path, unknown)
                del options[unknown]
            if isinstance(options.get("chaos"), dict):
                options["chaos"] = ChaosConfig.from_dict(options["chaos"])
            return cls(**options)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        return options | {"chaos": self.chaos and self.chaos.to_dict()}

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(self.to_dict(), indent=2) + "\n")


def load_config(
    config_path: str | os.PathLike[str] | None = None, use_env: bool = True
) -> BridgeConfig:
    """The first that exists: the path, `PISAMA_CONFIG_PATH`, the user's file, the environment."""
    for path in filter(None, (config_path, os.environ.get("PISAMA_CONFIG_PATH"))):
        if os.path.exists(path):
            return BridgeConfig.from_file(path)
        _log.warning("the configuration file %s does not exist", path)
    if os.path.exists(path := os.path.expanduser("~/.pisama/agent_sdk_config.json")):
        return BridgeConfig.from_file(path)
    return BridgeConfig.from_env() if use_env else BridgeConfig()


def live_detectors(config: BridgeConfig) -> list[str]:
    """The names of the built-in detectors that these options leave on."""
    enabled = set(WATCHERS)
    if set(config.enabled_detectors) != _PUBLISHED_DEFAULTS:
        enabled = {_detector_name("enabled_detectors", n) for n in config.enabled_detectors}
    enabled -= {_detector_name("disabled_detectors", n) for n in config.disabled_detectors}
    return [name for name in WATCHERS if name in enabled]


def _detector_name(option: str, name: str) -> str:
    if name in WATCHERS:
        return name
    from pisama._engine.registry import find_detector

    try:
        return find_detector(name).name
    except ValueError as error:
        if name in _PUBLISHED_DEFAULTS:
            return name
        raise ValueError(f"{option}: {error}") from None
