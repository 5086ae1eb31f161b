"""How likely a claim is to lack support: by rule where that is safe, else by a logistic model."""

import json
import math
from functools import cache
from importlib.resources import files
from itertools import pairwise

from rapidfuzz import fuzz

from pisama._text.grounding.comparison import Comparison, Conflict

RULED = 0.9
_NEAR_COPY = 0.95
_SUREST = 0.999


def risk(claim: Comparison, claims: int, entailed: float | None = None) -> float:
    """For a claim that is unverified. `entailed` is a model's chance that the sources entail it."""
    if entailed is None and decisive(claim):
        return RULED
    weights = _weights()["rules" if entailed is None else "entailment"]
    logit = sum(weights[name] * value for name, value in features(claim, claims, entailed).items())
    return 1 / (1 + math.exp(-logit))


def decisive(claim: Comparison) -> Conflict | None:
    """A conflict that needs no weighing.

    A long text has a clause at odds with nearly any claim. In prose only a near copy counts; in
    a tool's output also a value that is nowhere, and a conflict with a passage on the subject. A
    record's yes or no counts however long the record is.
    """
    index = claim.index
    for conflict in claim.conflicts:
        if conflict.kind == "lines":
            continue
        if index.tool_like and not conflict.passage and conflict.kind == "name":
            continue  # An agent knows the names of its tools, which their output need not give.
        if conflict.kind in ("flag", "unset") and index.json_sources:
            return conflict
        loose = index.tool_like and conflict.kind in ("outcome", "flag", "opposite")
        if index.short or claim.closeness(conflict) >= (0.6 if loose else _NEAR_COPY):
            return conflict
        if index.tool_like and conflict.kind == "value":
            return conflict
    return None


def features(claim: Comparison, claims: int, entailed: float | None = None) -> dict[str, float]:
    """`claims` is the number that the rules leave open: the more, the more look odd by chance."""
    index, said = claim.index, claim.words
    keys = {term.key for term in claim.content}
    covers = [keys & (each.concepts | claim.confirmed) for each in claim.nearest] or [set()]
    best = max(covers, key=len)
    pairs = {pair for passage in claim.nearest for pair in pairwise(passage.words)}
    likeness = [
        fuzz.token_set_ratio(" ".join(said), " ".join(each.words)) for each in claim.nearest[:3]
    ]
    kinds = [conflict.kind for conflict in claim.conflicts]
    denied = any(given.denies for _, given in claim.facts[:12])
    record = bool(index.json_sources) and not index.terse
    wording = {
        "new_share": len(claim.new) / (len(claim.content) + 1),
        "new_pairs": sum(pair not in pairs for pair in pairwise(said)) / max(1, len(said)),
        "beyond_two_passages": len(keys - best - max(covers, key=lambda each: len(each - best)))
        / (len(keys) + 1),
        "unlikeness": 1 - max(likeness, default=0) / 100,
    }
    return {
        "bias": 1,
        **({} if entailed is None else {"entailed": _log_odds(entailed)}),
        # Prose about a record never has the record's wording.
        **{name: value * (not record) for name, value in wording.items()},
        "claims": math.log(claims),
        "source_length": math.log1p(index.length) / 5,
        "json_source": record,
        "tool_source": index.tool_like,
        "same_outcome": index.terse and claim.same_outcome and len(claim.new) < 3,
        "same_value": index.terse
        and any(t.value and t.key in claim.confirmed for t in claim.terms),
        "unknown_value": "value" in kinds,
        "unknown_names": math.log1p(kinds.count("name")),
        "closest_conflict": max(map(claim.closeness, claim.conflicts), default=0),
        "new_words": math.log1p(len(claim.new)),
        "new_in_short": math.log1p(len(claim.new)) * index.terse,
        "new_denial": any(clause.denies for clause in claim.clauses) and not denied,
        "opinion": not (index.tool_like or claim.confirmed)
        and any(word in said and word not in index.postings for word in ("i", "me")),
    }


def _log_odds(chance: float) -> float:
    bounded = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(bounded / (1 - bounded))


@cache
def _weights() -> dict[str, dict[str, float]]:
    """Made by tests/benchmarks/fit_grounding.py."""
    return dict(json.loads(files(__package__).joinpath("weights.json").read_bytes()))
