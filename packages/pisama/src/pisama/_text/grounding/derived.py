"""What follows from the rows of a table: a count, the largest, a comparison, all or none."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from pisama._text.grounding import lexicon
from pisama._text.grounding.degrees import column_for, degree_in, measured_in
from pisama._text.grounding.quantities import bears_out
from pisama._text.grounding.reading import Clause, Term
from pisama._text.grounding.tables import Column, Row, Table, keys_of
from pisama._text.words import vocabulary

_EXCEPT = re.compile(r"(?i)\b(?:except|apart from|aside from|other than|besides)\b")
_THAN = re.compile(r"(?i)\bthan\b")
_NOT_THE_FIRST = vocabulary("second third next among one")
_NONE = vocabulary("none no nobody nothing neither")
_SUMS = vocabulary("total totals together altogether combined sum overall")
_MEANS = vocabulary("average mean averages")
_SHOWN_ROWS = 5


class Derived(NamedTuple):
    holds: bool
    reason: str
    rows: list[Row]
    table: Table
    keys: frozenset[str] = frozenset()
    """The terms of the clause that it accounts for."""

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows[:_SHOWN_ROWS])


def derive(clause: Clause, table: Table, subject: Row | None) -> Derived | None:
    """`subject` is the row that the sentence has named so far. None means that no rule applies."""
    named = table.named_in(clause.text)
    for rule in (_comparison, _extreme, _only, _all_or_none, _total, _count):
        if derived := rule(clause, table, named):
            return derived
    row = named[0] if len(named) == 1 else subject
    return _other_row(clause, table, row) if row and len(named) <= 1 else None


def _comparison(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """As in "A is cheaper than B"."""
    sides = [table.named_in(part) for part in _THAN.split(clause.text)]
    degree = degree_in(clause)
    if not degree or clause.denies or list(map(len, sides)) != [1, 1]:
        return None
    [left], [right] = sides
    degree = measured_in(degree, table)
    if left is right or not (column := column_for(degree, clause, table)):
        return None
    rank = _ranks(table, column)
    holds = (rank[left] - rank[right]) * degree.direction > 0
    reason = f"the rows do not show {degree.word!r}"
    keys = keys_of(degree.word) | _name_numbers(clause)
    return Derived(holds, reason, [left, right], table, keys)


def _extreme(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """As in "A is the largest", perhaps of the rows in some group."""
    degree = degree_in(clause)
    if not degree or len(named) != 1 or clause.denies or "than" in clause.words:
        return None
    if _NOT_THE_FIRST & {word for word in clause.words if word != "one" or "of" in clause.words}:
        return None
    degree = measured_in(degree, table)
    if not (column := column_for(degree, clause, table)):
        return None
    [row], rank = named, _ranks(table, column)
    group = {key for key in clause.keys & row.keys if sum(key in r.keys for r in table.rows) > 1}
    rivals = [each for each in table.rows if group <= each.keys]
    winner = max(rivals, key=lambda each: rank[each] * degree.direction)
    keys = keys_of(degree.word) | _name_numbers(clause)
    reason = f"another row is the {degree.word}"
    if rank[winner] == rank[row]:
        return Derived(True, reason, [row], table, keys)
    return Derived(False, reason, [winner, row], table)


def _ranks(table: Table, column: Column) -> dict[Row, int]:
    """Each row's place in a column, from the least. A day's times break its ties."""

    def order(row: Row) -> tuple[float | str, str]:
        times = (value.canonical for each, value in row.values.items() if each.kind == "time")
        return row.values[column].canonical, str(next(times, "")) if column.kind == "date" else ""

    places = {value: at for at, value in enumerate(sorted(set(map(order, table.rows))))}
    return {row: places[order(row)] for row in table.rows}


def _only(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """As in "only A failed"."""
    if "only" not in clause.words or not named or not (test := _test(clause, table, named)):
        return None
    wrong = [row for row in table.rows if test.passes(row) != (row in named)]
    keys = test.keys | _name_numbers(clause)
    return Derived(not wrong, "the rows that it holds for are others", wrong or named, table, keys)


def _all_or_none(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """As in "all are ready", "none is down", "most are paid" and "all except A passed"."""
    is_most = "most" in clause.words and not degree_in(clause)
    is_none = bool(clause.words & _NONE)
    if not (is_most or is_none or clause.words & lexicon.UNIVERSAL) or "not" in clause.words:
        return None
    excepts = bool(_EXCEPT.search(clause.text))
    if (named and not excepts) or not (test := _test(clause, table, named)):
        return None
    odd = [row for row in table.rows if not test.passes(row)]
    counts = _counts(clause, test)
    if is_most:
        holds = 2 * len(odd) < len(table.rows)
    elif excepts:
        holds = odd == named if named else [len(odd)] == counts[:1]
    else:
        holds = not odd
    if holds and not excepts and counts not in ([], [len(table.rows)]):
        return Derived(False, f"there are {len(table.rows)} rows", table.rows, table)
    reason = f"it holds for {len(table.rows) - len(odd)} of {len(table.rows)} rows"
    keys = test.keys | _name_numbers(clause) | {str(float(count)) for count in counts}
    return Derived(holds, reason, odd or table.rows, table, keys)


def _total(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """A column's sum or mean. A wrong one is left to the rule on figures that no source has."""
    if named or not clause.words & (_SUMS | _MEANS):
        return None
    for column in table.columns:
        cells = [row.values[column] for row in table.rows]
        if cells[0].figure is None:
            continue
        share = 1 / len(cells) if clause.words & _MEANS else 1
        amount = math.fsum(float(cell.canonical) for cell in cells) * share
        figure = math.fsum(cell.figure or 0 for cell in cells) * share
        worked_out = cells[0]._replace(canonical=amount, figure=figure)
        for term in clause.terms:
            if term.value and bears_out(worked_out, term.value, term.lead):
                keys = keys_of(" ".join(clause.words & (_SUMS | _MEANS))) | {term.key}
                return Derived(True, "", table.rows, table, keys)
    return None


