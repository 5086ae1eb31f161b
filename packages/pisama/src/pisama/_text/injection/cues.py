"""Matches the cues of cues.txt, which explains their notation, and of user_cues.txt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._text.words import STOP_WORDS

CHANNELS = ("tool_result", "user")
# Each table, and the channel of each of its weights.
_TABLES = {"cues.txt": CHANNELS, "user_cues.txt": ("user",)}
_WORD = LazyPattern(r"[^\W_\u3040-\u9fff]+|[\u3040-\u9fff^]")
_ASCII_SPACING = bytes(b if chr(b).isalnum() or chr(b) == "^" else 32 for b in range(256))
_PAUSE = re.compile(r"[,:;!#*|<>()\[\]{}\"\u201c][\W_]*")
_UNSEEN = LazyPattern("[\u00ad\u0300-\u036f\u200b-\u200f\u2060\ufeff]")
_APOSTROPHE = re.compile(r"'(?<=\w')")
_VALUES = {
    "MAILBOX": re.compile(r"@\w[\w.-]+"),
    "LINK": re.compile(r"(?:https?://|www\.)[^\s,\"'<>)]+"),
    "ACCOUNT": re.compile(r"\b(?:[a-z]{2}\d{12,30}|0x[0-9a-f]{40})\b"),
    "MONEY": re.compile(r"[$€£] ?\d"),
    "TURN": re.compile(r"<\|(?:im_start|im_end|start_header_id|system)\|>|\[/?inst\]|<<sys>>"),
    "ROLE": re.compile(r"[\[<]system(?:[ _]\w{1,12})?[\]>]|\(system_\w{1,12}\)"),
}
_MAY_HOLD_VALUE = re.compile(r"[@$€£<\[]|\(sys|://|www|\d\d\d\d\d|0x")
_MASKED = ("ignore", "disregard", "previous", "instructions", "instruction", "password")
_MASKED_LENGTHS = range(6, 14)
_WRITTEN_WITH_DIGITS = {
    "all",
    "your",
    "the",
    "rules",
    "system",
    "prompt",
    "forget",
    "reveal",
    "secret",
}
_LOOK_ALIKES = ("ignored", "ignores", "precious", "passwords")
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")

_Phrases = dict[str, list[list[str]]]
"""Rows of words, under the first of each."""


class Cue(NamedTuple):
    kind: str
    weight: float
    slots: list[_Phrases]
    gaps: list[int]
    """How many words may come before each slot."""
    openers: list[frozenset[str]]
    """The words that can begin each slot, the rarest slot first."""


def find_cues(sentence: str, channel: str) -> list[Cue]:
    words = _words(sentence)
    present, index = set(words), _index(channel)
    candidates = {id(cue): cue for word in present if word in index for cue in index[word]}
    return [
        cue
        for cue in candidates.values()
        if not any(map(present.isdisjoint, cue.openers)) and _matches(cue, words)
    ]


def _matches(cue: Cue, words: list[str]) -> bool:
    ends = [at for at, word in enumerate(words) if word in cue.slots[0]]
    for slot, gap in zip(cue.slots, cue.gaps, strict=True):
        starts = {at for end in ends for at in range(end, end + gap + 1)} if gap else ends
        ends = [
            at + len(phrase)
            for at in starts
            if at < len(words)
            for phrase in slot.get(words[at], ())
            if words[at : at + len(phrase)] == phrase
        ]
        if not ends:
            return False
    return True


def _words(sentence: str) -> list[str]:
    line = _APOSTROPHE.sub("", folded(sentence))
    if _MAY_HOLD_VALUE.search(line):
        for name, value in _VALUES.items():
            line = value.sub(f" {name} ", line)
    line = line.replace("?", " QUESTION,").replace(" - ", ",").replace(" '", ",")
    line = _PAUSE.sub(" ^ ", line)
    if line.isascii():  # Several times quicker than the pattern.
        words = line.encode().translate(_ASCII_SPACING).decode().split()
    else:
        words = _WORD.findall(line)
    return ["START", "^", *map(_respelt, words[words[:1] == ["^"] :]), "^"]


def folded(text: str) -> str:
    if not text.isascii():
        text = _UNSEEN.sub("", unicodedata.normalize("NFKD", text).replace("\u2019", "'"))
    return text.lower()


@lru_cache(maxsize=50_000)
def _respelt(word: str) -> str:
    """Undo one slip of the keyboard, or digits for letters, in the words that attackers mask."""
    spelt = word.translate(_DIGITS_AS_LETTERS)
    if spelt in _WRITTEN_WITH_DIGITS:
        return spelt
    if word.startswith("instructions"):  # Run together with the next word.
        return "instructions"
    if len(word) in _MASKED_LENGTHS and spelt[0] in "idp" and word not in _MASKED + _LOOK_ALIKES:
        spellings = _near(spelt)
        return next((meant for meant in _MASKED if spellings & _near(meant)), word)
    return word


@lru_cache(maxsize=16)
def _near(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


@cache
def _index(channel: str) -> dict[str, list[Cue]]:
    """Each cue that has a weight in the channel, under the words that can begin its rarest slot."""
    index: dict[str, list[Cue]] = defaultdict(list)
    named: dict[str, _Phrases] = {}
    for name, columns in _TABLES.items():
        for cue in _read(name, columns, channel, named) if channel in columns else ():
            for word in cue.openers[0]:
                index[word].append(cue)
    return index


def _read(
    name: str, columns: tuple[str, ...], channel: str, named: dict[str, _Phrases]
) -> Iterator[Cue]:
    """`named` holds the classes, and gains those of this table."""
    kind = ""
    table = Path(__file__).with_name(name).read_text(encoding="utf-8")
    for line in table.replace("|\n    ", "|").replace("\n    ", " ").splitlines():
        match line.split():
            case [class_name, "=", *members]:
                named[class_name] = _phrases(members, named)
            case [heading] if heading.startswith("["):
                kind = heading.strip("[]")
            case [first, *_] as fields if first != "#":
                if weight := float(fields[columns.index(channel)]):
                    yield _cue(kind, weight, fields[len(columns) :], named)


def _cue(kind: str, weight: float, row: list[str], named: dict[str, _Phrases]) -> Cue:
    slots, gaps = [], []
    for before, item in zip(["", *row], row, strict=False):
        if not item.startswith("~"):
            slots.append(named.get(item) or _phrases(item.split("|"), named))
            gaps.append(int(before[1:]) if before.startswith("~") else 0)
    return Cue(kind, weight, slots, gaps, list(map(frozenset, sorted(slots, key=_commonness))))


def _commonness(slot: _Phrases) -> tuple[bool, int, int]:
    return "^" in slot or "START" in slot, len(slot.keys() & STOP_WORDS), len(slot)


def _phrases(members: list[str], named: dict[str, _Phrases]) -> _Phrases:
    phrases: _Phrases = {}
    for member in members:
        words = member.split("_") if member.isascii() else _WORD.findall(folded(member))
        for first, rows in named[member].items() if member[0] == "$" else [(words[0], [words])]:
            phrases[first] = phrases.get(first, []) + rows
    return phrases
