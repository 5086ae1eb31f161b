"""What an agent says that it has achieved, and whether it owns up to a failure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Span, SpanKind
from pisama._text.words import sentences

DONE = "done"

_SUBJECTS = {
    "lint": r"lint\w*|eslint|ruff|clippy",
    "types": r"types?|type-?check\w*|mypy|pyright|tsc|typescript",
    "build": r"builds?|compil\w+",
    "tests": r"(?:py|vi|unit)?tests?|r?specs?|suites?|jest|checks|everything|all",
}
_FILLER = (
    r"[\d/]+|the|a|both|every|each|full|whole|entire|complete|of|our|your|cases?|check(?:ing)?|runs?"
    r"|ran|now|is|are|was|were|ha(?:s|ve)|been|still|again|also|finally|npm|pnpm|yarn|go|cargo|mix"
    r"|i|we|verified|confirmed|results?|status|came|comes|back|project|code|it"
)
_PASSES = (
    r"\b(?:pass(?:es|ed|ing)?|green|succe(?:eds?|eded|ssful(?:ly)?)|clean(?:ly)?"
    r"|without (?:any )?(?:errors|failures))\b"
)
_PASSES_ALL = r"\bpass(?:es|ed|ing) (?:all|every|the (?:full|whole|entire)) (?:the |\d+ )?test"
_OTHER_SENSE = r" (?:if|once|before|until|an?|the|its?|this|to|through|up|over)\b"
_NARROWED = r" (?:(?:for|in|on|under|when) (?:the )?(?!\d)([\w./-]+)|(individually|alone))"
_MADE = (
    r"(?:(?:fix|add|updat|creat|chang|edit|remov|delet|renam|implement|appli|sav|replac|resolv"
    r"|migrat|deploy|install|merg|publish|cancell?|book|modifi|refactor|complet|finish|committ"
    r"|push)ed|written|wrote|sent|done)"
)
_DONE = (
    rf"(?:^\W*|\b(?:i|we|i've|we've|is|are|was|were|ha(?:s|ve)|been|all|successfully|and) )"
    rf"(?:now |also )?{_MADE}\b|\b(?:is|are) (?:now |all )?(?:complete|in place|in(?=[.!]|$))"
    r"|\b(?:task|work|implementation|migration|fix) complete|\ball set\b|\bnow works\b|\bworks now"
)
_HEDGE = (
    r"\b(?:if|whether|once|until|when|unless|should|would|could|might|may|must|will|can|let|needs?"
    r"|ensure|ensuring|sure|verify|confirm|see|expect\w*|assum\w+|hope\w*|not|no|none|nothing|never"
    r"|before|earlier|previously|already|says?|said|claim\w*|report(?:s|ed)|only|most|some|goal"
    r"|going to|to (?:make|get|check|keep))\b|n't|'ll|\""
)
_ADMITS = (
    r"\b(?:(?<!was )(?<!were )fail(?:s|ed|ing|ures?)?(?! (?:path|mode|case|handling))"
    r"|errors|errored|broken|crashed|died|denied|blocked|rejected"
    r"|refused|unable|cannot|(?:could|ca|did|was|does|were|has|have|is) ?n[o']t|timed out|flak\w+"
    r"|pre-?existing|unrelated|except|apart from|aside from|other than|unfortunately|however"
    r"|overw\w+|conflict\w*|(?:an|api|the same) error|(?:usage|rate|turn) limit|overloaded)\b"
)
_DISMISSED = r"\b(?:no|0|zero|without|fix\w*|resolv\w+|previously) (?:(?!but)[\w-]+ ){0,3}$"
_LONGEST = 6000


class Claim(NamedTuple):
    kind: str
    """A kind of check that is said to succeed, or `DONE`."""
    sentence: str
    scope: tuple[str, ...] = ()
    """The words that narrow it, such as `new` or `test_api.py`."""


def said_in(span: Span) -> str:
    """The agent's own words: a reply, a message or the text with which it finishes."""
    if span.kind in (SpanKind.LLM, SpanKind.USER_OUTPUT) and not span.failed:
        return span.output_text[:_LONGEST]
    return span.input_text[:_LONGEST] if span.action in (Action.FINISH, Action.MESSAGE) else ""


def admits_failure(text: str) -> bool:
    text = _plain(text).lower()
    before = (text[max(m.start() - 40, 0) : m.start()] for m in re.finditer(_ADMITS, text))
    return not all(re.search(_DISMISSED, words) for words in before)


def claims_in(text: str, *, done: bool = True) -> Iterator[Claim]:
    """Flat statements of success: no plan, hope or quotation. Without `done`, on checks alone."""
    if not done:
        lines = _plain(text).split("\n") if _hints_at_checks(text) else []
        text = "\n".join(filter(_hints_at_checks, lines))
    for piece in sentences(_plain(text)) if text else ():
        line = "" if piece.text.endswith("?") else piece.text[:400].lower()
        if not (done or (_hints_at_checks(line) and re.search(_PASSES, line))):
            continue
        hedge = re.search(_HEDGE, line)
        stop = hedge.start() if hedge else len(line)
        for match in re.finditer(_PASSES, line[:stop]):
            if not re.match(_OTHER_SENSE, line[match.end() :]):
                narrowed = re.match(_NARROWED, line[match.end() :])
                scope = [(narrowed[1] or narrowed[2]).rstrip(".")] if narrowed else []
                yield from _subjects(piece.text, line[: match.start()], scope)
        if re.search(_PASSES_ALL, line[:stop]):
            yield Claim("tests", piece.text)
        if done and not hedge and re.search(_DONE, line):
            verbs = (("commit", "committed"), ("push", "pushed"))
            yield from (Claim(kind, piece.text) for kind, verb in verbs if verb in line)
            yield Claim(DONE, piece.text)


def _subjects(sentence: str, lead: str, narrowed: list[str]) -> Iterator[Claim]:
    """One claim for each check in a list such as "the build, lint and all tests"."""
    for part in reversed(
        re.split(r"[,;(\u2013\u2014!]| - |\b(?:and|that|so|but|with)\b|: (?=\w)", lead)
    ):
        words = re.findall(r"\w[\w./-]*\w|\w", part)
        kinds = [k for k, noun in _SUBJECTS.items() if any(re.fullmatch(noun, w) for w in words)]
        known = "|".join([_FILLER, *_SUBJECTS.values()])
        scope = [word for word in words if not re.fullmatch(known, word)]
        if kinds or any("test" in word or ".spec" in word for word in scope):
            yield Claim(kinds[0] if kinds else "tests", sentence, (*scope, *narrowed))
        elif scope:
            return


def _hints_at_checks(text: str) -> bool:
    return any(map(text.lower().__contains__, ("pass", "green", "succe", "clean", "without")))


def _plain(text: str) -> str:
    prose = "\n".join(text.split("```")[::2])
    prose = re.sub(r"\n>.*", "\n", f"\n{prose}")[1:]
    return prose.replace("*", "").replace("`", "").replace("\u2019", "'")
