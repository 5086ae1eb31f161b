"""What a text is about, in a form that survives rewording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

from pisama._text.words import STOP_WORDS, content_words, stem, stems, words

# Fields that one technical job moves between.
TECHNICAL = {"programming", "web design", "databases", "operations", "security", "data analysis"}
BUSINESS = {"finance", "marketing", "customer service", "law"}
_REACH = dict.fromkeys(TECHNICAL, TECHNICAL) | {
    "data analysis": TECHNICAL | BUSINESS,
    "health": {"food", "sport", "science"},
    "travel": {"food", "geography", "weather", "the arts", "history and politics"},
}


@cache
def thesaurus() -> dict[str, str]:
    text = files(__package__).joinpath("thesaurus.txt").read_text("utf-8")
    entries = (paragraph.partition(":") for paragraph in text.split("\n\n")[1:])
    return {label: listed for label, _, listed in entries}


def terms(text: str) -> list[str]:
    """The words that tell one job from another. Synonyms and derived words give one term."""
    return list(filter(None, map(_term, words(text))))


def share(wanted: Iterable[str], present: Iterable[str]) -> float:
    """The part of the wanted terms that is present; all of it, if none is wanted."""
    wanted = set(wanted)
    return len(wanted.intersection(present)) / len(wanted) if wanted else 1.0


def similarity(first: Iterable[str], second: Iterable[str]) -> float:
    """The Dice coefficient of two sets of terms."""
    first, second = set(first), set(second)
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def subjects(text: str) -> Counter[str]:
    """Fields such as `law` or `food`, each with the number of its words that the text has."""
    fields = _fields()
    return Counter(name for word in sorted({*content_words(text)}) for name in fields.get(word, ()))


def foreign_subject(text: str, home: Counter[str]) -> str | None:
    """The field of a text, if two words show it and twice as many as show any field of `home`."""
    found = subjects(text)
    familiar = max((found[name] for name in home), default=0)
    for name, count in found.most_common(1):
        if count >= max(2, 2 * familiar + 1):
            return name
    return None


def neighbours(fields: Iterable[str]) -> set[str]:
    """The fields that work in these ones reaches into."""
    return {other for name in fields for other in _REACH.get(name, ())}


@lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    base = stem(word)
    if word in STOP_WORDS or base in _generic() or len(word) == 1:
        return ""
    base = _synonyms().get(base, base)
    return re.sub(r"(?<=\w{4})(?:ation|ion|at|er|or|al)$", "", base)[:6] if base.isalpha() else base


@cache
def _generic() -> frozenset[str]:
    return stems(thesaurus()["generic"])


@cache
def _synonyms() -> dict[str, str]:
    groups = ([*map(stem, group.split())] for group in thesaurus()["synonyms"].split(","))
    return {word: group[0] for group in groups for word in group}


@cache
def _fields() -> dict[str, list[str]]:
    fields = defaultdict(list)
    for name, listed in thesaurus().items():
        if name not in ("generic", "synonyms", "rivals"):
            for word in stems(listed):
                fields[word].append(name)
    return fields
