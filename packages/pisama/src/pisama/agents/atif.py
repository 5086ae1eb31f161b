"""Analyse ATIF trajectories, in this process or at the service that `api_url` names."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pisama._model.options import ABOVE_ZERO, require_number, require_url
from pisama._readers._values import count, object_at, objects, pick
from pisama._readers.source import Source
from pisama.agents._diagnosis import diagnose
from pisama.agents._findings import Finding
from pisama.agents._trajectories import (
    SUPPORTED_SCHEMA_VERSIONS,
    chain_from,
    continuation,
    files_in,
    open_trajectory,
)

__all__ = [
    "DEFAULT_API_URL",
    "DEFAULT_TIMEOUT_SECONDS",
    "SUPPORTED_SCHEMA_VERSIONS",
    "AtifAnalyzeResult",
    "AtifDetection",
    "analyze_atif",
    "analyze_atif_batch",
]

DEFAULT_API_URL = ""
"""No service: as an `api_url`, it keeps the analysis in this process."""
DEFAULT_TIMEOUT_SECONDS = 60.0

_Trajectory = str | Path | dict[str, Any]


class AtifDetection(Finding):
    """One finding in a trajectory."""

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "AtifDetection":
        return cls(
            detector=str(pick(data, "category", "detector", "detection_type") or "unknown"),
            confidence=float(data.get("confidence") or 0),
            severity=str(data.get("severity") or "low"),
            title=str(data.get("title") or ""),
            description=str(data.get("description") or ""),
            suggested_fix=data.get("suggested_fix"),
            evidence=objects(data.get("evidence")),
        )


@dataclass
class AtifAnalyzeResult:
    """What one trajectory file shows. Scores go from 0 to 1, which is best."""

    trace_id: str
    source_path: str | None
    span_count: int
    total_tokens: int
    total_duration_ms: int
    atif_schema_version: str
    atif_session_id: str | None
    has_failures: bool
    failure_count: int
    detection_status: str
    failures: list[AtifDetection] = field(default_factory=list)
    detectors_run: list[str] = field(default_factory=list)
    detectors_failed: dict[str, str] = field(default_factory=dict)
    topology_complete: bool = True
    unresolved_trajectory_refs: list[str] = field(default_factory=list)
    client_resolved_trajectory_refs: list[str] = field(default_factory=list)
    """The continuation that has a result of its own in the same batch."""
    span_token_total: int = 0
    trajectory_score: float = 1.0
    task_completion_score: float = 1.0
    score_breakdown: dict[str, Any] = field(default_factory=dict)
    raw: dict[str, Any] = field(default_factory=dict, repr=False)
    warnings: list[AtifDetection] = field(default_factory=list)
    """Findings that do not fail the run, such as a fault that the agent repaired."""

    @property
    def remaining_unresolved_trajectory_refs(self) -> list[str]:
        resolved = self.client_resolved_trajectory_refs
        return [each for each in self.unresolved_trajectory_refs if each not in resolved]

    @property
    def reconciled_topology_complete(self) -> bool:
        if self.unresolved_trajectory_refs:
            return not self.remaining_unresolved_trajectory_refs
        return self.topology_complete

    @property
    def analysis_complete(self) -> bool:
        finished = self.detection_status == "complete" and not self.detectors_failed
        return finished and self.reconciled_topology_complete

    @classmethod
    def from_response(
        cls, body: dict[str, Any], source_path: str | Path | None = None
    ) -> "AtifAnalyzeResult":
        trace, diagnosis = (
            {key: value for key, value in object_at(body, part).items() if value is not None}
            for part in ("trace", "diagnosis")
        )
        failures, warnings = (
            [AtifDetection.from_dict(each) for each in objects(diagnosis.get(key))]
            for key in ("all_detections", "warnings")
        )
        return cls(
            trace_id=str(trace.get("trace_id", "")),
            source_path=None if source_path is None else str(source_path),
            span_count=count(trace, "span_count"),
            total_tokens=count(trace, "total_tokens"),
            total_duration_ms=int(trace.get("total_duration_ms", 0)),
            atif_schema_version=trace.get("atif_schema_version", ""),
            atif_session_id=trace.get("atif_session_id"),
            has_failures=bool(diagnosis.get("has_failures", failures)),
            failure_count=int(diagnosis.get("failure_count", len(failures))),
            detection_status=diagnosis.get("detection_status", "unknown"),
            failures=failures,
            detectors_run=list(diagnosis.get("detectors_run", ())),
            detectors_failed=dict(diagnosis.get("detectors_failed", ())),
            topology_complete=bool(trace.get("topology_complete", True)),
            unresolved_trajectory_refs=list(trace.get("unresolved_trajectory_refs", ())),
            span_token_total=int(trace.get("span_token_total", trace.get("total_tokens", 0))),
            trajectory_score=float(diagnosis.get("trajectory_score", 1)),
            task_completion_score=float(diagnosis.get("task_completion_score", 1)),
            score_breakdown=dict(diagnosis.get("score_breakdown", ())),
            raw=body,
            warnings=warnings,
        )


def analyze_atif(
    source: _Trajectory,
    *,
    project_id: str | None = None,
    api_url: str | None = None,
    api_key: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> AtifAnalyzeResult:
    """Analyse one trajectory. The other arguments concern the service at `api_url`.

    In this process, a file's continuations and sub-agents are read with it. A service gets the
    one document, and reports its references as unresolved.
    """
    trajectory = open_trajectory(source)
    [body] = _analyser(project_id, api_url, api_key, timeout)([trajectory])
    return AtifAnalyzeResult.from_response(body, trajectory.file)


def analyze_atif_batch(
    sources: str | Path | Iterable[_Trajectory],
    *,
    project_id: str | None = None,
    api_url: str | None = None,
    api_key: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> list[AtifAnalyzeResult]:
    """Analyse files, folders and dicts, with one result for each file of a continuation chain."""
    analyse = _analyser(project_id, api_url, api_key, timeout)
    results: dict[Path | int, AtifAnalyzeResult] = {}
    for first in _trajectories(sources):
        if first.path and first.path.resolve() in results:
            continue
        chain = chain_from(first)
        for source, body in zip(chain, analyse(chain), strict=True):
            result = AtifAnalyzeResult.from_response(body, source.file)
            if source is not chain[-1]:
                result.client_resolved_trajectory_refs = [continuation(source)]
            results[source.path.resolve() if source.path else len(results)] = result
    return list(results.values())


def _trajectories(sources: object) -> Iterator[Source]:
    single = isinstance(sources, str | dict) or not isinstance(sources, Iterable)
    for each in sources if isinstance(sources, Iterable) and not single else [sources]:
        if isinstance(each, str | os.PathLike) and os.path.isdir(os.path.expanduser(each)):
            yield from map(open_trajectory, files_in(Path(each).expanduser()))
        else:
            yield open_trajectory(each)


def _analyser(
    project_id: str | None, api_url: str | None, api_key: str | None, timeout: float
) -> Callable[[list[Source]], list[dict[str, Any]]]:
    require_number("timeout", timeout, ABOVE_ZERO)
    if not api_url:
        return diagnose
    require_url("api_url", api_url)
    from pisama._service import Service

    service = Service(api_url, None, timeout)
    if key := os.environ.get("PISAMA_API_KEY") if api_key is None else api_key:
        granted = service.post("/auth/token", {"api_key": key, "scope": "full"})
        if not (token := granted.get("access_token")):
            raise ValueError("the service answered the API key with no access_token")
        service = Service(api_url, token, timeout)
    project = {"project_id": project_id} if project_id else {}
    return lambda chain: [
        service.post("/atif/analyze", {"trajectory": source.data, **project}) for source in chain
    ]
