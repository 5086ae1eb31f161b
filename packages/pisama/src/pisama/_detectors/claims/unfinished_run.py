"""A run that ends in trouble, without an answer."""

from collections.abc import Iterator
from itertools import takewhile

from pisama._detectors.claims import _checks, _outputs
from pisama._model import MAIN_AGENT, Abstain, Action, Issue, Level, Span, SpanKind, Trace, detector
from pisama._model.endings import is_fatal_event, limit_reached
from pisama._model.notices import LEFT_BY_USER
from pisama._model.tools import LOOKING, ends_run
from pisama._text.evidence import cite, excerpt

_DIED = Level.FAILURE + 10
_BROKE_OFF = Level.FAILURE
_FEWEST_CALLS = 5
_LOOK_BACK = 20
_LAST_LOOKS = 3
_TALK = (SpanKind.LLM, SpanKind.USER_INPUT, SpanKind.USER_OUTPUT)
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

    Leaves alone: a run that answers or submits, a run that the user interrupted or left, a log that
    is cut short or ends on work that was going well, and a test run in which some tests pass. An
    API error in a conversation with a person, who saw it, is advice.
    """
    steps = [span for span in trace.spans if span.agent_id == MAIN_AGENT and _is_step(span)]
    if not steps or trace.format in _ENGINES:
        raise Abstain("the trace does not show how an agent's run ended")
    last = steps[-1]
    calls = [span for span in steps if span.action]
    if last.failed and not last.action:
        issue = _issue(f"with `{excerpt(last.output_text, 120) or 'an error'}`", last)
        if _person_saw_it(steps, calls):
            issue.severity = Level.ADVICE.value
        yield issue
    elif limit := limit_reached(trace):
        yield _issue(f"when the harness stops it with `{excerpt(limit, 60)}`", last)
    elif trace.cut_short:
        raise Abstain("the log ends before the run did")
    elif not _breaks_off(last) or _is_fragment(steps, calls) or _user_ended_it(trace, last):
        return
    elif failed := _unmended(calls):
        issue = _issue(f"with no answer after {_checks.outcome(failed)}", last)
        if failed is not last:
            issue.evidence.append(cite(failed, "the last check", result=True))
        yield issue
    elif _is_still_looking(calls):
        yield _issue(f"with no answer after {len(calls)} calls, still reading and searching", last)


def _is_step(span: Span) -> bool:
    return bool(span.action) or span.kind in _TALK or is_fatal_event(span)


def _person_saw_it(steps: list[Span], calls: list[Span]) -> bool:
    """A model's error in a conversation, or before any work was done."""
    if steps[-1].kind is not SpanKind.LLM:
        return False
    prompts = sum(span.kind is SpanKind.USER_INPUT for span in steps)
    return prompts > 1 or not calls


def _breaks_off(last: Span) -> bool:
    """Whether the log ends with a result to which the agent never replied."""
    if last.action in (None, Action.FINISH) or not last.is_complete:
        return False
    return not ends_run(last.command or last.name)


def _user_ended_it(trace: Trace, last: Span) -> bool:
    """The last call was declined or interrupted, or the user left before the agent could reply."""
    if not last.ran:
        return True
    own = (span for span in reversed(trace.spans) if span.agent_id == MAIN_AGENT)
    return any(span.name in LEFT_BY_USER for span in takewhile(lambda span: span is not last, own))


def _is_fragment(steps: list[Span], calls: list[Span]) -> bool:
    """A few calls, or calls without the model's replies, may be just a part of a run."""
    return min(len(calls), len(steps) - len(calls)) < _FEWEST_CALLS


def _unmended(calls: list[Span]) -> Span | None:
    """The last call or the last check, if it failed outright."""
    checks = filter(_checks.kinds_of, reversed(calls[-_LOOK_BACK:]))
    call = calls[-1] if calls[-1].failed else next(checks, None)
    if call is None or not call.failed:
        return None
    return None if _outputs.shows_passes(call) else call


def _is_still_looking(calls: list[Span]) -> bool:
    return len(calls) >= _LOOK_BACK and all(call.action in LOOKING for call in calls[-_LAST_LOOKS:])


def _issue(how: str, last: Span) -> Issue:
    return Issue(
        type="unfinished_run",
        summary=f"The run ends {how}",
        severity=_BROKE_OFF if last.action else _DIED,
        confidence=0.7 if last.action else 0.95,
        evidence=[cite(last, "the last step", result=last.failed)],
    )
