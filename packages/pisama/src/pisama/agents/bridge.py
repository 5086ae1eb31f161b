"""The adapter between the hooks of the Claude Agent SDK and the live engine."""

import logging
from collections.abc import Callable, Mapping
from functools import cache, partial
from time import perf_counter
from typing import Any

from pisama._detectors.calls._replay import replay
from pisama._live.decision import Decision, GuardEvent
from pisama._live.guard import Guard
from pisama._live.hosts.payloads import POST_EVENTS as POST_EVENTS
from pisama._live.hosts.payloads import add_result, agent_of, calls_in, session_of, text_field
from pisama._live.hosts.turns import turn_event
from pisama._live.journal import Journal
from pisama._live.review import log
from pisama._model import Detector, Moment, Platform, RuleOptions, Span, Watcher
from pisama._model.options import require_type
from pisama._text.masking import mask
from pisama.agents.config import BridgeConfig
from pisama.agents.converter import HookInputConverter
from pisama.agents.session import SessionManager, SessionState, session_manager
from pisama.agents.types import BridgeResult

__all__ = ["DetectionBridge", "configure_bridge", "create_bridge", "get_bridge"]

Payload = Mapping[str, Any]
PRE_EVENT = "PreToolUse"
_FRAMEWORK = Platform.CLAUDE_SDK.value
_NEEDED = (("session_id", str), ("tool_input", dict), ("tool_name", str))
_NO_TOOL = "the payload names no tool"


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
        watchers = detector_registry or {}
        require_type("detector_registry", watchers, Mapping)
        limits = self.config.max_sessions, self.config.session_ttl_seconds
        shared = limits == (session_manager.max_sessions, session_manager.session_ttl_seconds)
        self.sessions = session_mgr or (session_manager if shared else SessionManager(*limits))
        self.converter = HookInputConverter()
        self.guard = Guard(self.config, [_as_detector(*each) for each in watchers.items()])

    async def analyze_pre_tool(
        self, hook_input: Payload, tool_use_id: str | None = None
    ) -> BridgeResult:
        """Judge a call that is about to run."""
        event = _event(Moment.BEFORE_CALL, hook_input)
        session = self.sessions.get_or_create(event.session_id)
        if session.blocked and hook_input.get("tool_name") not in self.config.excluded_tools:
            result = _refusal(f"This session is blocked: {session.block_reason}")
            result.severity, result.issues = 100, ["The session is blocked"]
            return result
        name = self._tool_name(hook_input, PRE_EVENT)
        if self.config.chaos and name is not None and self.guard.watches(name):
            from pisama._chaos.faults import disturb_call

            hook_input, failure = await disturb_call(self.config.chaos, hook_input)
            if failure:
                return _refusal(failure)
            event.started = perf_counter()  # An injected delay is no part of the check.

        if name is None:
            event.fault = _NO_TOOL
        else:
            event.spans = [self.converter.to_span(hook_input, tool_use_id)]
        with session.lock:
            journal = session.journal(self)
            decision = self.guard.decide(event, journal)
            for span in event.spans:
                recorded = journal.open_call(span.agent_id, span.span_id)
                if recorded and recorded.span is span:
                    session.add_span(span)
        return _result(decision, PRE_EVENT, event)

    async def analyze_post_tool(
        self, hook_input: Payload, tool_use_id: str | None = None
    ) -> BridgeResult:
        """Take in a result, a failure or a batch of them. Each call counts once."""
        event = _event(Moment.AFTER_CALL, hook_input)
        hook = _hook_name(hook_input, POST_EVENTS)
        calls = calls_in({**hook_input, "tool_use_id": tool_use_id} if tool_use_id else hook_input)
        session = self.sessions.get_or_create(event.session_id)
        with session.lock:
            journal = session.journal(self)
            event.spans = [
                span for call in calls if (span := self._ended_call(call, hook, session, journal))
            ]
            decision = self.guard.decide(event, journal)
        return _result(decision, hook, event)

    async def analyze_turn(self, hook_input: Payload) -> BridgeResult:
        """Judge the end of a turn, or note a prompt, the start of a sub-agent or a compaction."""
        turn_id = text_field(hook_input, "prompt_id")
        event = turn_event(hook_input, session_id=session_of(hook_input), turn_id=turn_id)
        if event is None:
            return BridgeResult()
        session = self.sessions.get_or_create(event.session_id)
        with session.lock:
            decision = self.guard.decide(event, session.journal(self))
        return _result(decision, hook_input["hook_event_name"], event)

    def _ended_call(
        self, call: Payload, hook: str, session: SessionState, journal: Journal
    ) -> Span | None:
        """The span that a result ends, unless that result has been counted."""
        name = self._tool_name(call, hook)
        agent_id, call_id = agent_of(call), text_field(call, "tool_use_id") or ""
        announced = journal.open_call(agent_id, call_id)
        if name is None or (not announced and journal.has_result(agent_id, call_id)):
            return None
        if not (announced or self.guard.watches(name)):
            return self.converter.to_span(call, is_post=True)
        if self.config.chaos:
            from pisama._chaos.faults import disturb_result

            call = disturb_result(self.config.chaos, call)
        span = announced.span if announced else self.converter.to_span(call)
        if not announced:
            session.add_span(span)
        add_result(span, call, announced=bool(announced))
        return span

    def _tool_name(self, payload: Payload, hook: str) -> str | None:
        """Without a name there is no call to judge. What else is amiss is only logged."""
        for key, kind in _NEEDED:
            if not isinstance(payload.get(key), kind):
                place = f"{hook}, session {session_of(payload)}"
                log(self.config, logging.WARNING, f"the payload has no valid {key}", place)
        return text_field(payload, "tool_name")


