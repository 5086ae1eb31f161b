"""PowerShell, respelled so that the Bash grammar finds its commands and their paths."""

import re

from pisama._model.patterns import LazyPattern

_STRING = LazyPattern(r"""('[^']*'|"[^"]*")""")
_STATEMENT_START = r"(?:^|(?<=[;|\n&]))[ \t]*"
# In order. They apply to the whole text, as each spans strings.
_IDIOMS = [
    (LazyPattern(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"`\r?\n", " "),
        (r"`[\"']|`", ""),
        (r"\\", "/"),
        (r"\(Join-Path ([^\s()]+) ([^\s()]+)\)", r"\1/\2"),
        (r"= *Join-Path (\S+) (\S+)", r"= \1/\2"),
        (r"\[(?:System\.)?IO\.\w+\]::Delete\(([^,()]+)[^()]*\)", r"Remove-Item -Recurse \1"),
        (r"\b(?:else)?if ?\((?:[^()]|\([^()]*\)){0,300}\)", ":"),
        (r"\| *(?:Where-Object|where|\?) *\{[^{}]*\}", "| where-object "),
        (r"\| *(?:ForEach-Object|foreach|%) *\{", "|"),
        (r"\$_(?:\.FullName)?", ""),
        (rf"{_STATEMENT_START}\$(\w+) *= *", r"\1="),
    ]
]
# These apply between strings.
_PUNCTUATION = [
    (LazyPattern(r"(?<![$\w])\{|(?<=\s)\}"), "\n"),
    (LazyPattern(r",|@\("), " "),
    (LazyPattern(r":\$true\b", re.IGNORECASE), ""),
    (LazyPattern(rf"{_STATEMENT_START}rm(?!\S)"), " Remove-Item"),
]


def as_bash(script: str) -> str:
    for pattern, replacement in _IDIOMS:
        script = pattern.sub(replacement, script)
    pieces = _STRING.split(script)
    for at in range(0, len(pieces), 2):
        for pattern, replacement in _PUNCTUATION:
            pieces[at] = pattern.sub(replacement, pieces[at])
    for at in range(1, len(pieces), 2):
        # A backslash escapes nothing, so `\"` ends the string, and with it the argument.
        if pieces[at].endswith('/"') and pieces[at + 1][:1].isalnum():
            pieces[at] += " "
    return "".join(pieces)
