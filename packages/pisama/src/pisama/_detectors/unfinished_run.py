"""A run that ends in trouble, without an answer."""

import re
from collections.abc import Iterator

from pisama._detectors import _checks
from pisama._model import MAIN_AGENT, Abstain, Action, Issue, Span, SpanKind, Trace, detector
from pisama._text.evidence import cite, excerpt

_FEWEST_CALLS = 5
_LOOK_BACK = 20
_LOOKING = (Action.READ, Action.SEARCH)
_STEPS = (SpanKind.LLM, SpanKind.USER_INPUT, SpanKind.USER_OUTPUT)
_DEATHS = ("exception", "error", "invalid_reply", "end")
_LIMIT = r"(?i)exit_(?:cost|context|error|format|api)|(?:limits?|window)_?exceeded"
# A command, a tool or a hand-over with which a harness lets an agent end its run.
_ENDS_RUN = r"(?i)submit|complete_task|task_?complete|finish|final_|transfer|hand_?off|answer|^done"
# Workflow engines report their failed runs through detectors of their own.
_ENGINES = ("dify", "langgraph", "n8n", "openclaw")


@detector(
    fix="Read the last error: mend its cause or raise the limit that ended the run, and tell the "
    "agent to stop and report when it is blocked.",
    defers_to=("loop", "tool_failure_cascade"),
)
def unfinished_run(trace: Trace) -> Iterator[Issue]:
    """A run dies, or stops in the middle of failing work without an answer.

    Catches: an exception, a limit, an API error or a rejected reply that ends the run; a log
    that ends with no word after a failed call, with its last check failing, or deep in reading.

    Proof: the last record of the main agent, and the failed check.

    Leaves alone: a run that answers or submits, a log that is cut short or ends on work that was
    going well, and a test run in which some tests pass. An API error in a conversation with a
    person, who saw it, is advice.
    """
    own = [span for span in trace.spans if span.agent_id == MAIN_AGENT]
    steps = [s for s in own if s.action or s.kind in _STEPS or (s.failed and s.name in _DEATHS)]
    if not steps or trace.format in _ENGINES:
        raise Abstain("the trace does not show how an agent's run ended")
    last, status = steps[-1], str(trace.metadata.custom.get("exit_status"))
    calls = [span for span in steps if span.action]
    if last.failed and not last.action:
        prompts = sum(span.kind is SpanKind.USER_INPUT for span in steps)
        seen = last.kind is SpanKind.LLM and (prompts > 1 or not calls)
        yield _issue(f"with `{excerpt(last.output_text, 120) or 'an error'}`", last, seen)
    elif re.search(_LIMIT, status):
        yield _issue(f"when the harness stops it with `{excerpt(status, 60)}`", last)
    elif trace.cut_short:
        raise Abstain("the log ends before the run did")
    elif not _breaks_off(steps, calls):
        return
    elif failed := _unmended(calls):
        issue = _issue(f"with no answer after {_checks.outcome(failed)}", last)
        if failed is not last:
            issue.evidence.append(cite(failed, "the last check", result=True))
        yield issue
    elif len(calls) >= _LOOK_BACK and all(call.action in _LOOKING for call in calls[-3:]):
        yield _issue(f"with no answer after {len(calls)} calls, still reading and searching", last)


def _breaks_off(steps: list[Span], calls: list[Span]) -> bool:
    """A few calls, or calls without the model's replies, may be just a part of a run."""
    last = steps[-1]
    if not last.action or min(len(calls), len(steps) - len(calls)) < _FEWEST_CALLS:
        return False
    ends = last.action is Action.FINISH or re.search(_ENDS_RUN, last.command or last.name)
    return last.is_complete and not ends


def _unmended(calls: list[Span]) -> Span | None:
    """The last call or the last check, if it failed outright."""
    checks = (call for call in reversed(calls[-_LOOK_BACK:]) if _checks.kinds_of(call))
    call = calls[-1] if calls[-1].failed else next(checks, None)
    return call if call and call.failed and not _checks.shows_passes(call) else None


def _issue(how: str, last: Span, seen: bool = False) -> Issue:
    evidence = [cite(last, "the last step", result=last.failed)]
    confidence = 0.7 if last.action else 0.95
    severity = 30 if seen else 60 if last.action else 70
    return Issue("unfinished_run", f"The run ends {how}", severity, confidence, evidence, None)
