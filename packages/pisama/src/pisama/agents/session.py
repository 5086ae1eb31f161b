"""Bounded history for each session, safe under threads."""

import threading
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

from pisama._live.journal import Journal
from pisama._model import Span
from pisama._model.options import require_number
from pisama._model.times import now

__all__ = ["SessionManager", "SessionState", "session_manager"]


@dataclass
class SessionState:
    """`recent_spans` has the newest first. The cost, role, sprint and reset are the caller's."""

    session_id: str
    recent_spans: deque[Span] = field(default_factory=lambda: deque(maxlen=50))
    tool_counts: dict[str, int] = field(default_factory=dict)
    total_cost: float = 0.0
    created_at: datetime = field(default_factory=now)
    last_activity: datetime = field(default_factory=now)
    agent_role: str | None = None
    sprint_id: str | None = None
    context_reset: bool = False
    blocked: bool = False
    block_reason: str | None = None

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self._journals: WeakKeyDictionary[object, Journal] = WeakKeyDictionary()

    def journal(self, bridge: object) -> Journal:
        """Two bridges may watch one session, each with options and a journal of its own."""
        if (journal := self._journals.get(bridge)) is None:
            journal = self._journals[bridge] = Journal()
        return journal

    def add_span(self, span: Span) -> None:
        with self.lock:
            self.recent_spans.appendleft(span)
            self.tool_counts[span.name] = self.tool_counts.get(span.name, 0) + 1
            self.last_activity = now()

    def get_context(self, window: int = 10) -> dict[str, Any]:
        with self.lock:
            return {
                "recent_spans": list(self.recent_spans)[:window],
                "tool_counts": dict(self.tool_counts),
                "total_tools": sum(self.tool_counts.values()),
                "session_duration_s": (now() - self.created_at).total_seconds(),
            }

    def get_recent_tool_sequence(self, n: int = 5) -> list[str]:
        return [span.name for span in self.get_context(n)["recent_spans"]]


class SessionManager:
    """Keeps the most recently active sessions until they have been idle for too long."""

    def __init__(self, max_sessions: int = 100, session_ttl_seconds: float = 3600) -> None:
        require_number("max_sessions", max_sessions, 1)
        require_number("session_ttl_seconds", session_ttl_seconds, 0.0)
        self.max_sessions, self.session_ttl_seconds = max_sessions, session_ttl_seconds
        self._sessions: dict[str, SessionState] = {}
        self._lock = threading.RLock()

    @property
    def session_count(self) -> int:
        return len(self._sessions)

    def get_or_create(self, session_id: str) -> SessionState:
        """A session's state. A new session drops those that have expired or are too many."""
        with self._lock:
            state, time = self._sessions.get(session_id), now()
            if state is None or self._expired(state, time):
                self._make_room(time)
                state = self._sessions[session_id] = SessionState(session_id, created_at=time)
            state.last_activity = time
            return state

    def add_span(self, session_id: str, span: Span) -> None:
        self.get_or_create(session_id).add_span(span)

    def get_context(self, session_id: str, window: int = 10) -> dict[str, Any]:
        return self.get_or_create(session_id).get_context(window)

    def block(self, session_id: str, reason: str) -> None:
        """Refuse every call of a session until `unblock`. The guard itself never does this."""
        with self._lock:
            state = self.get_or_create(session_id)
            state.block_reason, state.blocked = reason, True

    def unblock(self, session_id: str) -> None:
        if state := self._sessions.get(session_id):
            state.blocked, state.block_reason = False, None

    def is_blocked(self, session_id: str) -> bool:
        state = self._sessions.get(session_id)
        return state is not None and state.blocked

    def get_block_reason(self, session_id: str) -> str | None:
        return state.block_reason if (state := self._sessions.get(session_id)) else None

    def clear(self, session_id: str) -> None:
        with self._lock:
            self._sessions.pop(session_id, None)

    def clear_all(self) -> None:
        with self._lock:
            self._sessions.clear()

    def _make_room(self, time: datetime) -> None:
        """A blocked session is never dropped and takes no room, as that would lift its block."""
        unblocked = [each for each in self._sessions.values() if not each.blocked]
        unblocked.sort(key=lambda each: each.last_activity, reverse=True)
        for rank, state in enumerate(unblocked, 1):
            if rank >= self.max_sessions or self._expired(state, time):
                del self._sessions[state.session_id]

    def _expired(self, state: SessionState, time: datetime) -> bool:
        idle_seconds = (time - state.last_activity).total_seconds()
        return idle_seconds > self.session_ttl_seconds and not state.blocked


session_manager = SessionManager()
