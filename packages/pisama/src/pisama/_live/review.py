"""The work on one event: the issues found, the deadline, and the decision that follows."""

from collections.abc import Iterable
from time import perf_counter

from pisama._engine.registry import Rule
from pisama._engine.runner import attempt
from pisama._live import logs
from pisama._live.config import GuardConfig
from pisama._live.decision import Decision, GuardEvent, Verdict
from pisama._live.unjudged import KEEPS_DATA
from pisama._model import Issue, Moment, Trace
from pisama._text.masking import mask

UNCHECKED = "This call was refused unchecked, as {}. Try again, or tell the user."
_ASK_GIT = (KEEPS_DATA, "guardrail_bypass", "shared_git_state", "worktree_escape", "write_conflict")
"""The rules that keep data. They look at the disk, and have a limit of their own."""


def log(
    config: GuardConfig, level: int, message: str, place: str, error: Exception | None = None
) -> None:
    if level >= (logs.level_named(config.log_level) or 0):
        logs.write(level, "Pisama: %s (%s)%s", mask(message), mask(place), logs.traceback_of(error))


class Review:
    def __init__(self, config: GuardConfig, event: GuardEvent, fault: str | None) -> None:
        self.moment = event.moment
        self._config, self._event = config, event
        for_rules, in_all = config.detection_timeout_ms, config.total_timeout_ms
        if for_rules > GuardConfig.detection_timeout_ms and in_all == GuardConfig.total_timeout_ms:
            in_all += for_rules - GuardConfig.detection_timeout_ms  # Left alone, it grows along.
        self._seconds_for_rules = for_rules / 1000
        self._deadline = event.started + in_all / 1000
        self._issues: dict[str, Issue] = {}
        self.fault = event.fault or fault
        self.has_judged_loss = False
        """Whether the rule that keeps data gave its answer in the latest run."""
        self.is_waived = False
        """The user lets the call through."""

    def run(self, rules: list[Rule], trace: Trace) -> list[Issue]:
        """Run rules in order. Past the deadline, no further one holds up a call."""
        issues: list[Issue] = []
        holds_up_a_call = self.moment is Moment.BEFORE_CALL
        self.has_judged_loss = False
        began, is_late = perf_counter(), False
        self._deadline = min(self._deadline, began + self._seconds_for_rules)
        for rule in rules:
            deadline = self._deadline
            if holds_up_a_call and is_late and rule.name not in _ASK_GIT:
                break
            if _is_silent(rule, trace):
                continue
            assessment = attempt(rule.name, self._judge, rule, trace)
            issues += assessment.issues
            if rule.name in _ASK_GIT:
                self._deadline = deadline + perf_counter() - began
            if rule.name == KEEPS_DATA:
                self.has_judged_loss = not assessment.error
            if assessment.error:
                self.note_crash(f"the detector {rule.name} failed", assessment.error)
            began = perf_counter()
            is_late = began > self._deadline
            if assessment.issues and trace.live and self._config.enable_blocking:
                trace.live.is_refused |= bool(self._grave(assessment.issues))
        return issues

    def _judge(self, rule: Rule, trace: Trace) -> list[Issue]:
        began = perf_counter()
        loaded = rule.load()
        self._deadline += perf_counter() - began  # No call's deadline pays for an import.
        return loaded(trace)

    def note_crash(self, fault: str, error: Exception) -> None:
        self.fault = fault
        self._log(logs.ERROR, fault, error)

    def take(self, issues: list[Issue]) -> None:
        """Take in the issues of one step. Of each type, the latest step's gravest is told."""
        for issue in sorted(issues, key=lambda issue: issue.severity):
            if issue.outcome == "recovered":
                self._issues.pop(issue.type, None)
            else:
                self._issues[issue.type] = issue

    def decision(self) -> Decision:
        # The end of a turn holds up no call, and its rules read the whole turn.
        timed_out = perf_counter() > self._deadline and self.moment is not Moment.END_OF_TURN
        if timed_out:
            self.fault = "the check ran out of time"
            self._log(logs.WARNING, self.fault)
        if not (self._issues or self.fault):
            return Decision()
        issues = sorted(self._issues.values(), key=lambda issue: -issue.severity)
        verdict, text = self._weigh(issues)
        decision = Decision(verdict, text and f"Pisama: {text}", issues, self.fault, timed_out)
        decision.sometimes_meant = verdict in ("ask", "refuse") and self._is_sometimes_meant(issues)
        return decision

    def end_run(self, decision: Decision, reason: str) -> None:
        """Make a decision end the run or, for a guard that only watches, say that it would."""
        if not self._config.enable_blocking:
            self._log(logs.WARNING, f"would end the run, as {reason}")
            return
        self._log(logs.WARNING, f"ended the run, as {reason}")
        refused = decision.issues if decision.verdict == "refuse" else []
        cause = "".join(f" {issue.summary.rstrip('.')}." for issue in refused[:1])
        decision.message = f"Pisama: This run was ended, as {reason}.{cause}"
        decision.verdict, decision.ends_run, decision.sometimes_meant = "refuse", True, False

    def _grave(self, issues: list[Issue]) -> list[Issue]:
        return [issue for issue in issues if issue.severity >= self._config.block_threshold]

    def _is_sometimes_meant(self, issues: list[Issue]) -> bool:
        grave = self._grave(issues)
        return bool(grave) and all(issue.details.get("verdict") == "ask" for issue in grave)

    def _weigh(self, issues: list[Issue]) -> tuple[Verdict, str | None]:
        config = self._config
        worth_telling = min(config.warning_threshold, config.block_threshold)
        advice = _sentences(issue for issue in issues if issue.severity >= worth_telling)
        grave = self._grave(issues)
        is_before_call = self.moment is Moment.BEFORE_CALL

        if grave and config.enable_blocking and self.moment is Moment.END_OF_TURN:
            self._tell(logs.WARNING, "sent back a turn", issues)
            return "send_back", advice
        if grave and config.enable_blocking and is_before_call:
            if self._user_allows():
                return "allow", None
            self._tell(logs.WARNING, "refused a call", issues)
            can_ask = config.ask_permission or self._event.can_ask
            if can_ask and self._is_sometimes_meant(grave):
                return "ask", advice
            return "refuse", f"{advice} Only this call was refused; others still work."
        if self.fault and config.enable_blocking and is_before_call and not config.fail_open:
            if self._user_allows():
                return "allow", None
            self._log(logs.WARNING, "refused a call that could not be checked")
            return "refuse", UNCHECKED.format(self.fault)

        if grave and is_before_call:
            self._tell(logs.WARNING, "would refuse a call", issues)
        elif advice:
            self._tell(logs.INFO, "advised on a call", issues)
        return ("advise", advice) if advice and config.enable_recovery else ("allow", None)

    def _user_allows(self) -> bool:
        calls, is_allowed = self._event.spans, self._event.is_allowed
        self.is_waived = bool(is_allowed and calls and all(map(is_allowed, calls)))
        if self.is_waived:
            self._log(logs.INFO, "let through a call that the user allows")
        return self.is_waived

    def _tell(self, level: int, act: str, issues: list[Issue]) -> None:
        if self._config.log_detections:
            kinds = ", ".join(issue.type for issue in issues)
            self._log(level, f"{act} for {kinds}: {'; '.join(each.summary for each in issues)}")

    def _log(self, level: int, message: str, error: Exception | None = None) -> None:
        place = f"{self.moment.in_words}, session {self._event.session_id}"
        log(self._config, level, message, place, error)


def _is_silent(rule: Rule, trace: Trace) -> bool:
    """By its first test. If that fails, the rule itself decides."""
    try:
        return rule.first_test is not None and not rule.first_test(trace)
    except Exception:
        return False


def _sentences(issues: Iterable[Issue]) -> str:
    told = (f"{issue.summary.rstrip('.')}. {issue.recommendation or ''}" for issue in issues)
    return " ".join(map(str.strip, told))
