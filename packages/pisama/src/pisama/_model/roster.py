"""The sub-agents of a live session, and which of them are at work.

It lives in the journal's notes, and changes only when an agent starts or ends.
"""

from collections.abc import Collection, Iterable
from typing import Any, TypedDict

from pisama._model.agent import Agent, AgentOutcome
from pisama._model.refused import REFUSED_FOR
from pisama._model.span import MAIN_AGENT, Span, SpanKind
from pisama._model.tools import Action

_NOTES = "agents"
_MOST_AGENTS = 64
_LONGEST_NAME = 80
_MOST_GUESSES = 8
_STOPS_A_TASK = "TaskStop"
_ENDING = 2_000
_IN_THE_BACKGROUND = ("async_launched", "teammate_spawned")


class _Entry(TypedDict):
    name: str
    role: str
    parent_id: str
    spawns: list[str]
    told_of_worktree: bool
    background: bool
    running: bool
    failed: bool


class Roster:
    def __init__(self, notes: dict[str, Any]) -> None:
        self._notes = notes
        self._entries: dict[str, _Entry] = notes.get(_NOTES, {})

    def _is_running(self, agent_id: str) -> bool:
        return agent_id in self._entries and self._entries[agent_id]["running"]

    def has_company(self, agent_id: str) -> bool:
        """Whether it may share the project with an agent at work. A sub-agent has its parent."""
        return agent_id != MAIN_AGENT or any(each["running"] for each in self._entries.values())

    def agents(self) -> list[Agent]:
        """The main agent first. Those at work have the outcome `UNKNOWN`."""
        children = [
            Agent(
                agent_id,
                name=entry["name"],
                role=entry["role"],
                parent_id=entry["parent_id"],
                spawn_id=next(iter(entry["spawns"]), None),
                background=entry["background"],
                outcome=_outcome(entry),
            )
            for agent_id, entry in self._entries.items()
        ]
        return [Agent(MAIN_AGENT), *children] if children else []

    def spawns_of(self, agent_id: str) -> list[str]:
        """The calls that may have started it. Hosts say which it was only with its result."""
        return self._entries[agent_id]["spawns"]

    def may_be_in_a_worktree(self, agent_id: str) -> bool:
        return agent_id in self._entries and self._entries[agent_id]["told_of_worktree"]

    def note_start(self, start: Span, open_calls: Iterable[Span]) -> list[Span]:
        """Returns the calls that may have started it."""
        entry = self._entry(start.agent_id)
        entry["running"], entry["role"] = True, str(start.attributes.get("role", ""))
        entry["name"] = str(start.attributes.get("name", ""))[:_LONGEST_NAME] or entry["name"]
        if entry["spawns"]:
            return [call for call in open_calls if call.span_id in entry["spawns"]]
        taken = {each["spawns"][0] for each in self._entries.values() if len(each["spawns"]) == 1}
        spawns = [
            call
            for call in open_calls
            if call.action is Action.DELEGATE
            and call.span_id not in taken
            and REFUSED_FOR not in call.attributes
            and (call.input_data or {}).get("subagent_type", entry["role"]) == entry["role"]
        ][-_MOST_GUESSES:]
        if spawns:
            _link(entry, spawns)
        return spawns

    def note_work(self, call: Span) -> None:
        """A host may not announce an agent, and one that has ended may be given more to do."""
        if call.agent_id != MAIN_AGENT:
            entry = self._entry(call.agent_id)
            entry["running"], entry["failed"] = True, False
            entry["role"] = entry["role"] or str(call.attributes.get("agent_type", ""))

    def note_result(self, call: Span) -> None:
        if call.action is Action.DELEGATE:
            self._note_return(call)
        elif call.name == _STOPS_A_TASK and call.ran and not call.failed:
            stopped = str((call.input_data or {}).get("task_id"))
            for key, entry in self._entries.items():
                entry["running"] = entry["running"] and stopped not in (key, entry["name"])

    def _note_return(self, spawn: Span) -> None:
        """An agent that dies sends no word of its end, but the call that started it returns."""
        result = spawn.output_data or {}
        if agent_id := self._started_by(spawn):
            is_known, entry = agent_id in self._entries, self._entry(agent_id)
            _link(entry, [spawn])
            spawn.peer = agent_id
            if result.get("status") in _IN_THE_BACKGROUND:
                entry["background"], entry["running"] = True, entry["running"] or not is_known
            elif result.get("status") == "completed" or spawn.failed or not spawn.ran:
                entry["running"], entry["failed"] = False, spawn.failed
        for other in self._entries.values():
            if len(other["spawns"]) > 1 and spawn.span_id in other["spawns"]:
                other["spawns"].remove(spawn.span_id)

    def _started_by(self, spawn: Span) -> str | None:
        if isinstance(agent_id := (spawn.output_data or {}).get("agentId"), str):
            return agent_id
        ending = spawn.output_text[-_ENDING:]
        named = (key for key in self._entries if f"'{key}'" in ending)
        linked = (key for key, each in self._entries.items() if each["spawns"] == [spawn.span_id])
        return next(named, None) or next(linked, None)

    def note_news(self, span: Span) -> None:
        if span.kind is SpanKind.MESSAGE and span.attributes.get("status"):
            if entry := self._entries.get(str(span.attributes.get("task"))):
                entry["running"], entry["failed"] = False, span.attributes["status"] == "failed"
        elif span.kind is SpanKind.USER_INPUT and span.agent_id == MAIN_AGENT:
            # The user has interrupted those that the main agent was waiting for.
            for entry in self._entries.values():
                entry["running"] = entry["running"] and entry["background"]

    def note_end(self, agent_id: str, still_running: Collection[str] | None = None) -> None:
        if agent_id in self._entries:
            self._entries[agent_id]["running"] = False
        elif agent_id == MAIN_AGENT and still_running is not None:
            for key, entry in self._entries.items():
                entry["running"] = entry["running"] and key in still_running
                entry["background"] = entry["background"] or entry["running"]

    def _entry(self, agent_id: str) -> _Entry:
        if agent_id not in self._entries:
            self._notes[_NOTES] = self._entries
            if len(self._entries) >= _MOST_AGENTS:
                del self._entries[min(self._entries, key=self._is_running)]
            self._entries[agent_id] = _Entry(
                name="",
                role="",
                parent_id=MAIN_AGENT,
                spawns=[],
                told_of_worktree=False,
                background=False,
                running=False,
                failed=False,
            )
        return self._entries[agent_id]


def _link(entry: _Entry, spawns: list[Span]) -> None:
    entry["parent_id"], entry["spawns"] = spawns[0].agent_id, [each.span_id for each in spawns]
    given = spawns[0].input_data or {}
    entry["background"] = given.get("run_in_background") is True
    entry["told_of_worktree"] = any("worktree" in each.input_text.lower() for each in spawns)
    if len(spawns) == 1 and not entry["name"]:
        entry["name"] = str(given.get("name") or given.get("description") or "")[:_LONGEST_NAME]


def _outcome(entry: _Entry) -> AgentOutcome:
    if entry["running"]:
        return AgentOutcome.UNKNOWN
    return AgentOutcome.FAILED if entry["failed"] else AgentOutcome.COMPLETED
