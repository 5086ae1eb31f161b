"""A run's texts as the page holds them: cut to size, then masked, with their lines kept."""

import json
import re
from typing import Any

from pisama._model.clipping import Clipper
from pisama._model.team import LEFT_OUT
from pisama._reports.wording import printable
from pisama._text.scrubbing import NameScrubber, RunScrubber, unnumbered

_MARGIN = 200
"""Masked beyond what is shown: a secret that is cut in half would no longer match."""
_LONGEST_WORD = 4_000
_ROOM_FOR_DATA = 50_000
_SHORT_DATA = 80
_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}[mK]")
_READERS_GAP = re.compile(rf"\n\[(?P<length>\d{{1,12}}) {LEFT_OUT}[^\]\n]{{0,40}}\]\n")
_WORD = re.compile(rf"\S{{0,{_LONGEST_WORD}}}")


class Quoter:
    """`learn` every text of a run before the first `quote`.

    A password that one step gives away by its name is then masked where another only repeats it.
    """

    def __init__(self) -> None:
        self._scrubber = RunScrubber()
        self._names = NameScrubber()
        self._known_names: dict[str, str] = {}

    def learn(self, value: Any, most: int) -> None:
        for piece in _pieces(value, most):
            self._scrubber.learn(piece)

    def quote(self, value: Any, most: int) -> str:
        """A text or JSON-like data in about `most` characters."""
        pieces = [self._scrubber.scrub(piece) for piece in _pieces(value, most)]
        if not isinstance(value, str):
            text = _start_of(_written_out(pieces[0]), most)
        elif len(pieces) == 1:
            text = _ends_of(pieces[0], most)
        else:
            head, tail = pieces[0][:-_MARGIN], pieces[1][_MARGIN:]
            text = _joined(head, _length_in_log(value) - len(head) - len(tail), tail)
        return _readable(unnumbered(text))

    def name(self, text: str) -> str:
        """An id, a path or a tool's name, which may look random. Distinct ones stay distinct."""
        if text not in self._known_names:
            self._known_names[text] = printable(self._names.scrub(text))
        return self._known_names[text]


def _readable(text: str) -> str:
    return printable(_COLOUR.sub("", text).replace("\r\n", "\n"))


def _pieces(value: Any, most: int) -> list[Any]:
    """What has to be masked in order to show `most` characters."""
    if not isinstance(value, str):
        return [Clipper(_ROOM_FOR_DATA).clip(value)]
    if LEFT_OUT in value:
        value = _without_halved_words(value)
    reach = most // 2 + _MARGIN
    # In JSON, a field's neighbours may show it to be secret, so it has to parse.
    may_be_json = value.startswith(("{", "[")) and len(value) <= _ROOM_FOR_DATA
    if may_be_json or len(value) <= 2 * reach:
        return [value]
    head_end = reach + _length_of_word(value[reach : reach + _LONGEST_WORD])
    tail_start = len(value) - reach
    tail_start -= _length_of_word(value[max(tail_start - _LONGEST_WORD, 0) : tail_start][::-1])
    return [value] if head_end >= tail_start else [value[:head_end], value[tail_start:]]


def _without_halved_words(text: str) -> str:
    """A reader that kept only the ends of a text may have cut through a secret."""
    if not (gap := _READERS_GAP.search(text)):
        return text
    start = gap.start() - _length_of_word(text[: gap.start()][: -_LONGEST_WORD - 1 : -1])
    end = gap.end() + _length_of_word(text[gap.end() :])
    return text[:start] + gap[0] + text[end:]


def _length_of_word(text: str) -> int:
    word = _WORD.match(text)
    return word.end() if word else 0


def _length_in_log(text: str) -> int:
    gap = _READERS_GAP.search(text)
    return len(text) + (int(gap["length"]) - len(gap[0]) if gap else 0)


def _ends_of(masked: str, most: int) -> str:
    if len(masked) <= most + 2 * _MARGIN:
        return masked
    return _joined(masked[: most // 2], len(masked) - most, masked[-(most // 2) :])


def _start_of(masked: str, most: int) -> str:
    return masked if len(masked) <= most else _joined(masked[:most], len(masked) - most, "")


def _joined(head: str, left_out: int, tail: str) -> str:
    """The page knows this line, and names the command that shows the rest."""
    return f"{head}\n[… {left_out:,} characters left out …]\n{tail}".rstrip("\n")


def _written_out(data: Any) -> str:
    """An object as lines of `key: value`, in which a text keeps its own lines."""
    if not isinstance(data, dict):
        return _as_json(data)
    return "\n".join(
        f"{key}: {item if isinstance(item, str) else _as_json(item)}" for key, item in data.items()
    )


def _as_json(data: Any) -> str:
    line = json.dumps(data, ensure_ascii=False)
    return line if len(line) <= _SHORT_DATA else json.dumps(data, ensure_ascii=False, indent=2)
