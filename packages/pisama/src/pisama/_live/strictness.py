"""Which way each option tightens the guard.

Each direction takes the value in force and the one that a file asks for. It gives the value that
needs no trust, and the one that a trusted file gets. Where they differ, the file loosens.
"""

import math
from collections.abc import Callable
from typing import Any

from pisama._engine import registry
from pisama._live import logs
from pisama._live.config import GuardConfig
from pisama._model.patterns import LazyPattern

Outcomes = tuple[Any, Any]
Direction = Callable[[Any, Any], Outcomes]

# Far more time or history would make a hook so slow that its host runs the call unchecked.
_LONGEST_MS = 5_000
_WIDEST_WINDOW = 200
# Names with at most one group and one `.*` cannot make a match take long.
_PLAIN_PATTERN = LazyPattern(r"[\w|^$-]*(?:\([\w|-]*\))?[\w|^$-]*(?:\.\*[\w|^$-]*)?")


def _ordered(is_tighter: Callable[[Any, Any], bool]) -> Direction:
    return lambda now, asked: (asked if is_tighter(now, asked) else now, asked)


def _higher(most: float) -> Direction:
    return _ordered(lambda now, asked: now <= asked <= most)


def _level(name: str) -> int:
    return logs.level_named(name) or 0


_lower = _ordered(lambda now, asked: asked <= (math.inf if now is None else now))
_on = _ordered(lambda now, asked: asked)
_off = _ordered(lambda now, asked: not asked)
_neither = _ordered(lambda now, asked: False)


def _joined(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


def _prohibitions(now: list[str], asked: list[str]) -> Outcomes:
    """No file takes one away."""
    return _joined(now, asked), _joined(now, asked)


def _exemptions(now: list[str], asked: list[str]) -> Outcomes:
    """A list with nothing new narrows them. Any other adds to them."""
    return (asked, asked) if set(asked) <= set(now) else (now, _joined(now, asked))


def _coverage(now: list[str], asked: list[str]) -> Outcomes:
    both = _joined(now, asked)
    return both, both if set(now) <= set(asked) else asked


def _patterns(now: list[str], asked: list[str]) -> Outcomes:
    if ".*" in asked:
        return [".*"], [".*"]
    plain = [each for each in asked if _PLAIN_PATTERN.fullmatch(each)]
    return now if ".*" in now else _joined(now, plain), _coverage(now, asked)[1]


def _of_rules(direction: Direction) -> Direction:
    """A rule has aliases, and its name may stand in any letter case."""

    def names(given: list[str]) -> list[str]:
        return [registry.find_rule(name).name for name in given]

    return lambda now, asked: direction(names(now), names(asked))


DIRECTIONS: dict[str, Direction] = {
    "warning_threshold": _lower,
    "block_threshold": _lower,
    "detection_timeout_ms": _higher(_LONGEST_MS),
    "total_timeout_ms": _higher(_LONGEST_MS),
    "enable_blocking": _on,
    "enable_recovery": _on,
    "fail_open": _off,
    "context_window": _higher(_WIDEST_WINDOW),
    # Fewer forgets sooner; more keeps the user's data for longer than they chose.
    "max_sessions": _neither,
    "session_ttl_seconds": _neither,
    "enabled_detectors": _of_rules(_coverage),
    "disabled_detectors": _of_rules(_exemptions),
    "tool_patterns": _patterns,
    "excluded_tools": _exemptions,
    "log_level": _ordered(lambda now, asked: _level(asked) <= _level(now)),
    "log_detections": _on,
    "loop_warn_at": _lower,
    "loop_block_at": _lower,
    "allow_commands": _exemptions,
    "deny_commands": _prohibitions,
    "ask_permission": _off,
    "max_calls": _lower,
    "max_minutes": _lower,
}


def outcomes(name: str, asked: Any, in_force: GuardConfig) -> Outcomes:
    """An option's value without trust, and with it."""
    now = getattr(in_force, name)
    if name == "total_timeout_ms" and now == GuardConfig.total_timeout_ms:
        grown = now + in_force.detection_timeout_ms - GuardConfig.detection_timeout_ms
        if asked < grown:  # Left alone it grows along, so a higher number can mean less time.
            return now, asked
    return DIRECTIONS.get(name, _neither)(now, asked)
