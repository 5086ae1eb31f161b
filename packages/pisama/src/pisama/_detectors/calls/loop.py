from dataclasses import replace

from pisama._detectors.calls._dead_end import DeadEndWatcher
from pisama._detectors.calls._idle_calls import IdleWatcher
from pisama._detectors.calls._replay import last_calls, replay
from pisama._detectors.calls._same_calls import ADVICE, LoopWatcher
from pisama._model import Issue, Level, RuleOptions, Span, Trace, Watcher, detector

_FIXES = {
    "repeat": "Look at the result that repeats, and mend its cause or add a line on it to the "
    "agent's instructions. The guard refuses such repeats while the agent runs.",
    "idle": "Look at what the agent was waiting for. Tell it in its instructions to wait with a "
    "call that blocks, or to end its turn, and never to fill the time with commands.",
    "dead_end": "Look at what the agent was searching for. Provide it, or say in the agent's "
    "instructions where it is or that it does not exist.",
}
_LONG_DETOUR = 20
"""Calls in vain that are worth a look even if the agent then found its way."""


@detector(fix=ADVICE, defers_to=("runaway_delegation",))
def loop(trace: Trace) -> list[Issue]:
    """An agent makes one call after another and gets nowhere.

    Catches: the same call with the same outcome, alone or in a cycle of up to 50 calls (the guard
    warns at the third and refuses the fifth); commands that do nothing, such as numbered echoes
    (the tenth and the fifteenth); and different calls that find nothing, fail or give a result
    that the agent already had (10 and 12 of the latest 16). Times, ids and line numbers do not make
    an outcome new, nor does a description or a timeout make a call new.

    Proof: the first and the latest of the calls, with no prompt or message between them. A short
    loop of calls that work is advice, unless the run ends in it.

    Leaves alone: different files, paging, a rerun after an edit, polling and waiting, key presses
    and screenshots, up to 20 runs where the user asks about a flaky test or a benchmark, many
    searches that are asked for at once, and calls that were refused or cancelled.
    """
    issues = replay(trace, _EveryPattern)
    if trace.live or not issues:
        return issues
    endings = last_calls(trace)
    return _each_event_once([_in_hindsight(issue, endings) for issue in issues])


class _EveryPattern(Watcher):
    """Gives the gravest of what the watchers say."""

    def __init__(self, options: RuleOptions) -> None:
        self._repeats = LoopWatcher(options)
        self._idle = IdleWatcher(options)
        self._dead_end = DeadEndWatcher(options)

    def before(self, span: Span) -> Issue | None:
        said = self._repeats.before(span), self._idle.before(span), self._dead_end.before(span)
        return _gravest(said) if any(said) else None

    def after(self, span: Span) -> Issue | None:
        said = self._repeats.after(span), self._idle.after(span), self._dead_end.after(span)
        return _gravest(said) if any(said) else None


def _gravest(issues: tuple[Issue | None, ...]) -> Issue:
    return max(filter(None, issues), key=lambda issue: issue.severity)


def _in_hindsight(issue: Issue, endings: set[str]) -> Issue:
    """The issue for the reader of a finished run, who knows what came of it."""
    issue = replace(issue, recommendation=_FIXES[issue.details["pattern"]])
    if _is_worth_a_look(issue, endings):
        return issue
    return replace(issue, severity=Level.ADVICE)


def _is_worth_a_look(issue: Issue, endings: set[str]) -> bool:
    if issue.outcome == "recovered":
        repeats: int = issue.details["repeats"]
        return issue.details["pattern"] == "repeat" or repeats >= _LONG_DETOUR
    if issue.severity >= Level.FAILURE or issue.details["pattern"] == "idle":
        return True
    if issue.details.get("failed"):
        return True  # The call never worked.
    return not endings.isdisjoint(_cited(issue))  # Otherwise the agent moved on by itself.


def _each_event_once(issues: list[Issue]) -> list[Issue]:
    """A call may repeat within a longer stretch. The graver finding stands for both."""
    kept = []
    covered: set[str] = set()
    for issue in sorted(issues, key=lambda issue: -issue.severity):
        if covered.isdisjoint(_cited(issue)):
            kept.append(issue)
            covered.update(_cited(issue))
    return kept


def _cited(issue: Issue) -> list[str]:
    return [span_id for item in issue.evidence for span_id in item["span_ids"]]
