"""For a reader: the input, a builder of traces, and tolerant access to parsed records."""

from typing import TYPE_CHECKING

from pisama._engine.loading import read, source_of
from pisama._lazy import lazy_exports
from pisama._model.errors import NotATraceError, limit, over_limit
from pisama._model.notices import COMPACTION, SENT_BACK
from pisama._readers._builder import Builder
from pisama._readers._chat import add_message, message_of
from pisama._readers._content import unpack_zstd
from pisama._readers._dialects import langchain_message
from pisama._readers._usage import usage_of
from pisama._readers._values import (
    Record,
    content_text,
    count,
    integer,
    listed,
    object_at,
    objects,
    parsed,
    pick,
)
from pisama._readers.source import Reader, Source
from pisama._text.refusals import error_status

if TYPE_CHECKING:
    from pisama._readers._yaml import load_yaml
else:
    __getattr__ = lazy_exports(__name__, {"pisama._readers._yaml": "load_yaml"})

__all__ = [
    "COMPACTION",
    "SENT_BACK",
    "Builder",
    "NotATraceError",
    "Reader",
    "Record",
    "Source",
    "add_message",
    "content_text",
    "count",
    "error_status",
    "integer",
    "langchain_message",
    "limit",
    "listed",
    "load_yaml",
    "message_of",
    "object_at",
    "objects",
    "over_limit",
    "parsed",
    "pick",
    "read",
    "source_of",
    "unpack_zstd",
    "usage_of",
]
