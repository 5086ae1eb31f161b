"""Citations such as `[2]` and `(source: Handbook)`, and the sources that they point at."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pisama._model import require_text, text_of

_NAME_FIELDS = ("id", "label", "name", "source", "title", "url")
_CITATION = re.compile(
    r"```(?s:.{0,5000}?)```|`[^`\n]{1,200}`"  # Code cites nothing.
    # Right after a word it may be an index, as in `items[2] is`.
    r"|(?:(?<![\w)])|(?=\[[1-9]\d?\](?:[.\[]|$)))\[(?:\^|source |doc )?"
    r"(?P<numbers>\d{1,3}(?: ?[,\u2013-] ?\d{1,3}){0,9})\](?!\()"
    r"|[(\[]sources?: ?(?P<names>(?:[^()\[\]\n]|\([^()\n]{0,80}\)){1,300})[)\]]",
    re.IGNORECASE | re.MULTILINE,
)


class Source(NamedTuple):
    content: str
    names: tuple[str, ...] = ()


def read_sources(sources: object) -> list[Source]:
    """A caller's strings and mappings. A lone one stands for a list of one."""
    if sources is None or isinstance(sources, str | Mapping):
        sources = [sources] if sources else []
    if not isinstance(sources, Sequence):
        raise TypeError(f"sources must be a list, not {type(sources).__name__}")
    # Published examples write `[...]` for sources yet to be filled in.
    return [_source(f"sources[{at}]", each) for at, each in enumerate(sources) if each is not ...]


def _source(argument: str, given: object) -> Source:
    if not isinstance(given, Mapping):
        return Source(require_text(argument, given))
    if not isinstance(given.get("metadata") or {}, Mapping):
        raise TypeError(f"{argument}['metadata'] must be a mapping")
    return Source(require_text(f"{argument}['content']", given.get("content")), _names(given))


def retrieved(document: object) -> Source:
    """A document of any shape, as a trace records it."""
    return Source(text_of(document), _names(document) if isinstance(document, Mapping) else ())


def _names(given: Mapping[str, object]) -> tuple[str, ...]:
    holders = [each for each in (given, given.get("metadata")) if isinstance(each, Mapping)]
    names = [holder.get(key) for holder in holders for key in _NAME_FIELDS]
    return tuple(text_of(names).splitlines())


def without_citations(text: str) -> str:
    """The text with spaces for its citations, so that positions stay the same."""
    return _CITATION.sub(lambda match: " " * len(match[0]) if match.lastgroup else match[0], text)


class Catalogue:
    """What may be cited: each source's number and names, and what the sources cite themselves."""

    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self.count = 0
        self._known: set[str] = set()
        self.add(sources)

    def add(self, sources: Sequence[Source]) -> None:
        for content, names in sources:
            self.count += 1
            copied = (match[0] for match in _CITATION.finditer(content) if match.lastgroup)
            self._known.update(map(_plain, [str(self.count), *names, *copied]))

    def missing(self, text: str) -> list[str]:
        found: dict[str, None] = {}
        for match in _CITATION.finditer(text):
            if cited := match["names"] or match["numbers"]:
                parts = re.split(r"[,;]| and " if match["names"] else r"\D+", cited)
                readings = ([match[0]], [cited], parts)
                if not any(self._known.issuperset(map(_plain, each)) for each in readings):
                    found[match[0]] = None
        return list(found)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split()).strip("\"'\u201c\u201d./")
