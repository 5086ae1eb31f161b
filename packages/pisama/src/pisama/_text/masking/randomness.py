"""Whether a string was drawn at random or written by someone."""

from functools import cache
from operator import add

# The 230 commonest pairs of letters in the words and names of Python's standard library. They
# make up 93% of the pairs there, and a third of random ones.
_USUAL_FOLLOWERS = """
a:bcdgiklmnprstuvy b:aeijlosu c:aehiklortu d:adeilorsu e:acdefglmnpqrstvwxy f:aefiloru g:ehinrsu
h:aeio i:abcdefglmnoprstvxz k:eis l:adefilostuy m:abeimopsu n:acdefgiknostuv o:bcdgklmnoprstuvw
p:aeiloprtuy q:u r:acdegimnorstuy s:acehilopstuy t:acehiloprstuy u:abceilmnprst v:aei w:aehior
x:cept y:pst z:e
"""
LETTERS_AND_DIGITS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_CLASSES = bytes.maketrans(LETTERS_AND_DIGITS, b"a" * 26 + b"A" * 26 + b"0" * 10)
# A random string changes between cases and digits at every third character; a name far more rarely.
_FEWEST_CHANGES = 1 / 10
_MOST_WRITTEN_PAIRS = 0.56


def classes_of(word: bytes) -> bytes:
    """With `a` for each small letter, `A` for each capital and `0` for each digit."""
    return word.translate(_CLASSES)


def changes_often(classes: bytes) -> bool:
    changes = classes.count(b"aA") + classes.count(b"a0") + classes.count(b"A0")
    return changes >= _FEWEST_CHANGES * len(classes)


def has_both_cases(word: str) -> bool:
    return word != word.lower() and word != word.upper()


def looks_random(word: str) -> bool:
    classes = classes_of(word.encode("ascii", "replace"))
    if not changes_often(classes):
        return False
    written = sum(map(_written_pairs().__contains__, map(add, word, word[1:])))
    # These say nothing either way: where a word of a name starts, and a separator's two sides.
    neutral = classes.count(b"aA") + 2 * (word.count("-") + word.count("_") + word.count("/"))
    if has_both_cases(word):
        written += classes.count(b"00") + classes.count(b"000")
    return written < _MOST_WRITTEN_PAIRS * (len(word) - 1 - neutral)


@cache
def _written_pairs() -> frozenset[str]:
    pairs = [row[0] + follower for row in _USUAL_FOLLOWERS.split() for follower in row[2:]]
    return frozenset([*pairs, *map(str.title, pairs), *map(str.upper, pairs)])