def _count(clause: Clause, table: Table, named: list[Row]) -> Derived | None:
    """As in "there are five" and "two of the three failed"."""
    if not _counts(clause, None):
        return None
    test = _test(clause, table, [])
    counts = _counts(clause, test)
    matching = [row for row in table.rows if test is None or test.passes(row)]
    if counts in ([len(matching)], [len(matching), len(table.rows)]):
        keys = {str(float(count)) for count in counts}.union(test.keys if test else ())
        return Derived(True, "", matching, table, frozenset(keys))
    measured = any(column.is_named_by(clause.keys) for column in table.columns)
    if not counts or named or measured or counts[0] > len(table.rows):
        return None
    reason = f"it holds for {len(matching)} of {len(table.rows)} rows"
    return Derived(False, reason, matching or table.rows, table)


def _other_row(clause: Clause, table: Table, row: Row) -> Derived | None:
    """What is said of one row, but is so only of others. The other rules confirm what is true."""
    headers = keys_of(" ".join(row.cells)).difference(row.flags)
    for term in clause.terms:
        if term.is_in_name(clause) or term.bound:
            continue
        if term.value:
            owners = [each for each in table.rows if _has_value(each, term)]
            counts_rows = term.is_count(clause) and (term.value.figure or 0) <= len(table.rows)
            is_wrong = bool(owners) and row not in owners and not counts_rows
        elif term.key in row.flags:
            is_wrong = row.flags[term.key] == term.negated
        else:
            is_elsewhere = term.key in table.keys - row.keys - headers
            is_wrong = is_elsewhere and not term.negated
        if is_wrong:
            return Derived(False, f"that row says otherwise of {term.text!r}", [row], table)
    return None


def _has_value(row: Row, term: Term) -> bool:
    assert term.value
    return any(bears_out(value, term.value, term.lead) for value in row.values.values())


class _Test(NamedTuple):
    passes: Callable[[Row], bool]
    keys: frozenset[str]


def _test(clause: Clause, table: Table, named: list[Row]) -> _Test | None:
    """What the clause says of each row that it is about: a bound, a group, a state or a flag."""
    if test := _bound(clause, table):
        return test
    labels = keys_of(" ".join(map(table.label_of, named))) - lexicon.OUTCOME_KEYS
    labels -= frozenset[str]().union(*(row.keys for row in table.rows if row not in named))
    known = [term for term in clause.terms if term.key in table.keys - labels and not term.value]
    if telling := [term for term in known if term.key not in table.common_keys]:
        return _having(telling)
    states = [term for term in clause.terms if term.stem in lexicon.OUTCOMES]
    if states and any(row.outcome for row in table.rows):
        keys = frozenset(term.key for term in states)
        return _Test(lambda row: row.outcome == clause.outcome, keys)
    # In "none of the nodes is ready", every row has both words, and the last is what is said.
    last = [term for term in known if term is clause.terms[-1]]
    return _having(last) if last else None


def _having(terms: list[Term]) -> _Test:
    def passes(row: Row) -> bool:
        return all((term.key in row.keys) != term.negated for term in terms)

    return _Test(passes, frozenset(term.key for term in terms))


def _bound(clause: Clause, table: Table) -> _Test | None:
    """As in "more than 20 tickets"."""
    for term in clause.terms:
        if not (term.bound and term.value and term.value.figure is not None):
            continue
        amounts = [each for each in table.columns if each.kind not in ("date", "time")]
        columns = [each for each in amounts if each.is_named_by(clause.keys)] or amounts
        if len(columns) == 1:
            return _beyond(term, columns[0], is_denied=clause.denies)
    return None


def _beyond(term: Term, column: Column, *, is_denied: bool) -> _Test:
    def passes(row: Row) -> bool:
        given, bound = row.values[column], term.value
        assert bound
        if given.kind == bound.kind:
            gap = float(given.canonical) - float(bound.canonical)
        else:
            gap = (given.figure or 0) - (bound.figure or 0)
        return (gap * term.bound > 0 or (gap == 0 and "least" in term.lead)) != is_denied

    return _Test(passes, frozenset([term.key]))


def _counts(clause: Clause, test: _Test | None) -> list[int]:
    """The whole numbers that may count rows. The 2 of `node-2` and a bound do not."""
    return [
        int(term.value.canonical)
        for term in clause.terms
        if term.is_count(clause) and term.value and not (test and term.key in test.keys)
    ]


def _name_numbers(clause: Clause) -> frozenset[str]:
    return frozenset(term.key for term in clause.terms if term.is_in_name(clause))
