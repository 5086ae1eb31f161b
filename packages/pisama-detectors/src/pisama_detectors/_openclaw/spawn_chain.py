"""Delegation that runs away, or fails unnoticed."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama.plugin import (
    Action,
    AgentOutcome,
    Issue,
    Level,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    cite,
    detector,
    excerpt,
)
from pisama_detectors._openclaw._answers import times_tried
from pisama_detectors._openclaw._facts import argument, turns
from pisama_detectors._openclaw._report import report

_NAME = "openclaw_spawn_chain"
_DEEPEST_USUAL, _DEEPEST_ALLOWED = 3, 5
_TRIES_OF_ONE_TASK = 3
_ADMITS_FAILURE = re.compile(
    r"(?i)fail|error|timed? ?out|could ?n[o']t|did ?n[o']t|unable|crash|retry|problem|missing"
)
_CHECK_CHILDREN = "Tell the parent to check each child's status, and to retry or report a failure."


@detector(
    fix="Lower agents.defaults.subagents.maxSpawnDepth, and let the agent do small jobs itself.",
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
        yield from _respawns([span for span in turn if span.action is Action.DELEGATE])
    yield from _deep_nesting(trace)
    yield from _unnoticed_failures(trace)


def _respawns(spawns: list[Span]) -> Iterator[Issue]:
    accepted = defaultdict(list)
    for spawn in spawns:
        if spawn.status is SpanStatus.OK:
            accepted[argument(spawn, "task")].append(spawn)
    refused = [spawn for spawn in spawns if spawn.status is SpanStatus.BLOCKED]
    never_accepted = [spawn for spawn in refused if argument(spawn, "task") not in accepted]
    if times_tried(never_accepted) > 1:
        what = "was forbidden, and the agent kept spawning"
        yield report(_NAME, never_accepted, what=what, severity=Level.WARNING + 15)
    for task, calls in accepted.items():
        if task and times_tried(calls) >= _TRIES_OF_ONE_TASK:
            what = "hands out the same task again and again"
            yield report(_NAME, calls, what=what, severity=Level.FAILURE)


def _deep_nesting(trace: Trace) -> Iterator[Issue]:
    depths = {agent: setting.depth for agent, setting in trace.facts.items()}
    deepest = max(depths, key=depths.__getitem__)
    depth = depths[deepest]
    if depth <= _DEEPEST_USUAL:
        return
    spawn = next((call for call in trace.calls if call.peer == deepest), trace.spans[0])
    yield Issue(
        type=_NAME,
        summary=f"Sub-agents are nested {depth} levels deep",
        severity=Level.FAILURE + 5 if depth > _DEEPEST_ALLOWED else Level.WARNING + 5,
        confidence=0.8,
        evidence=[cite(spawn, "the deepest of them")],
    )


def _unnoticed_failures(trace: Trace) -> Iterator[Issue]:
    failed = [child for child in trace.agents if child.outcome is AgentOutcome.FAILED]
    if not failed:
        return
    spans = {span.span_id: span for span in trace.spans}
    last_replies = {span.agent_id: span for span in trace.spans if _is_reply(span)}
    last_reactions = {span.agent_id: _step(span) for span in trace.spans if _is_reaction(span)}
    for child in failed:
        if not (news := spans.get(child.result_id or child.spawn_id or "")):
            continue
        reply = last_replies.get(news.agent_id)
        if not reply or _step(reply) <= _step(news):
            continue  # The parent has not had its say yet.
        if last_reactions.get(news.agent_id, 0) > _step(news):
            continue
        cause = excerpt(child.error or "failed", 120)
        yield Issue(
            type=_NAME,
            summary=f'Sub-agent "{child.label}" did not finish ({cause}), and nobody was told',
            severity=Level.FAILURE,
            confidence=0.75,
            evidence=[
                cite(spans.get(child.spawn_id or ""), "the child is started"),
                cite(reply, "the parent's last word"),
            ],
            recommendation=_CHECK_CHILDREN,
            agents=[child.agent_id],
        )


def _step(span: Span) -> int:
    return span.step or 0


def _is_reply(span: Span) -> bool:
    return span.kind is SpanKind.LLM and bool(span.output_text)


def _is_reaction(span: Span) -> bool:
    """The agent does something other than wait, or says that something went wrong."""
    if span.action not in (None, Action.WAIT):
        return True
    return _is_reply(span) and bool(_ADMITS_FAILURE.search(span.output_text))
