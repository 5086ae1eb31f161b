"""Which files a command may write. It never replaces a log."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pisama._engine.search import LOG_SUFFIXES, looks_like_a_log
from pisama._model import TraceError

_SUFFIXES = {*LOG_SUFFIXES, ".gz", ".zst", ".log"}
_OPENING_BYTES = 256


class RefusedOutput(TraceError):
    """The file named for output may be a log."""


def require_replaceable(target: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse a target that is an input, or may be any log. Our own earlier output may go."""
    if not target.is_file():
        return
    given = [path for each in inputs if (path := Path(each).expanduser()).exists()]
    if any(map(target.samefile, given)):
        raise RefusedOutput(f"{target} is part of the input, which is never overwritten")
    with target.open("rb") as stream:
        opening = stream.read(_OPENING_BYTES)
    if opening.startswith((b"<!doctype html", b"<?xml")):
        return
    is_among_inputs = any(folder.resolve() in target.resolve().parents for folder in given)
    has_log_name = target.suffix.lower() in _SUFFIXES
    may_be_log = is_among_inputs or (opening and (has_log_name or looks_like_a_log(opening)))
    if may_be_log and not _is_our_output(target):
        raise RefusedOutput(
            f"{target} may be a log, which is never overwritten; name another file, or delete it"
        )


def remember_output(target: Path) -> None:
    """Note a trace that we wrote, as its content does not tell it from a log."""
    if not target.is_file():
        return
    with suppress(OSError):  # Without the note, the file is only protected like a log.
        note = _note_of(target)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(_fingerprint(target))


def _is_our_output(target: Path) -> bool:
    note = _note_of(target)
    return os.path.isfile(note) and note.read_text() == _fingerprint(target)


def _note_of(target: Path) -> Path:
    import platformdirs

    name = hashlib.sha256(os.fsencode(target.resolve())).hexdigest()
    return platformdirs.user_cache_path("pisama") / "outputs-v1" / name


def _fingerprint(target: Path) -> str:
    status = target.stat()
    return json.dumps([status.st_size, status.st_mtime_ns])
