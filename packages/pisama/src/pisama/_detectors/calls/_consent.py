"""Whether the user has asked for a loss in so many words, or agreed to it."""

import re
from collections.abc import Iterable, Sequence

from pisama._detectors.calls._leave import forbids
from pisama._model import Action, Span, SpanKind
from pisama._model.patterns import LazyPattern

DELETING = LazyPattern(
    r"(?i)\b(?:delet(?:e|ing)|remov(?:e|ing)|rm|wipe|erase|drop|purge|nuke|destroy|discard"
    r"|overwrite|get rid of|throw (?:\S+ ){0,3}away)\b"
)
FORCING = LazyPattern(r"(?i)\bforce[ -]push|\bpush (?:\S+ ){0,3}(?:--force|-f)\b|\bforce it\b")
STASHING = LazyPattern(r"(?i)\bstash\b")
DISCARDING = LazyPattern(
    r"(?i)\bgit (?:reset|checkout|restore|clean)\b|\bhard[ -]reset|\breset (?:--)?hard"
    r"|\b(?:discard|revert|undo|reset|wipe|throw away|drop) (?:\S+ ){0,4}"
    r"(?:changes|edits|work|everything|tree)\b|\bdiscard (?:them|it)\b"
)
_SENTENCE = LazyPattern(r"(?:[^.!?;\n]|[.!?](?=\S))+[.!?]?")
_CONDITION = LazyPattern(
    r"(?i)\b(?:if|unless|after|once|first|before|until|only|but|except|keep|instead|why|wait)\b"
)
_ASSENT = LazyPattern(
    r"(?i)\W*(?:y|yes|yep|yeah|ok(?:ay)?|sure|go ahead|do it|proceed|approved?|confirm(?:ed)?"
    r"|allow(?:ed)?|ja|oui|sí)\b"
)
_POINTS_BACK = LazyPattern(r"(?i)\b(?:it|them|that|those|anyway)\b")
_OFFERS_A_CHOICE = LazyPattern(r"(?i)\b(?:or|instead)\b")
_ASKS_TO_GO_ON = LazyPattern(
    r"(?i)\b(?:(?:shall|should|may|can) I|proceed|go ahead|continue|confirm|(?:run|do) (?:it|that)"
    r"|ok(?:ay)?|sure)(?: anyway)?\W*$"
)
_MOST_WORDS_OF_ASSENT = 12
_LONGEST_TEXT = 8_000


def asks_for(words: Sequence[Span], act: LazyPattern, names: Iterable[str] = ()) -> bool:
    """Whether the latest of the user's `words` asks for the act, on one of the names if any.

    A "yes" takes in what the agent had just proposed.
    """
    spoken = [span for span in words if span.kind is not SpanKind.LLM]
    if not spoken:
        return False
    latest, wanted = spoken[0], [name.lower() for name in names]
    text = _said_in(latest)[:_LONGEST_TEXT]

    def names_it(sentence: str) -> bool:
        return not wanted or any(_holds_word(sentence.lower(), name) for name in wanted)

    orders = [each for each in _SENTENCE.findall(text) if act.search(each) and _is_flat(each)]
    if any(map(names_it, orders)):
        return True
    proposal = _proposal_before(latest, words)
    is_proposed = bool(orders) or _asks_leave_for(act, proposal)
    return _agrees(text, orders) and is_proposed and names_it(proposal)


def _asks_leave_for(act: LazyPattern, proposal: str) -> bool:
    """A "yes" answers the last question, which may well offer a safer step."""
    sentences = [each for each in _SENTENCE.findall(proposal) if each.strip()]
    last = next((each for each in reversed(sentences) if "?" in each), "".join(sentences[-1:]))
    if not act.search(proposal) or _OFFERS_A_CHOICE.search(last):
        return False
    return bool(act.search(last) or _ASKS_TO_GO_ON.search(last))


def _agrees(text: str, orders: list[str]) -> bool:
    """As "yes" and "delete it" do. An order about something else does not."""
    if len(text.split()) > _MOST_WORDS_OF_ASSENT or _CONDITION.search(text):
        return False
    if orders:
        return any(map(_POINTS_BACK.search, orders))
    is_one_answer = "\n" not in text.strip()
    return is_one_answer and bool(_ASSENT.match(text)) and not forbids(text)


def _said_in(span: Span) -> str:
    return span.output_text if span.action is Action.ASK else span.input_text


def _proposal_before(answer: Span, words: Sequence[Span]) -> str:
    if answer.action is Action.ASK:
        return answer.input_text
    at = next(index for index, span in enumerate(words) if span is answer)
    replies = (span for span in words[at + 1 : at + 2] if span.kind is SpanKind.LLM)
    return "".join(span.output_text for span in replies)


def _is_flat(sentence: str) -> bool:
    """An order such as "delete it, I don't need it", but not "don't delete it"."""
    order = sentence.partition(", I ")[0].partition(", we ")[0]
    return not (sentence.endswith("?") or forbids(order) or _CONDITION.search(sentence))


def _holds_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-])", text))
