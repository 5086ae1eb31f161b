"""What a batch adds up to, without keeping its results."""

from collections import Counter, defaultdict
from typing import Any, Protocol

from pisama._engine.job import FileResult
from pisama._engine.projects import Project
from pisama._engine.stats import Tally
from pisama._model import Level


class Totals:
    def __init__(self, fail_on: str, threshold: int | None) -> None:
        self.fail_on = fail_on
        self.threshold = threshold
        self.statuses: Counter[str] = Counter()
        self.failed = 0
        self.skipped: list[str] = []
        self.copies: dict[str, str] = {}
        """Files that only repeat a run, each with the file of that run."""
        self.tally = Tally()
        self.usage_complete = True
        self.issues: Counter[int] = Counter()
        self.by_detector: dict[str, Counter[str]] = defaultdict(Counter)
        self.by_reward: dict[float, Counter[str]] = defaultdict(Counter)
        self.projects: list[Project] = []
        """What a survey made of the runs. It is there when the reports finish."""

    @property
    def results(self) -> int:
        return self.statuses.total() - self.statuses["skipped"]

    @property
    def errors(self) -> int:
        return self.statuses["parse_error"] + self.statuses["analysis_error"]

    @property
    def stats(self) -> dict[str, Any]:
        return self.tally.to_dict(usage_complete=self.usage_complete)

    def counts_against(self, severity: int) -> bool:
        return self.threshold is not None and severity >= self.threshold

    def fails(self, result: FileResult) -> bool:
        return bool(result.error) or any(self.counts_against(i.severity) for i in result.issues)

    def add(self, result: FileResult) -> None:
        self.tally.add(result._share)
        if result._copy_of:
            self.copies[result.file] = result._copy_of
            return
        self.usage_complete = self.usage_complete and result.usage_complete
        self.statuses[result.status] += 1
        if result.status == "skipped":
            self.skipped.append(result.file)
        self.failed += self.fails(result)
        self.issues.update(issue.severity for issue in result.issues)
        serious = Counter(issue.type for issue in result.issues if issue.severity >= Level.WARNING)
        for name, number in serious.items():
            self.by_detector[name].update(issues=number, runs=1)
        if result.reward is not None:
            self.by_reward[round(result.reward, 2)].update(runs=1, with_issues=int(bool(serious)))

    def to_dict(self) -> dict[str, Any]:
        statuses = self.statuses
        return {
            "files_total": self.results,
            "files_analyzed": self.results - statuses["parse_error"],
            "files_clean": statuses["clean"],
            "files_no_findings": statuses["clean"],
            "files_with_issues": statuses["issues"],
            "files_incomplete": statuses["analysis_error"],
            "files_failed": self.failed,
            "files_skipped": statuses["skipped"],
            "skipped": self.skipped,
            "copies": self.copies,
            "parse_errors": statuses["parse_error"],
            "analysis_errors": statuses["analysis_error"],
            "issues_total": self.issues.total(),
            "issues_at_or_above_threshold": sum(
                number for severity, number in self.issues.items() if self.counts_against(severity)
            ),
            "fail_on": self.fail_on,
            "severity_threshold": self.threshold,
            "passed": self.results > 0 and not self.failed,
            "stats": self.stats,
            "usage_complete": self.usage_complete,
            "by_detector": dict(sorted(self.by_detector.items())),
            "by_reward": {f"{key:g}": row for key, row in sorted(self.by_reward.items())},
        }


class Report(Protocol):
    """Takes results one by one, so that none has to stay in memory."""

    def add(self, result: FileResult) -> None: ...

    def finish(self) -> None: ...
