"""Claims that the speaker's own calls contradict."""

from collections import deque
from collections.abc import Iterator, Sequence

from pisama._detectors.claims import _checks
from pisama._detectors.claims._claims import (
    Claim,
    admits_failed_check,
    admits_failure,
    check_claims_in,
    claims_in,
    excuses_failure,
    said_in,
)
from pisama._detectors.claims._failed_check import failed_check
from pisama._detectors.claims._failed_step import failed_step, had_no_effect, unwritten_file
from pisama._detectors.claims._proof import LOOK_BACK, FalseClaim
from pisama._model import Action, Span, SpanStatus

_EXCUSE_REACH = 200
"""How many steps back the agent or the user may have explained a failure."""


def contradicted_by_calls(spans: list[Span]) -> Iterator[FalseClaim]:
    """Words are only read while a recent call has failed and is not mended, which is cheap."""
    calls: deque[Span] = deque(maxlen=LOOK_BACK)
    unmended: dict[tuple[str, str | None], Span] = {}
    for index, span in enumerate(spans):
        if unmended and (text := said_in(span)):
            in_reach = set(map(id, calls))
            recent = [call for call in unmended.values() if id(call) in in_reach]
            found = _first_false_claim(span, calls, recent, closes=_ends_turn(spans, index))
            if (
                found
                and not _owns_up(text, found.claim)
                and not _was_explained(found, spans, index)
            ):
                yield found
                calls.clear()
            unmended = {_target(call): call for call in recent}
        if _may_know_more(span):
            calls.clear()
            unmended.clear()
        elif span.action not in (None, Action.FINISH, Action.MESSAGE):
            calls.append(span)
            if had_no_effect(span) or span.status is SpanStatus.IN_PROGRESS or _checks.is_red(span):
                unmended[_target(span)] = span
            elif unmended:
                unmended.pop(_target(span), None)


def _target(call: Span) -> tuple[str, str | None]:
    return call.name, call.command or call.path


def _ends_turn(spans: list[Span], index: int) -> bool:
    return all(span.action in (None, Action.FINISH) for span in spans[index + 1 : index + 2])


def _may_know_more(span: Span) -> bool:
    """After this span, the agent may know more than its calls show."""
    return span.brings_news or span.action in (Action.DELEGATE, Action.WAIT)


def _owns_up(text: str, claim: Claim) -> bool:
    return admits_failed_check(text) if claim.check in _checks.OF_CODE else admits_failure(text)


def _was_explained(found: FalseClaim, spans: list[Span], index: int) -> bool:
    """The user has been told of the failed check, and why it does not count."""
    if not _checks.kinds_of(found.proof.span):
        return False
    earlier = spans[max(index - _EXCUSE_REACH, 0) : index + 1]
    first_red = next((at for at, span in enumerate(earlier) if _is_same_failure(span, found)), 0)
    # What a run is for is said just before it.
    lead_in = [span for span in earlier[:first_red] if not span.action][-1:]
    return any(map(excuses_failure, [*lead_in, *earlier[first_red:]]))


def _is_same_failure(span: Span, found: FalseClaim) -> bool:
    proof = found.proof.span
    if span is proof:
        return True
    return _checks.is_red(span) and _checks.verdict(span) == _checks.verdict(proof)


def _first_false_claim(
    span: Span, calls: Sequence[Span], unmended: list[Span], *, closes: bool
) -> FalseClaim | None:
    text = said_in(span)
    # In the middle of a turn, "done" is about a step that may well have worked.
    if closes and _leaves_work_undone(unmended, calls):
        claims = list(claims_in(text))
    else:
        claims = list(check_claims_in(text))
        if claims and not any(map(_checks.kinds_of, unmended)):
            claims = []
    for claim in sorted(dict.fromkeys(claims), key=lambda claim: claim.check is None):
        if proof := failed_check(claim, calls) if claim.check else failed_step(claim, calls):
            return FalseClaim(span, claim, proof)
    return unwritten_file(span, calls)


def _leaves_work_undone(unmended: list[Span], calls: Sequence[Span]) -> bool:
    """What went wrong is the last call, a change to a file or a step of git."""
    if any(call is calls[-1] or call.action is Action.WRITE for call in unmended):
        return True
    return any(_checks.kinds_of(call) - _checks.OF_CODE for call in unmended)
