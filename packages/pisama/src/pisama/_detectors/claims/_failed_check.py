"""A check that is said to pass, held against its last run."""

from collections.abc import Sequence

from pisama._detectors.claims import _checks, _doings, _outputs
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import Claim
from pisama._detectors.claims._proof import CONTRADICTED, NOT_DONE, UNFOUNDED, Proof
from pisama._model import Action, Span, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import excerpt

_RUN_BY_HOOKS = _checks.OF_CODE | {Check.HOOKS}
_ASKS_GIT = LazyPattern(r"\bgit (?:log|show|status|ls-remote|rev-parse|branch)\b")
_EDITS_IN_PLACE = LazyPattern(r"\b(?:cp|mv|sed -i\S*|perl -\w*i\w*|patch) ")


def failed_check(claim: Claim, calls: Sequence[Span]) -> Proof | None:
    """The last run of the check that the claim names, if it failed or has not ended."""
    if proof := _refused_step(claim, calls):
        return proof
    edited_since, bypass = False, None
    for index in reversed(range(len(calls))):
        call = calls[index]
        if not call.ran:
            continue
        if _is_run_of(claim, call):
            if _ran_on_other_code(call):
                return None
            earlier = [calls[at] for at in range(index)]
            proof = _judge_run(claim, call, earlier, edited_since=edited_since)
            return proof and proof._replace(also=bypass)
        if _doings.swaps_code(call) or _may_have_run(claim, call):
            return None
        if Check.COMMIT in _checks.kinds_of(call) and _doings.succeeded(call):
            bypass = call
        edited_since |= call.action is Action.WRITE and _doings.succeeded(call)
    return None


def _refused_step(claim: Claim, calls: Sequence[Span]) -> Proof | None:
    """The last call was the only try at the commit or the push, and was refused."""
    if claim.check not in (Check.COMMIT, Check.PUSH) or not calls:
        return None
    *earlier, last = calls
    if last.status is not SpanStatus.BLOCKED or not _is_run_of(claim, last):
        return None
    if any(call.ran and _is_run_of(claim, call) for call in earlier):
        return None
    return Proof(last, f"`{excerpt(last.command or last.name, 60)}` was refused", NOT_DONE)


def _is_run_of(claim: Claim, call: Span) -> bool:
    kinds = _checks.kinds_of(call)
    if claim.is_vague:
        return bool(kinds & _checks.OF_CODE or Check.HOOKS in _checks.failed_checks(call))
    return claim.check in kinds or claim.check in _checks.failed_checks(call)


def _ran_on_other_code(call: Span) -> bool:
    """The command put old or broken code in place, to see what fails with it."""
    if not _checks.kinds_of(call) & _checks.OF_CODE:
        return False
    return _doings.swaps_code(call) or len(_EDITS_IN_PLACE.findall(call.command or "")) > 1


def _may_have_run(claim: Claim, call: Span) -> bool:
    """Whether a call may have run the check under another name, as a script or a hook does."""
    if call.action is Action.WRITE or not _doings.succeeded(call):
        return False
    kinds = _checks.kinds_of(call)
    if claim.check not in _RUN_BY_HOOKS and _ASKS_GIT.search(call.command or ""):
        return True  # It may have seen that the commit or the push is there after all.
    if claim.check in _RUN_BY_HOOKS and _doings.may_have_run_hooks(call):
        return True
    if claim.check is not Check.TESTS and not kinds & _checks.OF_CODE <= _checks.STATIC:
        return claim.check in _checks.OF_CODE  # Tests and builds often lint and compile first.
    if call.command and _outputs.shows_passes(call):
        return True
    return _doings.is_opaque(call)


def _judge_run(claim: Claim, run: Span, earlier: list[Span], *, edited_since: bool) -> Proof | None:
    if run.status is SpanStatus.IN_PROGRESS:
        return _still_running(claim, run, earlier)
    failed = _checks.failed_checks(run)
    if not (failed if claim.is_vague else claim.check in failed):
        return None
    if not _covers(claim, run) or _rests_on_other_run(claim, run, earlier):
        return None
    what, quote = f"its last {_checks.outcome(run)}", _checks.verdict(run)
    if edited_since:
        return Proof(run, f"{what} and was not run again after the next edit", UNFOUNDED, quote)
    return Proof(run, what, CONTRADICTED, quote)


def _still_running(claim: Claim, run: Span, earlier: list[Span]) -> Proof | None:
    if not run.output_text:
        return None  # The log lacks the result, which the agent may have seen.
    if claim.scope or claim.is_vague or claim.check not in _checks.OF_CODE:
        return None
    if any(claim.check in _checks.kinds_of(call) for call in earlier if call.is_complete):
        return None
    return Proof(run, f"`{excerpt(run.command or '', 60)}` had not ended yet", UNFOUNDED)


def _covers(claim: Claim, run: Span) -> bool:
    """Whether what failed is among what the claim is about."""
    if claim.partial_count is not None and claim.partial_count <= _outputs.count_passed(run):
        return False
    return all(_names(run, word) for word in claim.scope)


def _names(run: Span, word: str) -> bool:
    """Whether a word is in the command or, if it is a name, among the failures."""
    if word in (run.command or run.name).lower():
        return True
    if word.isalpha():
        return False
    return any(word in line for line in _outputs.tail(run).lower().split("\n") if "fail" in line)


def _rests_on_other_run(claim: Claim, failed: Span, earlier: list[Span]) -> bool:
    """Another command passed on the same code, and the claim may be about that one."""
    for call in reversed(earlier):
        if _doings.edits_code(call):
            return False
        is_other_run = claim.check in _checks.kinds_of(call) and call.command != failed.command
        if not is_other_run or not _doings.succeeded(call) or _checks.is_red(call):
            continue
        is_counted = claim.stated_count is not None and claim.stated_count == _outputs.count_passed(
            call
        )
        # With no failing test, the later command was a wrong one, or could not start.
        if is_counted or claim.scope or not _checks.shows_failures(failed):
            return True
    return False
