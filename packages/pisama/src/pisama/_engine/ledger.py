"""Counts each step, and reports each event, once, however many files hold it.

A forked session repeats the history of its original, and a backup repeats all of it. Results
enter in the order of their files, so the number of workers changes nothing.
"""

import os
import pickle
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, starmap
from operator import itemgetter
from typing import NamedTuple

from msgspec import structs

from pisama._engine.job import FileResult
from pisama._engine.stats import Mark, Step, Tally
from pisama._model import Issue, Level

_CACHE_KIB = 2_000
_RESULTS_IN_MEMORY, _SPOOL_BYTES = 200, 2_000_000
_FEW_RESULTS = 100
"""So few take little time, and wait for the next folder too."""
_KEYS_A_QUERY, _ROWS_A_STATEMENT = 500, 32
_key_of = itemgetter(0)


def counted_once(
    results: Iterable[FileResult], *, priced: bool, look_ahead: bool
) -> Iterator[FileResult]:
    """The results, in order.

    With `look_ahead`, a run that may have forks waits for the rest of its folder, where a file
    may hold more of its history, or an ignored id. Otherwise the first run with an event has it.
    """
    with closing(_Ledger(priced)) as ledger, closing(_Waiting()) as waiting:
        folder = None
        for number, result in enumerate(results):
            earlier_folder, folder = folder, os.path.dirname(result.file)
            if folder != earlier_folder and waiting.count >= _FEW_RESULTS:
                yield from starmap(ledger.settle, waiting.release())
            ledger.enter(result, number)
            may_have_forks = result._account is not None and result._account.has_forks
            if waiting.count or (look_ahead and may_have_forks):
                waiting.add(result, number)
            else:
                yield ledger.settle(result, number)
        yield from starmap(ledger.settle, waiting.release())


class _Waiting:
    """Results that wait, on disk once they are many."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[tuple[FileResult, int]] = []
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115

    def add(self, result: FileResult, number: int) -> None:
        if self.count < _RESULTS_IN_MEMORY:
            self._first.append((result, number))
        else:
            pickle.dump((result, number), self._spool)
        self.count += 1

    def release(self) -> Iterator[tuple[FileResult, int]]:
        yield from self._first
        self._spool.seek(0)
        for _ in range(self.count - len(self._first)):
            yield pickle.load(self._spool)
        self._spool.seek(0)
        self.count, self._first = 0, []

    def close(self) -> None:
        self._spool.close()


@dataclass(slots=True, eq=False)
class _Run:
    file: str
    trace_id: str | None
    size: int
    own_steps: int = 0
    """How many of its steps no earlier run holds."""
    within: "_Run | None" = None
    """A run that holds all of its history."""
    twin: "_Run | None" = None
    """An earlier run with the very same steps."""

    @property
    def original(self) -> "_Run | None":
        """The run of which it is a copy, whole or from an earlier time. A fork is a run itself."""
        if self.within and self.within.trace_id == self.trace_id:
            return self.within
        return self.twin


@dataclass(slots=True)
class _Telling:
    """One run's issue about an event."""

    run: _Run
    issue_id: str
    severity: int
    is_silenced: bool
    is_out: bool = False
    """Its result has been handed on with it."""


class _Seen(NamedTuple):
    """A step as earlier runs had it."""

    run: int
    errors: int
    output_tokens: int


