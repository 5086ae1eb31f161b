"""The bytes of an input: opened, unpacked and kept within limits."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from pisama._model import TraceError
from pisama._model.errors import MissingTraceError, limit, over_limit, require_shallow

_GZIP, _ZSTD, _ZIP, _SQLITE = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"SQLite format 3"


class Content:
    """A file, a pipe or a folder. Without a path it is empty."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.file = None if path is None else str(path)
        self.name = self.file or "the input"
        self.warnings: list[str] = []
        self.suffixes = {suffix.lower() for suffix in path.suffixes} if path else set()

    @cached_property
    def is_folder(self) -> bool:
        return self.path is not None and self.path.is_dir()

    @cached_property
    def start(self) -> bytes:
        """The first bytes of a file, unpacked."""
        if self.path is None or self.is_folder:
            return b""
        with self._open() as stream:
            return stream.read(256)

    @property
    def is_archive(self) -> bool:
        return self.start.startswith(_ZIP)

    @property
    def _may_be_text(self) -> bool:
        return not (self.is_folder or self.start.startswith((_SQLITE, _ZIP)))

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank, as UTF-8."""
        longest, room = limit("PISAMA_MAX_LINE_BYTES"), limit("PISAMA_MAX_JSONL_BYTES")
        if self.path and self.path.stat().st_size > room:
            raise over_limit(self.name, "PISAMA_MAX_JSONL_BYTES")
        encoding = json.detect_encoding(self.start)
        number = 0
        with self._open() as raw:
            stream = raw if encoding == "utf-8" else io.TextIOWrapper(raw, encoding, "replace")
            try:
                while line := stream.readline(longest + 1):
                    number += 1
                    if len(line) > longest:
                        raise over_limit(f"{self.name}:{number}: the line", "PISAMA_MAX_LINE_BYTES")
                    if (room := room - len(line)) < 0:
                        raise over_limit(self.name, "PISAMA_MAX_JSONL_BYTES")
                    if not line.isspace():
                        yield number, line.encode() if isinstance(line, str) else line
            except EOFError:
                self.warnings.append(f"{self.name}:{number + 1}: the compressed file is cut short")

    def read_bytes(self) -> bytes:
        most = limit("PISAMA_MAX_FILE_BYTES")
        with self._open() as stream:
            # Measured first, so that a refusal takes no memory.
            if stream.seek(most) == most and stream.read(1):
                raise over_limit(self.name, "PISAMA_MAX_FILE_BYTES")
            stream.seek(0)
            return stream.read()

    def member_names(self) -> list[str]:
        """The files in a ZIP archive. One that was written again counts once."""
        with self._reading_archive():
            return list(dict.fromkeys(self._archive.namelist()))

    def member(self, name: str) -> Any:
        """The JSON of a file in a ZIP archive."""
        place, most = f"{self.name}: {name}", limit("PISAMA_MAX_FILE_BYTES")
        with self._reading_archive():
            is_too_large = self._archive.getinfo(name).file_size > most
            value = None if is_too_large else json.loads(self._archive.read(name))
        if is_too_large:
            raise over_limit(place, "PISAMA_MAX_FILE_BYTES")
        require_shallow(place, value)
        return value

    @cached_property
    def _archive(self) -> Any:
        from pisama._readers._zstd import zipfile

        return zipfile.ZipFile(io.BytesIO(self.read_bytes()))

    @contextmanager
    def _reading_archive(self) -> Iterator[None]:
        try:
            yield
        except TraceError:
            raise
        except Exception as error:  # Each method of compression has errors of its own.
            raise TraceError(f"{self.name}: cannot be read as an archive: {error}") from None

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        assert self.path
        try:
            raw = io.FileIO(self.path) if self._piped is None else io.BytesIO(self._piped)
            with _buffered(raw) as stream, _unpacked(stream) as content:
                yield content
        except FileNotFoundError:
            raise MissingTraceError(f"{self.name}: no such file or folder") from None
        except (OSError, EOFError, zlib.error) as error:
            raise TraceError(f"{self.name}: cannot be read: {error}") from None

    @cached_property
    def _piped(self) -> bytes | None:
        """The content of a pipe, which can be read only once."""
        if not (self.path and self.path.is_fifo()):
            return None
        with self.path.open("rb") as pipe:
            return pipe.read(limit("PISAMA_MAX_FILE_BYTES") + 1)


def unpack_zstd(blob: bytes, most: int) -> bytes:
    """At most `most` bytes of the content. Raises `ValueError` if the blob is damaged."""
    from pisama._readers._zstd import zstd

    try:
        with zstd.ZstdFile(io.BytesIO(blob)) as stream:
            return bytes(stream.read(most))
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(f"not valid Zstandard: {error}") from None


def _buffered(raw: object) -> io.BufferedReader:
    return io.BufferedReader(cast(io.RawIOBase, raw), 2**16)


@contextmanager
def _unpacked(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """Compression is told by the first bytes, as downloads and pipes lose or keep any suffix."""
    opening = stream.peek(len(_ZSTD))
    if opening.startswith(_GZIP):
        with _buffered(gzip.GzipFile(fileobj=stream)) as content:
            yield content
    elif opening.startswith(_ZSTD):
        from pisama._readers._zstd import zstd

        try:
            with _buffered(zstd.ZstdFile(stream)) as content:
                yield content
        except zstd.ZstdError as error:
            raise OSError(error) from None
    else:
        yield stream
