"""Applies every rule of conflict to one claim."""

from functools import partial

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.derived import derive
from pisama._text.grounding.figures import confirm_directions, swapped_values, value_conflicts
from pisama._text.grounding.names import role_conflicts, unknown_names
from pisama._text.grounding.passages import Index, Passage
from pisama._text.grounding.reading import Clause
from pisama._text.grounding.states import state_conflicts
from pisama._text.grounding.tables import Row, Table, tally


def compare(text: str, sources: Index, asked: Index) -> Comparison:
    claim = Comparison(text, sources, asked)
    found = _from_rows(claim)
    for clause in claim.clauses:
        derived = clause in claim.derived
        for term in clause.terms:
            if term.value and not (derived and term.key in claim.confirmed):
                found += value_conflicts(claim, term, clause)
        if derived:
            continue
        found += swapped_values(claim, clause)
        if _tells_of_state(claim, clause):
            found += [*state_conflicts(claim, clause), *role_conflicts(claim, clause)]
    confirm_directions(claim)
    if not claim.is_quotation:
        claim.conflicts = [*found, *unknown_names(claim)]
    return claim


def _from_rows(claim: Comparison) -> list[Conflict]:
    """Confirm what follows from a table, and return what no table allows."""
    conflicts = []
    tables = list(claim.index.tables)
    if "than" in claim.words and claim.nearest:
        tables += filter(None, [tally(claim.nearest[0].clauses, claim.nearest[0].source)])
    subjects: list[Row | None] = [None] * len(tables)
    for clause in claim.clauses:
        carried = subjects if clause.continues else [None] * len(tables)
        results = list(filter(None, map(partial(derive, clause), tables, carried)))
        for at, table in enumerate(tables):
            if table.is_regular and (named := table.named_in(clause.text)):
                subjects[at] = named[0] if len(named) == 1 else None
        if not results:
            continue
        result = max(results, key=lambda each: each.holds)
        rows = Passage.of(result.text, result.table.source, order=0)
        if result.holds and _overlooks_trouble(claim, clause, result.table):
            continue
        if result.holds:
            claim.derived[clause] = rows
            claim.confirmed |= result.keys
        else:
            is_sure = result.table.is_regular and len(claim.index.tables) == 1
            conflicts.append(Conflict("rows" if is_sure else "lines", result.reason, rows))
    return conflicts


def _overlooks_trouble(claim: Comparison, clause: Clause, table: Table) -> bool:
    """All its rows are fine, but the table is not all that the tool printed."""
    trouble = ("bad", "unfinished")
    if clause.outcome != "good" or any(row.outcome in trouble for row in table.rows):
        return False
    return any(given.outcome in trouble for _, given in claim.facts)


def _tells_of_state(claim: Comparison, clause: Clause) -> bool:
    """A plan, a rule or a condition does not, unless the source on its subject is one too."""
    if not (clause.words & lexicon.UNREAL or {"cannot", "be"} <= clause.words):
        return True
    modal = lexicon.UNREAL | {"cannot"}
    return any(given.words & modal and given.keys & clause.keys for _, given in claim.facts)
