"""The same call with the same outcome, alone or in a cycle."""

from collections import OrderedDict
from dataclasses import dataclass, replace

from pisama._detectors.calls._polling import is_polling
from pisama._detectors.calls._repeats import Repeats
from pisama._model import Action, Evidence, Issue, Level, RuleOptions, Span, Watcher
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.sameness import call_key, is_verbatim_result, result_key

ADVICE = (
    "Repeating it will not change the result. Use the result that you have, change the cause or "
    "try another approach; to wait for something, sleep between checks."
)
_REPEATING = Level.WARNING + 5
_STUCK = Level.FAILURE + 5
"""Each further lap adds one."""
_GRAVEST = Level.CRITICAL + 10
_RERUNS = LazyPattern(
    r"(?i)\b(?:flak[yei]|intermittent|benchmark"
    r"|(?:re-?)?run (?:\S+ ){0,5}(?:\d+|a few|several|five|ten|multiple) (?:more )?times)"
)
_MOST_RERUNS = 20
_LONGEST_ORDER = 600
_AS_AT_FIRST = ""
"""Stands for a call's first result, which needs no key until another result comes."""


@dataclass(slots=True)
class _Call:
    """What is remembered of one distinct call."""

    first: Span
    latest: Span
    result: str = _AS_AT_FIRST
    first_result: str | None = None
    issue: Issue | None = None

    def take(self, span: Span) -> None:
        """Take in a repeat of the call."""
        if not (span.result_is_unchanged or is_verbatim_result(span, self.latest)):
            self.first_result = self.first_result or result_key(self.first)
            result = result_key(span)
            self.result = _AS_AT_FIRST if result == self.first_result else result
        self.latest = span

    def file_has_changed(self, repeat: Span) -> bool:
        """Someone else has changed the file that it reads. Only the guard can know."""
        return repeat.file_stamp != self.latest.file_stamp


class LoopWatcher(Watcher):
    def __init__(self, options: RuleOptions) -> None:
        self._warn_at, self._block_at = options.loop_warn_at, options.loop_block_at
        self._longest_cycle = options.longest_cycle
        self._asked: tuple[Span, str] | None = None
        self._reruns_are_wanted = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._calls: OrderedDict[str, _Call] = OrderedDict()
        self._answered = Repeats(self._longest_cycle)
        # Results are missing for parallel calls, and for all if only the pre hook is wired.
        self._unanswered: Repeats | None = None
        self._running: str | None = None
        """The latest call, which joins the unanswered ones if another follows."""
        self._new_call_is_running = False
        self._is_polling = False
        self._origin: Evidence | None = None

    def before(self, span: Span) -> Issue | None:
        key = call_key(span)
        self._asked = span, key
        call = self._calls.get(key)
        count = self._times_unanswered(key)
        if call is None:
            self._new_call_is_running = True
        else:
            count += self._times_answered(key, call, span)
        is_stuck = count + 1 >= self._block_at
        # A refused call never runs, and equal sub-agents started at once are samples of one job.
        if not is_stuck and span.action is not Action.DELEGATE:
            self._running = key
        if count < self._warn_at and not is_stuck:
            return None
        if self._is_polling or is_polling(call.latest if call else span):
            return None
        if self._is_a_wanted_rerun(span, count + 1):
            return None
        return self._issue(call or _Call(span, span), span, count, is_stuck=is_stuck)

    def _times_unanswered(self, key: str) -> int:
        if self._running is not None:  # Its result did not come before the next call.
            self._unanswered = self._unanswered or Repeats(self._longest_cycle)
            self._unanswered.add(self._running)
            self._running = None
        return self._unanswered.count(key) if self._unanswered else 0

    def _times_answered(self, key: str, call: _Call, span: Span) -> int:
        if self._new_call_is_running:
            return 0  # Its result may be the progress that makes this call worth repeating.
        if call.file_has_changed(span):
            return 0
        return self._answered.count((key, call.result))

    def after(self, span: Span) -> Issue | None:
        if span.brings_news:
            self._start_afresh()
            self._reruns_are_wanted = _asks_for_reruns(span.input_text)
            return None
        if span.action is None:
            return None
        self._unanswered = self._running = None
        self._new_call_is_running = False
        if not span.ran:
            return None
        key = self._asked[1] if self._asked and self._asked[0] is span else call_key(span)
        call = self._remember(key, span)
        count = self._answered.add((key, call.result))
        if self._answered.fresh:
            self._is_polling, self._origin = False, None
            return _recovery(call, call.issue) if call.issue and not span.failed else None
        self._is_polling = self._is_polling or is_polling(span)
        if self._is_polling or count < self._warn_at or self._is_a_wanted_rerun(span, count):
            return None
        return self._issue(call, span, count, is_stuck=count >= self._block_at)

    def _is_a_wanted_rerun(self, span: Span, count: int) -> bool:
        return self._reruns_are_wanted and span.action is Action.RUN and count <= _MOST_RERUNS

    def _remember(self, key: str, span: Span) -> _Call:
        if call := self._calls.get(key):
            call.take(span)
            self._calls.move_to_end(key)
            return call
        call = self._calls[key] = _Call(span, span)
        if len(self._calls) > self._longest_cycle:
            self._calls.popitem(last=False)
        return call

    def _issue(self, call: _Call, span: Span, count: int, *, is_stuck: bool) -> Issue:
        cycle_length = max(1, len(self._answered.circling()))
        # All the calls of one cycle cite the same span first, which makes them one event.
        if self._origin is None:
            earlier = call.issue.evidence[0] if call.issue else None
            self._origin = earlier or cite(call.first, "the first of these calls")
        evidence = [self._origin, cite(span, "the latest of them")]
        if call.first is not span:
            evidence.append(cite(call.latest, "the result that repeats", result=True))
        further_laps = max(0, count - self._block_at)
        call.issue = Issue(
            type="loop",
            summary=_summary(call, span, count, cycle_length),
            severity=min(_STUCK + further_laps, _GRAVEST) if is_stuck else _REPEATING,
            confidence=0.9 if is_stuck else 0.6,
            evidence=evidence,
            recommendation=ADVICE,
            details={
                "pattern": "repeat",
                "tool": span.name,
                "failed": call.latest.failed,
                "repeats": count,
                "cycle_length": cycle_length,
            },
        )
        return call.issue


def _asks_for_reruns(prompt: str) -> bool:
    """A longer prompt, such as a plan, may hold the words by chance."""
    return len(prompt) < _LONGEST_ORDER and bool(_RERUNS.search(prompt))


def _summary(call: _Call, span: Span, count: int, cycle_length: int) -> str:
    what = excerpt(describe(span), 100)
    if call.first is span:
        return f"`{what}` was called {count} times with nothing new between"
    verb = "failed in the same way" if call.latest.failed else "gave the same result"
    where = f", in a cycle of {cycle_length} calls" if cycle_length > 1 else " with no progress"
    return f"`{what}` {verb} {count} times{where}"


def _recovery(call: _Call, issue: Issue) -> Issue:
    """The end of a loop, now that its call has given a new result."""
    call.issue = None
    repair = cite(call.latest, "the call gives a new result", result=True)
    return replace(issue, outcome="recovered", evidence=[*issue.evidence, repair])
