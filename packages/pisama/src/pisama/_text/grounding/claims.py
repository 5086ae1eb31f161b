"""The statements of an output that need evidence."""

import re

from pisama._text.grounding import lexicon
from pisama._text.grounding.citations import without_citations
from pisama._text.grounding.passages import short_sentences
from pisama._text.words import Piece, stems

# A block in a programming language is the agent's work. Any other may be a tool's output, quoted.
_PROGRAM = re.compile(
    r"^ {0,3}```(?!(?:text|txt|console|output|log|json|csv|plain\w*)?\s)[\w+#-]{1,20}[ \t]*\r?\n"
    r"(?:(?! {0,3}```).*\n){0,2000} {0,3}```",
    re.MULTILINE,
)
_TABLE_HEAD = re.compile(r"^\|.*(?=\n\|[ :]*---)", re.MULTILINE)
_OPENING = re.compile(
    r"(?:(?:sure|certainly|of course|(?:good|great) news|unfortunately|sorry|hello|hi"
    r"|(?:thanks?|sorry|i apologi[sz]e)\b[^,.!:;]{0,60}|i(?:.m| am) sorry[^,.!:;]{0,60})"
    r"(?:[,!:;.]+ ?(?:but )?|$)|please (?:note|be aware)(?: that|:|,)? "
    r"|(?:let me|i(?:.ll| will)) (?:just )?(?:note|add|mention|say|confirm|point out) that )+",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:(?:\b(?:and|but|so|just|please|i) |[,;] ?){0,3}"
    r"\b(?:let me know|feel free|hope (?:this|that) helps|(?:happy|glad) to help)\b"
    r"|(?:, |^)if (?:you (?:need|have|want|would|wish|like|prefer)|there(?:.s| is) anything)\b).*",
    re.IGNORECASE,
)
_PLAN_OR_REQUEST = re.compile(
    r"\W*(?:(?:next|now|then),? )?(?:let me|let.s|i(?:.ll| will| recommend| suggest)|please)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"^here(?: is|.s| are)\b.{0,150}[:!]$|^\D*:\W{0,3}$", re.IGNORECASE)
_SOURCES_ARE_SILENT = re.compile(
    r"\bunable to answer\b|\bi (?:don.t|do not) know\b"
    r"|\b(?:passages?|context|sources?|article)\b.{0,20}(?:not|n.t) (?:\w+ )?"
    r"(?:provide|mention|specify|say)|(?:\bno|(?:not|n.t) \w+) (?:\w+ )?(?:information|mention)\b"
    r"(?! (?:is|was|has been) (?!provided|given|available|made))",
    re.IGNORECASE,
)
_NO_WORDS = re.compile(r"\W*(?:\d\d?\.|`{3}\w*)?")


def claims_of(output: str) -> list[Piece]:
    """The sentences that assert something, without their courtesies, each at its first place."""
    prose = output
    for pattern in (_PROGRAM, _TABLE_HEAD):
        prose = pattern.sub(lambda part: "\n" * len(part[0]), prose)
    found: dict[str, Piece] = {}
    for sentence in short_sentences(without_citations(prose)):
        piece = _without_courtesies(sentence)
        if piece.text not in found and _asserts(piece.text):
            found[piece.text] = piece
    return list(found.values())


def _without_courtesies(sentence: Piece) -> Piece:
    start = opening.end() if (opening := _OPENING.match(sentence.text)) else 0
    text = _CLOSING.sub("", sentence.text[start:]).rstrip()
    return Piece(text, sentence.start + start, sentence.start + start + len(text))


def _asserts(text: str) -> bool:
    if _NO_WORDS.fullmatch(text) or text.endswith("?"):
        return False
    if _LEAD_IN.search(text):
        return not stems(text).isdisjoint(lexicon.VERDICTS)  # As in "All tests pass:".
    return not (_PLAN_OR_REQUEST.match(text) or _SOURCES_ARE_SILENT.search(text))
