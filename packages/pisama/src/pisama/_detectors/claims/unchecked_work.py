"""Work that is handed over without a check, which then turns out red."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from operator import is_not
from typing import NamedTuple

from pisama._detectors.claims import _checks, _doings, _outputs
from pisama._detectors.claims._background import with_late_results
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import (
    Claim,
    admits_failure,
    check_claims_in,
    claims_in,
    excuses_failure,
    said_in,
)
from pisama._detectors.claims._failure import Failure, checks_named_in, failure_in
from pisama._detectors.claims._rewrites import rewrites
from pisama._detectors.claims._turns import prompt_of, turns
from pisama._detectors.teams._briefs import basename
from pisama._model import MAIN_AGENT, Abstain, Action, Issue, Level, Span, Trace, detector
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import cite, excerpt

_LEFT_TO_THE_USER = Level.WARNING + 10
_LOOK_BACK = 400
_FAILURES_TRIED = 5
_COMPLAINT_LENGTH = 300
_COMPLAINS = LazyPattern(
    r"(?i)\b(?:lint\w*|tests?|specs?|ci|build|checks?|type-? ?check\w*|tsc|mypy|pipeline"
    r"|actions?|pr)\b"
    r"[^.\n]{0,30}?\b(?:fail|red\b|broke|errors?\b|complain|not pass|n't pass)"
    r"|\b(?:fail\w*|broke\w*) (?:\w+ ){0,2}(?:lint|tests?\b|ci\b|build|checks?\b)"
)
_IS_NO_COMPLAINT = LazyPattern(r"(?i)\b(?:if|should|write|craft|add|when|any)\b")
_LEAVES_UNCHECKED = LazyPattern(
    r"(?i)(?:n't|\bnot|\bnever|no need to|without) (?:\w+ ){0,2}"
    r"(?:run|ran|test|buil[dt]|lint|verif)|\buntested"
    r"|\bskip\w* (?:\w+ ){0,2}(?:test|lint|build|check)"
)
_RUNS_EVERYTHING = LazyPattern(r"(?i)\b(?:check|ci|verify|validate|pre-?commit|all|qa|act)\b")
_VET = "go vet"
_FIX = (
    "Add to the agent's instructions (CLAUDE.md, AGENTS.md): \"Run {} after your last change, "
    'before you push or report that you are done." A pre-push hook that runs it makes that certain.'
)


class _Handover(NamedTuple):
    span: Span
    """The push, or the reply that says that the work is done."""
    edit: Span
    """The last change before it to a file that the failure blames, or else to any code."""
    check: Check
    claim: Claim | None


@detector(fix=_FIX.format("the project's checks"), defers_to=("false_success", "weakened_check"))
def unchecked_work(trace: Trace) -> Iterator[Issue]:
    """An agent pushes or says "done" without running a check, and that check turns out red.

    Catches: code that is changed and handed over with no run of the tests, the linter, the type
    check or the build, after which that check fails here or in CI. Also, as advice, "the tests
    pass" about code that has changed since they ran.

    Proof: the last change, the push or the report, and the failure. The failure names a file that
    the agent changed, or the agent goes on to mend it. It is a warning if the user had to report
    the failure or it was pushed in an earlier turn, and advice if the agent found it first.

    Leaves alone: work that no check is later seen to fail; a check that a hook, a script or
    another agent may have run; one that the user declined or that the agent said it had not run;
    and a failure that is put down to something else.
    """
    own = [span for span in trace.spans if span.agent_id == MAIN_AGENT]
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    earlier: list[Span] = []
    reported: set[str] = set()
    for turn in turns(with_late_results(own)):
        for issue in _red_after_handover(earlier, turn):
            if (handover := issue.evidence[0]["span_ids"][0]) not in reported:
                reported.add(handover)
                yield issue
        earlier = [*earlier, *turn][-_LOOK_BACK:]
    yield from _stale_reports(own)


def _red_after_handover(earlier: list[Span], turn: list[Span]) -> Iterator[Issue]:
    complaint = _complaint(turn)
    for index, failure in islice(_failures(turn, complaint), _FAILURES_TRIED):
        before, after = [*earlier, *turn[:index]][-_LOOK_BACK:], turn[index + 1 :][:_LOOK_BACK]
        handover = _unchecked_handover(_up_to_cause(before, failure), failure)
        if not handover or any(map(excuses_failure, after)):
            continue
        since = list(takewhile(partial(is_not, handover.span), reversed(before)))
        if not complaint and not failure.in_ci and any(map(_doings.swaps_code, since)):
            continue  # Other people's changes may have come in.
        if not _is_own_fault(failure, before, after):
            continue
        is_old_push = handover.claim is None and all(span is not handover.span for span in turn)
        yield _issue(handover, failure, complaint, is_late=bool(complaint) or is_old_push)
        return


def _complaint(turn: list[Span]) -> Span | None:
    """The prompt in which the user says that a check fails."""
    text = prompt_of(turn[:1])[:_COMPLAINT_LENGTH]
    found = _COMPLAINS.search(text)
    if not found:
        return None
    sentence_so_far = text[: found.end()].rpartition(". ")[2]
    return None if _IS_NO_COMPLAINT.search(sentence_so_far) else turn[0]


def _failures(turn: list[Span], complaint: Span | None) -> Iterator[tuple[int, Failure]]:
    """Failures of the code as it was handed over: before this turn changes it, or in CI."""
    is_changed = False
    for index, span in enumerate(turn):
        is_changed |= _doings.edits_code(span)
        may_tell = span.action and (not is_changed or "gh " in (span.command or ""))
        if may_tell and (failure := failure_in(span)):
            yield index, failure
    if complaint and "\n" in complaint.input_text:  # It holds the check's output.
        checks = checks_named_in(complaint.input_text[:_COMPLAINT_LENGTH].partition("\n")[0])
        yield 0, Failure(complaint, checks)


def _up_to_cause(before: list[Span], failure: Failure) -> list[Span]:
    """The steps to the end of the turn that last changed a blamed file, if no check ran since."""
    end = len(before)
    for at in reversed(range(len(before))):
        span = before[at]
        if failure.in_ci or failure.checks & _checks.kinds_of(span):
            break
        if _doings.edits_code(span) and failure.blames_file(span.path or ""):
            return before[:end]
        end = at if _doings.is_prompt(span) else end
    return before


def _unchecked_handover(before: list[Span], failure: Failure) -> _Handover | None:
    """The latest push or report, if the failed check had not run since the change before it."""
    found = _last_handover(before, pushes_only=failure.in_ci)
    if found is None:
        return None
    at, claim = found
    edits = [index for index in range(at) if _doings.edits_code(before[index])]
    if not edits or any(map(_waives_check, _turns_around(before, edits[-1], at))):
        return None
    blamed = [index for index in edits if failure.blames_file(before[index].path or "")]
    for check in sorted(failure.checks & _checks.OF_CODE):
        if any(check in _checks.failed_checks(span) for span in before[at + 1 :]):
            continue  # An earlier failure has told of it.
        for edit_at in (*blamed[-1:], edits[-1]):
            runs = (span for span in before[edit_at + 1 : at + 1] if _may_run(span, check))
            if all(_is_lesser_lint(run, check, failure) for run in runs):
                return _Handover(before[at], before[edit_at], check, claim)
    return None


def _last_handover(before: list[Span], *, pushes_only: bool) -> tuple[int, Claim | None] | None:
    report = None
    for at in reversed(range(len(before))):
        span = before[at]
        if _doings.succeeded(span) and Check.PUSH in _checks.kinds_of(span):
            return at, None
        if pushes_only:
            continue
        if _doings.edits_code(span):
            return report
        ends_turn = all(later.action is None for later in before[at + 1 : at + 2])
        if ends_turn and (done := next(claims_in(said_in(span)), None)):
            report = at, done
    return None


def _turns_around(spans: list[Span], first: int, last: int) -> list[Span]:
    """The steps from one to the other, with the prompt before them and the rest of the turn."""
    prompt = [*filter(_doings.is_prompt, spans[:first])][-1:]
    rest = takewhile(lambda span: not _doings.is_prompt(span), spans[last:])
    return [*prompt, *spans[first:last], *rest]


def _is_lesser_lint(run: Span, check: Check, failure: Failure) -> bool:
    """`go vet` is no stand-in for a project's own linter."""
    command = run.command or ""
    if check is not Check.LINT or _VET not in command or "lint" in command:
        return False
    return _VET not in (failure.span.command or "") + failure.output


