"""Mail and network addresses, and card, social security and phone numbers."""

import re
from collections.abc import Callable, Iterator

from pisama._model.patterns import LazyPattern
from pisama._text.masking.text import Kind, Secret, Text

# `-` for a space, and `0` for a digit and for all but ASCII, which may be a digit too.
_OUTLINE = bytes.maketrans(b" 123456789?", b"-0000000000")
_REACH = 64
_NOBODYS_ADDRESS = LazyPattern(r"git@|no-?reply@|.*@\d(?:\.\d)?x\.|.*\.(?:service|[jt]sx?|md)$")
_VERSION_LABEL = LazyPattern(r"(?i)(?:version\W{0,4}|[=~^]=|[a-z][/@-]|section |§ ?)$")
_SPECIAL_NETWORKS = ("0.", "127.", "169.254.", "255.")
_LUHN_DOUBLES = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def _is_somebodys(address: re.Match[str]) -> bool:
    return not _NOBODYS_ADDRESS.match(address[0])


def _is_card(number: re.Match[str]) -> bool:
    if not number[0].isdigit():
        return True  # Nothing else is written in such groups.
    digits = [int(digit) for digit in reversed(number[0])]
    return (sum(digits[::2]) + sum(_LUHN_DOUBLES[digit] for digit in digits[1::2])) % 10 == 0


def _is_host(address: re.Match[str]) -> bool:
    """Not a version, nor an address that is the same on every machine."""
    before = address.string[max(address.start() - 12, 0) : address.start()]
    is_login = before.endswith("@")
    is_version = not is_login and _VERSION_LABEL.search(before)
    return not (is_version or address[0].startswith(_SPECIAL_NETWORKS))


# The kind, signs of which the outline must hold one, the pattern, and a last test of a match.
_RULES: tuple[tuple[Kind, tuple[str, ...], LazyPattern, Callable[[re.Match[str]], bool]], ...] = (
    (
        "email",
        ("@",),
        LazyPattern(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"),
        _is_somebodys,
    ),
    ("ssn", ("000-00-0000",), LazyPattern(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"), bool),
    (
        "card",
        ("0" * 15, "0000-0000-0000-0000", "0000-000000-00000"),
        LazyPattern(
            r"(?<![\w.-])(?:[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])"
        ),
        _is_card,
    ),
    (
        "phone",
        ("000-0000", "000.0000"),
        LazyPattern(r"(?<![\w.-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}\b"),
        bool,
    ),
    ("phone", ("+0",), LazyPattern(r"(?<![\w+])\+[1-9]\d{0,2}(?:[ -]?\d){9,12}\b"), bool),
    (
        "ip",
        ("0.0.0", ".00.0", ".000.0"),
        LazyPattern(r"(?<![\w.])(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}\d{1,3}(?!\.?\w)"),
        _is_host,
    ),
)
_BY_SIGN = [(sign, kind, pattern, test) for kind, signs, pattern, test in _RULES for sign in signs]


def find(text: Text) -> Iterator[Secret]:
    outline = text.ascii.translate(_OUTLINE).decode()
    for sign, kind, pattern, accepts in _BY_SIGN:
        if sign in outline:
            for match in _matches_near(sign, outline, pattern, text.plain):
                if accepts(match):
                    yield Secret(*match.span(), kind)


def _matches_near(
    sign: str, outline: str, pattern: LazyPattern, plain: str
) -> Iterator[re.Match[str]]:
    """Searches only the lines that show the sign."""
    end = 0
    while (place := outline.find(sign, end)) >= 0:
        start = max(place - _REACH, end)
        end = outline.find("\n", place) + 1 or len(outline)
        yield from pattern.compiled.finditer(plain, start, end)
