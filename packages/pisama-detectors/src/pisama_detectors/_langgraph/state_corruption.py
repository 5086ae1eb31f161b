"""State that a step damages without an error."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pisama.plugin import Abstain, Issue, Level, Trace, cite, detector
from pisama.plugin.prose import field_fault
from pisama.plugin.readers import objects
from pisama_detectors._langgraph._facts import State, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in

_NAME = "langgraph_state_corruption"
_KINDS = {bool: "a flag", int: "a number", float: "a number", str: "text", list: "a list"}
_INPUT_STEP = 0
_ANSWER_FIX = "Add a ToolMessage for every tool call, also for one that is skipped or rejected."


class _Damage(NamedTuple):
    key: str
    words: str
    before: State
    after: State


@detector(
    fix="Return only the keys that a node changes, in their declared types; for a key with a "
    "reducer, return only the new items."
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
    series = [_states_of(turn) for turn in facts.turns]
    if not any(series):
        raise Abstain("the export holds no states or updates")
    damages = [damage for states in series for damage in _damages(states)]
    if facts.summarised:
        damages += _losses(facts.turns[0].states)
    yield from _first_for_each_key(damages)
    yield from _unanswered_calls(facts.turns)


def _states_of(turn: Turn) -> list[State]:
    """Its states, and then the updates that no state reflects."""
    updates = [
        State(values=task.update, span=task.span, step=task.step, partial=True)
        for task in turn.tasks[turn.merged :]
        if task.update
    ]
    return turn.states + updates


def _first_for_each_key(damages: Iterable[_Damage]) -> Iterator[Issue]:
    first: dict[str, _Damage] = {}
    for damage in damages:
        first.setdefault(damage.key, damage)
    for key, words, before, after in first.values():
        yield Issue(
            type=_NAME,
            summary=f'State key "{key}" {words}',
            severity=Level.WARNING + 15,
            confidence=0.8,
            evidence=[
                cite(after.span, "the state after", f"{key}: {after.values.get(key)!r}"),
                cite(before.span, "the state before", f"{key}: {before.values[key]!r}"),
            ],
        )


def _damages(states: list[State]) -> Iterator[_Damage]:
    last_with_value: dict[str, State] = {}
    last_added: dict[str, list[Any]] = {}
    for state in states:
        for key, new in state.values.items():
            if new is None:
                continue  # Clearing a key is no damage, and says nothing of its type.
            before = last_with_value.get(key)
            last_with_value[key] = state
            if before is None:
                continue
            old = before.values[key]
            if words := _retyped(old, new, is_update=state.partial):
                yield _Damage(key, words, before, state)
            elif isinstance(old, list) and isinstance(new, list):
                if _is_doubled(old, new, last_added.get(key)):
                    words = f"repeats its own items: it grew from {len(old)} to {len(new)}"
                    yield _Damage(key, words, before, state)
                if old != new and state.step != _INPUT_STEP:
                    last_added[key] = new[len(old) :]


def _retyped(old: object, new: object, *, is_update: bool) -> str | None:
    was, now = (_KINDS.get(type(value), "an object") for value in (old, new))
    if was == now:
        return None
    if old == "":
        return None  # A common stand-in for "no value yet".
    involves_container = any(isinstance(value, list | dict) for value in (old, new))
    if is_update and involves_container:
        return None  # A reducer may take one item for its list.
    return f"changed from {was} to {now}"


def _is_doubled(old: list[Any], new: list[Any], last_added: list[Any] | None) -> bool:
    if not old or new[: 2 * len(old)] != old + old:
        return False
    if old == last_added:
        return False  # A loop that adds the same items on every lap.
    is_one_item_added_again = len(old) == 1 and all(item == old[0] for item in new)
    return not is_one_item_added_again


def _losses(snapshots: list[State]) -> Iterator[_Damage]:
    """A caller's snapshots are whole states, so the general rule applies to them.

    A cycle may empty a key or reset a status for its next lap, but not its conversation.
    """
    for before, after in pairwise(snapshots):
        for key in before.values:
            if after.values.get(key) in ("", [], {}) and key != "messages":
                continue
            if fault := field_fault(key, before.values, after.values):
                kind, _, words = fault
                if kind != "status_regression":
                    yield _Damage(key, words, before, after)


def _unanswered_calls(turns: list[Turn]) -> Iterator[Issue]:
    # Later turns hold the same conversation, so the earliest is written last and stays.
    ends = [turn.states[-1] for turn in reversed(turns) if turn.states]
    earliest = {call: state for state in ends for call in _passed_over(state)}
    for (_, tool), state in earliest.items():
        summary = f'The conversation goes on with no answer to a call of "{tool}"'
        yield Issue(
            type=_NAME,
            summary=summary,
            severity=Level.FAILURE,
            confidence=0.9,
            evidence=[cite(state.span, summary, tool)],
            recommendation=_ANSWER_FIX,
        )


def _passed_over(state: State) -> Iterator[tuple[str, str]]:
    """The id and the tool of each call that has no answer, and a prompt or a reply after it."""
    messages = list(messages_in(state.values))
    answered = {str(message.get("tool_call_id")) for message in messages}
    spoken = [message for message in messages if message["type"] in ("ai", "human")]
    for message in spoken[:-1]:
        for call in objects(message.get("tool_calls")):
            if str(call.get("id")) not in answered:
                yield str(call.get("id")), str(call.get("name"))
