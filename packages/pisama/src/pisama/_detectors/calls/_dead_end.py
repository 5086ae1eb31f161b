"""One different call after another, nearly none of which shows anything new."""

from collections import OrderedDict, deque
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from pisama._detectors.calls._attempts import Attempts
from pisama._detectors.calls._headway import (
    DEAD_END_LATEST,
    DEAD_END_REFUSE_AT,
    DEAD_END_WARN_AT,
    DEAD_END_WINDOW,
    patience,
)
from pisama._detectors.calls._polling import is_polling
from pisama._detectors.calls._results import found_nothing, only_looks, sort_of
from pisama._detectors.calls._stretch import Stretch
from pisama._model import Action, Issue, Level, RuleOptions, Span, Watcher
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.sameness import call_key, is_verbatim_result, opening_key

_ADVICE = (
    "More calls of this sort are unlikely to help. Step back: look at what is there with another "
    "sort of call, work with what you have, or report what is missing."
)
_SHORTEST_TELLING_RESULT = 100
"""Different calls may well share a shorter result, such as a count."""
_MOST_RESULTS = 100
_LOOKS = (Action.READ, Action.SEARCH, Action.RUN)


class _Gain(Enum):
    NEW = "new"
    NOTHING = "found nothing"
    KNOWN = "gave a result that it already had"
    ERROR = "failed"


@dataclass
class _Try:
    span: Span
    gain: _Gain
    attempt: int

    @cached_property
    def is_in_vain(self) -> bool:
        if self.gain is _Gain.NEW or is_polling(self.span):
            return False
        return self.gain is _Gain.ERROR or only_looks(self.span)


class DeadEndWatcher(Watcher):
    def __init__(self, options: RuleOptions) -> None:
        self._warn_at = DEAD_END_WARN_AT * patience(options)
        self._refuse_at = DEAD_END_REFUSE_AT * patience(options)
        self._tries: deque[_Try] = deque(maxlen=round(DEAD_END_WINDOW * patience(options)))
        self._results: OrderedDict[str, Span] = OrderedDict()
        """The latest call whose result opens with this text."""
        self._attempts = Attempts()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._tries.clear()
        self._results.clear()
        self._stretch: Stretch | None = None
        self._issue: Issue | None = None
        self._is_stuck = False

    def before(self, span: Span) -> Issue | None:
        if not self._is_stuck:
            return None
        if sort_of(span) not in {sort_of(each.span) for each in self._tries if each.is_in_vain}:
            return None  # Another sort of call may be the way out.
        return self._issue

    def after(self, span: Span) -> Issue | None:
        attempt = self._attempts.take(span)
        if span.brings_news:
            self._start_afresh()
            return None
        if not span.ran:
            return None
        gain = self._gain_of(span)
        if gain is None:
            return None
        is_new = gain is _Gain.NEW
        if not is_new and self._tries and self._tries[-1].attempt == attempt:
            return None  # Asking for many things at once is a sound way to check for them.
        self._tries.append(_Try(span, gain, attempt))
        self._is_stuck = False
        if self._stretch and not self._tries[-1].is_in_vain:
            return self._way_out(span)
        return None if is_new else self._judge()

    def _gain_of(self, span: Span) -> _Gain | None:
        """`None` for a call that is a plain repeat, as those are counted apart."""
        text = span.output_text
        opening = opening_key(span, text)
        earlier = self._results.get(opening)
        self._results[opening] = span
        if len(self._results) > _MOST_RESULTS:
            self._results.popitem(last=False)
        is_known = earlier is not None and is_verbatim_result(earlier, span)
        if earlier and is_known and call_key(earlier) == call_key(span):
            return None
        if span.failed:
            return _Gain.ERROR
        if found_nothing(span, text):
            return _Gain.NOTHING
        is_telling = len(text) >= _SHORTEST_TELLING_RESULT and span.action in _LOOKS
        if is_telling and is_known:
            return _Gain.KNOWN
        return _Gain.NEW

    def _judge(self) -> Issue | None:
        suspects = [each for each in self._tries if each.gain is not _Gain.NEW]
        if len(suspects) < self._warn_at:
            return None
        in_vain = [each for each in suspects if each.is_in_vain]
        if len(in_vain) < self._warn_at:
            return None
        if all(each.gain is _Gain.ERROR for each in in_vain[-DEAD_END_WARN_AT:]):
            return None  # That is a cascade of failures.
        if self._stretch is None:
            self._stretch = Stretch(in_vain[0].span)
            for each in in_vain[:-1]:
                self._stretch.add(each.span)
        self._stretch.add(in_vain[-1].span)
        if in_vain[-DEAD_END_LATEST] is not self._tries[-DEAD_END_LATEST]:
            return None
        self._is_stuck = len(in_vain) >= self._refuse_at
        self._issue = _issue(self._stretch, in_vain, is_stuck=self._is_stuck)
        return self._issue

    def _way_out(self, span: Span) -> Issue | None:
        """One new result amid many in vain does not end the stretch."""
        if sum(each.is_in_vain for each in self._tries) >= self._warn_at:
            return None
        issue, self._issue, self._stretch = self._issue, None, None
        if issue is None:
            return None
        repair = cite(span, "the calls give new results again", result=True)
        return replace(issue, outcome="recovered", evidence=[*issue.evidence, repair])


def _issue(stretch: Stretch, in_vain: list[_Try], *, is_stuck: bool) -> Issue:
    gains = dict.fromkeys(each.gain.value for each in in_vain)
    return Issue(
        type="loop",
        summary=f"{stretch.length} calls, with little else between, {' or '.join(gains)}; the "
        f"last was `{excerpt(describe(stretch.latest), 80)}`",
        severity=Level.FAILURE + 2 if is_stuck else Level.WARNING + 5,
        confidence=0.8 if is_stuck else 0.6,
        evidence=stretch.evidence(),
        recommendation=_ADVICE,
        details={"pattern": "dead_end", "tool": stretch.latest.name, "repeats": stretch.length},
    )
