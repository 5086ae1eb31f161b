"""The work on one hook event: the detectors' issues, the deadline and the verdict."""

import logging
from collections.abc import Mapping
from time import perf_counter

from pisama._model import Issue, Platform, Span, Watcher
from pisama._text.masking import mask
from pisama.agents.config import BridgeConfig
from pisama.agents.types import BridgeResult

PRE = "PreToolUse"
UNCHECKED = "This call was refused unchecked, as {}. Try again, or tell the user."

_logger = logging.getLogger("pisama.agents.bridge")


class Review:
    def __init__(self, config: BridgeConfig, event: str, session_id: str) -> None:
        self._config, self._event, self._session_id = config, event, session_id
        self._detecting = 0.0
        self._started = perf_counter()
        self.issues: dict[str, Issue] = {}
        self.fault: str | None = None

    def show(self, span: Span, watchers: Mapping[str, Watcher], *, before: bool = False) -> None:
        for position, (name, watcher) in enumerate(watchers.items()):
            # A result is taken in however late, or the history would mislead.
            if before and position and self._late():
                return
            started = perf_counter()
            try:
                issue = watcher.before(span) if before else watcher.after(span)
                if issue and issue.outcome == "recovered":
                    self.issues.pop(issue.type, None)
                elif issue:
                    self.issues[issue.type] = issue
            except Exception:
                self.fault = f"the detector {name} failed"
                self.log(logging.ERROR, self.fault, exc_info=True)
            self._detecting += perf_counter() - started

    def verdict(self, refusal: str | None = None) -> BridgeResult:
        """The result of the issues shown or, with `refusal`, a stop for that reason."""
        config = self._config
        result = BridgeResult(framework=Platform.CLAUDE_SDK.value, hook_event_name=self._event)
        if self._late():
            result.timed_out, self.fault = True, "the check ran out of time"
            self.log(logging.WARNING, self.fault)
        may_refuse = config.enable_blocking and self._event == PRE
        advice = self._weigh(result) if self.issues else ""
        stops = [
            issue for issue in self.issues.values() if issue.severity >= config.block_threshold
        ]
        if stops and self._event == PRE:
            if may_refuse:
                negotiable = all(issue.details.get("verdict") == "ask" for issue in stops)
                result.ask = config.ask_permission and negotiable
                refusal = f"{advice} Only this call was refused; others still work."
            self._tell(logging.WARNING, "refused" if may_refuse else "would refuse", result.issues)
        elif self.fault and may_refuse and not config.fail_open:
            refusal = refusal or UNCHECKED.format(self.fault)
            self.log(logging.WARNING, "refused a call that could not be checked")
        elif advice:
            self._tell(logging.INFO, "advised on", result.issues)
        if refusal:
            result.should_block = True
            result.block_reason = result.system_message = f"Pisama: {refusal}"
        elif advice and config.enable_recovery:
            result.system_message = f"Pisama: {advice}"
        result.execution_time_ms = (perf_counter() - self._started) * 1000
        return result

    def log(self, level: int, message: str, *, exc_info: bool = False) -> None:
        if level >= logging.getLevelName(self._config.log_level.upper()):
            place = self._event, self._session_id
            _logger.log(level, "Pisama: %s (%s, session %s)", message, *place, exc_info=exc_info)

    def _weigh(self, result: BridgeResult) -> str:
        """Put the issues in the result, and give what the model should read of them."""
        issues = sorted(self.issues.values(), key=lambda issue: -issue.severity)
        result.severity = issues[0].severity
        result.primary_detection_type, result.primary_details = issues[0].type, issues[0].details
        result.issues = [mask(issue.summary) for issue in issues]
        result.recommendations = [mask(i.recommendation) for i in issues if i.recommendation]
        floor = min(self._config.warning_threshold, self._config.block_threshold)
        told = (issue for issue in issues if issue.severity >= floor)
        sentences = (f"{i.summary.rstrip('.')}. {i.recommendation or ''}".strip() for i in told)
        return mask(" ".join(sentences))

    def _tell(self, level: int, verb: str, summaries: list[str]) -> None:
        if self._config.log_detections:
            kinds = ", ".join(self.issues)
            self.log(level, f"{verb} a call for {kinds}: {'; '.join(summaries)}")

    def _late(self) -> bool:
        detection, total = self._config.detection_timeout_ms, self._config.total_timeout_ms
        if total == BridgeConfig.total_timeout_ms:  # Left alone, it grows with the other limit.
            total += max(0, detection - BridgeConfig.detection_timeout_ms)
        return self._detecting * 1000 > detection or (perf_counter() - self._started) * 1000 > total
