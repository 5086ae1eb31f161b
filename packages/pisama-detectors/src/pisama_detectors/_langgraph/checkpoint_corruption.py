"""Saved threads that cannot be trusted."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pisama.plugin import Abstain, Issue, Level, Trace, cite, detector
from pisama_detectors._langgraph._facts import Checkpoint, Facts, facts_of


class _Fault(NamedTuple):
    kind: Literal["twin", "orphan", "step", "keys", "state"]
    checkpoint: Checkpoint
    words: str


@detector(
    fix="Resume from the last sound checkpoint. Let one run at a time write to a thread, and "
    "delete whole threads, not single checkpoints."
)
def langgraph_checkpoint_corruption(trace: Trace) -> Iterator[Issue]:
    """A thread's checkpoints do not form a sound chain.

    Catches: a parent that is missing in mid-chain; one id with two contents; a step that does not
    follow its parent's. In `checkpoints` also a state that lacks keys of `state_schema`, or that
    differs from the snapshot of its step.

    Proof: the checkpoint and its id.

    Leaves alone: newest-first order, forks, subgraphs, a history that was limited or filtered, and
    a thread that is saved only when a run ends.
    """
    facts = facts_of(trace)
    if not facts.checkpoints:
        raise Abstain("the export holds no checkpoints")
    threads = defaultdict(list)
    for checkpoint in facts.checkpoints:
        threads[checkpoint.thread].append(checkpoint)
    for chain in threads.values():
        first_of_its_kind: dict[str, _Fault] = {}
        for fault in [*_breaks(chain, facts), *_mismatches(chain, facts)]:
            first_of_its_kind.setdefault(fault.kind, fault)
        yield from map(_issue, first_of_its_kind.values())


def _issue(fault: _Fault) -> Issue:
    state = fault.checkpoint.state
    return Issue(
        type="langgraph_checkpoint_corruption",
        summary=f"Checkpoint {fault.checkpoint.id} {fault.words}",
        severity=Level.FAILURE + 5,
        confidence=0.85,
        evidence=[cite(state.span, "the checkpoint", str(state.values))],
    )


def _breaks(chain: list[Checkpoint], facts: Facts) -> Iterator[_Fault]:
    first_by_id = {checkpoint.id: checkpoint for checkpoint in reversed(chain)}
    sources = {checkpoint.source for checkpoint in chain}
    for checkpoint in chain:
        state, twin = checkpoint.state, first_by_id[checkpoint.id].state
        parent = first_by_id.get(checkpoint.parent or "")
        if (twin.step, twin.values) != (state.step, state.values):
            yield _Fault("twin", checkpoint, "is stored twice, with different contents")
        elif parent is None:
            if _has_lost_its_parent(checkpoint, oldest=chain[0], sources=sources):
                words = f"names the parent {checkpoint.parent}, which is missing"
                yield _Fault("orphan", checkpoint, words)
        elif not _may_follow(parent.state.step, state.step, sources, facts):
            words = f"is at step {state.step}, after step {parent.state.step}"
            yield _Fault("step", checkpoint, words)


def _has_lost_its_parent(checkpoint: Checkpoint, *, oldest: Checkpoint, sources: set[str]) -> bool:
    if not checkpoint.parent:
        return False
    if "loop" not in sources:
        return False  # The history was filtered by source.
    # Checkpoint ids grow with time, so a parent older than them all was merely cut off.
    return checkpoint.parent > oldest.id


def _may_follow(earlier: int | None, later: int | None, sources: set[str], facts: Facts) -> bool:
    if earlier is None or later is None:
        return True
    if facts.summarised:
        return later in (earlier, earlier + 1)  # A caller may save twice in one step.
    # With durability="exit", only a run's last step is saved, and never its input.
    saves_every_step = sources >= {"input", "loop"}
    return later == earlier + 1 if saves_every_step else later > earlier


def _mismatches(chain: list[Checkpoint], facts: Facts) -> Iterator[_Fault]:
    if not facts.summarised:
        return
    snapshots = {state.step: state.values for state in facts.turns[0].states}
    for checkpoint in chain:
        values = checkpoint.state.values
        if missing := [key for key in facts.state_keys if key not in values]:
            yield _Fault("keys", checkpoint, f"lacks {', '.join(missing)}")
        elif snapshots.get(checkpoint.state.step, values) != values:
            yield _Fault("state", checkpoint, "differs from the state at its step")
