"""Secrets and personal data, replaced by placeholders."""

import re
from collections import Counter
from functools import cache

SECRET_NAME = (
    r"(?:authorization|api[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key"
    r"|pass(?:word|wd|phrase)|secret|token|cookie|credentials?)"
)

# Each rule: its placeholder, a cheap test that must pass first, and the pattern. A group named
# `keep` stays. Every pattern starts at a boundary or repeats a bounded number of times, so that
# matching is linear.
_RULES = (
    (
        "token",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*(?:-----END [A-Z ]+-----)?",
    ),
    ("jwt", "eyJ", r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*"),
    ("auth", "", r"\b(?i:bearer|basic) +(?=[\w.~+/=-]{0,200}(?:[\d=]|[a-z][A-Z]))[\w.~+/=-]{8,}"),
    ("auth", "://", r"(?P<keep>://)[^\s/:@]{0,100}:[^\s/@]{1,200}(?=@)"),
    (
        "token",
        "",
        r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,40}[\dA-Z]|[a-z]{20})[\w-]{16,}"
        r"|(?:gh[pousr]|github_pat|hf|npm|whsec)_\w{20,}|(?:glpat|xox[abeprs]|pypi)-[\w-]{10,}"
        r"|(?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{30,})",
    ),
    (
        "redacted",
        "",
        rf"(?P<keep>(?i:{SECRET_NAME})\\?[\"']? ?(?:=|:(?= ?\\?[\"']| \S{{0,40}}\d)) ?\\?[\"']?"
        r"|--(?:password|token|api-key) )(?![<$=])[^\s\"'\\,;&)]{4,}",
    ),
    ("email", "@", r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"),
    ("ssn", "-", r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"),
    (
        "card",
        "",
        r"(?<![\w.-])(?:[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
    ),
    ("phone", "", r"(?<![\w.-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}\b"),
    ("phone", "+", r"(?<![\w+])\+[1-9]\d{0,2}(?:[ -]?\d){9,12}\b"),
    ("ip", ".", r"(?<![\w.])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}(?!\.?\w)"),
)


@cache
def _compiled() -> list[tuple[str, str, re.Pattern[str], str]]:
    return [
        (
            kind,
            sign,
            re.compile(pattern),
            rf"\g<keep><{kind}>" if "<keep>" in pattern else f"<{kind}>",
        )
        for kind, sign, pattern in _RULES
    ]


def mask(text: str, counts: Counter[str] | None = None) -> str:
    for kind, sign, pattern, placeholder in _compiled():
        if sign in text:
            text, found = pattern.subn(placeholder, text)
            if found and counts is not None:
                counts[kind] += found
    return text


def sensitive(text: str) -> list[tuple[str, str]]:
    """The kind and the text of each part that `mask` would hide."""
    return [
        (kind, match[0].removeprefix(match.groupdict().get("keep") or ""))
        for kind, sign, pattern, _ in _compiled()
        if sign in text
        for match in pattern.finditer(text)
    ]
