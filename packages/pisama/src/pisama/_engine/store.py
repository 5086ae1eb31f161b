"""Bytes by key, in a private database in the user's cache folder.

It may be missing, damaged, locked, read-only or on a full disk. It then holds or takes nothing.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from zlib import crc32

_MOST_BYTES = 256 * 2**20
_UNUSED_SECONDS = 30 * 86_400
_LOCK_SECONDS = 2
_UNWRITTEN_BYTES = 2**19
_OTHERS = 0o077

# A power cut may damage the database, which costs no more than a first run.
_SET_UP = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -500;
"""
# Two tables, so that noting a use does not write the value again.
_CREATE = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum, value);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, file, is_run, size, time) WITHOUT ROWID;
COMMIT;
"""


class Store:
    """Each value belongs to a file, and goes when that does, or when it has long been unused."""

    def __init__(self) -> None:
        import platformdirs

        self._path = platformdirs.user_cache_path("pisama") / "results-v1" / "results.sqlite"
        self._db: sqlite3.Connection | None = None
        self._is_writable, self._has_grown = True, False
        self._used: list[bytes] = []
        self._unwritten: list[tuple[bytes, bytes, bytes, bool]] = []
        self._unwritten_bytes = 0
        self._open()

    def get(self, key: bytes) -> bytes | None:
        with self._despite_faults():
            query = "SELECT checksum, CAST(value AS BLOB) FROM entries WHERE key = ?"
            for checksum, value in self._db.execute(query, [key]).fetchall() if self._db else ():
                if value and checksum == crc32(value, crc32(key)):
                    return bytes(value)
        return None

    def note_use(self, key: bytes) -> None:
        self._used.append(key)

    def put(self, key: bytes, value: bytes, file: Path, *, is_run: bool = False) -> None:
        """With `is_run`, `files_with_runs` lists the file."""
        self._unwritten.append((key, value, os.fsencode(file.absolute()), is_run))
        self._unwritten_bytes += len(value)
        self._has_grown = True
        if self._unwritten_bytes > _UNWRITTEN_BYTES:
            self._write()

    def files_with_runs(self) -> list[Path]:
        """The most recently used first."""
        with self._despite_faults():
            query = "SELECT CAST(file AS BLOB) FROM uses WHERE is_run ORDER BY time DESC"
            rows = dict.fromkeys(self._db.execute(query) if self._db else ())
            return [Path(os.fsdecode(file)) for (file,) in rows if file and os.path.isfile(file)]
        return []

    def close(self) -> None:
        self._write(prune=True)
        self._disconnect()

    def _open(self) -> None:
        with self._despite_faults():
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(0o600)
            for path in (self._path.parent, self._path):
                if (mode := path.stat().st_mode) & _OTHERS:
                    path.chmod(mode & ~_OTHERS)
            self._db = sqlite3.connect(
                self._path, timeout=_LOCK_SECONDS, isolation_level="IMMEDIATE"
            )
            self._db.executescript(_SET_UP)
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._db.executescript(_CREATE)

    def _write(self, *, prune: bool = False) -> None:
        """In one short transaction, as other runs wait for it."""
        unwritten, self._unwritten, self._unwritten_bytes = self._unwritten, [], 0
        if not (self._db and self._is_writable):
            return
        now = time.time()
        self._is_writable = False  # Until this has worked.
        with self._despite_faults(is_writing=True), self._db as db:
            gone = self._gone(db) if prune and self._has_grown else []
            for key, value, file, is_run in unwritten:
                checksum = crc32(value, crc32(key))
                db.execute("REPLACE INTO entries VALUES (?, ?, ?)", (key, checksum, value))
                use = key, file, is_run, len(value), now
                db.execute("REPLACE INTO uses VALUES (?, ?, ?, ?, ?)", use)
            if prune:
                uses = ((now, key) for key in self._used)
                db.executemany("UPDATE uses SET time = ? WHERE key = ?", uses)
                unwanted = gone + self._least_used(db, now)
                db.executemany("DELETE FROM entries WHERE key = ?", unwanted)
                db.executemany("DELETE FROM uses WHERE key = ?", unwanted)
            db.commit()
            self._is_writable = True

    def _gone(self, db: sqlite3.Connection) -> list[tuple[bytes]]:
        rows = db.execute("SELECT key, CAST(file AS BLOB) FROM uses").fetchall()
        return [(key,) for key, file in rows if not (file and os.path.exists(file))]

    def _least_used(self, db: sqlite3.Connection, now: float) -> list[tuple[bytes]]:
        ranked = "SELECT key, time, sum(size) OVER (ORDER BY time DESC, key) AS total FROM uses"
        query = f"SELECT key FROM ({ranked}) WHERE total > ? OR time < ?"
        return db.execute(query, (_MOST_BYTES, now - _UNUSED_SECONDS)).fetchall()

    @contextmanager
    def _despite_faults(self, *, is_writing: bool = False) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            is_damaged = not isinstance(error, OSError) and not _is_passing(error)
            if is_damaged or not is_writing:
                self._disconnect()
            if is_damaged:
                with suppress(OSError):
                    self._path.unlink()  # The next run starts anew.

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def _is_passing(error: Exception) -> bool:
    """Before Python 3.11, only the message tells these from a damaged table."""
    causes = ("locked", "readonly", "is full", "I/O error", "unable to open")
    return any(cause in str(error) for cause in causes)


def cached_files() -> list[Path]:
    """The logs whose results are in the cache, the most recently used first."""
    with closing(Store()) as store:
        return store.files_with_runs()
