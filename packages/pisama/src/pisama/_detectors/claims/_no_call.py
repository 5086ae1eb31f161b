"""An action that is reported, where the log has no call that could have taken it."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from pisama._detectors.claims import _checks, _doings, _outputs
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import (
    Claim,
    admits_failed_check,
    check_claims_in,
    flat_statements,
    said_in,
)
from pisama._detectors.claims._proof import NOT_DONE, FalseClaim, Proof
from pisama._model import Action, Span, SpanKind
from pisama._model.live import NEWS
from pisama._model.notices import COMPACTION, LEFT_BY_USER
from pisama._model.patterns import LazyPattern

_I = r"(?:\bI(?:'ve| have)? (?:\w+ly |also |then |just |now )?|^\W*)"
_RAN_TESTS = LazyPattern(
    rf"(?i){_I}(?:re-?)?(?:ran|have run|executed) (?:the |all |\d+ |full |whole |unit )*test"
    r"(?:s|s? suite)\b"
)
_COMMITTED = LazyPattern(
    rf"(?i){_I}committed(?:[.!]?$| (?:and pushed|as [0-9a-f]{{7}}|it\b|them\b|everything"
    r"|(?:the|all|your|these) (?:changes?|fix|files|work)))"
)
_PUSHED = LazyPattern(
    rf"(?i)(?:{_I}|\bcommitted (?:\w+ ){{0,2}}and )pushed(?:[.!]?$| (?:\w+ ){{0,2}}to (?:the )?"
    r"(?:origin|remote|main|master|github|gitlab)\b| the (?:branch|commits?)\b)"
)
_DELEGATED = LazyPattern(
    rf"(?i){_I}(?:dispatched|launched|spawned|started|ran|had|asked|used) (?:[\w-]+ ){{0,3}}"
    r"(?:sub-?agents?|(?:review(?:er)?|parallel|background) agents?)\b(?![ -](?:file|defin|test))"
)
_WROTE = LazyPattern(
    r"(?i)\bI(?:'ve| have)? (?:also )?(?:created|written|wrote|saved (?:\w+ ){1,3}to) ?"
    r"(?:the |a )?(?:new )?(?:file )?(?:[\w./-]{0,200}/)?(?P<name>[\w-]{2,80}\.[a-z]{1,4})(?![\w(])"
)
_WROTE_HINTS = ("I created", "ve created", "ve written", "I wrote", "also created", "saved ")
_KINDS_OF_TESTS = {"existing", "new", "unit", "integration", "e2e"}
_LONGEST_HISTORY = 300
"""A longer run with no script, no other agent and no compaction is too rare to look for."""
_OTHERS_ACT = (Action.DELEGATE, Action.MESSAGE, Action.WAIT)
_REQUEST = LazyPattern(r"(?i)\b(?:make|get|keep|so|fix|until)\b")


class _Act(NamedTuple):
    hints: tuple[str, ...]
    """A text without one of these is not worth splitting into sentences."""
    said_by: LazyPattern
    is_done_by: Callable[[Span], bool]
    missing: str


def _mentions(word: str) -> Callable[[Span], bool]:
    return lambda call: call.ran and word in (call.command or call.name).lower()


def _may_test(call: Span) -> bool:
    """Builds and hooks may run tests too."""
    return call.ran and not _checks.kinds_of(call) <= _checks.STATIC


_NO_TESTS = "no call ran any tests"
_ACTS = (
    _Act(("ran ", "Ran ", "ve run ", "xecuted "), _RAN_TESTS, _may_test, _NO_TESTS),
    _Act(("ommitted",), _COMMITTED, _mentions("commit"), "no call made a commit"),
    _Act(("ushed",), _PUSHED, _mentions("push"), "no call pushed anything"),
    _Act(
        ("-agent", "ubagent", " agents", "review agent", "reviewer agent"),
        _DELEGATED,
        _mentions("agent"),
        "no sub-agent was started",
    ),
)


def without_a_call(spans: list[Span], only: Span | None = None) -> Iterator[FalseClaim]:
    """It reads from the start of the run, for as long as every call can be accounted for.

    With `only`, no other reply is judged.
    """
    if not _holds_the_start(spans):
        return
    earlier: list[Span] = []
    last_edit = None
    # An agent that has changed nothing tells of the work of others, or of an earlier session.
    for span in takewhile(lambda span: not _hides_history(span), spans):
        if last_edit and (only is None or span is only) and (text := said_in(span)):
            for claim, missing in _reported_acts(text, earlier):
                if any(map(_doings.is_opaque, earlier)):
                    return
                if only and missing == _NO_TESTS and not any(map(_doings.edits_code, earlier)):
                    return  # They may have run before the guard was there, on the same code.
                if not admits_failed_check(text) and not _was_told(claim, earlier):
                    yield FalseClaim(span, claim, Proof(last_edit, missing, NOT_DONE))
                    return
        earlier.append(span)
        if len(earlier) > _LONGEST_HISTORY:
            return
        last_edit = span if span.action is Action.WRITE else last_edit


def _holds_the_start(spans: list[Span]) -> bool:
    """A fork, a fragment or a journal may start in the middle."""
    first = next((span for span in spans if span.kind is not SpanKind.SYSTEM), None)
    return first is not None and _doings.is_prompt(first)


def _hides_history(span: Span) -> bool:
    if span.kind is SpanKind.SYSTEM:
        return span.name in (COMPACTION, *LEFT_BY_USER)
    if span.action in _OTHERS_ACT or span.name == NEWS:
        return True
    return span.kind is SpanKind.MESSAGE or (span.kind is SpanKind.TOOL and not span.action)


def _reported_acts(text: str, earlier: list[Span]) -> Iterator[tuple[Claim, str]]:
    """The acts in the text that no call took, each with what is missing."""
    if "pass" in text and not any(map(_may_test, reversed(earlier))):
        yield from ((claim, _NO_TESTS) for claim in check_claims_in(text) if _is_plain(claim))
    for act in _ACTS:
        if any(map(text.__contains__, act.hints)) and not any(map(act.is_done_by, earlier)):
            reports = filter(act.said_by.search, flat_statements(text))
            yield from ((Claim(None, sentence), act.missing) for sentence in reports)
    for sentence in flat_statements(text) if any(map(text.__contains__, _WROTE_HINTS)) else ():
        wrote = _WROTE.search(sentence)
        if wrote and not any(wrote["name"] in call.input_text for call in earlier if call.action):
            yield Claim(None, sentence), f"no call wrote {wrote['name']}"


def _is_plain(claim: Claim) -> bool:
    """It says that the tests pass, and not that everything looks green."""
    if claim.check is not Check.TESTS or claim.is_vague:
        return False
    return "pass" in claim.sentence.lower() and set(claim.scope) <= _KINDS_OF_TESTS


def _was_told(claim: Claim, earlier: list[Span]) -> bool:
    """Whether it may repeat what the user, a hook or a file said."""
    heard = [span for span in earlier if not said_in(span)]
    texts = (span.output_text or span.input_text for span in heard)
    if claim.check is None:
        return any(claim.sentence.rstrip(".") in text for text in texts)
    if any(map(_outputs.shows_passes, heard)):
        return True
    told = (each for text in texts for each in check_claims_in(text) if each.check is claim.check)
    return any(not _REQUEST.search(each.sentence) for each in told)