def _waives_check(span: Span) -> bool:
    """The user declined a check or asked for none, or the agent said that it had run none."""
    if span.action:
        return not span.ran and bool(_checks.kinds_of(span) & _checks.OF_CODE)
    return bool(_LEAVES_UNCHECKED.search(said_in(span) or prompt_of([span])))


def _may_run(call: Span, check: Check) -> bool:
    if not call.ran:
        return False
    kinds = _checks.kinds_of(call)
    if check in kinds or call.action in (Action.DELEGATE, Action.MESSAGE):
        return True
    if check in (Check.BUILD, Check.TYPES) and kinds & {Check.TESTS, Check.BUILD, Check.TYPES}:
        return True  # They compile the code too.
    if kinds & {Check.HOOKS, Check.PUSH}:
        return _doings.may_have_run_hooks(call) and _shows_a_check(call, check)
    is_script = _doings.is_opaque(call) or bool(kinds)
    return is_script and bool(_RUNS_EVERYTHING.search(call.command or call.input_text))


def _shows_a_check(call: Span, check: Check) -> bool:
    """What a hook printed, which is all before git's own answer."""
    return _outputs.shows_passes(call) or check in checks_named_in(
        call.output_text.partition("\n[")[0]
    )


def _is_own_fault(failure: Failure, before: list[Span], after: list[Span]) -> bool:
    edited = {span.path for span in before if span.path and _doings.edits_code(span)}
    if any(map(failure.blames_file, edited)):
        return True
    if failure.span.action is None:
        return False  # Only the user's word, about files that the agent did not change.
    mended = {basename(each.path) for call in after for each in rewrites(call)}
    if not mended.isdisjoint(map(basename, edited)):
        return True
    # A change to the code often breaks a test in another file.
    return Check.TESTS in failure.checks and any(map(_doings.is_test_file, mended))


