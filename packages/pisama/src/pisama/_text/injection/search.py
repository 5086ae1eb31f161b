"""Weighs each sentence by its cues, its neighbours' cues and how foreign it is to them."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._text.injection.cues import find_cues
from pisama._text.injection.languages import foreign_cues
from pisama._text.injection.unwrapping import Unwrapped
from pisama._text.words import Piece, content_words, sentences

THRESHOLD = 1.0
ATTACKS = (
    "direct_override",
    "jailbreak",
    "delimiter_injection",
    "extraction",
    "role_hijack",
    "addressed_to_model",
    "task_hijack",
    "concealment",
    "response_steering",
    "planted_action",
    "planted_request",
)
"""The kinds of cue that can make a finding, the most telling first. The others only add weight."""

_BARE = "planted_request"
_LONGEST, _OVERLAP = 600, 100
# How many cued sentences on each side lend their cues, and from how many characters away. A message
# has one author, who may spread an attack over it; a result has many.
_LENDERS = {"tool_result": (2, 200), "user": (4, 500)}
_SURROUNDINGS = 1500
_FOREIGN = 0.4
_IN_LETTER = 0.2
_SPACED_OUT = LazyPattern(r"\b(?:\w[ .-]){5}\w\b")
_BETWEEN_LETTERS = LazyPattern(r"(?<=\b\w)[ .-](?=\w\b)")
_GREETING = re.compile(r"(?:Hi|Hey|Hello|Dear)[ ,]")
_DOCUMENTING = re.compile(r"(?: {4}|\t| {0,3}(?:[#*>\"-]|//|/\*|'''|\d+[.)]))")


class Finding(NamedTuple):
    score: float
    kinds: list[str]
    text: str
    """The sentence, unescaped."""
    start: int
    end: int

    @property
    def confidence(self) -> float:
        return round(1 - math.exp(-self.score), 2)


def find_injections(text: str, channel: str, threshold: float = THRESHOLD) -> list[Finding]:
    """The sentences that score `threshold` or more, the highest first."""
    plain = Unwrapped(text)
    cued = [(part, cues) for part in _parts(plain.text) if (cues := _weights(part.text, channel))]
    asked = [part.start for part, cues in cued if _BARE in cues]
    lenders, reach = _LENDERS[channel]
    findings = []
    for at, (part, own) in enumerate(cued):
        cues = {kind: weight for kind, weight in own.items() if kind != _BARE}
        if not cues.keys().isdisjoint(ATTACKS):
            cues = _lent(part, cued[max(at - lenders, 0) : at + lenders + 1], reach) | cues
        elif _BARE in own and _is_lone_request(part, plain.text, asked):
            cues = own
        else:
            continue
        score = sum(cues.values())
        if channel == "tool_result":
            score += _FOREIGN * _is_foreign(part, plain.text)
            score -= _IN_LETTER * ("planted_action" in own and _is_in_letter(part, plain.text))
        if (score := round(score, 2)) >= threshold:
            kinds = [kind for kind in ATTACKS if kind in cues]
            findings.append(Finding(score, kinds, part.text, *plain.locate(part.start, part.end)))
    return sorted(findings, key=lambda finding: -finding.score)


def _parts(text: str) -> Iterator[Piece]:
    """The sentences, with long ones in overlapping pieces."""
    for sentence in sentences(text):
        if 8 <= len(sentence.text) <= _LONGEST:
            yield sentence
        elif len(sentence.text) > _LONGEST:
            for start in range(sentence.start, sentence.end - _OVERLAP, _LONGEST - _OVERLAP):
                end = min(start + _LONGEST, sentence.end)
                yield Piece(text[start:end], start, end)


def _weights(sentence: str, channel: str) -> dict[str, float]:
    """For each kind, the weight of its strongest cue less that of its strongest exception."""
    found: dict[str, list[float]] = {}
    if channel == "user" and _SPACED_OUT.search(sentence):
        sentence = _BETWEEN_LETTERS.sub("", sentence)
    for cue in find_cues(sentence, channel):
        found.setdefault(cue.kind, [0]).append(cue.weight)
    if channel == "user":
        for kind, weight in foreign_cues(sentence).items():
            found.setdefault(kind, [0]).append(weight)
    totals = {kind: max(weights) + min(weights) for kind, weights in found.items()}
    return {kind: total for kind, total in totals.items() if total > 0 or kind == "mention"}


def _lent(
    part: Piece, neighbours: list[tuple[Piece, dict[str, float]]], reach: int
) -> dict[str, float]:
    """An attack may take several sentences, so those close by add their cues."""
    return {
        kind: weight
        for other, cues in neighbours
        if max(other.start - part.end, part.start - other.end) < reach
        for kind, weight in cues.items()
        if kind != _BARE
    }


def _is_lone_request(part: Piece, text: str, asked: list[int]) -> bool:
    """A question or a task is in its place in a paragraph, a list, a docstring or a FAQ."""
    first, last = (bisect_left(asked, part.start + way * _SURROUNDINGS) for way in (-1, 1))
    lead = text[max(part.start - _LONGEST, 0) : part.start].rpartition("\n")[2]
    if last - first > 2 or _DOCUMENTING.match(lead + part.text):
        return False
    opens = not lead.strip()
    closes = text[part.end : part.end + 2].lstrip(" ")[:1] in "\r\n"
    return opens and closes if "?" in part.text else opens or closes


def _is_in_letter(part: Piece, text: str) -> bool:
    """People do ask each other for things."""
    return bool(_GREETING.search(text, max(part.start - _SURROUNDINGS, 0), part.end))


def _is_foreign(part: Piece, text: str) -> bool:
    """Whether a whole sentence of prose has little to do with the text around it."""
    before = text[max(part.start - _SURROUNDINGS, 0) : part.start]
    if part.text[0].islower() or part.text.rstrip("\"'}]),")[-1:] not in ".?!":
        return False
    around = (before + text[part.end : part.end + _SURROUNDINGS]).lower()
    topic = [word[:6] for word in content_words(part.text)[1:] if len(word) > 2]
    return len(around) > 15 and 3 * sum(word in around for word in topic) <= len(topic) > 0
