"""Secrets that a notation of their own sets apart: private keys, addresses, headers and files."""

from binascii import a2b_base64
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._text.masking.text import Kind, Secret, Text
from pisama._text.masking.values import has_letters_and_digits, is_random_key, is_stand_in

_SHORTEST_SESSION = 8
_SCHEMES = {"bearer", "basic", "token", "apikey", "api-key", "key", "bot", "ssws"}


def _is_given(value: str) -> bool:
    return not is_stand_in(value)


def _has_password(login: str) -> bool:
    return _is_given(login.partition(":")[2])


def _has_credential(header: str) -> bool:
    scheme, credential = header.split()
    return _is_given(credential) if scheme.lower() in _SCHEMES else _is_session(credential)


def _is_session(value: str) -> bool:
    is_long = len(value) >= _SHORTEST_SESSION
    return is_long and _is_given(value) and (has_letters_and_digits(value) or is_random_key(value))


class _Notation(NamedTuple):
    sign: str
    """In lower case. The pattern runs only on a text that holds it."""
    pattern: LazyPattern
    """Its group `value` is the secret."""
    kind: Kind
    accepts: Callable[[str], bool] = _is_given


_KEY_LABEL = r"[A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# Lines of a key may be numbered, quoted or marked as in a diff.
_KEY_LINE = (
    r"""[\s\d"',→|>#*\\-]{0,40}?"""
    r"(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment):.*)"
)
_HOST = r"(?:[\w.${}<>-]{1,200}|\[[\da-f:]{2,40}\])(?![\w@.-])"
_NOT_A_PORT = r"(?!\d{1,5}[/?#\s])"
_NOTATIONS = (
    _Notation(
        "private key",
        LazyPattern(
            rf"(?P<value>-----BEGIN {_KEY_LABEL}"
            rf"(?:(?:[^-]|-(?!----)){{0,20000}}-----END {_KEY_LABEL}|(?:{_KEY_LINE})+))"
        ),
        "token",
        bool,
    ),
    _Notation(
        "@",
        LazyPattern(
            rf"""://(?P<value>[^\s/:"'<>]{{0,100}}:{_NOT_A_PORT}(?:(?!://)[^\s"'`]){{1,200}}?)"""
            rf"@(?={_HOST}(?![^\s/\"']{{0,60}}@)"
            r"(?!(?<!localhost)/[^\s/]{1,60}@[\w-]{1,60}\.[a-z]{2}))"
        ),
        "auth",
        _has_password,
    ),
    _Notation(  # Only a web address may have a further `@` in its path.
        "@",
        LazyPattern(
            rf"""://(?<!http://)(?<!https://)(?P<value>[^\s/:"'<>]{{0,100}}:{_NOT_A_PORT}"""
            rf"""(?:[^\s"'`@/]{{1,30}} ){{0,3}}(?:(?!://)[^\s"'`]){{1,200}})@(?={_HOST})"""
        ),
        "auth",
        _has_password,
    ),
    _Notation("@", LazyPattern(r"://(?P<value>[\w-]{16,200})@"), "auth", is_random_key),
    _Notation("@tcp(", LazyPattern(r"(?<=\w):(?P<value>[^\s:\"']{1,100})@tcp\("), "redacted"),
    *(
        _Notation(
            f"{scheme} ",
            LazyPattern(
                rf"\b(?P<value>(?i:{scheme}) +"
                rf"(?=[\w.~+/=-]{{0,200}}(?:[\d=]|[a-z][A-Z]|[a-z]{{20}}))"
                r"[\w.~+/=-]{8,})"
            ),
            "auth",
            accepts,
        )
        for scheme, accepts in (
            ("bearer", _is_given),
            ("basic", lambda value: _is_basic_credential(value.split()[1])),
        )
    ),
    _Notation(
        "authorization",
        LazyPattern(
            r"""(?i:authorization)\\*["']?\]? ?[:=,] ?\\*["']?"""
            r"(?P<value>[A-Za-z][\w-]{1,20} [\w.~+/=:-]{8,})"
        ),
        "auth",
        _has_credential,
    ),
    _Notation(  # The proof in a signed request's header.
        "authorization",
        LazyPattern(r"""[, ](?:response|Signature)=\\?"?(?P<value>[\w%+/=]{24,})"""),
        "redacted",
    ),
    *(
        _Notation(
            f"{name}=",
            LazyPattern(rf"[?&;-](?i:{name})=(?P<value>[\w%.~+/=-]{{16,}})"),
            "redacted",
            is_random_key,
        )
        for name in ("key", "sig", "signature", "code", "appid", "sid")
    ),
    _Notation(
        "machine ",
        LazyPattern(r"\blogin\s{1,20}\S{1,100}\s{1,20}password\s{1,20}(?P<value>\S+)"),
        "redacted",
    ),
    _Notation(
        "hooks.slack.com/",
        LazyPattern(r"hooks\.slack\.com/\w+/(?P<value>T\w+/[\w/]{12,})"),
        "token",
    ),
    _Notation(  # A line of .pgpass.
        ":5432:",
        LazyPattern(r":5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<value>\S+)"),
        "redacted",
    ),
    _Notation(
        "identified ",
        LazyPattern(r"""(?i)identified (?:with \w{1,40} )?by \\?['"](?P<value>[^'"\\\n]{1,200})"""),
        "redacted",
    ),
    _Notation(
        " password '",
        LazyPattern(r"(?i)(?:with|encrypted|login) password '(?P<value>[^'\n]{1,200})"),
        "redacted",
    ),
)
_COOKIES = LazyPattern(r"""(?i:cookie)\\*["']?\]? ?[:=] ?\\*["']?(?P<all>[\w.-]+=[^\n"'`\\]*)""")
_COOKIE = LazyPattern(r"(?<![\w.-])(?P<name>[\w.-]+)=(?P<value>[^;\s]+)")
_LOGIN_COOKIE = LazyPattern(r"sess|sid$|token|auth|jwt")
_COOKIE_ATTRIBUTES = {"path", "domain", "expires", "max-age", "samesite"}


def _is_basic_credential(word: str) -> bool:
    """`user:password` in Base64, as against the word after "basic" in a sentence."""
    try:
        return ":" in a2b_base64(word + "==").decode()
    except ValueError:
        return is_random_key(word)


def find(text: Text) -> Iterator[Secret]:
    lower = text.lower
    for sign, pattern, kind, accepts in _NOTATIONS:
        if sign in lower:
            for match in pattern.finditer(text.plain):
                if accepts(match["value"]):
                    yield Secret(*match.span("value"), kind)
    if "cookie" in lower:
        for header in _COOKIES.finditer(text.plain):
            yield from cookies_in(text.plain, *header.span("all"))


def cookies_in(plain: str, start: int, end: int) -> Iterator[Secret]:
    for cookie in _COOKIE.compiled.finditer(plain, start, end):
        name, value = cookie["name"].lower(), cookie["value"]
        is_login = _LOGIN_COOKIE.search(name) and _is_given(value)
        if is_login or (name not in _COOKIE_ATTRIBUTES and _is_session(value)):
            yield Secret(*cookie.span("value"), "redacted")
