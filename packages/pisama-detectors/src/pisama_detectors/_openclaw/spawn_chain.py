"""Delegation that runs away, or fails unnoticed."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama._model import Action, AgentOutcome, Issue, SpanKind, SpanStatus, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama_detectors._openclaw._facts import argument, turns
from pisama_detectors._openclaw._risks import report

_NAME = "openclaw_spawn_chain"
_DEEP, _LIMIT = 3, 5
_ADMITS = r"(?i)fail|error|timed? ?out|could ?n[o']t|did ?n[o']t|unable|crash|retry|problem|missing"


@detector(
    fix="Lower agents.defaults.subagents.maxSpawnDepth, and let the agent do small jobs itself.",
    formats=("openclaw",),
    defers_to=("subagent_failure", "runaway_delegation", "duplicate_work", "loop"),
)
def openclaw_spawn_chain(trace: Trace) -> Iterator[Issue]:
    """Sub-agents nest too deeply, are asked for again and again, or fail unnoticed.

    Catches: nesting past three levels, and as a failure past OpenClaw's most, five; spawning
    again after a refusal; one task spawned three times in a turn; a child that failed or timed
    out, after which its parent neither acts nor says so.

    Proof: the spawn calls, the stored depth, or the child's status and the parent's last reply.

    Leaves alone: a wide fan-out, copies of a task started together, waiting with
    `sessions_yield`, and a spawn that is accepted once there is room.
    """
    for turn in turns(trace):
        spawns = [span for span in turn if span.action is Action.DELEGATE]
        tasks = defaultdict(list)
        for span in (span for span in spawns if span.status is SpanStatus.OK):
            tasks[argument(span, "task")].append(span)
        refused = [span for span in spawns if span.status is SpanStatus.BLOCKED]
        refused = [span for span in refused if argument(span, "task") not in tasks]
        # Calls of one reply share a step: the agent had seen no answer when it made them.
        if len({span.step for span in refused}) > 1:
            yield report(_NAME, refused, "was forbidden, and the agent kept spawning", 55)
        for task, calls in tasks.items():
            if task and len({span.step for span in calls}) >= 3:
                yield report(_NAME, calls, "hands out the same task again and again", 60)
    agent, setting = max(trace.facts.items(), key=lambda each: each[1].depth)
    if setting.depth > _DEEP:
        spawn = next((span for span in trace.calls if span.peer == agent), trace.spans[0])
        summary = f"Sub-agents are nested {setting.depth} levels deep"
        severity = 65 if setting.depth > _LIMIT else 45
        yield Issue(_NAME, summary, severity, 0.8, [cite(spawn, "the deepest of them")], None)
    yield from _unnoticed(trace)


def _unnoticed(trace: Trace) -> Iterator[Issue]:
    spans = {span.span_id: span for span in trace.spans}
    last_reply, last_response = {}, {}
    for span in trace.spans:
        said = span.output_text if span.kind is SpanKind.LLM else ""
        if said:
            last_reply[span.agent_id] = span
        if span.action not in (None, Action.WAIT) or re.search(_ADMITS, said):
            last_response[span.agent_id] = span.step or 0
    for child in trace.agents:
        news = spans.get(child.result_id or child.spawn_id or "")
        if child.outcome is not AgentOutcome.FAILED or not news:
            continue
        reply, step = last_reply.get(news.agent_id), news.step or 0
        if reply and last_response.get(news.agent_id, 0) <= step < (reply.step or 0):
            cause = excerpt(child.error or "failed", 120)
            summary = f'Sub-agent "{child.label}" did not finish ({cause}), and nobody was told'
            evidence = [
                cite(spans.get(child.spawn_id or ""), "the child is started"),
                cite(reply, "the parent's last word"),
            ]
            fix = "Tell the parent to check each child's status, and to retry or report a failure."
            yield Issue(_NAME, summary, 60, 0.75, evidence, fix, agents=[child.agent_id])
