"""Tells, without reading them, whether files or the installed code have changed."""

import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

from pisama._engine.plugins import installed
from pisama._engine.registry import rules
from pisama._model import Listing, TraceError
from pisama._model.digests import digest
from pisama._readers.source import Clue, Reader

_GROUPS = ("pisama.readers", "pisama.detectors")
_SECOND = 10**9
_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
"""A file system's clock stands still this long: the second kind keeps only whole seconds."""


class Stamp(msgspec.Struct, array_like=True):
    """The state of a log and of the files that are read with it, taken before each is read."""

    state: str = ""
    searches: list[tuple[str, Clue]] = []
    is_reliable: bool = True
    """False where a later change might not show."""

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        stamp = cls()
        stamp._add([path])
        return stamp

    def add_search(self, reader: Reader, path: Path, clue: Clue) -> None:
        self.searches.append((str(path), clue))
        try:
            self._add(reader.companions(path, clue) if reader.companions else ())
        except (OSError, TraceError):
            self.is_reliable = False

    def still_fits(self, reader: Reader, path: Path) -> bool:
        present = Stamp.of(path)
        for file, clue in self.searches:
            present.add_search(reader, path if file == str(path) else Path(file), clue)
        return present == self

    def _add(self, paths: Iterable[Path]) -> None:
        self.state = digest(self.state, *(f"{path} {self._state_of(path)}" for path in paths))

    def _state_of(self, path: Path) -> tuple[int, ...]:
        try:
            status = path.stat()
        except (OSError, ValueError) as error:
            self.is_reliable &= isinstance(error, FileNotFoundError)
            return ()
        # A program can put back the time of modification, but not that of the last change.
        times = status.st_mtime_ns, status.st_ctime_ns
        if not stat.S_ISREG(status.st_mode) or _is_this_tick(status.st_ctime_ns):
            self.is_reliable = False
        return status.st_size, status.st_ino, *times


def _is_this_tick(nanoseconds: int) -> bool:
    return abs(time.time_ns() - nanoseconds) < (_TICK if nanoseconds % _SECOND else _COARSE_TICK)


def code_stamp(modules: Iterable[str]) -> str:
    """Of Python, each installed release, and the files of Pisama, its plug-ins and `modules`.

    The releases include that of the price list. The files tell of an editable install.
    """
    targets = [target for group in _GROUPS for _, target in installed(group)]
    listed = (rule.module for rule in rules().values() if isinstance(rule, Listing))
    names = (__name__, *modules, *listed, *targets)
    packages = sorted({re.split(r"\W", name)[0] for name in names})
    files = (state for package in packages for state in _files_of(package))
    return digest(sys.version, *targets, *sorted(_releases()), *sorted(files))


def _releases() -> Iterator[str]:
    for folder in sys.path:
        with suppress(OSError):
            yield from (name for name in os.listdir(folder) if name.endswith(".dist-info"))


def _files_of(package: str) -> Iterator[str]:
    with suppress(ValueError, OSError):
        if spec := find_spec(package):
            for place in spec.submodule_search_locations or filter(None, [spec.origin]):
                yield from _files_at(place)


def _files_at(place: str) -> Iterator[str]:
    status = os.stat(place)
    if not stat.S_ISDIR(status.st_mode):
        yield f"{place} {status.st_size} {status.st_mtime_ns}"
        return
    for name in os.listdir(place):
        if not name.startswith((".", "__pycache__")):
            yield from _files_at(f"{place}/{name}")
