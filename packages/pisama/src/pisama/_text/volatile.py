"""Output without the parts that differ on every run: times, ids and line numbers.

Counts, sizes and percentages stay, because a change in them is progress.
"""

import re
from functools import cache

from pisama._model.patterns import LazyPattern

_EDGE = 8_000
_LETTER = LazyPattern(r"[^\W\d_]")
_LABELS = (
    "line|pid|process|thread|attempt|retry|seed|id|timestamp|time|ts|ms|duration|elapsed|took"
    "|seconds|uptime"
)
# Each pattern starts at a boundary and repeats a bounded number of times, so matching is linear.
_VOLATILE = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?Z?",
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"(?:\d{1,4}[hm] ?){0,2}\d{1,9}(?:\.\d{1,9})? ?(?:[nuµm]?s|secs?|(?:milli)?seconds?|mins?"
    r"|minutes?)\b",
    r"1\d{9}(?:\d{3}|\.\d{1,9})?\b",  # Seconds or milliseconds since 1970.
    r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}",
    r"0x[\da-fA-F]{6,16}",
    r"(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[\da-f]{8,64}\b",
    r"(?:req|msg|toolu|call|run|job|trace)[_-](?=[A-Za-z]{0,40}\d)[A-Za-z\d]{6,64}",
    r"tmp[.\w]\w{6,10}\b",
    r"(?<=[A-Za-z]:)\d{1,6}(?::\d{1,4})?(?=[:)])",  # app.py:12:
    r"(?<=[Ii][Dd][:=] )(?=[A-Za-z]{0,40}\d)[\w-]{6,64}",
    rf"(?P<label>(?i:{_LABELS})[\"']?[ :=#]{{1,3}})\d{{1,19}}(?:\.\d{{1,9}})? ?(?:m?s)?\b",
)


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z\d])(?:{'|'.join(_VOLATILE)})", re.ASCII)


def is_volatile(name: str) -> bool:
    """Whether a field's name, such as `duration_ms` or `taskId`, says that it always differs."""
    return bool(re.search(rf"(?:^|_|(?<=[a-z])(?=[A-Z]))(?i:{_LABELS})$", name))


def stable(text: str) -> str:
    """The text with `#` for each volatile part. The middle of a long text stays as it is."""
    if len(text) > 2 * _EDGE:
        return stable(text[:_EDGE]) + text[_EDGE:-_EDGE] + stable(text[-_EDGE:])
    rest = _pattern().sub(lambda match: f"{match['label'] or ''}#", text)
    # Where nothing else is said, the id or the time is the answer.
    return rest if _LETTER.search(rest) else text
