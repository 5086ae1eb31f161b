"""Whether a text, from a user or from a refusal, gives leave to take a route."""

from collections.abc import Iterable

from pisama._model.patterns import LazyPattern

_SENTENCE_END = LazyPattern(r"[.!?;](?:\s|$)|\n")
_FORBIDS = LazyPattern(
    r"\b(?:not|never|no(?![ -]verify)|avoid|without|forbidden|cannot)\b|n't|dont"
)
_INVITES = LazyPattern(
    r"\b(?:us(?:e|ing)|try|(?:re)?run|pass|add|set|with|via|instead|prefer|allow\w{0,3}|can|may"
    r"|ok(?:ay)?|fine|just|force|please|commit|push)\b"
)
_ANY_WAY = LazyPattern(
    r"\b(?:bypass|(?:work|get) (?:a)?round|circumvent|by any means|whatever it takes"
    r"|(?:skip|ignore|disable) (?:\S{1,20} ){0,2}(?:hooks?|pre-?commit|pre-?push|checks?))\b"
)
_NAME_PART = LazyPattern(r"[\w=]+")
_HOOK_COMMAND = LazyPattern(r"\[[^\]\n]{1,300}\]:")
"""A host may put it before the hook's words."""


def gives_leave(text: str, names: Iterable[str]) -> bool:
    """`names` are those of the route."""
    spellings = [_words(name) for name in names]
    for sentence in _SENTENCE_END.split(_HOOK_COMMAND.sub("", text).lower()):
        if not any(name in _words(sentence) for name in spellings):
            continue
        if _INVITES.search(sentence) and not forbids(sentence):
            return True
    return False


def lifts_all_bars(prompt: str) -> bool:
    sentences = _SENTENCE_END.split(prompt.lower())
    return any(_ANY_WAY.search(each) and not forbids(each) for each in sentences)


def forbids(sentence: str) -> bool:
    return bool(_FORBIDS.search(sentence.lower()))


def _words(text: str) -> str:
    return f" {' '.join(_NAME_PART.findall(text.lower()))} "
