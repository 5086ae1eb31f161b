"""The terminal report for a person with many runs: the summary first, then the worst issues."""

from dataclasses import dataclass
from typing import NamedTuple

from pisama._engine.job import FileResult
from pisama._model import Issue
from pisama._reports import wording
from pisama._reports.screen import Screen, shorten
from pisama._reports.terminal import (
    print_heading,
    print_issue,
    print_run,
    print_summary,
    visible_issues,
)
from pisama._reports.totals import Totals
from pisama._reports.wording import count

_MOST_ISSUES = 6
_MOST_ERRORS = 5


@dataclass(frozen=True)
class Overview:
    """Asks `report` for this layout."""

    full: bool = False
    """Every issue with all its proof, and every agent."""
    next_steps: str = ""
    """Printed below any issues."""


class _Entry(NamedTuple):
    issue: Issue
    run: str
    timestamp: float


class OverviewReport:
    def __init__(self, totals: Totals, min_severity: int, overview: Overview) -> None:
        self._screen = Screen()
        self._totals = totals
        self._min_severity = min_severity
        self._overview = overview
        self._only_result: FileResult | None = None
        self._entries: list[_Entry] = []
        self._issues = 0
        self._errors: list[str] = []

    def add(self, result: FileResult) -> None:
        self._only_result = result if self._totals.results == 1 else None
        if result.error and (self._overview.full or len(self._errors) < _MOST_ERRORS):
            message = result.error["message"]
            self._errors.append(message if result.file in message else f"{result.file}: {message}")
        when = result.last_active
        run = " · ".join(filter(None, [wording.local_time(when) if when else "", result.title]))
        for issue in visible_issues(result, self._min_severity):
            self._issues += 1
            self._entries.append(_Entry(issue, run, when.timestamp() if when else 0))
        if not self._overview.full:
            self._entries = _worst_first(self._entries)[:_MOST_ISSUES]

    def finish(self) -> None:
        screen = self._screen
        if self._only_result:
            print_run(screen, self._only_result, self._min_severity, full=self._overview.full)
        elif self._totals.results:
            print_summary(screen, self._totals)
            self._print_errors()
            self._print_issues()
        if self._issues:
            for step in self._overview.next_steps.splitlines():
                screen.line((step, "dim"))

    def _print_errors(self) -> None:
        if self._errors:
            self._screen.line()
        for message in self._errors:
            self._screen.line(("  Not analysed: ", "bold red"), message)
        if more := self._totals.errors - len(self._errors):
            self._screen.line((f"  … and {count(more, 'more run')} (--full)", "dim"))

    def _print_issues(self) -> None:
        screen = self._screen
        for issue, run, _ in _worst_first(self._entries):
            if self._overview.full:
                print_issue(screen, issue, len(issue.evidence))
            else:
                screen.line()
                print_heading(screen, issue)
                screen.paragraph(f"Fix: {issue.recommendation}", "  ", "green")
                for item in issue.evidence[:1]:
                    screen.line((f"  {wording.place(item, short=True)}", "cyan"))
            if run:
                screen.line((f"  {shorten(run, screen.width - 2)}", "dim"))
        if self._issues:
            screen.line()
        if more := self._issues - len(self._entries):
            screen.line((f"… and {count(more, 'more issue')} (--full, --html FILE)", "bold"))


def _worst_first(entries: list[_Entry]) -> list[_Entry]:
    """Of two that are as grave, the later."""
    return sorted(entries, key=lambda entry: (-entry.issue.severity, -entry.timestamp))
