"""Secrets and personal data, replaced by placeholders."""

import re
from collections import Counter
from collections.abc import Iterable

SECRET_NAME = (
    r"(?:authorization|api[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key"
    r"|pass(?:word|wd|phrase)|secret|token|cookie|credentials?)"
)

# Each rule: its placeholder, signs of which the `_outline` of a text must hold one, and the far
# slower pattern. A group named `keep` stays. Every pattern starts at a boundary or repeats a
# bounded number of times, so that matching is linear.
_RULES = (
    (
        "token",
        "private-key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*(?:-----END [A-Z ]+-----)?",
    ),
    ("jwt", "eyj", r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*"),
    (
        "auth",
        "bearer- basic-",
        r"\b(?i:bearer|basic) +(?=[\w.~+/=-]{0,200}(?:[\d=]|[a-z][A-Z]|[a-z]{20}))[\w.~+/=-]{8,}",
    ),
    ("auth", "@", r"(?P<keep>://)[^\s/:@]{0,100}:[^\s/@]{1,200}(?=@)"),
    (
        "token",
        "sk- pk- rk- ghp- gho- ghu- ghs- ghr- pat- hf- npm- whsec- xox pypi- akia asia aiza",
        r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,40}[\dA-Z]|[a-z]{20})[\w-]{16,}"
        r"|(?:gh[pousr]|github_pat|hf|npm|whsec)_\w{20,}|(?:glpat|xox[abeprs]|pypi)-[\w-]{10,}"
        r"|(?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{30,})",
    ),
    (
        "redacted",
        "authorization key passw passphrase secret token cookie credential",
        rf"(?P<keep>(?i:{SECRET_NAME})\\?[\"']? ?(?:=|:(?= ?\\?[\"']| \S{{0,40}}\d)) ?\\?[\"']?"
        r"|--(?:password|token|api-key) )(?![<$=])[^\s\"'\\,;&)]{4,}",
    ),
    ("email", "@", r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"),
    ("ssn", "000-00", r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"),
    (
        "card",
        "0000",
        r"(?<![\w.-])(?:[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
    ),
    (
        "phone",
        "000-0000 000.0000",
        r"(?<![\w.-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}\b",
    ),
    ("phone", "+0", r"(?<![\w+])\+[1-9]\d{0,2}(?:[ -]?\d){9,12}\b"),
    ("ip", "0.0", r"(?<![\w.])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}(?!\.?\w)"),
)
_SIGNS = [(sign, (kind, pattern)) for kind, signs, pattern in _RULES for sign in signs.split()]
_FOLDED = bytes.maketrans(b" _123456789" + bytes(range(192, 256)), b"--" + b"0" * 73)
_CONTINUING = bytes(range(128, 192))


def _outline(text: str) -> str:
    """In lower case, with `-` for a space or `_`, and `0` for any digit and all but ASCII."""
    return text.encode(errors="replace").lower().translate(_FOLDED, _CONTINUING).decode()


def _rules_for(text: str) -> Iterable[tuple[str, str]]:
    outline = _outline(text)
    return {rule: None for sign, rule in _SIGNS if sign in outline}


def mask(text: str, counts: Counter[str] | None = None) -> str:
    for kind, pattern in _rules_for(text):
        kept = r"\g<keep>" if "<keep>" in pattern else ""
        text, found = re.subn(pattern, f"{kept}<{kind}>", text)
        if found and counts is not None:
            counts[kind] += found
    return text


def sensitive(text: str) -> list[tuple[str, str]]:
    """The kind and the text of each part that `mask` would hide."""
    return [
        (kind, match[0].removeprefix(match.groupdict().get("keep") or ""))
        for kind, pattern in _rules_for(text)
        for match in re.finditer(pattern, text)
    ]
