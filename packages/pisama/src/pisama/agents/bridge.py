"""Shows hook events to the live detectors of the agent that they are about."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pisama._model import MAIN_AGENT, Span, SpanKind, Watcher
from pisama.agents._options import require_type
from pisama.agents._review import PRE, Review
from pisama.agents._watchers import WATCHERS
from pisama.agents.chaos.config import draw
from pisama.agents.config import BridgeConfig, live_detectors
from pisama.agents.converter import HookInputConverter, add_result, session_of, text_field
from pisama.agents.session import History, SessionManager, SessionState, session_manager
from pisama.agents.types import BridgeResult

__all__ = ["DetectionBridge", "configure_bridge", "create_bridge", "get_bridge"]

POST_EVENTS = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
_MAX_AGENTS = 256
_NEWS = Span(name="news", kind=SpanKind.USER_INPUT)
"""Stands for a new prompt or an unwatched call, after which a repeat proves nothing."""


class DetectionBridge:
    """`detector_registry` adds detectors: a name, and what makes a `Watcher` for each agent."""

    def __init__(
        self,
        config: BridgeConfig | None = None,
        detector_registry: Mapping[str, Callable[[], Watcher]] | None = None,
        session_mgr: SessionManager | None = None,
    ) -> None:
        self.config = BridgeConfig() if config is None else config
        require_type("config", self.config, BridgeConfig)
        require_type("detector_registry", detector_registry or {}, Mapping)
        limits = self.config.max_sessions, self.config.session_ttl_seconds
        shared = limits == (session_manager.max_sessions, session_manager.session_ttl_seconds)
        self.sessions = session_mgr or (session_manager if shared else SessionManager(*limits))
        self.converter = HookInputConverter()
        self._makers: dict[str, Callable[[], Watcher]] = {
            name: partial(WATCHERS[name], self.config) for name in live_detectors(self.config)
        }
        self._makers.update(detector_registry or {})

    async def analyze_pre_tool(
        self, hook_input: Mapping[str, Any], tool_use_id: str | None = None
    ) -> BridgeResult:
        """Judge a call that is about to run."""
        review = Review(self.config, PRE, session_id := session_of(hook_input))
        session = self.sessions.get_or_create(session_id)
        if session.blocked and hook_input.get("tool_name") not in self.config.excluded_tools:
            result = review.verdict(f"This session is blocked: {session.block_reason}")
            result.severity, result.issues = 100, ["The session is blocked"]
            return result
        if (name := _tool_name(hook_input, review)) is None:
            return review.verdict()
        span, watched = self.converter.to_span(hook_input, tool_use_id), self._watches(name)
        if watched and (chaos := self.config.chaos):
            agent, arguments = _agent(hook_input), span.input_data or {}
            effect = draw(chaos, name, agent, lambda e: e.apply_pre(name, arguments))
            if effect.block:
                return review.verdict(effect.message)
            if effect.modified_input is not None:
                changed = {**hook_input, "tool_input": effect.modified_input}
                span = self.converter.to_span(changed, tool_use_id)
            if effect.delay_ms:
                import asyncio

                await asyncio.sleep(effect.delay_ms / 1000)
                review = Review(self.config, PRE, session_id)  # The delay is no part of the check.
        with session.lock:
            history = self._history(session, hook_input, review)
            known = history.calls.get(span.span_id)
            if not watched:
                review.show(_NEWS, history.watchers)
            elif known and (known[0].name, known[0].input_data) == (name, span.input_data):
                review.issues = known[1]
            else:
                session.add_span(span)
                review.show(span, history.watchers, before=True)
                history.note(span.span_id, (span, review.issues))
        return review.verdict()

    async def analyze_post_tool(
        self, hook_input: Mapping[str, Any], tool_use_id: str | None = None
    ) -> BridgeResult:
        """Take in a result, a failure or a batch of them. Each call counts once."""
        event = text_field(hook_input, "hook_event_name") or ""
        event = event if event in POST_EVENTS else "PostToolUse"
        review = Review(self.config, event, session_id := session_of(hook_input))
        calls = [{**hook_input, "tool_use_id": tool_use_id} if tool_use_id else hook_input]
        batch = hook_input.get("tool_calls")
        if event == "PostToolBatch" and isinstance(batch, list):
            listed = (call if isinstance(call, dict) else {} for call in batch[-History.SIZE :])
            calls = [{**hook_input, **call} for call in listed]
        session = self.sessions.get_or_create(session_id)
        with session.lock:
            history = self._history(session, hook_input, review)
            for call in calls:
                if span := self._finish(call, session, history, review):
                    review.show(span, history.watchers)
        return review.verdict()

    def _finish(
        self, call: Mapping[str, Any], session: SessionState, history: History, review: Review
    ) -> Span | None:
        """The span that a result ends, unless that result has been counted."""
        running = history.calls.get(call_id := text_field(call, "tool_use_id") or "")
        name = _tool_name(call, review)
        if name is None or (running is None and call_id in history.calls):
            return None
        if not self._watches(name):
            return _NEWS
        if chaos := self.config.chaos:
            response = call.get("tool_response")
            effect = draw(chaos, name, _agent(call), lambda e: e.apply_post(name, response))
            if effect.modified_output is not None:
                call = {**call, "tool_response": effect.modified_output}
        # Later events may spell the input or the folder otherwise, so the first span is kept.
        span = running[0] if running else self.converter.to_span(call)
        if not running:
            session.add_span(span)
        add_result(span, call, announced=bool(running))
        history.note(span.span_id, None)
        return span

    def _history(
        self, session: SessionState, payload: Mapping[str, Any], review: Review
    ) -> History:
        key = self, text_field(payload, "agent_id") or MAIN_AGENT
        prompt_id = text_field(payload, "prompt_id")
        if (history := session.histories.get(key)) is None:
            watchers = {name: make() for name, make in self._makers.items()}
            history = session.histories[key] = History(watchers, prompt_id)
            if len(session.histories) > _MAX_AGENTS:
                session.histories.popitem(last=False)
        session.histories.move_to_end(key)
        if prompt_id and prompt_id != history.prompt_id:
            history.prompt_id = prompt_id
            review.show(_NEWS, history.watchers)
        return history

    def _watches(self, name: str) -> bool:
        return name not in self.config.excluded_tools and any(
            re.match(pattern, name) for pattern in self.config.tool_patterns
        )


def _tool_name(payload: Mapping[str, Any], review: Review) -> str | None:
    """Without a name there is no call to judge. What else is amiss is only logged."""
    for key, kind in (("session_id", str), ("tool_input", dict), ("tool_name", str)):
        if not isinstance(payload.get(key), kind):
            review.log(logging.WARNING, f"the payload has no valid {key}")
    if (name := text_field(payload, "tool_name")) is None:
        review.fault = "the payload names no tool"
    return name


def _agent(payload: Mapping[str, Any]) -> str:
    return text_field(payload, "agent_type") or MAIN_AGENT


_bridge = DetectionBridge()


def get_bridge() -> DetectionBridge:
    """The process-wide bridge, which hooks use unless they are given another."""
    return _bridge


def configure_bridge(
    warning_threshold: int | BridgeConfig = 40,
    block_threshold: int = 60,
    timeout_ms: float = 80,
    enable_blocking: bool = True,
    enable_recovery: bool = True,
) -> DetectionBridge:
    """Replace the process-wide bridge. The first argument may be a whole `BridgeConfig`."""
    global _bridge
    if not isinstance(config := warning_threshold, BridgeConfig):
        config = BridgeConfig(
            config,
            block_threshold,
            timeout_ms,
            enable_blocking=enable_blocking,
            enable_recovery=enable_recovery,
        )
    session_manager.max_sessions = config.max_sessions
    session_manager.session_ttl_seconds = config.session_ttl_seconds
    _bridge = DetectionBridge(config)
    return _bridge


def create_bridge(
    warning_threshold: int = 40,
    block_threshold: int = 60,
    timeout_ms: float = 80,
    enable_blocking: bool = True,
) -> DetectionBridge:
    """A bridge beside the process-wide one."""
    thresholds = warning_threshold, block_threshold
    return DetectionBridge(BridgeConfig(*thresholds, timeout_ms, enable_blocking=enable_blocking))
