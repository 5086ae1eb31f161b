"""Gathers the runs of a batch on disk, and writes the page once all are known."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from pisama._engine.job import FileResult
from pisama._engine.registry import rules
from pisama._model.digests import digest
from pisama._reports import wording
from pisama._reports.html import budget, entries, page
from pisama._reports.html.entries import Data
from pisama._reports.html.shapes import RunView
from pisama._reports.totals import Totals

_LISTED_WITHOUT_SCRIPTS = 200
_UNREADABLE = 101
"""Ranks above any severity."""


class _Stored(NamedTuple):
    """A text in the spool."""

    offset: int
    length: int


class _Run(NamedTuple):
    id: str
    rank: tuple[int, int]
    """The most serious comes first, and then the latest."""
    row: _Stored
    detail: _Stored
    transcript: _Stored
    cited: frozenset[int]


class HtmlReport:
    def __init__(self, stream: TextIO, spool: TextIO, totals: Totals, note: str = "") -> None:
        """`note` is said at the top of the page."""
        self._stream, self._spool, self._totals, self._note = stream, spool, totals, note
        self._runs: list[_Run] = []
        self._bearers: Counter[str] = Counter()
        self._run_of_file: dict[str, str] = {}
        self._places: dict[str, set[budget.Place]] = defaultdict(set)
        """By run, what lessons and the issues of other runs cite in it."""
        self._formats: set[str | None] = set()
        self._packed_bytes = 0

    def add(self, result: FileResult) -> None:
        view: RunView | None = result._view
        run_id = self._distinct(view.id if view else digest(result.file))
        row = entries.row(result, view, run_id)
        for file in view.sources[1:] if view else ():
            self._run_of_file.setdefault(file, run_id)
        self._run_of_file[row["file"]] = run_id
        detail = entries.detail(result, view, self._run_of_file)
        proof = [item for issue in detail["issues"] for item in issue["proof"]]
        self._note_places(proof)
        self._formats.add(result.format)
        packed = view.transcript if view else b""
        self._packed_bytes += len(packed)
        worst = (
            _UNREADABLE if result.error else max((i.severity for i in result.issues), default=-1)
        )
        self._runs.append(
            _Run(
                id=run_id,
                rank=(-worst, -(row["end"] or 0)),
                row=self._store(page.embed(row)),
                detail=self._store(page.embed(detail)),
                transcript=self._store(base64.b64encode(packed).decode()),
                cited=frozenset(item["step"] for item in proof if "step" in item),
            )
        )

    def finish(self) -> None:
        self._runs.sort(key=lambda run: run.rank)
        projects = [entries.project(each, self._run_of_file) for each in self._totals.projects]
        for lesson in (lesson for project in projects for lesson in project["lessons"]):
            self._note_places(lesson["proof"])
        page.write(
            self._stream,
            summary=self._summary(projects),
            rows=(self._load(run.row) for run in self._runs),
            details=((run.id, self._load(run.detail)) for run in self._runs),
            transcripts=self._transcripts(),
            first_runs=[
                (self._load(run.row), self._load(run.detail))
                for run in self._runs[:_LISTED_WITHOUT_SCRIPTS]
            ],
        )

    def _distinct(self, run_id: str) -> str:
        """Two files may hold different histories under one id."""
        self._bearers[run_id] += 1
        return run_id if self._bearers[run_id] == 1 else f"{run_id}-{self._bearers[run_id]}"

    def _note_places(self, proof: list[Data]) -> None:
        for item in proof:
            if item.get("run") and item["line"]:
                self._places[item["run"]].add((item["file"], item["line"]))

    def _summary(self, projects: list[Data]) -> Data:
        totals = self._totals
        noun = "session" if self._formats - {None} == {"claude_code"} else "run"
        recurring = map(self._recurring, totals.by_detector)
        with_issues = totals.statuses["issues"]
        return {
            "note": self._note,
            "noun": noun,
            "runs": len(self._runs),
            "headline": f"{with_issues:,} of {wording.count(totals.results, noun)} had issues",
            "not_analysed": totals.errors,
            "calls": totals.stats["tool_calls"],
            "tokens": wording.token_total(totals.stats, complete=totals.usage_complete),
            "cost": entries.cost_text(totals.stats),
            "recurring": sorted(recurring, key=lambda row: -row["runs"]),
            "projects": projects,
        }

    def _recurring(self, name: str) -> Data:
        detector = rules()[name].load() if name in rules() else None
        return {
            "type": name,
            "about": detector.doc.partition("\n")[0] if detector else "",
            "fix": detector.fix if detector else "",
            "runs": self._totals.by_detector[name]["runs"],
        }

    def _transcripts(self) -> Iterator[tuple[str, str]]:
        """Each run's id and transcript. A run that is alone keeps all its steps."""
        runs = [run for run in self._runs if run.transcript.length]
        if len(runs) == 1 or self._packed_bytes <= budget.ROOM:
            yield from ((run.id, self._load(run.transcript)) for run in runs)
            return
        sizes = [budget.sizes_by_need(self._packed(run), self._proof(run)) for run in runs]
        for run, needs_met in zip(runs, budget.share_out(sizes), strict=True):
            packed = budget.thinned(self._packed(run), self._proof(run), needs_met)
            yield run.id, base64.b64encode(packed).decode()

    def _proof(self, run: _Run) -> budget.Proof:
        return budget.Proof(run.cited, self._places.get(run.id, ()))

    def _packed(self, run: _Run) -> bytes:
        return base64.b64decode(self._load(run.transcript))

    def _store(self, text: str) -> _Stored:
        stored = _Stored(self._spool.tell(), len(text))
        self._spool.write(text)
        return stored

    def _load(self, stored: _Stored) -> str:
        self._spool.seek(stored.offset)
        return self._spool.read(stored.length)
