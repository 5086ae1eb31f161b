"""A title that tells a session from its neighbours, where the log gives it none."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from pisama.plugin import Span, SpanKind

_READ, _KEPT = 2_000, 400
"""More is kept than a report shows, as a secret that is cut in half would not be masked."""
_TELLING_LENGTH = 16
_NOT_CONTENT = re.compile(
    r"\W*"  # A blank line, or a rule.
    r"|[-=]{3,}.{0,40}[-=]{3,}"  # --- CONVERSATION ---
    r"|[#* ]*(?:user|human)\W{0,2}\d*:[* ]*"  # The speaker in a pasted conversation.
    r"|</?[\w-]+>|\[(?:image|pasted text)[^\]]*\]"
    r"|#+ *(?:(?:implementation )?plan|context|overview|summary|goal|problem|task):?",
    re.IGNORECASE,
)
_ANSWER = re.compile(r"[#* ]*assistant\W{0,2}\d*:[* ]*", re.IGNORECASE)
_HEADING = re.compile(
    r"#{1,3} +(?:(?:implementation )?plan ?[:\u2013\u2014-] +)?(.+)", re.IGNORECASE
)


def title_of(spans: list[Span]) -> str | None:
    """The gist of the first prompt. After a greeting or a bare command, what came next."""
    prompts = (span.input_text for span in spans if span.kind is SpanKind.USER_INPUT)
    later = filter(None, map(_gist, prompts))
    first = next(later, None)
    if first is None or _is_telling(first):
        return first
    sequels = (
        text for text in chain(later, _replies(spans)) if text != first and _is_telling(text)
    )
    return " · ".join([first, *islice(sequels, 1)])


def _gist(prompt: str) -> str:
    """A document that is handed over, such as a plan, is known by its heading."""
    lines = [line.strip() for line in prompt[:_READ].split("\n")]
    opens_a_document = lines[0].endswith(":") and "".join(lines[1:]).startswith("#")
    first_turn = takewhile(lambda line: not _ANSWER.fullmatch(line), lines[opens_a_document:])
    content = [line for line in first_turn if not _NOT_CONTENT.fullmatch(line)]
    if content and (heading := _HEADING.fullmatch(content[0])):
        return heading[1][:_KEPT]
    return " ".join(" ".join(content or lines).split())[:_KEPT]


def _is_telling(text: str) -> bool:
    """The name of a slash command is that of many sessions, so only its arguments count."""
    said = text.partition(" ")[2] if text.startswith("/") else text
    return len(said) >= _TELLING_LENGTH


def _replies(spans: list[Span]) -> Iterator[str]:
    return (_gist(span.output_text) for span in spans if span.kind is SpanKind.LLM)
