"""Finding the ATIF files of a batch, and the files that continue them."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from pisama._engine.loading import source_of
from pisama._model import TraceError
from pisama._readers._atif_links import resolve_link
from pisama._readers.atif import NEWEST_MINOR
from pisama._readers.source import Source

SUPPORTED_SCHEMA_VERSIONS = frozenset(f"ATIF-v1.{minor}" for minor in range(NEWEST_MINOR + 1))


def open_trajectory(given: object) -> Source:
    if not isinstance(given, str | os.PathLike | dict):
        raise TypeError(f"source must be a path or a dict, not {type(given).__name__}")
    source = source_of(given)
    if source.is_folder:
        raise TraceError(f"{source.name}: a folder, not one file; use `analyze_atif_batch`")
    version = source.data.get("schema_version") if isinstance(source.data, dict) else None
    if str(version).lower() not in map(str.lower, SUPPORTED_SCHEMA_VERSIONS):
        expected = f"expected ATIF-v1.0 to ATIF-v1.{NEWEST_MINOR}"
        raise TraceError(f"{source.name}: Unsupported ATIF schema_version {version!r}; {expected}")
    if (reference := continuation(source)) and PureWindowsPath(reference).anchor:
        raise TraceError(f"{source.name}: continued_trajectory_ref must be relative: {reference!r}")
    return source


def continuation(source: Source) -> str:
    return str(source.data.get("continued_trajectory_ref") or "")


def chain_from(source: Source) -> list[Source]:
    """A trajectory and the files that continue it. Data in memory has no folder to look in."""
    chain, seen = [source], {source.path and source.path.resolve()}
    folder = source.path and source.path.parent
    while (path := chain[-1].path) and (reference := continuation(chain[-1])):
        if (target := resolve_link(path, reference, folder)) in seen:
            raise TraceError(f"{path}: the continued_trajectory_ref {reference!r} makes a cycle")
        seen.add(target)
        chain.append(open_trajectory(path.parent / reference))
    return chain


def files_in(folder: Path) -> Iterator[Path]:
    """The trajectories of a Harbor trial, of a job, or of a plain folder."""
    parts = ("trajectory.cont-", "trajectory.summarization")
    files = (
        list(folder.glob("agent/trajectory.json"))
        or list(folder.rglob("trajectory.json"))
        or [file for file in folder.glob("*.json") if not any(map(file.name.__contains__, parts))]
    )
    for file in sorted(files):
        if not file.resolve().is_relative_to(folder.resolve()):
            raise TraceError(f"{file}: a link that escapes the folder {folder}")
        yield file
