"""The guard's options as JSON, and the migration of files from before they had a version."""

import difflib
import logging
from collections.abc import Collection
from typing import Any

from pisama._engine import registry
from pisama._model import LIVE_MOMENTS
from pisama._model.options import require_type

VERSION = 2
SHORT_NAMES = {
    "timeout_ms": "detection_timeout_ms",
    "ttl_seconds": "session_ttl_seconds",
    "level": "log_level",
}
_SECTIONS = ("detection", "session", "logging")
_log = logging.getLogger("pisama.agents.config")


def options_in(content: Any, known: Collection[str], path: object) -> dict[str, Any]:
    """The options of a file: flat, as `save` writes them, or in sections."""
    require_type("the content", content, dict)
    for section in _SECTIONS:
        require_type(section, content.get(section, {}), dict)
        content |= content.pop(section, {})
    options = {SHORT_NAMES.get(name, name): value for name, value in content.items()}
    version = options.pop("version", 1)
    if version == 1:
        options = _from_version_1(options, path)
    elif version != VERSION:
        raise ValueError(f"its version is {version!r}, and this release reads up to {VERSION}")
    for name in sorted(options.keys() - set(known)):
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{name!r} is no option{hint}")
    return options


_V1_TELEMETRY = {"enable_telemetry", "telemetry", "telemetry_api_key", "telemetry_host"}
_V1_DEFAULTS = {
    "warning_threshold": 40,
    "block_threshold": 60,
    "detection_timeout_ms": 80,
    "total_timeout_ms": 100,
    "enable_blocking": True,
    "enable_recovery": True,
    "fail_open": True,
    "context_window": 10,
    "max_sessions": 100,
    "session_ttl_seconds": 3600,
    "enabled_detectors": ["destructive_command", "loop", "tool_failure_cascade", "injection"],
    "disabled_detectors": [],
    "tool_patterns": [".*"],
    "excluded_tools": ["AskUserQuestion", "user_input"],
    "log_level": "INFO",
    "log_detections": True,
    "chaos": None,
    "loop_warn_at": 3,
    "loop_block_at": 5,
    "allow_commands": [],
    "deny_commands": [],
    "ask_permission": False,
}
_V1_LIST_THAT_MEANT_ALL = ["coordination", "cost", "loop", "repetition"]
_V1_ABSTAINERS = {
    "approval_bypass",
    "critic_quality",
    "entity_confusion",
    "exploration_safety",
    "mcp_protocol",
    "memory_staleness",
    "model_selection",
    "parallel_consistency",
    "propagation",
    "reasoning_consistency",
    "routing",
    "task_starvation",
    "workflow",
}


def _from_version_1(stored: dict[str, Any], path: object) -> dict[str, Any]:
    options = {name: value for name, value in stored.items() if name not in _V1_TELEMETRY}
    # `save` wrote every option, those of telemetry too. In a file written by hand, each is meant.
    if stored.keys() & _V1_TELEMETRY:
        for name, default in _V1_DEFAULTS.items():
            if name in options and options[name] == default:
                del options[name]
    for option in ("enabled_detectors", "disabled_detectors"):
        names = options.get(option)
        if not (names and isinstance(names, list)):
            continue
        if option == "enabled_detectors" and sorted({*map(str, names)}) == _V1_LIST_THAT_MEANT_ALL:
            del options[option]
        elif idle := [name for name in names if _never_ran_live(name)]:
            _log.warning("%s: %s: left out, as they cannot run live: %s", path, option, idle)
            options[option] = [name for name in names if name not in idle]
            if not options[option]:
                del options[option]  # An empty list would switch the guard off.
    return options


def _never_ran_live(name: object) -> bool:
    if str(name).strip().lower() in _V1_ABSTAINERS:
        return True
    try:
        return not registry.runs_at(registry.find_rule(str(name)), LIVE_MOMENTS)
    except ValueError:
        return False  # `BridgeConfig` says that it is unknown.
