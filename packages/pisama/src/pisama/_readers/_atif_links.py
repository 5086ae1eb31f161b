"""The files that an ATIF trajectory refers to. A reference is untrusted input."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pisama._model import TraceError
from pisama._readers.source import Source

_REFERENCE = re.compile(rb'"(?:continued_trajectory_ref|trajectory_path)"\s*:\s*"([^"]{1,1000})"')


def resolve_link(file: Path, reference: str, folder: Path | None = None) -> Path:
    """The real path of a file that `file` refers to, inside `folder` (by default its own)."""
    if "://" in reference or PureWindowsPath(reference).anchor:
        raise TraceError(f"{file}: the reference {reference!r} is not a relative path")
    try:
        target = (file.parent / reference).resolve()
        inside = target.is_relative_to((folder or file.parent).resolve())
        if inside and target.is_file():
            return target
    except (OSError, RuntimeError, ValueError):
        inside = True
    problem = "is missing" if inside else "leaves the trajectory's folder"
    raise TraceError(f"{file}: the reference {reference!r} {problem}")


def is_linked(source: Source) -> bool:
    """Whether another trajectory takes this file in, as its continuation or its sub-agent."""
    if source.path is None:
        return False
    path = source.path.resolve()
    places = ((path.parent, "*.json"), (path.parent.parent, "trajectory*.json"))
    return any(
        path in _linked_files(folder, pattern, folder.stat().st_mtime_ns)
        for folder, pattern in places
    )


@lru_cache(maxsize=16)
def _linked_files(folder: Path, pattern: str, _modified: int) -> set[Path]:
    """Cached, so that a folder is scanned once and not once for each of its files."""
    links = {file: _links(file, folder) for file in folder.glob(pattern) if file.is_file()}
    # Only what a root leads to, or files that refer to each other would all be passed over.
    queue = list(links.keys() - set().union(*links.values()))
    linked: set[Path] = set()
    for file in queue:
        found = (links[file] if file in links else _links(file, folder)) - linked
        linked |= found
        queue += found
    return linked


def _links(file: Path, folder: Path) -> set[Path]:
    targets = set()
    with suppress(TraceError):
        for reference in _REFERENCE.findall(Source(file).read_bytes()):
            with suppress(TraceError):
                targets.add(resolve_link(file, reference.decode(errors="replace"), folder))
    return targets
