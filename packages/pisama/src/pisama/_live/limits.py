"""When a run ends that nobody is watching: it insists on a refused call, or outlasts a limit."""

from typing import Any

from pisama._live.config import GuardConfig
from pisama._model import Span
from pisama._text.sameness import call_key

MOST_REFUSALS = 5
_INSISTING, _RUN = "insisting", "run"


def begin_run(notes: dict[str, Any]) -> None:
    """A run is what follows one prompt of the user's, so an attended session always goes on."""
    notes.pop(_INSISTING, None)
    notes.pop(_RUN, None)


def limit_passed(call: Span, config: GuardConfig, notes: dict[str, Any]) -> str | None:
    """Count a call, whichever agent makes it, and name the limit that it passes."""
    if not (config.max_calls or config.max_minutes):
        return None
    now = call.start_time.timestamp()
    run = notes.setdefault(_RUN, {"calls": 0, "since": now})
    if config.max_calls:
        run["calls"] += 1
        if run["calls"] > config.max_calls:
            return f"it has made the {config.max_calls} calls that `max_calls` allows"
    if config.max_minutes and now - run["since"] > config.max_minutes * 60:
        return f"it has taken the {config.max_minutes:g} minutes that `max_minutes` allows"
    return None


def insists(call: Span, notes: dict[str, Any], *, is_refused: bool) -> bool:
    """Count a refusal, and say whether it is one too many in a row of the same call."""
    if not is_refused:
        notes.get(_INSISTING, {}).pop(call.agent_id, None)
        return False
    latest = notes.setdefault(_INSISTING, {})
    # As a number, which masking leaves alone.
    key = int(call_key(call), 16) % 2**31
    earlier_key, times = latest.get(call.agent_id, (key, 0))
    times = times + 1 if earlier_key == key else 1
    latest[call.agent_id] = [key, times]
    return bool(times >= MOST_REFUSALS)
