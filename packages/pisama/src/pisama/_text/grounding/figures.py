"""Conflicts of value: one that no source has, or that belongs to something else."""

from collections.abc import Iterator
from itertools import combinations, pairwise, takewhile

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict, Fact
from pisama._text.grounding.quantities import bears_out, follows, loses_sign
from pisama._text.grounding.reading import Clause, Term
from pisama._text.values import Value
from pisama._text.words import stem

# A sentence with more is a listing, whose values are only looked up.
_MOST_VALUES = 12


def value_conflicts(claim: Comparison, term: Term, clause: Clause) -> Iterator[Conflict]:
    assert term.value
    claimed = term.value
    if sum(bool(each.value) for each in claim.terms) > _MOST_VALUES:
        if not _found_elsewhere(claim, term):
            yield Conflict("value", f"no source has {term.text!r}", term=term)
        else:
            claim.confirmed.add(term.key)
        return
    homes, rivals, given_values = [], [], []
    labelled_otherwise: set[str] = set()
    unsigned = None
    others = [(each.value, each.lead) for each in clause.terms if each.value and each is not term]
    for passage, given in claim.facts:
        if not (held := [(t.value, t.text) for t in given.terms if t.value][:_MOST_VALUES]):
            continue
        given_values += [value for value, _ in held]
        fit = claim.fit((passage, given), clause, term)
        if same := [each for each in held if bears_out(each[0], claimed, term.lead)]:
            if all(loses_sign(value, claimed, clause.words) for value, _ in same):
                unsigned = Conflict("misplaced", _instead(term, same[0][1]), passage)
            else:
                homes.append((fit, (passage, given)))
        in_field = bool(given.field) and given.field <= clause.keys
        for value, text in held:
            if _rivals(value, claimed, in_field) and not any(
                bears_out(value, *each) for each in [(claimed, term.lead), *others]
            ):
                rivals.append((fit, given.keys & clause.keys, text, passage))
                if _has_a_label_of_its_own(given, clause):
                    labelled_otherwise.add(text)
                break
    fit, labels, other, place = max(
        rivals, key=lambda each: each[0], default=(0.0, frozenset[str](), "", None)
    )
    reason = _instead(term, other)
    # "3 of 5" gives a whole, but "a total of 5" gives the total.
    labelled = term.lead == ("of",) and clause.terms[clause.terms.index(term) - 1].key in labels
    whole = "of" in term.lead and (term.negated or (others and not labelled))
    if unsigned and not homes:
        yield unsigned
    elif (
        homes
        and labels
        and all(fit > home_fit for home_fit, _ in homes)
        and not (whole or _repeats(clause, homes))
    ):
        shares_a_line = any(passage is place for _, (passage, _) in homes)
        is_unsure = shares_a_line and other in labelled_otherwise
        yield Conflict("lines" if is_unsure else "misplaced", reason, place)
    elif not whole and (better := _better_field(claim, term, clause, [fact for _, fact in homes])):
        yield Conflict("misplaced", _instead(term, better[1].terms[-1].text), better[0])
    elif homes or _found_elsewhere(claim, term) or _counted(claim, term, clause, bool(labels)):
        claim.confirmed.add(term.key)
        if rivals and not homes:
            claim.disputed.append(term)
    elif "total" in labels or not follows(claimed, given_values, clause.words):
        if labels or term.text.lower() != "one":
            yield Conflict("value", reason if fit else f"no source has {term.text!r}", place, term)
    else:
        claim.confirmed.add(term.key)


def _has_a_label_of_its_own(given: Clause, clause: Clause) -> bool:
    """In "invoice 7 issued May 1, due May 9", the first day is not that of the whole invoice."""
    return any(term.is_past and term.key not in clause.keys for term in given.terms)


def _repeats(clause: Clause, homes: list[tuple[float, Fact]]) -> bool:
    """Of "2 high, 6 medium risks", the claim "2 high risks" has all that stands with its value."""
    whole = (given for _, (_, given) in homes if len(given.keys) > 1 and not given.field)
    return any(given.keys <= clause.keys for given in whole)


def _instead(term: Term, given: str) -> str:
    return f"{term.text!r}, but the source has {given!r}"


def _better_field(claim: Comparison, term: Term, clause: Clause, homes: list[Fact]) -> Fact | None:
    """The field that the claim is about, where its value stands in one other."""
    if len(homes) != 1:
        return None
    assert term.value
    [(home_passage, home)] = homes
    said = clause.keys - {term.key}
    following = clause.terms[clause.terms.index(term) + 1 :]
    counted = {each.key for each in takewhile(lambda each: not each.lead, following[:2])}
    for passage, given in claim.facts:
        held = given.terms[-1]
        if not (given.field and held.value) or held.key in clause.keys:
            continue
        # The same column of the row that the claim names.
        if given.field == home.field and said & passage.concepts > said & home_passage.concepts:
            return passage, given
        # There cannot be more active users than there are users, or actives.
        fewer = (held.value.figure or 0) < (term.value.figure or 0)
        if fewer and len(counted) == 2 and counted == given.field | home.field:
            return passage, given
    return None


def swapped_values(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    """Two values, each followed by the word that the source has beside the other."""
    pairs = [(a, b) for a, b in pairwise(clause.terms) if _is_amount(a) and not _is_amount(b)]
    if len(pairs) < 2:
        return
    beside = [
        (term, {key for _, given in claim.facts if label.key in given.keys for key in given.keys})
        for term, label in pairs[:_MOST_VALUES]
    ]
    for (one, near_one), (other, near_other) in combinations(beside, 2):
        if one.key in near_other - near_one and other.key in near_one - near_other:
            passage = next(each for each, given in claim.facts if one.key in given.keys)
            yield Conflict("role", f"{one.text!r} and {other.text!r} have changed places", passage)


def confirm_directions(claim: Comparison) -> None:
    """Words such as "rose" and "above" hold where the claim's two amounts are in that order."""
    amounts = [term for term in claim.terms if _is_amount(term) and term.key in claim.confirmed]
    if len(amounts) != 2 or any(clause.denies for clause in claim.clauses):
        return
    earlier = {t.key for _, given in claim.facts for t in given.terms if _is_earlier(t, given)}
    first, second = amounts
    assert first.value and second.value
    gap = float(first.value.canonical) - float(second.value.canonical)
    if first.value.kind != second.value.kind or not gap:
        return
    true = {"exceeding" if gap > 0 else "beneath"}
    if second.role == "from" and second.key in earlier:
        true.add("rose" if gap > 0 else "fell")
    elif first.role == "from" and first.key in earlier:
        true.add("fell" if gap > 0 else "rose")
    sides = {side for word in true for side in lexicon.SIDES[stem(word)]}
    claim.confirmed |= {t.key for t in claim.terms if sides & set(lexicon.SIDES.get(t.stem, ()))}


def _is_earlier(term: Term, clause: Clause) -> bool:
    in_field = clause.field and any(lexicon.ROLES.get(word) == "from" for word in clause.words)
    return term.role == "from" or bool(in_field)


def _is_amount(term: Term) -> bool:
    return term.value is not None and term.value.figure is not None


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