class _Ledger:
    def __init__(self, priced: bool) -> None:
        self._priced = priced
        self._runs: dict[int, _Run] = {}
        self._by_content: dict[int, _Run] = {}
        self._tellings: dict[int, list[_Telling]] = defaultdict(list)
        self._chosen: dict[int, _Telling] = {}
        # With no name it is a temporary database, which goes to disk once it outgrows its cache.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        self._db.execute("CREATE TABLE steps (run, key INTEGER PRIMARY KEY, errors, output REAL)")

    def close(self) -> None:
        self._db.close()

    def enter(self, result: FileResult, number: int) -> None:
        """Price a result, and find what it adds to the whole."""
        account = result._account
        tally = account.tally(priced=self._priced) if account else Tally.of([], priced=self._priced)
        result.stats = tally.to_dict(usage_complete=result.usage_complete)
        result._share = tally
        for place, agent in enumerate(result.agents if self._priced else ()):
            agent.cost = tally.cost_of_agent(place, usage_complete=agent.complete)
        if not account:
            return
        result._account = replace(account, steps=[], packed=None)
        marks = account.marks()
        run = self._runs[number] = _Run(result.file, result.trace_id, len(marks), len(marks))
        first = self._by_content.setdefault(hash(tuple(map(_key_of, marks))), run)
        run.twin = None if first is run else first
        try:
            seen = self._record(marks, number)
        except sqlite3.OperationalError as error:
            raise OSError(None, str(error), tempfile.gettempdir()) from None
        if seen:
            steps = account.all_steps()
            repeated = [_as_seen(step, seen[step.key]) for step in steps if step.key in seen]
            tally.add(Tally.of(repeated, priced=self._priced), times=-1)
            run.own_steps -= len(repeated)
            self._relate(run, Counter(each.run for each in seen.values()))
        for issues, is_silenced in ((result.issues, False), (result.silenced, True)):
            for issue in issues:
                if (event := account.events.get(issue.id)) is None:
                    continue  # Found between two sessions, and once.
                self._tellings[event].append(_Telling(run, issue.id, issue.severity, is_silenced))
                self._chosen.pop(event, None)

    def _record(self, marks: list[Mark], number: int) -> dict[int, _Seen]:
        """Store a run's steps, and give those that earlier runs hold."""
        if self._insert(marks, number) == len(marks):
            return {}
        seen = {}
        for start in range(0, len(marks), _KEYS_A_QUERY):
            keys = [*map(_key_of, marks[start : start + _KEYS_A_QUERY])]
            query = f"SELECT * FROM steps WHERE key IN ({','.join('?' * len(keys))})"
            for run, key, errors, output in self._db.execute(query, keys):
                if run != number:
                    seen[key] = _Seen(run, errors, int(output))
        # An earlier copy may have been made before a call's result or a reply's last token.
        grown = [
            (errors, output, key)
            for key, errors, output in marks
            if key in seen and (errors > seen[key].errors or output > seen[key].output_tokens)
        ]
        update = "UPDATE steps SET errors = max(errors, ?), output = max(output, ?) WHERE key = ?"
        self._db.executemany(update, grown)
        return seen

    def _insert(self, marks: list[Mark], number: int) -> int:
        """How many were new. Many in one statement take half the time of `executemany`."""
        added = 0
        for start in range(0, len(marks), _ROWS_A_STATEMENT):
            some = marks[start : start + _ROWS_A_STATEMENT]
            rows = ",".join(["(?, ?, ?)"] * len(some))
            statement = f"INSERT OR IGNORE INTO steps SELECT ?, * FROM (VALUES {rows})"
            added += self._db.execute(statement, [number, *chain.from_iterable(some)]).rowcount
        return added

    def _relate(self, run: _Run, shared: Counter[int]) -> None:
        """`shared` counts, by earlier run, the steps that were first seen there."""
        if not run.own_steps:
            run.within = max(map(self._runs.__getitem__, shared), key=lambda each: each.size)
            return
        for number, steps in shared.items():
            earlier = self._runs[number]
            is_continued = steps == earlier.own_steps and run.size > earlier.size
            if is_continued and not earlier.original:
                earlier.within = run

    def settle(self, result: FileResult, number: int) -> FileResult:
        """Take out the issues that another run reports, and mark a mere copy as skipped."""
        if not (account := result._account):
            return result
        run = self._runs[number]
        reporters = {issue_id: self._reporter(key) for issue_id, key in account.events.items()}
        elsewhere = {key: telling for key, telling in reporters.items() if telling.run is not run}
        for issue_id in reporters.keys() - elsewhere.keys():
            reporters[issue_id].is_out = True
        result.reported_elsewhere = [
            _pointer(issue, elsewhere[issue.id]) for issue in result.issues if issue.id in elsewhere
        ]
        result.issues = [issue for issue in result.issues if issue.id not in elsewhere]
        has_own = any(issue.id not in elsewhere for issue in result.issues + result.silenced)
        if result.error:
            return result
        if run.original and not has_own:
            result.status, result._copy_of = "skipped", run.original.file
        elif all(issue.severity < Level.WARNING for issue in result.issues):
            result.status = "clean"
        return result

    def _reporter(self, event: int) -> _Telling:
        if event not in self._chosen:
            tellings = self._tellings[event]
            is_out = any(telling.is_out for telling in tellings)
            self._chosen[event] = max(tellings, key=_graver_than_told if is_out else _best_informed)
        return self._chosen[event]


def _best_informed(telling: _Telling) -> tuple[bool, bool, int]:
    """An id that is ignored in one copy is ignored in all. A history that goes on knows more."""
    return telling.is_silenced, telling.run.within is None, telling.severity


def _graver_than_told(telling: _Telling) -> tuple[bool, Level, bool]:
    """An event that has been told is told again only if it has become graver."""
    return telling.is_out and telling.is_silenced, Level.of(telling.severity), telling.is_out


def _pointer(issue: Issue, reporter: _Telling) -> dict[str, str]:
    return {"type": issue.type, "id": reporter.issue_id, "file": reporter.run.file}


def _as_seen(step: Step, seen: _Seen) -> Step:
    """The part of a step that has been counted."""
    if step.errors > seen.errors:
        return structs.replace(step, errors=bool(seen.errors))
    if step.usage and step.usage.output_tokens > seen.output_tokens:
        return structs.replace(step, usage=replace(step.usage, output_tokens=seen.output_tokens))
    return step