def _as_detector(name: str, make: Callable[[], Watcher]) -> Detector:
    def make_watcher(options: RuleOptions) -> Watcher:
        return make()

    moments = Moment.BEFORE_CALL, Moment.AFTER_CALL
    return Detector(name, partial(replay, make=make_watcher), doc="", fix="", moments=moments)


def _hook_name(payload: Payload, expected: tuple[str, ...]) -> str:
    name = text_field(payload, "hook_event_name")
    return name if name and name in expected else expected[0]


def _event(moment: Moment, payload: Payload) -> GuardEvent:
    turn_id = text_field(payload, "prompt_id")
    return GuardEvent(moment, (), session_of(payload), turn_id)


def _result(decision: Decision, hook: str, event: GuardEvent) -> BridgeResult:
    result = BridgeResult()
    result.framework, result.hook_event_name = _FRAMEWORK, hook
    result.system_message = decision.message
    result.fault, result.timed_out = decision.fault, decision.timed_out
    if decision.verdict in ("refuse", "ask", "send_back"):
        result.should_block, result.block_reason = True, decision.message
        result.ask = decision.verdict == "ask"
        result.ends_run = decision.ends_run
    if issues := decision.issues:
        result.severity = issues[0].severity
        result.primary_detection_type, result.primary_details = issues[0].type, issues[0].details
        result.issues = [issue.summary for issue in issues]
        result.recommendations = [each.recommendation for each in issues if each.recommendation]
    result.execution_time_ms = (perf_counter() - event.started) * 1000
    return result


def _refusal(reason: str) -> BridgeResult:
    """One that no rule gave."""
    event = GuardEvent(Moment.BEFORE_CALL, ())
    return _result(Decision("refuse", f"Pisama: {mask(reason)}"), PRE_EVENT, event)


_configured: DetectionBridge | None = None


def get_bridge() -> DetectionBridge:
    """The process-wide bridge, which hooks use unless they are given another."""
    return _configured or _default_bridge()


@cache
def _default_bridge() -> DetectionBridge:
    """Made on use, as it finds plug-ins and imports rules."""
    return DetectionBridge(session_mgr=session_manager)


def configure_bridge(
    warning_threshold: int | BridgeConfig = 40,
    block_threshold: int = 60,
    timeout_ms: float = 80,
    enable_blocking: bool = True,
    enable_recovery: bool = True,
) -> DetectionBridge:
    """Replace the process-wide bridge. The first argument may be a whole `BridgeConfig`."""
    global _configured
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
    _configured = DetectionBridge(config)
    return _configured


def create_bridge(
    warning_threshold: int = 40,
    block_threshold: int = 60,
    timeout_ms: float = 80,
    enable_blocking: bool = True,
) -> DetectionBridge:
    """A bridge beside the process-wide one."""
    thresholds = warning_threshold, block_threshold
    return DetectionBridge(BridgeConfig(*thresholds, timeout_ms, enable_blocking=enable_blocking))
