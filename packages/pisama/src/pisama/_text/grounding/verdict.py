"""Three answers for each claim of an output: supported, contradicted or unverified."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pisama._text.grounding import model
from pisama._text.grounding.claims import claims_of
from pisama._text.grounding.comparing import compare
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.entailment import ENTAILED, TimedModel, premise
from pisama._text.grounding.passages import Index, Passage
from pisama._text.grounding.proof import contradicts, proof_against
from pisama._text.grounding.support import deciding_passage, may_be_paraphrase, shortfall
from pisama._text.nli.loading import Entailment
from pisama._text.words import Piece

_LIKELY = 0.5
_NOT_ENTAILED = 0.1
_SHARE_OF_THE_WORST = 0.7


@dataclass(frozen=True)
class Claim:
    """A statement of the output, and the source text that decides it or comes nearest."""

    text: str
    start: int
    end: int
    kind: Literal["supported", "contradicted", "unverified"] = "unverified"
    tier: Literal["rules", "entailment"] = "rules"
    """What decided."""
    invented: bool = False
    """It is unverified, and has a figure, date or name that no source has."""
    reason: str = ""
    risk: float = 0.0
    """The chance that it lacks support."""
    source_index: int | None = None
    source_text: str = ""

    @property
    def is_disproved(self) -> bool:
        return self.kind == "contradicted" or self.invented

    @property
    def is_open(self) -> bool:
        return self.kind == "unverified" and not self.invented


@dataclass(frozen=True)
class Verdict:
    claims: list[Claim]

    @property
    def risk(self) -> float:
        """The chance that some claim lacks support."""
        return 1 - math.prod(1 - claim.risk for claim in self.claims)

    @property
    def unsupported(self) -> list[Claim]:
        """The likeliest culprits. Several doubtful claims can count where none would alone."""
        if self.risk <= _LIKELY:
            return []
        bar = min(_LIKELY, _SHARE_OF_THE_WORST * max(claim.risk for claim in self.claims))
        return [claim for claim in self.claims if claim.risk >= bar]


def judge(
    output: str,
    sources: Index,
    asked: Index,
    deadline: float = math.inf,
    entailment: Entailment | None = None,
    *,
    second_opinion: bool = False,
) -> Verdict:
    """The rules raise TimeoutError past the deadline. The model then just settles no more.

    With `second_opinion` the model also reads the prose that the rules have supported.
    """
    compared = comparisons(output, sources, asked, deadline)
    answers = [(_by_rules(claim, each), each) for claim, each in compared]
    open_claims = sum(claim.is_open for claim, _ in answers)
    ask = TimedModel(entailment, deadline) if entailment else None
    claims = [_weighed(c, each, open_claims, ask) if c.is_open else c for c, each in answers]
    for at, (claim, each) in enumerate(answers):
        if ask and second_opinion and claim.kind == "supported":
            claims[at] = _doubted(claim, each, ask)
    return Verdict(claims)


def comparisons(
    output: str, sources: Index, asked: Index, deadline: float = math.inf
) -> list[tuple[Claim, Comparison]]:
    found = []
    for piece in claims_of(output):
        if time.monotonic() > deadline:
            raise TimeoutError
        found.append((as_written(piece, output), compare(piece.text, sources, asked)))
    # A bare "Yes." or "All set!" is a claim only where nothing else is said.
    return [(claim, each) for claim, each in found if each.content] or found


def as_written(piece: Piece, output: str) -> Claim:
    return Claim(output[piece.start : piece.end], piece.start, piece.end)


def _by_rules(claim: Claim, compared: Comparison) -> Claim:
    if proof := proof_against(compared):
        is_conflict = contradicts(compared, proof)
        claim = replace(claim, reason=proof.reason, risk=model.RULED, invented=not is_conflict)
        if is_conflict:
            return _citing(replace(claim, kind="contradicted"), [proof.passage])
        return _citing(claim, compared.nearest[:1])
    if not (reason := shortfall(compared)):
        return _citing(replace(claim, kind="supported"), [deciding_passage(compared)])
    return _citing(replace(claim, reason=reason), compared.nearest[:1])


def _weighed(claim: Claim, compared: Comparison, claims: int, ask: TimedModel | None) -> Claim:
    claim = replace(claim, risk=model.risk(compared, claims))
    if ask and (shown := premise(compared)):
        return _citing(_by_model(claim, compared, claims, ask(shown, compared.text)), shown)
    return claim


def _by_model(claim: Claim, compared: Comparison, claims: int, chance: float | None) -> Claim:
    if chance is None:
        return replace(claim, reason=f"{claim.reason}, and no time was left for the model")
    claim = replace(claim, risk=model.risk(compared, claims, chance))
    if not may_be_paraphrase(compared):
        return claim
    if chance < ENTAILED:
        return replace(claim, tier="entailment")
    return replace(claim, kind="supported", tier="entailment", reason="", risk=0.0)


def _doubted(claim: Claim, compared: Comparison, ask: TimedModel) -> Claim:
    """A sentence can have all the words of its source and still say something else."""
    is_for_rules = compared.index.tool_like or compared.derived or compared.is_quotation
    if is_for_rules or not (shown := premise(compared)):
        return claim
    if (chance := ask(shown, compared.text)) is None or chance >= _NOT_ENTAILED:
        return claim
    reason = "the source has its words, but the model finds that it does not follow"
    return replace(claim, kind="unverified", tier="entailment", reason=reason, risk=1 - chance)


def _citing(claim: Claim, passages: Sequence[Passage | None]) -> Claim:
    if not (given := [each for each in passages if each]):
        return claim
    text = " ".join(each.text for each in given)
    return replace(claim, source_index=given[0].source, source_text=text)
