"""Watch an OpenHands session as it runs, and analyse it when it ends."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pisama._engine.loading import load_trace
from pisama._live.config import GuardConfig
from pisama._live.decision import GuardEvent
from pisama._live.guard import Guard
from pisama._live.journal import Journal
from pisama._model import Issue, Level, Moment, Span, SpanStatus, Trace
from pisama._readers._values import object_at
from pisama._readers.openhands import Events
from pisama._reports.atif import to_atif
from pisama._text.masking import mask
from pisama.agents.atif import DEFAULT_TIMEOUT_SECONDS, AtifAnalyzeResult, analyze_atif

__all__ = ["OpenHandsEventStreamAdapter", "StreamingCallback", "StreamingDetection"]

_HIGH_PATTERNS = ("pkill_runtime", "killall_runtime", "chmod_root_recursive")
_ENVELOPE = {"action", "type", "args", "id", "source", "timestamp", "tool_call_metadata"}
_logger = logging.getLogger(__name__)


@dataclass
class StreamingDetection:
    """A reason to stop an action. `step_index` counts actions from 1."""

    detector: str
    pattern_name: str
    severity: str
    confidence: float
    command: str
    step_index: int
    suggested_action: str
    description: str = ""


StreamingCallback = Callable[[StreamingDetection], None]


class OpenHandsEventStreamAdapter:
    """Takes the events of one session as dicts. In `streaming` mode it judges each at once."""

    def __init__(
        self,
        *,
        api_url: str | None = None,
        mode: Literal["streaming", "batch"] = "batch",
        on_streaming_detection: StreamingCallback | None = None,
        project_id: str | None = None,
        agent_name: str = "openhands",
        agent_version: str = "unknown",
        timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        if mode not in ("streaming", "batch"):
            raise ValueError(f"mode must be 'streaming' or 'batch', not {mode!r}")
        self.api_url, self.project_id, self.timeout_seconds = api_url, project_id, timeout_seconds
        self.mode, self.on_streaming_detection = mode, on_streaming_detection
        self.agent_name, self.agent_version = agent_name, agent_version
        # Only actions can be answered, nothing waits on a deadline, and the caller tells the user.
        config = GuardConfig(
            disabled_detectors=["injection"], detection_timeout_ms=math.inf, log_detections=False
        )
        self._guard = Guard(config, on_this_machine=False)
        self.reset()

    def reset(self) -> None:
        """Forget the session."""
        self._events: list[dict[str, Any]] = []
        self._actions = 0
        self._live = Events()
        self._journal = Journal()

    def event_count(self) -> int:
        return len(self._events)

    def on_action(self, action: dict[str, Any]) -> StreamingDetection | None:
        """Take an action before it runs. A detection also goes to the callback."""
        if not _is_event(action):
            return None
        self._actions += 1
        return self._take(action if "kind" in action else _as_action(action))

    def on_observation(self, observation: dict[str, Any]) -> None:
        if _is_event(observation):
            self._take(observation if "kind" in observation else _as_observation(observation))

    def on_session_complete(self, session_dir: Path | None = None) -> AtifAnalyzeResult:
        """Analyse the folder's trajectory, else the events taken, else the folder's `events`."""
        return analyze_atif(
            self._trajectory(None if session_dir is None else Path(session_dir)),
            project_id=self.project_id,
            api_url=self.api_url,
            timeout=self.timeout_seconds,
        )

    def _trajectory(self, folder: Path | None) -> Path | dict[str, Any]:
        for name in ("agent/trajectory.json", "trajectory.json"):
            if folder and (folder / name).is_file():
                return folder / name
        if self._events:
            events = Events()
            for event in self._events:
                events.add(event)
            return self._as_atif(events.finish())
        if folder and (folder / "events").is_dir():
            return self._as_atif(load_trace(folder))
        place = f" in {folder}" if folder else ""
        raise ValueError(f"no trajectory found{place}, and no buffered events")

    def _as_atif(self, trace: Trace) -> dict[str, Any]:
        if not trace.spans:
            raise ValueError("the events hold no message, action or observation")
        for warning in trace.warnings:
            _logger.warning("Pisama: %s", warning)
        trajectory = to_atif(trace)
        trajectory["agent"].update(name=self.agent_name, version=self.agent_version)
        return trajectory

    def _take(self, event: dict[str, Any]) -> StreamingDetection | None:
        self._events.append(event)
        if self.mode == "batch":
            return None
        detection = None
        try:
            if span := self._live.add(event):
                detection = self._judge(span)
            if detection and self.on_streaming_detection:
                self.on_streaming_detection(detection)
        except Exception:  # Neither our fault nor the callback's may end the agent's run.
            _logger.exception("Pisama: a detector or the callback failed")
        return detection

    def _judge(self, span: Span) -> StreamingDetection | None:
        if span.status is not SpanStatus.IN_PROGRESS:
            self._guard.decide(GuardEvent(Moment.AFTER_CALL, [span]), self._journal)
            return None
        issues = self._guard.decide(GuardEvent(Moment.BEFORE_CALL, [span]), self._journal).issues
        return next((_detection(i, span, self._actions) for i in issues if _stops(i, span)), None)


def _stops(issue: Issue, span: Span) -> bool:
    # Until an observation shows the working folder, any absolute path would seem outside it.
    unproven = issue.details.get("rule") == "delete_outside" and not span.cwd
    return "pattern_name" in issue.details or (issue.severity >= Level.FAILURE and not unproven)


def _is_event(event: object) -> bool:
    if not isinstance(event, dict):
        _logger.warning("Pisama: an event must be a dict; a %s is ignored", type(event).__name__)
    return isinstance(event, dict)


def _as_action(event: dict[str, Any]) -> dict[str, Any]:
    """Callers also say `type` for `action`, and put arguments at the top."""
    arguments = object_at(event, "args")
    loose = {"command", "cmd", "code"} if arguments else event.keys() - _ENVELOPE
    arguments = {key: value for key, value in event.items() if key in loose} | arguments
    unnamed = "run" if "command" in arguments else "action"
    name = str(event.get("action") or event.get("type") or unnamed)
    return {"source": "agent", **event, "action": name, "args": arguments}


def _as_observation(event: dict[str, Any]) -> dict[str, Any]:
    content = event.get("output") or event.get("message")
    return {
        "observation": event.get("type") or "result",
        "content": content,
        "extras": event,
    } | event


def _detection(issue: Issue, span: Span, step: int) -> StreamingDetection:
    level = issue.level
    if pattern := issue.details.get("pattern_name"):
        level = Level.FAILURE if pattern in _HIGH_PATTERNS else Level.CRITICAL
    return StreamingDetection(
        detector=issue.type,
        pattern_name=pattern or issue.details.get("rule", issue.type),
        severity=level.priority,
        confidence=issue.confidence,
        command=mask(span.command or span.path or span.name),
        step_index=step,
        suggested_action=issue.recommendation or "",
        description=mask(issue.summary),
    )
