"""Which conflicts prove a claim wrong. The others only keep it from counting as supported."""

import re

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.quantities import could_follow
from pisama._text.grounding.reading import Term

_NEAR_COPY = 0.95
_ON_THE_SUBJECT = 0.6
_HALF = 0.5
_STATES = ("outcome", "flag", "opposite")
_SMALL_COUNT = 12
_OWN_WORDS = 2
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")
_NATIONALITY = re.compile(r"\w{3,}(?:ese|ian|ican|ean|ish|ern)")


def proof_against(claim: Comparison) -> Conflict | None:
    """A conflict with a passage, or else a figure, date or name that no source has."""
    proofs = [conflict for conflict in claim.conflicts if _proves(claim, conflict)]
    return max(proofs, key=lambda conflict: contradicts(claim, conflict), default=None)


def contradicts(claim: Comparison, proof: Conflict) -> bool:
    """Whether a passage says otherwise, and does not just lack the figure or the name."""
    if proof.kind not in ("value", "name"):
        return True
    is_near = claim.index.short or claim.closeness(proof) >= _HALF
    return proof.passage is not None and is_near


def _proves(claim: Comparison, conflict: Conflict) -> bool:
    if conflict.kind == "value":
        return _is_invented_value(claim, conflict)
    if conflict.kind == "name":
        return _is_invented_name(claim, conflict)
    if conflict.kind in ("lines", "unset"):
        return False  # Lines that look alike may be no table, and a null may mean "no".
    if _is_reworded(claim):
        return False  # The words that no source has may be what reconciles the two.
    if conflict.kind == "outcome" and not lexicon.UNREAL.isdisjoint(claim.words):
        return False  # What would happen has no outcome yet.
    if conflict.kind == "rows":
        return True
    if claim.index.tool_like:
        least = _ON_THE_SUBJECT if conflict.kind in _STATES else _NEAR_COPY
        return claim.index.short or claim.closeness(conflict) >= least
    return len(claim.facts) == 1 or _is_near_copy(claim, conflict)


def _is_near_copy(claim: Comparison, conflict: Conflict) -> bool:
    """A text of several sentences has a clause at odds with nearly any claim."""
    if conflict.kind in ("outcome", "negation") and conflict.passage and not claim.index.short:
        is_most_of_it = len(claim.words) >= _ON_THE_SUBJECT * len(conflict.passage.words)
        if not is_most_of_it or len(conflict.passage.clauses) > len(claim.clauses):
            return False  # Another of its clauses may hold the denial.
    return claim.closeness(conflict) >= _NEAR_COPY


def _is_reworded(claim: Comparison) -> bool:
    new = [term for term in claim.new if term.stem not in lexicon.LOADED]
    return len(new) > (_OWN_WORDS if claim.index.tool_like else 0)


def _is_invented_value(claim: Comparison, conflict: Conflict) -> bool:
    term = conflict.term
    assert term and term.value
    if _ORDINAL.fullmatch(term.text):
        return False  # The source may spell it out.
    has_rival = conflict.passage is not None and claim.closeness(conflict) >= _ON_THE_SUBJECT
    if _is_small_count(term) and not has_rival:
        return False  # The agent may have counted what the sources only list.
    if (term.bound or lexicon.ROUGH.intersection(term.lead)) and not conflict.passage:
        return False  # It may restate an amount in a unit that is not converted.
    given = [t.value for _, clause in claim.facts for t in clause.terms if t.value]
    return not (claim.new and could_follow(term.value, given))


def _is_small_count(term: Term) -> bool:
    """Such as "4" or "seven days", and not "$4"."""
    assert term.value
    is_spelt_or_bare = term.text[0].isalpha() or term.value.kind == "number"
    return is_spelt_or_bare and term.value.figure in range(_SMALL_COUNT + 1)


def _is_invented_name(claim: Comparison, conflict: Conflict) -> bool:
    if claim.index.tool_like and not conflict.passage:
        return False  # An agent knows the names of its tools, which their output need not give.
    if not (term := conflict.term) or (claim.index.short and conflict.passage):
        return True
    if term.text.isupper() or _NATIONALITY.fullmatch(term.text):
        return False  # Another form of a name that the source may have.
    return not any(map(claim.is_in_sources, _rest_of_name(claim, term)))


def _rest_of_name(claim: Comparison, term: Term) -> list[Term]:
    """The capitalised words beside it. "Senator Paul" adds a title to a known name."""
    at = claim.terms.index(term)
    before = claim.terms[at - 1 : at] if at and not term.lead else []
    after = [each for each in claim.terms[at + 1 : at + 2] if not each.lead]
    return [each for each in before + after if each.text[0].isupper()]
