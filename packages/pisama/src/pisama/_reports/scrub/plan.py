"""Which files a copy is made of, and where each goes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pisama._engine.loading import read, reader_for
from pisama._engine.outputs import RefusedOutput, require_replaceable
from pisama._model import TraceError
from pisama._model.errors import NotATraceError
from pisama._readers.source import Source

_PACKED = (".gz", ".zst")
_PLAIN_DATA = {".json", ".jsonl"}
_NEVER_COPIED = {".git", ".venv", "node_modules", "__pycache__"}
# Files that hold no span, but say what the log beside them is. `{}` is the log's stem.
_SIDECARS = ("{}.meta.json", "sessions.json")
# SQLite reads these with their database.
_DATABASE_PARTS = ("-wal", "-shm", "-journal")


@dataclass
class Plan:
    named: Source
    target: Path
    copies: list[tuple[Source, Path]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_copy(source: Source, target: Path | None) -> Plan:
    """Refuses before anything is written, if any file of the copy would replace a log."""
    assert source.path
    path = Path(os.path.abspath(source.path))
    warnings: list[str] = []
    if source.is_folder:
        root, files = path, list(_files_in(path, target, warnings))
    else:
        files = _files_of_run(source, path, warnings)
        root = Path(os.path.commonpath([file.parent for file in files]))
    is_one_file = files == [path]
    names_a_file = is_one_file or (
        target is not None and _unpacked(target).suffix == _unpacked(path).suffix
    )
    target = target or _default_target(source.path, is_one_file)
    plan = Plan(source, target, warnings=warnings)
    is_file = names_a_file and not (source.is_folder or target.is_dir())
    for file in files:
        if not is_file:
            copy = target / file.relative_to(root)
        elif file == path:
            copy = target
        else:  # A reader looks for it in the same place, as seen from the main file.
            copy = Path(os.path.normpath(target.parent / os.path.relpath(file, path.parent)))
            if root != path.parent or target.parent.resolve() == root.resolve():
                raise RefusedOutput(f"{source.name} is a run of several files; name a new folder")
        plan.copies.append((source if file == path else Source(file), copy))
    for original, copy in plan.copies:
        require_replaceable(copy, [source.path, original.name])
    return plan


def _default_target(path: Path, is_one_file: bool) -> Path:
    if path.is_dir():
        folder = path if path.name not in ("", "..") else path.resolve()
        return folder.with_name(f"{folder.name}.scrubbed")
    plain = _unpacked(path)
    return plain.with_name(f"{plain.stem}.scrubbed{plain.suffix if is_one_file else ''}")


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _PACKED else path


def _files_of_run(source: Source, path: Path, warnings: list[str]) -> list[Path]:
    """The file, those that its reader takes in with it, and their sidecars."""
    logs = {path: None}
    for place in _places_read(source):
        inside = _files_in(place, None, warnings) if place.is_dir() else [place]
        logs |= dict.fromkeys(inside)
    beside = (log.with_name(name.format(_unpacked(log).stem)) for log in logs for name in _SIDECARS)
    return list(logs | dict.fromkeys(filter(Path.is_file, beside)))


def _places_read(source: Source) -> list[Path]:
    try:
        reader = reader_for(source)
    except TraceError as error:
        if isinstance(error, NotATraceError) and source.suffixes & _PLAIN_DATA:
            return []  # Any JSON can be masked.
        raise
    names: dict[str | None, None] = {}
    with suppress(TraceError):  # A log that fails to be read is one that people want to share.
        for trace in read(source, reader):
            names[trace.file] = None
            names |= {span.file: None for span in trace.spans}
            names |= {agent.file: None for agent in trace.agents}
    source.warnings.clear()
    return [Path(os.path.abspath(name)) for name in names if name]


def _files_in(root: Path, target: Path | None, warnings: list[str]) -> Iterator[Path]:
    """A link that leaves the folder is not followed: it could bring any file into the copy."""
    real_root, copy = root.resolve(), target and target.resolve()

    def is_wanted(path: Path) -> bool:
        if path.name in _NEVER_COPIED or path.name.endswith(_DATABASE_PARTS):
            return False
        if path.is_symlink() and not (path.is_file() and real_root in path.resolve().parents):
            warnings.append(f"{path}: a link; left out")
            return False
        return path.resolve() != copy and (path.is_file() or path.is_dir())

    def note(error: OSError) -> None:
        warnings.append(f"{error.filename}: cannot be read; left out")

    for folder, subfolders, files in os.walk(root, onerror=note):
        subfolders[:] = [name for name in sorted(subfolders) if is_wanted(Path(folder, name))]
        yield from filter(is_wanted, (Path(folder, name) for name in sorted(files)))
