"""The JSON report."""

import json
from dataclasses import asdict, is_dataclass
from typing import Any, TextIO, cast

from pisama._engine.job import FileResult
from pisama._model import Level
from pisama._reports.totals import Totals

SCHEMA_VERSION = 3


class JsonReport:
    def __init__(
        self, stream: TextIO, totals: Totals, min_severity: int, with_analysis: bool
    ) -> None:
        """`with_analysis` adds the fields of an `AnalyzeResult` at the top level."""
        self._stream = stream
        self._totals = totals
        self._min_severity = min_severity
        self._opened = False
        self._kept: list[dict[str, Any]] | None = [] if with_analysis else None

    def add(self, result: FileResult) -> None:
        entry = {key: value for key, value in vars(result).items() if not key.startswith("_")}
        entry["issues"] = [vars(i) for i in result.issues if i.severity >= self._min_severity]
        entry["first_active"] = result.first_active and result.first_active.isoformat()
        entry["last_active"] = result.last_active and result.last_active.isoformat()
        entry["failed"] = self._totals.fails(result)
        entry["detectors_run"] = len(result.detector_assessments)
        self._write(f"{',' if self._opened else ''}\n{_dumps(entry)}")
        if self._kept is not None:
            self._kept.append(entry)

    def finish(self) -> None:
        rest = {"summary": self._totals.to_dict(), **_as_one_analysis(self._kept or [])}
        self._write(f"\n], {_dumps(rest)[1:]}\n")

    def _write(self, text: str) -> None:
        if not self._opened:
            self._stream.write(f'{{"schema_version": {SCHEMA_VERSION}, "results": [')
            self._opened = True
        self._stream.write(text)


def _as_one_analysis(entries: list[dict[str, Any]]) -> dict[str, Any]:
    if not entries:
        return {}
    return {
        "trace_id": entries[0]["trace_id"],
        "issues": [
            i for entry in entries for i in entry["issues"] if i["severity"] >= Level.WARNING
        ],
        "detectors_run": entries[0]["detectors_run"],
        "execution_time_ms": sum(entry["execution_time_ms"] for entry in entries),
        "detector_assessments": [a for entry in entries for a in entry["detector_assessments"]],
    }


def _dumps(value: Any) -> str:
    return json.dumps(value, default=lambda x: asdict(cast(Any, x)) if is_dataclass(x) else str(x))