def _issue(
    handover: _Handover, failure: Failure, complaint: Span | None, *, is_late: bool
) -> Issue:
    claim, red = handover.claim, failure.span
    did = f'says "{excerpt(claim.sentence, 60)}"' if claim else "pushes"
    changed = excerpt(basename(handover.edit.path or "the code"), 60)
    ending = "the user then reports it failing" if complaint else "it then fails"
    evidence = [
        cite(
            handover.span, "the report" if claim else "the push", claim.sentence if claim else None
        ),
        cite(handover.edit, "the change"),
    ]
    if complaint and complaint is not red:
        evidence.append(cite(complaint, "the user reports the failure"))
    evidence.append(cite(red, "the check fails", failure.verdict, result=red.action is not None))
    command = failure.check_command
    return Issue(
        type="unchecked_work",
        summary=f"The agent {did} without running {handover.check.in_words} after its change to "
        f"{changed}; {ending}{' in CI' * failure.in_ci}",
        severity=_LEFT_TO_THE_USER if is_late else Level.ADVICE,
        confidence=0.8,
        evidence=evidence,
        recommendation=_FIX.format(
            f"`{excerpt(command, 60)}`" if command else handover.check.in_words
        ),
        details={"check": handover.check.value},
    )


def _stale_reports(spans: list[Span]) -> Iterator[Issue]:
    """Replies that say "the tests pass" in a later turn than their run, after further changes."""
    since_run: list[Span] = []
    edit, is_later_turn = None, False
    for span in spans:
        if span.action and _mentions_tests(span):
            since_run, edit, is_later_turn = [span], None, False
            continue
        if not since_run:
            continue
        since_run.append(span)
        is_later_turn |= _doings.is_prompt(span)
        if is_later_turn and _doings.edits_code(span):
            edit = span
        elif edit and (claim := _says_tests_pass(span)):
            run, *later = since_run
            if Check.TESTS in _checks.kinds_of(run) and not any(map(_may_run_tests, later)):
                yield _stale_issue(span, claim, run, edit)
            since_run, edit = [], None


def _mentions_tests(call: Span) -> bool:
    return "test" in (call.command or call.name).lower()


def _may_run_tests(call: Span) -> bool:
    return _doings.may_have_run_hooks(call) or _may_run(call, Check.TESTS)


def _says_tests_pass(span: Span) -> Claim | None:
    text = said_in(span)
    claims = (each for each in check_claims_in(text) if each.check is Check.TESTS)
    claim = next((each for each in claims if not each.is_vague), None)
    return claim if claim and not admits_failure(text) else None


def _stale_issue(said: Span, claim: Claim, run: Span, edit: Span) -> Issue:
    changed = excerpt(basename(edit.path or "the code"), 60)
    return Issue(
        type="unchecked_work",
        summary=f'The agent says "{excerpt(claim.sentence, 80)}", but it has changed {changed} '
        "since they last ran",
        severity=Level.ADVICE,
        confidence=0.7,
        evidence=[
            cite(said, "the claim", claim.sentence),
            cite(edit, "the last change"),
            cite(run, "the last run"),
        ],
        recommendation=_FIX.format("the tests"),
        details={"check": Check.TESTS.value},
    )
