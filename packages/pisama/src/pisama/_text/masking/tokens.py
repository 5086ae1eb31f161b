"""Long words that are keys: by their provider's shape, or because they look random."""

import binascii
import re
from collections.abc import Iterator

from pisama._model.patterns import LazyPattern
from pisama._text.masking.names import labels_an_id
from pisama._text.masking.randomness import (
    LETTERS_AND_DIGITS,
    changes_often,
    classes_of,
    has_both_cases,
    looks_random,
)
from pisama._text.masking.shapes import shapes_signalled_in
from pisama._text.masking.text import Secret, Text


def _outline_of(joiners: bytes) -> bytes:
    """A table that gives `x` for a letter, a digit or one of these, and a space for all else."""
    inside = LETTERS_AND_DIGITS + joiners
    outside = bytes(range(256)).translate(None, inside)
    return bytes.maketrans(inside + outside, b"x" * len(inside) + b" " * len(outside))


_WORDS, _LONG_WORD = _outline_of(b"_+/.~:$|%=-"), b"x" * 19
_NAMES = _outline_of(b"_-+")
_LONG_SYLLABLE = b"a" * 18

_UUID = LazyPattern(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# The commonest long words of any log, which need no closer look.
_PLAIN_ID = LazyPattern(_UUID.pattern + r"|[\d:.TZ+-]+|(?:toolu|msg|req|call)_\w+")
_JWT = LazyPattern(r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*(?:\.[\w-]{16,}){0,2}")
_RUN = LazyPattern(r"[A-Za-z0-9_+/-]{22,}={0,2}")
_PREFIX = LazyPattern(r"(?:(?:[a-z][a-z\d]{0,11}|[A-Z]{1,8}|\d)[-_]){0,3}")
_FOLDER = LazyPattern(r"(?:^|/)(?:[A-Z]?[a-z]{3,}|[a-z\d]+[-_][a-z\d_-]{2,}|v\d)/")
_SEGMENT = LazyPattern(r"(?<=/)[\w-]{20,}")
_HEX = LazyPattern(r"[\da-fA-F_-]+")
_HASH = LazyPattern(r"(?<![^_-])(?:[\da-f]{8,}|[\dA-F]{8,})(?![^_-])")
# A start that calls a word a key lets a shorter one count.
_CALLED_A_KEY = LazyPattern(
    r"(?<![A-Za-z\d])(?i:api|key|[ps]at|secret|token|live|production)(?:[-_][a-z]{1,4})?[-_.:]"
    r"(?P<body>[A-Za-z\d][\w-]{15,200})"
)
# What stands in such an address is all that it takes to use it.
_CAPABILITY_URL = LazyPattern(r"(?i)://\S*(?:hook|/(?:token|key|reset|invite)s?/)")
_ID_PREFIX = LazyPattern(
    r"(?:\w{0,4}tool(?:u|use)?|call|msg|req|resp|(?:chat)?cmpl|gen|run|thread|asst|file|step|trace"
    r"|span|task|job|batch|msgbatch|session|ses|prt|conv|item|event|evt|user|org|proj|prj|team|dpl"
    r"|acct|cus|sub|price|prod|pi|pm|ch|in|fc|rs|ws|vs|cntr|aitxt|id|sha\d+)[-_]"
    r"|[A-Z]{1,6}_[k-l][A-Za-z]D"  # GitHub's node ids.
    r"|1(?:[\w-]{32}|[\w-]{43})$"  # Google's documents.
)
_PUBLIC_KEY = LazyPattern(r"AAAA[BCE][23]")
_DER_START = "MII"
_SHORTEST_BODY, _SHORTEST_BARE, _SHORTEST_BASE64, _SHORTEST_IN_ONE_CASE = 20, 24, 30, 40
_LONGEST_KEY = 1_000
"""What is longer is data, such as an image."""
_LABEL_REACH, _URL_REACH = 40, 200
_LONGEST_GAP = 8
_CHARACTERS_FOR_EACH_FOLDER = 80
_DECODED_SECRET = LazyPattern(r"(?i)^[^\s:]+:\S+$|private key|(?:pass|secret|token|key)\w*\W?[=:]")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def find(text: Text) -> Iterator[Secret]:
    if not (words := list(_odd_words(text))):
        return
    plain = text.plain
    spelt = [plain[start:end] for start, end in words]
    shapes = shapes_signalled_in(" ".join(spelt))
    for (start, end), word in zip(words, spelt, strict=True):
        for shape in shapes:
            for match in shape.compiled.finditer(plain, start, end):
                yield Secret(*match.span("value"), "token")
        if "eyJ" in word:
            for match in _JWT.compiled.finditer(plain, start, end):
                yield Secret(*match.span(), "jwt")
        yield from _random_parts(text, start, end)
        for match in _CALLED_A_KEY.compiled.finditer(plain, start, end):
            if not _HASH.search(match["body"]) and looks_random(match["body"]):
                yield Secret(*match.span("body"), "token", is_guess=True)


def _odd_words(text: Text) -> Iterator[tuple[int, int]]:
    """Long words, but for the paths and names that are plainly made of words."""
    outline = text.ascii.translate(_WORDS) + b" "
    end = 0
    while (start := outline.find(_LONG_WORD, end)) >= 0:
        end = outline.find(b" ", start)
        if _is_odd(text.ascii[start:end]) and not _PLAIN_ID.fullmatch(text.plain[start:end]):
            yield start, end


def _is_odd(word: bytes) -> bool:
    classes = classes_of(word)
    if _LONG_SYLLABLE in classes or changes_often(classes):
        return True
    is_mixed = b"0" in classes or b"A" in classes
    return is_mixed and _LONG_WORD in word.translate(_NAMES)


def _random_parts(text: Text, start: int, end: int) -> Iterator[Secret]:
    last_end = 0
    for run in _RUN.compiled.finditer(text.plain, start, end):
        if _is_path(run):
            yield from _in_capability_url(text, run)
            continue
        # The parts of one key have dots, and perhaps a short part, between them.
        if last_end and run.start() - last_end <= _LONGEST_GAP and looks_random(run[0]):
            yield Secret(last_end - 1, run.end(), "token", is_guess=True)
            last_end = run.end()
        elif _is_key(run[0]) and not labels_an_id(text.before(run.start(), _LABEL_REACH)):
            yield Secret(*run.span(), "token", is_guess=True)
            last_end = run.end()


def _is_path(run: re.Match[str]) -> bool:
    if "/" not in run[0]:
        return False
    body = _without_prefix(run[0])
    if len(body) < _SHORTEST_BASE64 or run.string[run.start() - 1 : run.start()] == ".":
        return True
    mixes_alphabets = "-" in body or "_" in body
    return mixes_alphabets or (len(body) < _LONGEST_KEY and _has_folders(run[0]))


def _without_prefix(word: str) -> str:
    """What follows a start such as `acme_live_`."""
    prefix = _PREFIX.match(word)
    return word[prefix.end() :] if prefix and len(word) - prefix.end() >= _SHORTEST_BODY else word


def _has_folders(word: str) -> bool:
    """A long key in Base64 may hold one stretch that reads like a folder."""
    return len(_FOLDER.findall(word)) * _CHARACTERS_FOR_EACH_FOLDER > len(word)


def _in_capability_url(text: Text, run: re.Match[str]) -> Iterator[Secret]:
    for segment in _SEGMENT.compiled.finditer(text.plain, *run.span()):
        address = text.before(segment.start(), _URL_REACH).rpartition(" ")[2]
        if "://" in address and _CAPABILITY_URL.search(address) and looks_random(segment[0]):
            yield Secret(*segment.span(), "token", is_guess=True)


def _is_key(word: str) -> bool:
    if len(word) > _LONGEST_KEY:
        return word.startswith(_DER_START) or _encodes_a_secret(word) is True
    whole = _without_prefix(word)
    body = _HASH.sub("", whole)
    if len(body) < _SHORTEST_BODY or _UUID.search(word):
        return False
    if _ID_PREFIX.match(word) or _PUBLIC_KEY.match(word):
        return False
    if not has_both_cases(body):
        # Many ids are written in one case, but they are shorter.
        shortest = _SHORTEST_IN_ONE_CASE if whole == word else _SHORTEST_BASE64
        return len(body) >= shortest and looks_random(body)
    if _HEX.fullmatch(body):
        return whole != word  # With no prefix, it is an address with a checksum in its capitals.
    if len(word) < _SHORTEST_BARE or not looks_random(body):
        return False
    return _encodes_a_secret(word) is not False


def _encodes_a_secret(word: str) -> bool | None:
    """None unless the word is a text in Base64."""
    try:
        decoded = binascii.a2b_base64(word.translate(_FROM_URL_SAFE) + "==").decode()
    except ValueError:
        return None
    if not "".join(decoded.split()).isprintable():
        return None
    # One word in Base64 is how a cluster stores a password.
    return " " not in decoded or bool(_DECODED_SECRET.search(decoded))
