"""A new SQLite database with the rows of another, changed.

A changed copy of the file would keep old values in its free pages and its indexes.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from pisama._model import TraceError
from pisama._model.errors import limit
from pisama._readers._content import unpack_zstd
from pisama._readers._zstd import zstd
from pisama._readers.source import Source

_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
_ZSTD = b"\x28\xb5\x2f\xfd"


def copy_database(source: Source, output: IO[bytes], change: Callable[[Any], Any]) -> None:
    assert source.path
    path = source.path.resolve()
    # Without a write-ahead log nothing has it open, and `immutable` keeps SQLite from making one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "copy.sqlite")
        try:
            with (
                closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as original,
                closing(sqlite3.connect(draft)) as copy,
            ):
                for table in _plain_tables(original):
                    _copy_table(table, original, copy, source, change)
                copy.commit()
        except sqlite3.Error as error:
            raise TraceError(f"{source.name}: cannot be read as a database: {error}") from None
        with draft.open("rb") as written:
            shutil.copyfileobj(written, output)


def _plain_tables(database: sqlite3.Connection) -> list[str]:
    """Without search indexes, whose tables hold every word of the texts in a form of their own."""
    tables = dict(database.execute(_TABLES))
    virtual = [name for name, sql in tables.items() if sql.upper().startswith("CREATE VIRTUAL")]
    backing = tuple(f"{name}_" for name in virtual)
    return [name for name in tables if name not in virtual and not name.startswith(backing)]


def _copy_table(
    table: str,
    original: sqlite3.Connection,
    copy: sqlite3.Connection,
    source: Source,
    change: Callable[[Any], Any],
) -> None:
    rows = original.execute(f"SELECT * FROM {_quoted(table)}")
    columns = [column[0] for column in rows.description]
    copy.execute(f"CREATE TABLE {_quoted(table)} ({', '.join(map(_quoted, columns))})")
    insert = f"INSERT INTO {_quoted(table)} VALUES ({', '.join('?' * len(columns))})"
    has_lost_data = False
    for row in rows:
        texts = [_as_text(cell) if isinstance(cell, bytes) else cell for cell in row]
        has_lost_data |= texts.count(None) > row.count(None)
        changed = change(dict(zip(columns, texts, strict=True))).values()
        copy.execute(insert, list(map(_stored_like, row, changed)))
    if has_lost_data:
        source.warnings.append(f"{source.name}: binary values of the table {table}; left out")


def _as_text(blob: bytes) -> str | None:
    try:
        if blob.startswith(_ZSTD):
            blob = unpack_zstd(blob, limit("PISAMA_MAX_LINE_BYTES"))
        return blob.decode()
    except ValueError:
        return None


def _stored_like(original: Any, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    content = value.encode(errors="replace")
    if not isinstance(original, bytes):
        return content.decode()
    if not original.startswith(_ZSTD):
        return content
    return bytes(zstd.compress(content))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
