"""What little of a session must be kept to tell whether another one got in its way."""

from bisect import bisect_right
from typing import NamedTuple
from zlib import crc32

from pisama._detectors.teams import _git
from pisama._detectors.teams._changes import is_anchored, locate
from pisama._model import Action, Span, SpanKind, SpanStatus, Trace
from pisama._model.edits import WriteRefusal, edit_of, write_refusal

JOINT_RULES = ("shared_git_state", "write_conflict")
"""The rules that judge two sessions as they judge two agents."""

_LOCAL_FORMATS = ("claude_code", "codex")
"""Logs that a host keeps on a person's machine. Others come from containers, whose paths repeat."""
_MOST_KEPT = 512
"""Of each kind of event, the latest."""
_NEAR_SECONDS = 600


class _Write(NamedTuple):
    """The path and the two texts are checksums."""

    time: float
    path: int
    old: int
    new: int


class _Turn(NamedTuple):
    start: float
    end: float


class Footprint(NamedTuple):
    turns: list[_Turn]
    edits: list[_Write]
    refusals: list[_Write]
    """Writes that failed as the file had changed."""
    moves: list[float]
    """The times of git commands that may have moved files."""

    @property
    def size(self) -> int:
        return len(self.turns) + len(self.edits) + len(self.refusals) + len(self.moves)

    def may_upset(self, other: "Footprint") -> bool:
        """Whether the two sessions are worth reading together. The rules then decide."""
        if not other.edits or self._shares_history_with(other):
            return False
        moves = [time for time in self.moves if time > other.edits[0].time]
        if any(map(other._is_in_a_turn, moves)):
            return True
        if moves and other.refusals and moves[0] < other.refusals[-1].time:
            return True
        return self._reverses(other) or self._causes_a_refusal_in(other)

    def _shares_history_with(self, other: "Footprint") -> bool:
        """A fork or a copy repeats the very same steps."""
        same_edit = not set(self.edits).isdisjoint(other.edits)
        return same_edit or not set(self.moves).isdisjoint(other.moves)

    def _is_in_a_turn(self, time: float) -> bool:
        index = bisect_right(self.turns, time, key=lambda turn: turn.start)
        return index > 0 and time < self.turns[index - 1].end

    def _reverses(self, other: "Footprint") -> bool:
        made = {(edit.path, edit.old, edit.new): edit.time for edit in other.edits}
        return any(
            _comes_soon_after(edit.time, made.get((edit.path, edit.new, edit.old)))
            for edit in self.edits
            if edit.old != edit.new  # The texts of a patch are not read.
        )

    def _causes_a_refusal_in(self, other: "Footprint") -> bool:
        return any(
            edit.path == refused.path and _comes_soon_after(refused.time, edit.time)
            for refused in other.refusals
            for edit in self.edits
        )


def _comes_soon_after(time: float, earlier: float | None) -> bool:
    return earlier is not None and 0 < time - earlier < _NEAR_SECONDS


def footprint(trace: Trace) -> Footprint | None:
    """`None` for a run that can upset no other, and for a teammate's part of a session."""
    if trace.format not in _LOCAL_FORMATS:
        return None
    turns, edits, refusals, moves = _turns(trace), [], [], []
    for span in trace.calls if turns else ():
        if span.action is not Action.WRITE:
            if span.command and _git.may_move_files(span):
                moves.append(span.start_time.timestamp())
        elif span.status is SpanStatus.OK:
            edits.append(_write(span))
        elif _met_a_change(span):
            refusals.append(_write(span))
    if not edits and not moves:
        return None
    return Footprint(
        turns=turns[-_MOST_KEPT:],
        edits=sorted(edits)[-_MOST_KEPT:],
        refusals=sorted(refusals)[-_MOST_KEPT:],
        moves=sorted(moves)[-_MOST_KEPT:],
    )


def _turns(trace: Trace) -> list[_Turn]:
    """From each prompt to the last step before the next."""
    bounds: list[list[Span]] = []
    prompt_kind = SpanKind.USER_INPUT  # Looked up once, as this runs for every span of a batch.
    for span in trace.spans:
        if span.action:
            if bounds and span.agent_id == bounds[-1][0].agent_id:
                bounds[-1][1] = span
        elif span.kind is prompt_kind and span.timed:
            bounds.append([span, span])
    return sorted(
        _Turn(prompt.start_time.timestamp(), (last.end_time or last.start_time).timestamp())
        for prompt, last in bounds
        if last.timed
    )


def _met_a_change(call: Span) -> bool:
    return call.failed and write_refusal(call) in (WriteRefusal.STALE, WriteRefusal.MISMATCH)


def _write(call: Span) -> _Write:
    path, edit = call.path or "", edit_of(call)
    return _Write(
        time=call.start_time.timestamp(),
        path=_checksum(path if is_anchored(path) else locate(call, path)),
        old=_checksum(edit.old),
        new=0 if edit.whole else _checksum(edit.new),
    )


def _checksum(text: str) -> int:
    """Unlike `hash`, it is the same in every process."""
    return crc32(text.encode(errors="replace"))
