"""Which steps keep their text, when the runs are too many for one page.

Every step keeps its mark on the timeline. The room for texts goes to one need after another, and
within a need to the runs in the order given.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from pisama._reports.html.shapes import Step, Transcript

ROOM = 9_800_000
"""Compressed bytes, which grow by a third in the page."""
_AROUND_PROOF = 4

Place = tuple[str, int]
"""A file and a line."""


class Need(IntEnum):
    PROOF = 0
    """What an issue or a lesson cites, and the steps round it."""
    HANDOVER = 1
    """Briefs and reports."""
    CONVERSATION = 2
    """Prompts, and the last reply to each."""
    REST = 3


class Proof(NamedTuple):
    """What is cited of one run."""

    steps: Collection[int]
    places: Collection[Place]


def sizes_by_need(packed: bytes, proof: Proof) -> list[float]:
    """A run's compressed size, shared out by the length of the texts."""
    transcript = Transcript.unpack(packed)
    lengths = [0] * len(Need)
    for step, need in zip(transcript.steps, _needs(transcript, proof), strict=True):
        lengths[need] += sum(len(text) for _, text in step.parts or ())
    return [len(packed) * length / (sum(lengths) or 1) for length in lengths]


def share_out(sizes: Sequence[Sequence[float]]) -> list[int]:
    """For each run, how many of its needs are met."""
    met, left = [0] * len(sizes), float(ROOM)
    for need in Need:
        for run, size in enumerate(sizes):
            if met[run] == need and size[need] <= left:
                met[run] += 1
                left -= size[need]
    return met


def thinned(packed: bytes, proof: Proof, needs_met: int) -> bytes:
    if needs_met == len(Need):
        return packed
    transcript = Transcript.unpack(packed)
    for step, need in zip(transcript.steps, _needs(transcript, proof), strict=True):
        if need >= needs_met:
            step.parts = None
    return transcript.pack()


def _needs(transcript: Transcript, proof: Proof) -> list[Need]:
    steps = transcript.steps
    needs = [Need.REST] * len(steps)
    threads: dict[int, list[int]] = defaultdict(list)
    for position, step in enumerate(steps):
        threads[0 if transcript.is_workflow else step.lane].append(position)
    for thread in threads.values():
        is_answered = False
        for position in reversed(thread):
            step = steps[position]
            if step.kind in ("brief", "report") or step.peer is not None:
                needs[position] = Need.HANDOVER
            elif step.kind == "prompt" or (step.kind == "reply" and not is_answered):
                needs[position] = Need.CONVERSATION
                is_answered = step.kind == "reply"
        for at, position in enumerate(thread):
            if position in proof.steps or _stands_at(transcript, steps[position], proof.places):
                for near in thread[max(at - _AROUND_PROOF, 0) : at + _AROUND_PROOF + 1]:
                    needs[near] = Need.PROOF
    return needs


def _stands_at(transcript: Transcript, step: Step, places: Collection[Place]) -> bool:
    file = transcript.sources[step.source]
    return (file, step.line) in places or (file, step.result_line) in places
