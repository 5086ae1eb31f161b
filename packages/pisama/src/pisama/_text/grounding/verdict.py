"""The claims of an output that its sources do not bear out."""

import math
import re
import time
from dataclasses import dataclass

from pisama._text.grounding import lexicon, model
from pisama._text.grounding.citations import without_citations
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.figures import swapped_values, value_conflicts
from pisama._text.grounding.names import role_conflicts, unknown_names
from pisama._text.grounding.passages import Index, short_sentences
from pisama._text.grounding.reading import Clause
from pisama._text.grounding.states import state_conflicts
from pisama._text.words import Piece

_NO_CLAIM = re.compile(
    r"^(?:sure|here(?: is|.s| are))\b.{0,150}[:!]$|\?$|^\D*:\W{0,3}$"
    r"|^\W*(?:let me|i(?:.ll| will| recommend| apologi[sz]e)|thanks?|please|if (?:you|so|there))\b"
    r"|\b(?:let me know|feel free|hope (?:this|that) helps|unable to answer)\b"
    r"|\bi (?:don.t|do not) know\b"
    # That the sources are silent on a point.
    r"|\b(?:passages?|context|sources?|article)\b.{0,20}(?:not|n.t) (?:\w+ )?"
    r"(?:provide|mention|specify|say)|(?:\bno|(?:not|n.t) \w+) (?:\w+ )?(?:information|mention)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Claim:
    """A sentence without support, and the passage that comes nearest to it."""

    text: str
    start: int
    end: int
    risk: float
    contradicted: bool
    reason: str
    source_index: int | None
    source_text: str


@dataclass(frozen=True)
class Verdict:
    risk: float
    """The chance that some claim lacks support. Over one half, `unsupported` is not empty."""
    unsupported: list[Claim]
    claims: int


def claims_of(output: str) -> list[Piece]:
    """The sentences that assert something, each at its first place."""
    found: dict[str, Piece] = {}
    for piece in short_sentences(without_citations(output)):
        if piece.text not in found and not re.fullmatch(r"\W*(?:\d\d?\.)?", piece.text):
            found[piece.text] = piece
    return [piece for piece in found.values() if not _NO_CLAIM.search(piece.text)]


def judge(output: str, sources: Index, asked: Index, deadline: float = math.inf) -> Verdict:
    """Raises TimeoutError once `time.monotonic()` is past the deadline."""
    pieces = claims_of(output)
    judged = []
    for piece in pieces:
        if time.monotonic() > deadline:
            raise TimeoutError
        if (claim := compare(piece.text, sources, asked)).terms:
            written = Piece(output[piece.start : piece.end], piece.start, piece.end)
            judged.append(_explain(claim, written, model.risk(claim, len(pieces))))
    risk = 1 - math.prod(1 - each.risk for each in judged)
    # Several doubtful claims can fail an output that none would fail alone.
    bar = min(0.5, 0.7 * max(each.risk for each in judged)) if risk > 0.5 else 1
    return Verdict(risk, [each for each in judged if each.risk >= bar], len(judged))


def compare(text: str, sources: Index, asked: Index) -> Comparison:
    claim = Comparison(text, sources, asked)
    found: list[Conflict] = []
    for clause in claim.clauses:
        for term in clause.terms:
            found += value_conflicts(claim, term, clause) if term.value else ()
        found += swapped_values(claim, clause)
        if _tells_of_state(claim, clause):
            found += [*state_conflicts(claim, clause), *role_conflicts(claim, clause)]
    # A quotation holds, whatever the rest of its source says.
    if text not in sources.lines and all(claim.words != each.words for each in claim.nearest):
        claim.conflicts = [*found, *unknown_names(claim)]
    return claim


def _tells_of_state(claim: Comparison, clause: Clause) -> bool:
    """A plan, a rule or a condition does not, unless the source on its subject is one too."""
    if not (clause.words & lexicon.UNREAL or {"cannot", "be"} <= clause.words):
        return True
    modal = lexicon.UNREAL | {"cannot"}
    return any(given.words & modal and given.keys & clause.keys for _, given in claim.facts)


def _explain(claim: Comparison, piece: Piece, risk: float) -> Claim:
    passage = next(iter(claim.nearest), None)
    conflict = model.decisive(claim) or next(
        (each for each in claim.conflicts if each.kind in ("value", "name", "flag")), None
    )
    if conflict:
        reason, passage = conflict.reason, conflict.passage or passage
    elif new := [*dict.fromkeys(repr(term.text) for term in claim.new)]:
        reason = f"no source has {', '.join(new[:6])}"
    else:
        reason = "no passage says all of it"
    source = (passage.source, passage.text) if passage else (None, "")
    return Claim(*piece, risk, bool(conflict and conflict.passage), reason, *source)
