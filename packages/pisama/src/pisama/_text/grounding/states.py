"""Conflicts of state: another outcome, an opposite, a denial."""

from collections.abc import Iterator
from itertools import pairwise

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict, Kind
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import vocabulary

_NOT_KNOWN = vocabulary("unknown unclear unspecified specified specify details whether")


def state_conflicts(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    yield from _outcome(claim, clause)
    for term in clause.terms:
        yield from _opposite(claim, term, clause)
    yield from _negation(claim, clause)
    yield from _part(claim, clause)
    yield from _unset(claim, clause)


def _outcome(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    if not clause.outcome:
        return
    stated = _states(clause)
    # "It runs with no restarts" affirms its outcome.
    denies = clause.denies and not any(
        t.stem in lexicon.GOOD and not t.negated for t in clause.terms
    )
    denied = {term.key for term in clause.terms if term.negated}
    agreeing, opposing = [], []
    echoed = False
    for fact in claim.facts:
        passage, given = fact
        rank = (claim.fit(fact, clause), passage.order)
        same_words = not (given.outcome or denies) and clause.keys <= passage.affirmed
        # What is not done yet has not succeeded, though it has not failed either.
        not_yet = (denies or given.denies) and (clause.outcome, given.outcome) == (
            "bad",
            "unfinished",
        )
        same_denial = any(term.negated and term.key in denied for term in given.terms)
        echoed |= same_denial
        implied = not stated and (same_words or same_denial)
        if given.outcome == clause.outcome or not_yet or implied:
            agreeing.append(rank)
        elif given.outcome and (_states(given) or given.keys & clause.keys):
            opposing.append((rank, passage, given))
    # In "it failed because the name exists", only the failure is an outcome.
    if opposing and (stated or denies or all(c.outcome != "bad" for c in claim.clauses)):
        (fit, order), passage, given = max(opposing, key=lambda each: each[0])
        best = max(agreeing, default=(-1.0, 0))
        counted = any(term.value and not term.negated for term in clause.terms)
        partial = any(each.words & lexicon.PARTIAL for each in claim.clauses)
        universal = bool(clause.words & lexicon.UNIVERSAL)
        if denies and not (stated or fit):
            wrong = False
        elif echoed and len(clause.terms) == 1 and not denied & given.keys:
            wrong = False  # "No errors" holds beside "0 errors", whatever else went wrong.
        elif clause.outcome != "good" or partial or not (stated or universal):
            wrong = fit > best[0] and not (partial and agreeing)
        elif universal or denies:
            wrong = fit >= best[0] or (fit > 0 and order >= best[1])
        else:
            wrong = fit > best[0] or (not counted and (fit, order) >= best)
        if wrong:
            kind: Kind = "outcome" if _is_firm(clause, given) else "lines"
            yield Conflict(kind, "the source gives another outcome", passage)
            return
    if agreeing:
        claim.same_outcome = True
        states = lexicon.OUTCOMES | lexicon.ACHIEVED
        claim.confirmed |= {term.key for term in clause.terms if term.stem in states}


def _is_firm(clause: Clause, given: Clause) -> bool:
    """Not so where a far denial may have been misread, or a deed is only under way."""
    if clause.outcome == "unfinished":
        return _states(given) or not any(term.value for term in clause.terms)
    faults = {
        t.key for t in clause.terms if t.stem in lexicon.BAD and t.negated and "no" not in t.lead
    }
    is_plain = sum(term.stem in lexicon.BAD for term in given.terms) == 1
    is_near = all(term.lead for term in clause.terms if term.key in faults)
    return not faults & given.keys or (is_plain and is_near)


def _states(clause: Clause) -> bool:
    """Whether a clause names its outcome, which a verb such as "sent" only implies."""
    return any(term.stem in lexicon.OUTCOMES for term in clause.terms)


def _opposite(claim: Comparison, term: Term, clause: Clause) -> Iterator[Conflict]:
    if not (sides := dict(lexicon.SIDES.get(term.stem, ()))):
        return
    agreeing, opposing = [-1.0], []
    for fact in claim.facts:
        for given in {(each.stem, each.negated): each for each in fact[1].terms}.values():
            for scale, side in lexicon.SIDES.get(given.stem, ()):
                if scale in sides and not (term.negated and given.negated):
                    if (side == sides[scale]) == (term.negated == given.negated):
                        agreeing.append(claim.fit(fact, clause, term))
                    elif given.key not in claim.keys and side != sides[scale]:
                        opposing.append((claim.fit(fact, clause, term), given.text, fact[0]))
    fit, other, passage = max(opposing, key=lambda each: each[0], default=(-1.0, "", None))
    if fit > max(agreeing) and not _has_both(claim, term, clause):
        yield Conflict("opposite", f"{term.text!r}, but the source has {other!r}", passage)
    elif len(agreeing) > 1:
        claim.confirmed.add(term.key)


def _has_both(claim: Comparison, term: Term, clause: Clause) -> bool:
    """In "it removes A and adds B", a later part has the claim's word and object."""
    rest = {each.key for each in clause.terms[clause.terms.index(term) :]}
    parts = (given for _, given in claim.facts if "and" in given.terms[0].lead)
    return any(
        rest <= each.keys and each.terms[0].key == term.key and each.denies == term.negated
        for each in parts
    )


def _negation(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    denies = clause.denies or clause.outcome == "bad"
    states = [term for term in clause.terms if term.key in claim.confirmed and not term.value]
    for term in clause.terms:
        if term.value or term.key in claim.confirmed or term.stem in lexicon.FRAMING:
            continue
        uses = [fact for fact in claim.facts if term.key in fact[1].keys]
        flags = [fact for fact in uses if fact[1].flag]
        # A word of several fields, as in `user_active` and `user_locked`, names none of them.
        if not uses or len({given.field for _, given in uses if given.field}) > 1:
            continue
        passage, given = max(
            uses,
            key=lambda f: (
                f[1].flag and _is_yes_or_no(f[1]),
                claim.fit(f, clause, term),
                f[1].flag,
            ),
        )
        near = claim.fit((passage, given), clause, term) - 1
        agrees = any(
            each.key == term.key and each.negated == term.negated
            for fact in (flags if given.flag else uses)
            if claim.fit(fact, clause, term) >= near
            for each in fact[1].terms
        )
        is_zero = given.flag and not _is_yes_or_no(given)
        if is_zero and ("empty" in clause.words or given.terms[-2:][0].key not in clause.keys):
            continue  # "The queue is empty" agrees with `queue: 0`, and `queue_errors: 0` is apart.
        opposed = denies != (given.denies or given.outcome == "bad")
        alike = 2 * len(given.keys & clause.keys) >= min(len(given.keys), len(clause.keys))
        if "no" in term.lead:
            unsettled = not any(state.negated for state in states)
        else:
            unsettled = (given.flag or alike) and not states
        if opposed and unsettled and not agrees:
            reason = f"the source {'affirms' if denies else 'denies'} {term.text!r}"
            yield Conflict("flag" if given.flag else "negation", reason, passage)
            return


def _is_yes_or_no(flag: Clause) -> bool:
    return not flag.terms[-1].value


def _unset(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    """In a record that describes something, a null beside yes and no means "not known"."""
    if claim.index.terse or clause.words & _NOT_KNOWN:
        return
    for passage, given in claim.facts:
        is_null = given.flag and "null" in given.words and len(given.terms) > 1
        among_flags = is_null and {"true", "false"}.intersection(passage.words)
        if among_flags and (name := given.terms[-2]).key in clause.keys:
            yield Conflict("unset", f"the source leaves {name.text!r} open", passage)


def _part(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    """The claim says "all" of what the source counts as "950 of 1000"."""
    if clause.words & lexicon.UNIVERSAL and not clause.denies:
        for passage, given in claim.facts:
            if given.outcome != "bad" and passage.concepts & clause.keys:
                for part, whole in pairwise(given.terms):
                    counted = part.value and whole.value and "of" in whole.lead
                    if counted and part.key != whole.key and part.key not in claim.keys:
                        reason = f"the source has only {part.text} of {whole.text}"
                        yield Conflict("misplaced", reason, passage)
