"""Keeps what each file gave, for as long as its session, the options and the code stay the same.

A result is kept as the worker gave it. What depends on the other files of a run, such as which
copy of an event is reported, is worked out each time.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import msgpack

from pisama._engine.job import Activity, Examined, FileResult, Job
from pisama._engine.loading import reader_named
from pisama._engine.search import Task
from pisama._engine.stamps import Stamp, code_stamp
from pisama._engine.store import Store
from pisama._model.digests import digest
from pisama._readers.source import Reader, Source
from pisama._text.masking import mask

_T = TypeVar("_T")
_UNFIT = (TypeError, ValueError, OverflowError)
"""For what MessagePack cannot hold, such as half of a surrogate pair or a huge number."""


class _Entry(msgspec.Struct, array_like=True):
    code: str
    stamp: Stamp
    is_part: bool | None
    passed_over: list[Activity]
    results: msgspec.Raw
    views: msgspec.Raw


class _Joint(msgspec.Struct, array_like=True):
    """What several files gave together."""

    state: str
    value: msgspec.Raw


class Cache:
    """For one run of a command."""

    def __init__(self, job: Job, reader: Reader) -> None:
        self._job, self._reader = job, reader
        takers = [each for each in (job.notes, job.view) if each]
        self._code = code_stamp(each.__module__ for each in takers)
        self._options = _options_of(job, takers)
        self.view_shape: Any = get_type_hints(job.view)["return"] if job.view else None
        self._store = Store()
        self._states: dict[str, str] = {}
        """Of each file whose results this run has had."""

    @classmethod
    def of(cls, job: Job) -> "Cache | None":
        """None where the job wants none, or its reader cannot say which files it reads."""
        reader = reader_named(job.reader) if job.cached and job.reader else None
        return cls(job, reader) if reader and reader.companions else None

    def close(self) -> None:
        self._store.close()

    def answers(self, task: Task) -> bool:
        """Whether the file need not be read."""
        path, named = task
        if self._job.is_too_old(path, named):
            return True
        if not (entry := self._entry(task)) or not entry.stamp.still_fits(self._reader, path):
            return False
        return entry.is_part is None or entry.is_part == self._reader.is_part(Source(path))

    def results(self, task: Task) -> list[FileResult] | None:
        """For a task that it `answers`. None if the entry has gone since."""
        if self._job.is_too_old(*task):
            return []
        if not (entry := self._entry(task)):
            return None
        results = _decoded(entry.results, list[FileResult])
        views = _decoded(entry.views, list[self.view_shape | None]) if self.view_shape else []  # type: ignore[name-defined]
        if results is None or views is None:
            return None
        for result, view in zip(results, views, strict=False):
            result._view = view
        self._store.note_use(self._key(*task))
        self._states[str(task[0])] = entry.stamp.state
        return [each for each in results if self._job.covers(each.first_active, each.last_active)]

    def keep(self, task: Task, examined: Examined) -> None:
        """An error is never kept, as its cause may pass."""
        stamp, results = examined.stamp, examined.results
        if not (stamp and stamp.is_reliable) or any(result.error for result in results):
            return
        self._states[str(task[0])] = stamp.state
        if any(mask(part) != part for _, clue in stamp.searches for part in clue):
            return
        try:
            for account in filter(None, (result._account for result in results)):
                account.pack()
        except _UNFIT:
            return
        packed = _packed([replace(result, _view=None) for result in results], list[FileResult])
        views = _encoded([result._view for result in results])
        if not (packed and views):
            return
        entry = _Entry(self._code, stamp, examined.is_part, examined.passed_over, packed, views)
        if value := _encoded(entry):
            is_run = any(result.trace_id for result in results)
            self._store.put(self._key(*task), bytes(value), task[0], is_run=is_run)

    def remembered(
        self, subject: str, files: Sequence[str], shape: type[_T], work_out: Callable[[], _T]
    ) -> _T:
        """A value that rests on nothing but some files whose results have gone by."""
        if not all(file in self._states for file in files):
            return work_out()
        key = self._key(Path(files[0]), subject, *files)
        state = digest(self._code, *map(self._states.__getitem__, files))
        joint = _decoded(self._store.get(key), _Joint)
        if joint and joint.state == state and (known := _decoded(joint.value, shape)) is not None:
            self._store.note_use(key)
            return known
        value = work_out()
        if packed := _packed(value, shape):
            self._store.put(key, msgpack.encode(_Joint(state, packed)), Path(files[0]))
        return value

    def _entry(self, task: Task) -> _Entry | None:
        entry = _decoded(self._store.get(self._key(*task)), _Entry)
        if not entry or entry.code != self._code:
            return None
        return None if any(self._job.covers(*times) for times in entry.passed_over) else entry

    def _key(self, path: Path, *more: object) -> bytes:
        """Results name files as the user did, so each spelling of a path has its own."""
        return bytes.fromhex(digest(self._options, ascii((str(path), os.path.abspath(path), more))))


def _options_of(job: Job, takers: Iterable[Callable[..., Any]]) -> str:
    """All but the period, which `--since 7d` moves each second."""
    plain = replace(job, since=None, until=None, silence=frozenset(), notes=None, view=None)
    functions = (f"{each.__module__}.{each.__qualname__}" for each in takers)
    settings = sorted(f"{name}={os.environ[name]}" for name in os.environ if "PISAMA_" in name)
    return digest(repr(plain), *sorted(job.silence), *functions, *settings)


def _packed(value: _T, shape: type[_T]) -> msgspec.Raw | None:
    """None unless it comes back the same: a rule may put anything into an issue's details."""
    packed = _encoded(value)
    return packed if packed and _as_shown(_decoded(packed, shape)) == _as_shown(value) else None


def _encoded(value: object) -> msgspec.Raw | None:
    try:
        return msgspec.Raw(msgpack.encode(value))
    except _UNFIT:
        return None


def _decoded(packed: bytes | msgspec.Raw | None, shape: type[_T]) -> _T | None:
    try:
        return msgpack.decode(packed, type=shape) if packed else None
    except msgspec.DecodeError:
        return None


def _as_shown(value: object) -> str:
    def fields(item: object) -> object:
        if not is_dataclass(item):
            return repr(item)
        return {name: getattr(item, name) for name in item.__dataclass_fields__ if name[0] != "_"}

    return json.dumps(value, default=fields, skipkeys=True)
