import re
from collections import defaultdict
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Span, SpanStatus, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama_detectors._langgraph._facts import CONFLICT_ERROR, LIMIT_ERROR, Facts, facts_of

_NAME = "langgraph_tool_failure"
_RAISED_FIX = "Handle the exception in the node, or set handle_tool_errors or a retry_policy."
_REPEATED = 3


@detector(
    fix="Make the tool's schema and description say what it takes, and its errors say what to "
    "change.",
    formats=("langgraph",),
    defers_to=("tool_failure_cascade",),
)
def langgraph_tool_failure(trace: Trace) -> Iterator[Issue]:
    """A tool or a node failed, and the run did not make up for it.

    Catches: a tool message with `status: "error"`, or a call in `invalid_tool_calls`, that no
    successful call of that tool follows; three or more errors of one tool; an exception in a node.

    Proof: the error, and the call that succeeded later if there is one.

    Leaves alone: the word "error" in a good result, an interrupt, and a retry policy that
    succeeds. An error that the next call corrects is advice.
    """
    facts = facts_of(trace)
    if not (facts.tasks or facts.error or trace.calls):
        raise Abstain("the export holds no steps")
    for spans in trace.by_agent().values():
        yield from _tool_errors([span for span in spans if span.action], facts)
    yield from _exceptions(facts)


def _tool_errors(calls: list[Span], facts: Facts) -> Iterator[Issue]:
    failures = defaultdict(list)
    repairs: dict[str, Span] = {}
    misnamed: list[str] = []
    for call in calls:
        if call.failed:
            failures[call.name].append(call)
            repairs.pop(call.name, None)
            misnamed += [call.name] if "is not a valid tool" in call.output_text[:300] else []
        elif call.status is SpanStatus.OK:
            for name in [call.name, *misnamed]:
                repairs.setdefault(name, call)
            misnamed = []
    for name, failed in failures.items():
        times = "" if len(failed) == 1 else f" {len(failed)} times"
        summary = f'Tool "{name}" failed{times}: {excerpt(failed[-1].error_message or "", 120)}'
        evidence = [cite(call, "the call fails", result=True) for call in failed[:5]]
        repeated = len(failed) >= _REPEATED
        if name not in repairs:
            yield Issue(_NAME, summary, 70 if facts.error else 50, 0.85, evidence, None)
        else:
            evidence.append(cite(repairs[name], "a later call succeeds", result=True))
            yield Issue(_NAME, summary, 45 if repeated else 20, 0.85, evidence, None, "recovered")


def _exceptions(facts: Facts) -> Iterator[Issue]:
    failed = [task for task in facts.tasks if task.span.failed]
    routing = {task.span.error_message for task in failed if task.router_failed}
    # An exception climbs through every subgraph: the innermost node reports it.
    raised = {
        task.span.error_message: (f'Node "{task.name}"', task.span)
        for task in sorted(failed, key=lambda task: len(task.span.agent_id))
        if not task.span.action
    }
    if facts.error and not failed:
        raised[facts.error.error_message] = "The run", facts.error
    for error, (who, span) in raised.items():
        if error not in routing and not re.search(f"{LIMIT_ERROR}|{CONFLICT_ERROR}", error or ""):
            summary = f"{who} failed: {excerpt(error or '', 120)}"
            evidence = [cite(span, "the error", error, result=True)]
            # A summary says which nodes are tools, and this is not one.
            yield Issue(_NAME, summary, 35 if facts.summarised else 75, 0.95, evidence, _RAISED_FIX)
