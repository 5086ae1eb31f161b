"""Conflicts of value: one that no source has, or that belongs to something else."""

from collections.abc import Iterator

from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.quantities import bears_out, follows
from pisama._text.grounding.reading import Clause, Term
from pisama._text.values import Value

# A sentence with more is a listing, whose values are only looked up.
_MOST_VALUES = 12


def value_conflicts(claim: Comparison, term: Term, clause: Clause) -> Iterator[Conflict]:
    assert term.value
    claimed = term.value
    if sum(bool(each.value) for each in claim.terms) > _MOST_VALUES:
        if not _found_elsewhere(claim, term):
            yield Conflict("value", f"no source has {term.text!r}")
        return
    homes, rivals, given_values = [], [], []
    others = [(each.value, each.lead) for each in clause.terms if each.value and each is not term]
    for passage, given in claim.facts:
        if not (held := [(t.value, t.text) for t in given.terms if t.value][:_MOST_VALUES]):
            continue
        given_values += [value for value, _ in held]
        fit = claim.fit((passage, given), clause, term)
        if any(bears_out(value, claimed, term.lead) for value, _ in held):
            homes.append(fit)
        in_field = bool(given.field) and given.field <= clause.keys
        for value, text in held:
            if _rivals(value, claimed, in_field) and not any(
                bears_out(value, *each) for each in [(claimed, term.lead), *others]
            ):
                rivals.append((fit, given.keys & clause.keys, text, passage))
                break
    fit, labels, other, place = max(
        rivals, key=lambda each: each[0], default=(0.0, frozenset[str](), "", None)
    )
    reason = f"{term.text!r}, but the source has {other!r}"
    whole = "of" in term.lead and (term.negated or sum(bool(t.value) for t in clause.terms) > 1)
    if homes and labels and fit > max(homes) and not whole:
        yield Conflict("misplaced", reason, place)
    elif homes or _found_elsewhere(claim, term) or _counted(claim, term, clause, bool(labels)):
        claim.confirmed.add(term.key)
    elif "total" in labels or not follows(claimed, given_values, clause.words):
        if labels or term.text.lower() != "one":
            yield Conflict("value", reason if fit else f"no source has {term.text!r}", place)
    else:
        claim.confirmed.add(term.key)


def _rivals(given: Value, claimed: Value, same_field: bool) -> bool:
    """A record's bare number can be an amount in any unit, but a long one is an id."""
    bare = same_field and given.kind == "number" and claimed.figure is not None
    ids = {
        each.kind == "number" and (each.figure or 0) >= 1e6 and each.step == 1
        for each in (given, claimed)
    }
    return len(ids) == 1 and (given.kind == claimed.kind or bare)


def _found_elsewhere(claim: Comparison, term: Term) -> bool:
    return (claimed := term.value) is not None and any(
        bears_out(given, claimed)
        for index in (claim.asked, claim.index)
        for form in (claimed.canonical, claimed.figure or claimed.canonical)
        for given in index.values.get(form, {}).values()
    )


def _counted(claim: Comparison, term: Term, clause: Clause, has_rival: bool) -> bool:
    """Whether a number is the count of the lines or records that the clause is about."""
    if has_rival or not term.value or term.value.kind != "number":
        return False
    counts = {len(claim.index.postings.get(key, ())) for key in clause.keys}
    counts |= {len(claim.index.passages), len(claim.index.passages) - 1}
    counts.add(len({each for each, given in claim.facts if given.outcome == clause.outcome}))
    return term.value.canonical in counts - {0}
