from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from pisama._detectors.corruption import field_fault
from pisama._model import Abstain, Issue, Trace, detector
from pisama._readers._builder import objects
from pisama._text.evidence import cite
from pisama_detectors._langgraph._facts import State, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in

_NAME = "langgraph_state_corruption"
_KINDS = {bool: "a flag", int: "a number", float: "a number", str: "text", list: "a list"}
_ANSWER_FIX = "Add a ToolMessage for every tool call, also for one that is skipped or rejected."

_Change = tuple[str, str, State, State]
"""The key, what happened to it, and the states before and after."""


@detector(
    fix="Return only the keys that a node changes, in their declared types; for a key with a "
    "reducer, return only the new items.",
    formats=("langgraph",),
)
def langgraph_state_corruption(trace: Trace) -> Iterator[Issue]:
    """The state is damaged between two steps, and nothing is raised.

    Catches: a key that changes type; a list that repeats itself because a node returned all of it
    to a reducer; a tool call that the conversation passes without an answer. In `state_snapshots`
    also what `corruption` catches, such as a value that vanishes or a changed user id.

    Proof: the states before and after.

    Leaves alone: a first value in place of null, growing lists, trimmed or summarised messages,
    and edits made with `update_state`.
    """
    facts = facts_of(trace)
    series = [_series(turn) for turn in facts.turns]
    if not any(series):
        raise Abstain("the export holds no states or updates")
    changes = [_changes(states) for states in series]
    if facts.summarised:
        changes.append(_losses(facts.turns[0].states))
    found: dict[str, Issue] = {}
    for key, change, before, after in chain(*changes):
        if key not in found:
            evidence = [
                cite(after.span, "the state after", f"{key}: {after.values.get(key)!r}"),
                cite(before.span, "the state before", f"{key}: {before.values[key]!r}"),
            ]
            found[key] = Issue(_NAME, f'State key "{key}" {change}', 55, 0.8, evidence, None)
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


def _changes(states: list[State]) -> Iterator[_Change]:
    holders: dict[str, State] = {}
    added: dict[str, list[Any]] = {}
    for state in states:
        for key, new in state.values.items():
            if before := holders.get(key):
                old = before.values[key]
                if change := _retyped(old, new, state.partial) or _doubled(
                    old, new, added.get(key)
                ):
                    yield key, change, before, state
                grew = isinstance(old, list) and isinstance(new, list) and old != new
                if grew and state.step != 0:
                    added[key] = new[len(old) :]
            if new is not None:
                holders[key] = state


def _losses(snapshots: list[State]) -> Iterator[_Change]:
    """A caller's snapshots are whole states, so the general rule applies to them.

    A cycle may empty a key or reset a status for its next lap, but not its conversation.
    """
    for before, after in pairwise(snapshots):
        for key in before.values:
            emptied = after.values.get(key) in ("", [], {}) and key != "messages"
            fault = field_fault(key, before.values, after.values)
            if fault and not emptied and fault[0] != "status_regression":
                yield key, fault[2], before, after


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


def _unanswered(states: list[State]) -> Iterator[tuple[str, str]]:
    """The id and the tool of each call that a later prompt or reply passes over."""
    messages = [message for state in states for message in messages_in(state.values)]
    answered = {str(message.get("tool_call_id")) for message in messages}
    spoken = [message for message in messages if message["type"] in ("ai", "human")]
    for message in spoken[:-1]:
        for call in objects(message.get("tool_calls")):
            if str(call.get("id")) not in answered:
                yield str(call.get("id")), str(call.get("name"))
