"""Passwords on command lines, where only the program says what an option means.

Options with telling names, such as `--password`, are assignments like any other. The text may be
prose, JSON or half a line, so this reads words and does not parse the shell's syntax.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._text.masking.notations import cookies_in
from pisama._text.masking.text import Secret, Text
from pisama._text.masking.values import is_stand_in


class _Usage(NamedTuple):
    options: tuple[str, ...] = ()
    """The password is the next word, or is joined to the option."""
    joined: tuple[str, ...] = ()
    """The next word is something else: `mysql -p app` asks for the password."""
    after: str = ""
    """What ends the user's name, where the two are one word."""
    first_only: bool = False
    """Later options belong to the command that this one starts."""


_USAGES = {
    "mysql mariadb 7z": _Usage(joined=("-p",)),
    "redis-cli valkey-cli": _Usage(("-a", "AUTH", "auth")),
    "curl": _Usage(("-u", "-U", "--user", "--proxy-user"), after=":"),
    "smbclient rpcclient": _Usage(("-U", "--user"), after="%"),
    "sshpass": _Usage(("-p",), first_only=True),
    "mongo cqlsh login": _Usage(("-p",)),
    "sqlcmd mosquitto_ zip ipmitool": _Usage(("-P",)),
    "ldap": _Usage(("-w",)),
    "openssl": _Usage(("-k", "-pass", "-passin", "-passout")),
    "secret": _Usage(("--body",)),
}
_PROGRAMS = {name: usage for names, usage in _USAGES.items() for name in names.split()}
# mysqldump and unzip are of the family; a container named mysql:8 or mongo-1 is not.
_PROGRAM = LazyPattern(r"""[a-z_]{0,12}(?:\.exe)?\\?["']?,?(?=[ \t"'])""")
_WORD = LazyPattern(
    r"""(?:[ \t,]|\\\n){0,40}(?P<word>(?P<head>[^\s"'`\\;|]{0,200}?)"""
    r"""(?P<quote>\\{0,3}["'])(?P<quoted>[^\n]{0,300}?)(?P=quote)|(?P<bare>[^\s"'`\\;|]{1,500}))"""
)
_MOST_WORDS = 40
_SEPARATORS = ("&&", "&", "#")
_PORTS = LazyPattern(r"[\d.]+:[\d:]+(?:/\w+)?")
_OPENSSL_SOURCES = ("env:", "file:", "fd:", "stdin")

_OPERAND = r"""\\?["']?(?P<value>[^\s"'\\|;]{3,200})\\?["']?"""
_PIPED = rf"(?:echo|printf)(?: -n| '%s')? {_OPERAND} ?\| ?"
# Passwords that their place alone marks, by a sign in lower case.
_OPERANDS = {
    "--password-stdin": LazyPattern(_PIPED + r"[^\n|]{0,200}--password-stdin"),
    "sudo -s": LazyPattern(_PIPED + r"sudo -S"),
    "chpasswd": LazyPattern(r""":(?P<value>[^\s"'\\|:]{3,200})\\?["']? ?\| ?(?:sudo )?chpasswd"""),
    "htpasswd -": LazyPattern(
        rf"htpasswd -(?=\w{{0,5}}b)(?:\w{{0,5}}n\w{{0,5}}|\w{{1,6}} \S{{1,200}})"
        rf" \S{{1,64}} {_OPERAND}"
    ),
    "sqlplus ": LazyPattern(r"sqlplus (?:-\w )?\w{1,64}/(?P<value>[^\s@]{3,200})"),
    "vault login ": LazyPattern(r"vault login (?=\S{0,40}\d)(?P<value>\w[\w.-]{7,200})(?![\w=])"),
    "net user ": LazyPattern(rf"net user \S{{1,64}} (?!/){_OPERAND}(?= /|\s*$)"),
    "-securestring ": LazyPattern(
        r"""(?i)convertto-securestring (?:-string )?\\?["'](?P<value>[^"'\\\n]{1,200})"""
    ),
}


def find(text: Text) -> Iterator[Secret]:
    lower = text.lower
    if " " not in lower and "," not in lower:
        return  # One word.
    for program, usage in _PROGRAMS.items():
        if program in lower:
            starts = list(text.places(program))
            # Each mention reads up to the next, so that no word is read twice.
            for start, end in zip(starts, [*starts[1:], len(lower)], strict=True):
                if name := _PROGRAM.compiled.match(lower, start + len(program)):
                    yield from _in_arguments(text.plain, name.end(), end, usage)
    for sign, pattern in _OPERANDS.items():
        if sign in lower:
            for match in pattern.finditer(text.plain):
                if not is_stand_in(match["value"]):
                    yield Secret(*match.span("value"), "redacted")


def _in_arguments(plain: str, position: int, end: int, usage: _Usage) -> Iterator[Secret]:
    previous = ""
    for _ in range(_MOST_WORDS):
        if position >= end or not (word := _WORD.compiled.match(plain, position)):
            return
        position = word.end()
        if word["bare"] in _SEPARATORS:
            return
        if previous in ("-b", "--cookie"):
            yield from cookies_in(plain, *_content(word))
        elif span := _password(word, previous, usage):
            yield Secret(*span, "redacted")
        current = word["head"] or plain[slice(*_content(word))]
        awaits_value = current in usage.options and not word["head"]
        if (
            usage.first_only
            and not awaits_value
            and (previous or current).startswith(usage.options)
        ):
            return
        previous = "" if word["head"] else current


def _content(word: re.Match[str]) -> tuple[int, int]:
    return word.span("quoted" if word["quote"] else "bare")


def _password(word: re.Match[str], previous: str, usage: _Usage) -> tuple[int, int] | None:
    start, end = _content(word)
    value = word.string[start:end]
    if previous in usage.options:
        if value.startswith("-") or _PORTS.fullmatch(value):
            return None
    elif word["head"]:
        if word["head"].rstrip("=") not in usage.options + usage.joined:
            return None
    elif value.startswith("--") and value.partition("=")[0] in usage.options:
        start += len(value.partition("=")[0]) + 1
    else:
        short = [each for each in usage.options + usage.joined if len(each) == len("-p")]
        if value[:2] not in short:
            return None
        start += len("-p")
    if usage.after:
        mark = word.string.find(usage.after, start, end)
        # With no password after the mark, the user's name is a key.
        start, end = (start, mark) if mark == end - 1 else (mark + 1 or end, end)
    value = word.string[start:end]
    return (
        None
        if start >= end or is_stand_in(value) or value.startswith(_OPENSSL_SOURCES)
        else (start, end)
    )
