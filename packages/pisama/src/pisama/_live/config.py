"""The guard's options, and their checks."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from pisama._engine import registry
from pisama._live import logs
from pisama._model import LIVE_MOMENTS, Level, RuleOptions
from pisama._model.options import (
    ABOVE_ZERO,
    require_number,
    require_pattern,
    require_strings,
    require_type,
)

_C = TypeVar("_C", bound="GuardConfig")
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
_LIMITS: dict[str, float] = {"max_calls": 1, "max_minutes": ABOVE_ZERO}
"""Options that are off unless they are set, each with its lowest value."""


def _default_detectors() -> list[str]:
    return [rule.name for rule in registry.on_by_default(LIVE_MOMENTS, "live")]


@dataclass
class GuardConfig:
    """The options of a `Guard`."""

    warning_threshold: int = Level.WARNING.value
    block_threshold: int = Level.FAILURE.value
    detection_timeout_ms: float = RuleOptions.budget_ms
    total_timeout_ms: float = 100
    enable_blocking: bool = True
    enable_recovery: bool = True
    fail_open: bool = True
    context_window: int = RuleOptions.longest_cycle
    max_sessions: int = 100
    session_ttl_seconds: float = 3600
    enabled_detectors: list[str] = field(default_factory=_default_detectors)
    disabled_detectors: list[str] = field(default_factory=list)
    tool_patterns: list[str] = field(default_factory=lambda: [".*"])
    excluded_tools: list[str] = field(default_factory=lambda: ["AskUserQuestion", "user_input"])
    log_level: str = "INFO"
    log_detections: bool = True
    loop_warn_at: int = RuleOptions.loop_warn_at
    loop_block_at: int = RuleOptions.loop_block_at
    allow_commands: list[str] = field(default_factory=list)
    deny_commands: list[str] = field(default_factory=list)
    ask_permission: bool = False
    max_calls: int | None = field(default=None, kw_only=True)
    max_minutes: float | None = field(default=None, kw_only=True)

    def __new__(cls: type[_C], *positional: Any, **named: Any) -> _C:
        # A dataclass forgets which arguments were given, and only those are saved.
        config = super().__new__(cls)
        in_order = [option.name for option in fields(cls) if not option.kw_only]
        vars(config)["_given"] = {*in_order[: len(positional)], *named}
        return config

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            if name in _RANGES:
                require_number(name, value, *_RANGES[name])
            elif name in _LIMITS and value is not None:
                require_number(name, value, _LIMITS[name])
            elif option.type == list[str]:
                require_strings(name, value)
            elif option.type in (bool, str):
                require_type(name, value, option.type)
        for pattern in self.tool_patterns:
            require_pattern("tool_patterns", pattern)
        if logs.level_named(self.log_level) is None:
            raise ValueError(f"log_level must be a level such as INFO, not {self.log_level!r}")
        live_rules(self)


def options_set(config: GuardConfig) -> list[str]:
    """The options that the user gave, or has changed since."""
    given, defaults = vars(config)["_given"], type(config)()
    names = (option.name for option in fields(config))
    return [n for n in names if n in given or getattr(config, n) != getattr(defaults, n)]


def live_rules(config: GuardConfig) -> list[registry.Rule]:
    """The rules that these options leave on, in the order in which they run."""
    enabled, disabled = (_names(config, f"{which}_detectors") for which in ("enabled", "disabled"))
    return [rule for name, rule in registry.rules().items() if name in enabled - disabled]


def _names(config: GuardConfig, option: str) -> set[str]:
    try:
        return {rule.name for rule in registry.named(getattr(config, option), LIVE_MOMENTS)}
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def rule_options(config: GuardConfig, *, on_this_machine: bool) -> RuleOptions:
    return RuleOptions(
        loop_warn_at=config.loop_warn_at,
        loop_block_at=config.loop_block_at,
        longest_cycle=config.context_window,
        allow_commands=config.allow_commands,
        deny_commands=config.deny_commands,
        budget_ms=config.detection_timeout_ms,
        on_this_machine=on_this_machine,
    )
