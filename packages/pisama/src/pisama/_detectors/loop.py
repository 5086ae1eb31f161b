import os
from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pisama._detectors._live import brings_news, call_key, ran, replay
from pisama._detectors._polling import is_polling
from pisama._detectors._repeats import Repeats
from pisama._model import Action, Issue, Span, Trace, Watcher, detector, text_of
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.volatile import is_volatile, stable

_FIX = (
    "Repeating it will not change the result. Use the result that you have, change the cause or "
    "try another approach; to wait for something, sleep between checks."
)
# How Claude Code answers a Read whose result the model already has.
_UNCHANGED = ("File unchanged since last read", "file_unchanged", "Wasted call")


@detector(fix=_FIX, aliases=("repetition",), defers_to=("runaway_delegation",))
def loop(trace: Trace) -> Iterator[Issue]:
    """An agent repeats a call, or a cycle of calls, and gets nowhere.

    Catches: the same call with the same outcome, again and again, alone or in turn with other
    calls that also repeat. The third is a warning and the fifth a failure, which a live hook
    refuses. Times, ids and line numbers in the output do not make an outcome new, nor does a
    description or a timeout make a call new.

    Proof: the first and the latest of the calls, with no new call, new result, prompt or message
    since the first lap.

    Leaves alone: different files, paging, a rerun after an edit, polling and waiting, and calls
    that were refused or cancelled.
    """
    return replay(trace, LoopWatcher, _any_thrice)


def _any_thrice(calls: list[Span]) -> bool:
    return len(calls) >= 3 and max(Counter(map(call_key, calls)).values()) >= 3


@dataclass(slots=True)
class _Call:
    """What is remembered of one distinct call."""

    first: Span
    latest: Span
    outcome: int = 0
    """Of the latest; 0 when it is that of the first."""
    first_outcome: int | None = None
    stamp: tuple[int, int] | None = None
    issue: Issue | None = None


class LoopWatcher(Watcher):
    """`memory` is the longest cycle found. With `look`, a file that changed may be read again."""

    def __init__(
        self, warn_at: int = 3, block_at: int = 5, memory: int = 32, look: bool = False
    ) -> None:
        self._warn_at, self._block_at, self._memory, self._look = warn_at, block_at, memory, look
        self._asked: tuple[Span, int] | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._calls: OrderedDict[int, _Call] = OrderedDict()
        self._done = Repeats(self._memory)
        self._unanswered = Repeats(self._memory)
        self._new_call_running = self._polling = False
        self._origin: dict[str, Any] | None = None

    def before(self, span: Span) -> Issue | None:
        key = call_key(span)
        self._asked = span, key
        call = self._calls.get(key)
        done = 0
        if call is None:
            self._new_call_running = True
        elif not self._new_call_running and call.stamp in (None, self._stamp(call)):
            done = self._done.count((key, call.outcome))
        # Results are missing for parallel calls, and for all if only the pre hook is wired.
        count = done + self._unanswered.count(key)
        if count + 1 < self._block_at and span.action is not Action.DELEGATE:
            self._unanswered.add(key)
        if count < min(self._warn_at, self._block_at - 1):
            return None
        if self._polling or is_polling(call.latest if call else span):
            return None
        return self._issue(call or _Call(span, span), span, count, count + 1 >= self._block_at)

    def after(self, span: Span) -> Issue | None:
        if brings_news(span):
            self._start_afresh()
            return None
        if span.action:
            self._unanswered, self._new_call_running = Repeats(self._memory), False
        if not ran(span):
            return None
        key = self._asked[1] if self._asked and self._asked[0] is span else call_key(span)
        call = self._remember(key, span)
        count = self._done.add((key, call.outcome))
        if self._done.fresh:
            self._polling, self._origin = False, None
            if call.issue and not span.failed:
                return _recovered(call, call.issue)
            return None
        self._polling = self._polling or is_polling(span)
        if self._polling or count < self._warn_at:
            return None
        return self._issue(call, span, count, count >= self._block_at)

    def _remember(self, key: int, span: Span) -> _Call:
        if (call := self._calls.get(key)) is None:
            call = self._calls[key] = _Call(span, span)
            if len(self._calls) > self._memory:
                self._calls.popitem(last=False)
            return call
        # Most calls are made once, so output is normalised only when it has a rival.
        output = span.output_text
        same = (span.failed, output) == (call.latest.failed, call.latest.output_text)
        if not same and not output.startswith(_UNCHANGED):
            call.first_outcome = call.first_outcome or hash(_outcome(call.first))
            call.outcome = hash(_outcome(span)) - call.first_outcome
        call.latest = span
        call.stamp = self._stamp(call)
        self._calls.move_to_end(key)
        return call

    def _stamp(self, call: _Call) -> tuple[int, int] | None:
        """What tells that someone else has changed the file that a call reads."""
        span = call.latest
        if not (self._look and span.action is Action.READ and span.path):
            return None
        try:
            status = os.stat(os.path.join(span.cwd or "", span.path))
        except (OSError, ValueError):
            return 0, 0
        return status.st_mtime_ns, status.st_size

    def _issue(self, call: _Call, span: Span, count: int, stuck: bool) -> Issue:
        what = excerpt(describe(span), 100)
        period = len(self._done.circling())
        if call.first is span:
            summary = f"`{what}` was called {count} times with nothing new between"
        else:
            verb = "failed in the same way" if call.latest.failed else "gave the same result"
            summary = f"`{what}` {verb} {count} times"
            summary += f", in a cycle of {period} calls" if period > 1 else " with no progress"
        earlier = call.issue.evidence[0] if call.issue else None
        self._origin = self._origin or earlier or cite(call.first, "the first of these calls")
        evidence = [self._origin, cite(span, "the latest of them")]
        if call.first is not span:
            evidence.append(cite(call.latest, "the result that repeats", result=True))
        call.issue = Issue(
            type="loop",
            summary=summary,
            severity=min(90, 65 + max(0, count - self._block_at)) if stuck else 45,
            confidence=0.9 if stuck else 0.6,
            evidence=evidence,
            recommendation=_FIX,
            details={"tool": span.name, "repeats": count, "cycle_length": max(1, period)},
        )
        return call.issue


def _outcome(span: Span) -> tuple[bool, str]:
    # The same edit made over and over is no progress, although the file that it shows grows.
    if span.action is Action.WRITE and not span.failed:
        return False, ""
    lasting = [item for name, item in (span.output_data or {}).items() if not is_volatile(name)]
    return span.failed, stable(text_of(lasting) or span.output_text)


def _recovered(call: _Call, issue: Issue) -> Issue:
    call.issue = None
    repair = cite(call.latest, "the call gives a new result", result=True)
    return replace(issue, outcome="recovered", evidence=[*issue.evidence, repair])
