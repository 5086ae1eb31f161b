from collections.abc import Iterator
from typing import Any

from pisama._model import Abstain, Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._langgraph._facts import State, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in
from pisama_detectors._shapes import objects

_NAME = "langgraph_state_corruption"
_KINDS = {bool: "a flag", int: "a number", float: "a number", str: "text", list: "a list"}
_IDENTITIES = ("user_id", "session_id", "thread_id", "tenant_id", "conversation_id")
_COUNTERS = ("step", "step_count", "turn_count", "message_count", "iteration", "counter")
_TRANSIENT = ("error", "next", "pending", "current", "temp", "tmp", "_")
_ANSWER_FIX = "Add a ToolMessage for every tool call, also for one that is skipped or rejected."


@detector(
    fix="Return only the keys that a node changes, in their declared types; for a key with a "
    "reducer, return only the new items.",
    formats=("langgraph",),
)
def langgraph_state_corruption(trace: Trace) -> Iterator[Issue]:
    """The state is damaged between two steps, and nothing is raised.

    Catches: a key that changes type; a list that repeats itself because a node returned all of it
    to a reducer; a tool call that the conversation passes without an answer. In `state_snapshots`
    also a value that vanishes, a changed user or session id, a step counter that falls and a
    history that loses its latest messages.

    Proof: the states before and after.

    Leaves alone: a first value in place of null, growing lists, trimmed or summarised messages,
    and edits made with `update_state`.
    """
    facts = facts_of(trace)
    series = [_series(turn) for turn in facts.turns]
    if not any(series):
        raise Abstain("the export holds no states or updates")
    found: dict[str, Issue] = {}
    for states in series:
        for key, change, before, after in _changes(states, facts.summarised):
            evidence = [
                cite(after.span, "The state after", f"{key}: {after.values.get(key)!r}"),
                cite(before.span, "The state before", f"{key}: {before.values[key]!r}"),
            ]
            summary = f'State key "{key}" {change}'
            found.setdefault(key, Issue(_NAME, summary, 55, 0.8, evidence, None))
    yield from found.values()
    unanswered = {
        call: turn.states[-1]
        for turn in facts.turns[::-1]
        for call in _unanswered(turn.states[-1:])
    }
    for (_, tool), state in unanswered.items():
        summary = f'The conversation goes on with no answer to a call of "{tool}"'
        yield Issue(_NAME, summary, 60, 0.9, [cite(state.span, summary, tool)], _ANSWER_FIX)


def _series(turn: Turn) -> list[State]:
    later = [task for task in turn.tasks[turn.merged :] if task.update]
    return turn.states + [State(task.update, task.span, task.step, True) for task in later]


def _changes(states: list[State], summarised: bool) -> Iterator[tuple[str, str, State, State]]:
    holders: dict[str, State] = {}
    added: dict[str, list[Any]] = {}
    reported = set()
    for previous, state in zip([None, *states], states, strict=False):
        gone = previous.values if previous and summarised and not state.partial else {}
        for key in {**gone, **state.values}:
            new = state.values.get(key)
            if key not in reported and (before := holders.get(key)):
                old = before.values[key]
                change = _retyped(old, new, state.partial) or _doubled(old, new, added.get(key))
                if change := change or (_lost(key, old, state) if summarised else None):
                    reported.add(key)
                    yield key, change, before, state
                if (
                    isinstance(old, list)
                    and isinstance(new, list)
                    and old != new
                    and state.step != 0
                ):
                    added[key] = new[len(old) :]
            if new is not None:
                holders[key] = state


def _retyped(old: object, new: object, partial: bool) -> str | None:
    was, now = (_KINDS.get(type(value), "an object") for value in (old, new))
    # A reducer may take one item for its list, so an update proves nothing about containers.
    unproven = partial and (isinstance(old, list | dict) or isinstance(new, list | dict))
    if was == now or new is None or old == "" or unproven:
        return None
    return f"changed from {was} to {now}"


def _doubled(old: object, new: object, last_added: object) -> str | None:
    """A loop that adds the same items on every lap is no fault."""
    if not (isinstance(old, list) and isinstance(new, list) and old and old != last_added):
        return None
    telling = len(old) > 1 or any(item != old[0] for item in new)
    if telling and new[: 2 * len(old)] == old + old:
        return f"repeats its own items: it grew from {len(old)} to {len(new)}"
    return None


def _lost(key: str, old: Any, state: State) -> str | None:
    new = state.values.get(key)
    if new is None:
        return "lost its value" if old and not key.startswith(_TRANSIENT) else None
    if key in _IDENTITIES and old and new != old:
        return "changed during the run"
    if key in _COUNTERS and isinstance(old, int) and new < old:
        return f"fell from {old} to {new}"
    history = key.endswith(("messages", "history")) and isinstance(old, list)
    if history and len(new) < len(old) and new == old[: len(new)] and "summary" not in state.values:
        return f"lost its last {len(old) - len(new)} items"
    return None


def _unanswered(states: list[State]) -> Iterator[tuple[str, str]]:
    """The id and the tool of each call that a later prompt or reply passes over."""
    messages = [message for state in states for message in messages_in(state.values)]
    answered = {str(message.get("tool_call_id")) for message in messages}
    spoken = [message for message in messages if message["type"] in ("ai", "human")]
    for message in spoken[:-1]:
        for call in objects(message.get("tool_calls")):
            if str(call.get("id")) not in answered:
                yield str(call.get("id")), str(call.get("name"))
