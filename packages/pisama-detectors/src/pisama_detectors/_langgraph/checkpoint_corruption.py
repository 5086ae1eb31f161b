from collections import defaultdict
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._langgraph._facts import Checkpoint, Facts, facts_of

_Fault = tuple[str, Checkpoint, str]
"""Its kind, where it is, and the words for it."""


@detector(
    fix="Resume from the last sound checkpoint. Let one run at a time write to a thread, and "
    "delete whole threads, not single checkpoints.",
    formats=("langgraph",),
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
        first: dict[str, tuple[Checkpoint, str]] = {}
        for kind, checkpoint, words in [*_breaks(chain, facts), *_mismatches(chain, facts)]:
            first.setdefault(kind, (checkpoint, words))
        for checkpoint, words in first.values():
            summary = f"Checkpoint {checkpoint.id} {words}"
            evidence = [cite(checkpoint.state.span, "the checkpoint", str(checkpoint.state.values))]
            yield Issue("langgraph_checkpoint_corruption", summary, 65, 0.85, evidence, None)


def _breaks(chain: list[Checkpoint], facts: Facts) -> Iterator[_Fault]:
    by_id = {checkpoint.id: checkpoint for checkpoint in reversed(chain)}
    sources = {checkpoint.source for checkpoint in chain}
    # With durability="exit", only a run's last step is saved, and never its input.
    every_step = facts.summarised or sources >= {"input", "loop"}
    for checkpoint in chain:
        state, parent = checkpoint.state, by_id.get(checkpoint.parent or "")
        twin = by_id[checkpoint.id].state
        if (twin.step, twin.values) != (state.step, state.values):
            yield "twin", checkpoint, "is stored twice, with different contents"
        elif parent is None:
            # Checkpoint ids grow with time, so a parent older than them all was merely cut off.
            if checkpoint.parent and checkpoint.parent > chain[0].id and "loop" in sources:
                missing = f"names the parent {checkpoint.parent}, which is missing"
                yield "orphan", checkpoint, missing
        elif state.step is not None and parent.state.step is not None:
            jump = state.step - parent.state.step
            if jump < 0 or (jump > 1 and every_step) or (jump == 0 and not facts.summarised):
                yield "step", checkpoint, f"is at step {state.step}, after step {parent.state.step}"


def _mismatches(chain: list[Checkpoint], facts: Facts) -> Iterator[_Fault]:
    if not facts.summarised:
        return
    snapshots = {state.step: state.values for state in facts.turns[0].states}
    for checkpoint in chain:
        values = checkpoint.state.values
        if missing := [key for key in facts.state_keys if key not in values]:
            yield "keys", checkpoint, f"lacks {', '.join(missing)}"
        elif snapshots.get(checkpoint.state.step, values) != values:
            yield "state", checkpoint, "differs from the state at its step"
