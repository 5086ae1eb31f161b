"""English text as sentences, clauses and words. Every function takes linear time."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple


def vocabulary(text: str) -> frozenset[str]:
    """A set of words, written apart by spaces."""
    return frozenset(text.split())


NEGATIONS = vocabulary("no not never none neither nor nothing nobody without cannot unable")
STOP_WORDS = NEGATIONS | vocabulary(
    """a about above across after again against all almost along already also although am among an
    and another any anyone anything are around as at be because been before being below between
    both but by can could did do does doing due during each either else etc even ever every few
    for from further had has have having he her here hers herself him himself his how however i if
    in including into is it its itself just least less let like many may me might more most much
    must my myself now of on once only onto or other others otherwise our ours out over own per
    please quite rather really s same several shall she should since so some something still such
    than that the their theirs them themselves then there therefore these they this those though
    through thus to too toward towards under unless until upon us very via was we well were what
    when where whereas whether which while who whom whose why will with within would yes yet you
    your yours"""
)

# The first word of each group is the form that the others get.
_FORMS = """begin began begun, break broke broken, bring brought, build built, buy bought,
    child children, choose chose chosen, come came, die dying, fall fell fallen, find found,
    get got gotten, give gave given, go went gone goes, grow grew grown, hold held, keep kept,
    know knew known, lead led, lose lost, make made, man men, meet met, pay paid payment payments,
    person people,
    rise rose risen, run ran, say said, see saw seen, sell sold, send sent, show shown,
    shrink shrank shrunk, speak spoke spoken, spend spent, take took taken, tell told,
    think thought, throw threw thrown, use used using, win won, woman women,
    write wrote written, fail failure failures, success succeed succeeded succeeds successful
    successfully, agree agreed"""
_IRREGULAR = {form: group.split()[0] for group in _FORMS.split(",") for form in group.split()}
_SUFFIX = re.compile(r"(?<=\w{3})(?:ings?|edly|(?<!e)ed|(?<![sui])s)$|(?<=\w{4})(?:ly|ments?)$")
_WORD = re.compile(r"[^\W_]+(?:['\u2019][a-z]{1,2}\b)?")
_CAMEL_HUMP = re.compile(r"([A-Z])(?<=[a-z]{2}.)(?=[a-z])")
_SENTENCE_END = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Jr|Sr|vs|No|Mt)\.)(?<!\b[a-z]\.[a-z]\.)"
    r"(?<!\b(?:Mrs|Inc|Gen|Sen|Rep|Gov|Jan|Feb|Aug|Sep|Oct|Nov|Dec)\.)(?<!^\d\.)(?<!^\d\d\.)"
    r"[\"')\]\u201d\u2019]{0,3}(?=\s)|[\n\r\u3002]",
    re.MULTILINE,
)
_CLAUSE_END = re.compile(
    r"[;|]|,(?!\d{3}| \d{4}\b)|\s[-\u2013\u2014]\s|\u2014"
    r"|\s(?=(?:and|but|while|whereas|although|though|because|however|so)\s)"
)
_LIST_MARK = re.compile(r"\s*(?:(?:[-*\u2022>]|#{1,6}|\d{1,2}[.)])\s+)?")


class Piece(NamedTuple):
    """A part of a text, and where it stands in the whole."""

    text: str
    start: int
    end: int


def sentences(text: str) -> list[Piece]:
    """The sentences and lines of a text, without list marks."""
    return list(_split(Piece(text, 0, len(text)), _SENTENCE_END, keep_mark=True))


def clauses(sentence: Piece) -> list[Piece]:
    """A sentence cut at commas, semicolons, dashes and conjunctions."""
    return list(_split(sentence, _CLAUSE_END, keep_mark=False))


def _split(whole: Piece, boundary: re.Pattern[str], keep_mark: bool) -> Iterator[Piece]:
    text, start = whole.text, 0
    for cut, resume in [*(match.span() for match in boundary.finditer(text)), (len(text),) * 2]:
        end = resume if keep_mark else cut
        if mark := _LIST_MARK.match(text, start, end):
            start = mark.end()
        if part := text[start:end].rstrip():
            yield Piece(part, whole.start + start, whole.start + start + len(part))
        start = resume


def words(text: str) -> list[str]:
    """The words in lower case. Identifiers come apart, and `isn't` gives `not`."""
    found = _WORD.findall(_CAMEL_HUMP.sub(r" \1", text).lower().replace("\u2019", "'"))
    return [_expand(word) if "'" in word else word for word in found]


def _expand(contraction: str) -> str:
    return "not" if contraction.endswith("n't") else contraction.partition("'")[0]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What the forms of a lower-case word share: `stop`, `stops` and `stopped` give one stem."""
    word = _IRREGULAR.get(word, word)
    if not word.isalpha():
        return word
    word = _SUFFIX.sub("", word)
    if len(word) > 3:
        word = word.removesuffix("e")
    if len(word) > 3 and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word


def stems(text: str) -> frozenset[str]:
    """The stems of all the words, for a list to compare content words with."""
    return frozenset(map(stem, words(text)))


def content_words(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def negated(text: str) -> bool:
    """Whether a clause denies what it names."""
    found = words(text)
    return any(
        word in NEGATIONS and following not in ("only", "just")
        for word, following in zip(found, [*found[1:], ""], strict=False)
    )
