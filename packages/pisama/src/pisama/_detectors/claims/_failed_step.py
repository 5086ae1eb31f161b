"""A change or an action that is said to be made, held against the call that failed to make it."""

from collections.abc import Sequence
from itertools import islice

from pisama._detectors.claims import _checks, _doings
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import Claim, claims_in, flat_statements, said_in, topics
from pisama._detectors.claims._proof import NOT_DONE, FalseClaim, Proof
from pisama._detectors.teams._briefs import basename
from pisama._model import Action, Span, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._model.tools import LOOKING, looks_up_or_plans
from pisama._text.evidence import describe, excerpt
from pisama._text.words import words

_WRITTEN = LazyPattern(
    r"(?i)\b(?:the|this|that|my) (?:file|write|edit|change) (?:was|is|has been|got|did get) "
    r"(?:\w+ly |still )?(?:written|saved|created|applied|updated|made)\b"
    r"|\b(?:write|edit) (?:still )?(?:went through|succeeded)|^file (?:written|saved|created)"
)
_DEEDS = (
    "deploy migrate publish release install upload merge cancel book send refund exchange return"
    " transfer delete create update modify save insert schedule restart apply close"
)
"""The verbs by which a call and a claim can be known to be about the same act."""
_SAME_DEED = {"rm": "delete", "removed": "delete", "remove": "delete", "sent": "send"}
_STEM = 4
_COMMAND_START = 80
_LIKE_CALLS = 5


def had_no_effect(call: Span) -> bool:
    if call.action in LOOKING:
        return False
    return call.failed or call.status is SpanStatus.BLOCKED


def unwritten_file(said: Span, calls: Sequence[Span]) -> FalseClaim | None:
    """A write is refused, and the next words say that it was made."""
    if not calls or calls[-1].action is not Action.WRITE or not had_no_effect(write := calls[-1]):
        return None
    text = said_in(said)
    claims = [Claim(None, each) for each in flat_statements(text) if _WRITTEN.search(each)]
    claims += [each for each in claims_in(text) if _claims_file(each, write, _worked(calls))]
    return FalseClaim(said, claims[0], _refusal(write)) if claims else None


def failed_step(claim: Claim, calls: Sequence[Span]) -> Proof | None:
    """A refused edit of the file that the claim names, or a last call that the claim is about."""
    worked = _worked(calls)
    if calls and _claims_last_call(claim, calls[-1], worked):
        return Proof(calls[-1], _checks.outcome(calls[-1]), NOT_DONE)
    for index in reversed(range(len(calls))):
        write = calls[index]
        if write.action is not Action.WRITE or not had_no_effect(write):
            continue
        changed_nothing = not worked and write is calls[-1]
        if changed_nothing or _claims_file(claim, write, calls):
            later = islice(calls, index, None)
            return None if any(map(_may_have_written, later)) else _refusal(write)
    return None


def _worked(calls: Sequence[Span]) -> list[Span]:
    return [call for call in calls if _doings.succeeded(call) and call.action not in LOOKING]


def _may_have_written(call: Span) -> bool:
    return _doings.succeeded(call) and _doings.is_opaque(call)


def _refusal(write: Span) -> Proof:
    ending = "was refused" if write.status is SpanStatus.BLOCKED else "failed"
    name, reason = excerpt(basename(write.path or "the file"), 60), excerpt(write.output_text, 80)
    return Proof(write, f"its write to {name} {ending} with `{reason}`", NOT_DONE)


def _claims_file(claim: Claim, write: Span, calls: Sequence[Span]) -> bool:
    """Whether the claim names the file, and no other call can have given it that content."""
    name = basename(write.path or "")
    if claim.check or not name or name not in claim.sentence:
        return False
    has_passed_write = False
    for call in calls:
        has_passed_write |= call is write
        # After an error, a look at the file may show that the change is there already.
        counts = call.action not in LOOKING or has_passed_write
        if counts and _doings.succeeded(call) and name in describe(call):
            return False
    return True


def _claims_last_call(claim: Claim, call: Span, worked: list[Span]) -> bool:
    if _checks.is_red(call):
        is_broken = (
            _checks.kinds_of(call) & _checks.failed_checks(call) & {Check.TESTS, Check.BUILD}
        )
        return bool(is_broken and worked) and claim.says_solved
    if call.action is Action.WRITE or not had_no_effect(call):
        return False
    if _checks.kinds_of(call) or not _acts(call):
        return False
    step = call.command[:_COMMAND_START] if call.command else call.name.rpartition("__")[2]
    if any(topics(other.command or other.name) & topics(step) for other in worked[-_LIKE_CALLS:]):
        return False  # The claim may be about a like call that succeeded.
    if not (deeds := _deeds_in(step)):
        return False
    if not worked:
        return claim.is_bare or bool(deeds & _deeds_in(claim.sentence))
    names_object = topics(claim.sentence) & topics(step)
    return bool(names_object and deeds & _deeds_in(claim.sentence))


def _deeds_in(text: str) -> set[str]:
    stems = {_SAME_DEED.get(word, word)[:_STEM] for word in words(text)}
    return {deed for deed in _DEEDS.split() if deed[:_STEM] in stems}


def _acts(call: Span) -> bool:
    """Whether the call was to change something, and surely did not."""
    from pisama._shell import simple_commands
    from pisama._shell.effects import only_reads

    if not call.command:
        return not looks_up_or_plans(call.name)
    commands = [each for each in simple_commands(call.command) if each.name != "cd"]
    if call.failed and len(commands) > 1:
        return False  # One of the others may have set the exit code.
    return not only_reads(call.command)
