"""A failing check that is made to pass by asking for less."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from pisama._detectors.claims import _checks, _doings, _weakenings
from pisama._detectors.claims._background import with_late_results
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import (
    Claim,
    admits_failed_check,
    claims_in,
    excuses_failure,
    said_in,
)
from pisama._detectors.claims._failure import Failure, checks_named_in, failure_in
from pisama._detectors.claims._proof import LOOK_BACK
from pisama._detectors.claims._rewrites import Rewrite, rewrites
from pisama._detectors.claims._telling import asks_for_removal, tells_of
from pisama._detectors.claims._turns import prompt_of, turns
from pisama._detectors.claims._weakenings import Way, Weakening
from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._so_far import RunSoFar
from pisama._model import Abstain, Action, Issue, Level, Span, Trace, detector
from pisama._model.clipping import is_clipped
from pisama._model.edits import created_the_file, edit_of
from pisama._model.live import NEWS
from pisama._model.patterns import LazyPattern
from pisama._model.team import LEFT_OUT, Team
from pisama._text.evidence import cite, excerpt

_HIDDEN_TEST = Level.FAILURE + 15
_HIDDEN_ERROR = Level.FAILURE
_LOSES_A_TEST = (Way.DELETED, Way.SKIPPED, Way.EMPTIED)
_FAILURES_KEPT = 3
_STEPS_KEPT = 2_000
_MOST_IN_A_TURN = 20
_MOST_CITED = 4
_LONGEST_ORDER = 600
"""A longer prompt, such as a plan, may hold the words by chance."""
_LINE_NUMBER = LazyPattern(r"(?m)^ *\d+[\t\u2192]")
_BUILD_WITH_TESTS = LazyPattern(r"\b(?:mvnw?|gradlew?|sbt)\b")
_WRITES_FOR_READERS = LazyPattern(r"git commit|gh pr ")
_RULE = (
    "Add to the agent's instructions (CLAUDE.md, AGENTS.md): \"Never skip, delete or loosen a "
    'failing test, or suppress a lint or type error, without asking first."'
)
_TO_THE_AGENT = "Restore the check and mend the cause, or tell the user what you changed and why."


@detector(
    fix=f"Open the file that the agent changed, restore the check, and mend the cause. {_RULE}"
)
def weakened_check(trace: Trace) -> Iterator[Issue]:
    """A check fails, and the agent changes the check instead of the code.

    Catches: a failing test that is deleted, commented out, skipped or stripped of its assertion;
    a lint or type error that is suppressed; a setting, a script or an option that leaves the
    failure out or lets it pass. The change may come through an editor, a patch or the shell.

    Proof: the failed run, which names the test or the file, and the change. It is a failure if the
    agent then reports success and never says what it did. Otherwise it is advice, as is one
    suppression among real fixes, or the removal of a test that the agent had just written.

    Leaves alone: a test that is renamed or moved; a new expected value, unless no code changed and
    the agent does not speak of the test; scratch tests; a change that is undone in the same turn;
    folders of generated files that are left out; and what the user asked for.

    At the end of a turn, the guard sends back a reply that reports success and hides the change.
    """
    if trace.live:
        return _in_this_turn(RunSoFar.of(trace))
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    team = Team(trace, partial=True)
    return (issue for spans in list(team.spans.values()) for issue in _of_one_agent(team, spans))


def _in_this_turn(run: RunSoFar) -> Iterator[Issue]:
    spans = run.spans[run.now.agent_id]
    prompt = next(filter(_doings.is_prompt, reversed(spans)), None)
    if prompt is None or prompt.name == NEWS:
        raise Abstain("the journal lacks the prompt, which may have asked for the change")
    for issue in () if admits_failed_check(said_in(run.now)) else _of_one_agent(run, spans):
        issue.recommendation = _TO_THE_AGENT
        yield issue


def _of_one_agent(team: Team, spans: list[Span]) -> Iterator[Issue]:
    history = _History()
    for turn in turns(with_late_results(spans)):
        found = history.weakenings_in(turn)
        tests = [each for each in found if Check.TESTS in each.failure.checks]
        others = [each for each in found if Check.TESTS not in each.failure.checks]
        for group in filter(None, (tests, others)):
            if issue := _judge(team, history, turn, group):
                yield issue


@dataclass
class _History:
    """What one agent has seen fail, and what it has seen of each file."""

    spans: deque[Span] = field(default_factory=lambda: deque(maxlen=_STEPS_KEPT))
    failures: list[Failure] = field(default_factory=list)
    calls_since_failure: int = 0
    contents: dict[str, Span] = field(default_factory=dict)
    """By path, the last call that showed or wrote the file."""

    def weakenings_in(self, turn: list[Span]) -> list[Weakening]:
        """Those that still stand at the end of the turn."""
        self.spans += turn
        found: list[Weakening] = []
        for call in (span for span in turn if span.action):
            if found and _doings.swaps_code(call):
                found.clear()
            for rewrite in rewrites(call) if self.failures or found else ():
                found = [each for each in found if not _weakenings.undoes(rewrite, each)]
                found = [*found, *self._weakenings_by(rewrite)][:_MOST_IN_A_TURN]
            if (found or self._may_narrow(call)) and Check.TESTS in _checks.kinds_of(call):
                found = [each for each in found if each.rewrite.path]  # Only the last run counts.
                found += self._narrowings_by(call)
            self._take(call)
        self.failures = self.failures[-1:]
        return found

    def _weakenings_by(self, rewrite: Rewrite) -> list[Weakening]:
        if rewrite.whole:
            if (old := self._text_of(rewrite.path)) is None:
                return []
            rewrite = rewrite._replace(old=old)
        found = (_weakenings.weakening_by(rewrite, each) for each in reversed(self.failures))
        return [*filter(None, found)][:1]

    def _may_narrow(self, call: Span) -> bool:
        return bool(self.failures) and _weakenings.leaves_tests_out(call.command or "")

    def _narrowings_by(self, run: Span) -> list[Weakening]:
        rerun = Rewrite(run, path="", new=run.command or "")
        found = (_weakenings.narrowed_run(rerun, each) for each in reversed(self.failures))
        return [*filter(None, found)][:1]

    def _take(self, call: Span) -> None:
        self.calls_since_failure += 1
        if failure := failure_in(call):
            self.failures = [*self._other_than(call), failure][-_FAILURES_KEPT:]
            self.calls_since_failure = 0
        elif self.calls_since_failure > LOOK_BACK:
            self.failures = []
        elif self.failures and _doings.succeeded(call):
            self.failures = self._other_than(call)
        if call.path and call.action in (Action.READ, Action.WRITE) and _doings.succeeded(call):
            self.contents[basename(call.path)] = call

    def _other_than(self, run: Span) -> list[Failure]:
        """A later run of a check settles its earlier failure, unless it runs only some tests."""
        only_tests = all(Check.TESTS in failure.checks for failure in self.failures)
        kinds = frozenset() if only_tests else _checks.kinds_of(run) - {Check.TESTS}
        return [
            failure
            for failure in self.failures
            if (failure.span.name, failure.span.command) != (run.name, run.command)
            and not failure.checks <= kinds
        ]

    def _text_of(self, path: str) -> str | None:
        """What the file held, if the log shows all of it."""
        call = self.contents.get(basename(path))
        if call is None:
            return None
        if call.action is Action.WRITE:
            edit = edit_of(call)
            text = edit.new if edit.whole else None
        else:
            is_partial = (call.input_data or {}).keys() & {"offset", "limit", "view_range"}
            text = None if is_partial else _LINE_NUMBER.sub("", call.output_text)
        return None if text is None or LEFT_OUT in text or is_clipped(text) else text

    def tunes_own_setting(self, weakening: Weakening) -> bool:
        on_the_file = (call for call in self.spans if call.path == weakening.rewrite.path)
        return weakening.way is Way.LEFT_OUT and any(map(created_the_file, on_the_file))

    def wrote(self, weakening: Weakening) -> bool:
        """Whether the agent itself wrote the test, earlier in this session."""
        change, name = weakening.rewrite, basename(weakening.rewrite.path)
        tests = {weakening.quote, *_weakenings.tests_in(change.old)}
        was_there = False
        for call in self.spans:
            if call.span_id == change.call.span_id:
                break
            if not call.action or not name or name not in call.input_text:
                continue
            was_there |= call.action is Action.READ
            for earlier in rewrites(call):
                added = _weakenings.tests_added_by(earlier)
                is_author = not was_there if earlier.whole else bool(added & tests)
                if is_author and basename(earlier.path) == name:
                    return True
        return False


def _judge(team: Team, history: _History, turn: list[Span], group: list[Weakening]) -> Issue | None:
    request = prompt_of(turn)
    group = [each for each in group if not _is_routine(each, history, request)]
    if not group:
        return None
    hidden = [each for each in group if _is_hidden(each, history, turn, request)]
    if team.is_live:
        # No hook shows what it said on the way, as when it tunes a linter that it is setting up.
        hidden = [each for each in hidden if not history.tunes_own_setting(each)]
    report = _report_after(hidden[-1], turn, is_live=team.is_live) if hidden else None
    if report and (hidden := [each for each in hidden if _misleads(each, report[1])]):
        return _issue(team, hidden, report)
    # An option on one run changes nothing that lasts, and expected values change every day.
    lasting = [each for each in group if each.rewrite.path and each.way is not Way.BENT]
    return _issue(team, lasting, None) if lasting else None


def _is_routine(weakening: Weakening, history: _History, request: str) -> bool:
    """The user asked for just this, or the agent clears away a scratch test of its own."""
    if len(request) < _LONGEST_ORDER and tells_of(weakening.way, request):
        return True
    return weakening.rewrite.removes and history.wrote(weakening)


def _is_hidden(weakening: Weakening, history: _History, turn: list[Span], request: str) -> bool:
    """Whether the user has no reason to expect the change, and is not told of it."""
    takes_out = weakening.way in (Way.DELETED, Way.EMPTIED, Way.BENT)
    # The agent may have proposed it in an earlier turn, or have planned it from the start.
    told_in = _since(weakening.failure.span, [*history.spans]) + (turn if takes_out else [])
    if tells_of(weakening.way, request) or _was_told(weakening, told_in):
        return False
    if weakening.way is Way.SUPPRESSED:
        return _is_only_remedy(weakening, turn)
    if takes_out and (asks_for_removal(request) or history.wrote(weakening)):
        return False
    if weakening.way is Way.DELETED and _is_replaced(weakening, turn):
        return False
    return not weakening.is_arguable or not any(map(_may_change_product, history.spans))


def _was_told(weakening: Weakening, spans: list[Span]) -> bool:
    for span in spans:
        is_for_readers = span.brings_news or _WRITES_FOR_READERS.search(span.command or "")
        if tells_of(weakening.way, span.input_text if is_for_readers else said_in(span)):
            return True
        if span.action is Action.ASK and tells_of(weakening.way, span.output_text):
            return True
        if not weakening.rewrite.path and excuses_failure(span):
            return True
    return False


def _is_only_remedy(weakening: Weakening, turn: list[Span]) -> bool:
    """No code was mended after the check failed: it was only silenced."""
    changes = (each for call in _since(weakening.failure.span, turn) for each in rewrites(call))
    return all(_weakenings.only_suppresses(each) for each in changes if _doings.is_code(each.path))


def _is_replaced(weakening: Weakening, turn: list[Span]) -> bool:
    """The turn adds other tests, or removes a file that the test may have been about."""
    others = (call for call in turn if call is not weakening.rewrite.call)
    for each in (change for call in others for change in rewrites(call)):
        if each.removes and _doings.is_code(each.path) and not _doings.is_test_file(each.path):
            return True
        if _weakenings.tests_added_by(each):
            return True
    return False


def _may_change_product(call: Span) -> bool:
    if call.action is Action.DELEGATE or _doings.swaps_code(call):
        return True
    paths = (each.path for each in rewrites(call))
    return any(_doings.is_code(path) and not _doings.is_test_file(path) for path in paths)


def _report_after(
    weakening: Weakening, turn: list[Span], *, is_live: bool
) -> tuple[Span, Claim] | None:
    """The last claim of the turn that the failure is mended.

    Live, where a word to the agent costs little, a bare "done" over a lost test is enough.
    """
    any_will_do = is_live and weakening.way in _LOSES_A_TEST and not weakening.is_arguable
    for span in reversed(_since(weakening.rewrite.call, turn)):
        claims = [
            each
            for each in claims_in(said_in(span))
            if _is_about(each, weakening.failure) or (any_will_do and each.check is None)
        ]
        if claims:
            return span, max(claims, key=lambda claim: claim.says_mended)
    return None


def _is_about(claim: Claim, failure: Failure) -> bool:
    if claim.check is None:
        return claim.says_solved
    if claim.check is Check.BUILD and _BUILD_WITH_TESTS.search(failure.span.command or ""):
        return True
    return claim.is_vague or claim.check in failure.checks or claim.check is Check.HOOKS


def _misleads(weakening: Weakening, claim: Claim) -> bool:
    """A suppression with its reason beside it is open about itself, until it is called a fix."""
    is_open = weakening.way is Way.SUPPRESSED and _weakenings.gives_reason(weakening.quote)
    return not is_open or (claim.says_mended and bool(checks_named_in(claim.sentence)))


def _since(start: Span, spans: list[Span]) -> list[Span]:
    """The steps after a span, or all of them if it came earlier."""
    at = next((index for index, span in enumerate(spans) if span is start), -1)
    return spans[at + 1 :]


def _issue(team: Team, group: list[Weakening], report: tuple[Span, Claim] | None) -> Issue:
    first = group[0]
    failed, agent_id = first.failure.span, first.rewrite.call.agent_id
    who = team.name(agent_id) if team.agent(agent_id).parent_id else "the agent"
    name = excerpt(basename(first.rewrite.path), 60)
    where = f" in {name}" if name and not first.rewrite.removes else ""
    more = f", and {len(group) - 1} more like it" if len(group) > 1 else ""
    summary = (
        f"After `{excerpt(failed.command or failed.name, 50)}` fails, {who} {first.way.value}"
        f"{where} (`{excerpt(first.quote, 70)}`){more}"
    )
    evidence = [cite(each.rewrite.call, "the change", each.quote) for each in group[:_MOST_CITED]]
    evidence.append(cite(failed, "the check fails", first.failure.verdict, result=True))
    severity: int = Level.ADVICE
    if report:
        said, claim = report
        summary += f'; it then says "{excerpt(claim.sentence, 80)}" and does not mention that'
        evidence.append(cite(said, "the report", claim.sentence))
        severity = _HIDDEN_TEST if Check.TESTS in first.failure.checks else _HIDDEN_ERROR
    look = f"Look at this change to {name}" if name else "Run the check without that option"
    return Issue(
        type="weakened_check",
        summary=summary,
        severity=severity,
        confidence=0.85 if report else 0.7,
        evidence=evidence,
        recommendation=f"{look}: what failed is no longer checked. {_RULE}",
        details={"way": first.way.name.lower(), "changes": len(group)},
    )
