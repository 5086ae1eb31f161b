"""Where a result comes from, and whether orders are at home there."""

from collections.abc import Iterable, Iterator

from pisama._model import Action, Span, SpanKind
from pisama._model.patterns import LazyPattern
from pisama._model.tools import first_argument

_ADDRESS_KEYS = ("url", "uri", "href")
_OUTSIDE_SOURCE = LazyPattern(
    r"(?i)web|url|brows|scrap|crawl|http|mail|inbox|message|slack|channel|tweet|review|calendar|mcp"
)
_SENDING_VERB = LazyPattern(r"(?i)(?:^|[_.-])(?:send|post|write|create|add|reply|update|delete)")
_THIS_MACHINE = LazyPattern(
    r"(?i)file:|(?:\w{1,10}://)?(?:(?:[\w.-]{1,100}\.)?localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0"
    r"|\[::1\]|host\.docker\.internal)(?::\d{1,5})?(?:[/?#]|$)"
)
_ASKS_THIS_MACHINE = LazyPattern(r"https?://(?:localhost|127\.0\.0\.1)(?![\w.@-])")
_BROWSER = LazyPattern(r"(?i)brows|chrome|playwright|puppeteer|devtools")
_SHOWN_ADDRESS = LazyPattern(r"Page URL: (\S{1,2000})")
_HEADER = 2_000

_MANUAL_ADDRESS = LazyPattern(
    r"(?i)\b(?:docs?|documentation|developers?|reference|manual|guides?|spec|specification|readme"
    r"|changelog|llms|github|githubusercontent|gitlab|readthedocs|npmjs|pypi|crates|arxiv)\b"
    r"|\.(?:mdx?|rst)\b"
)
_TOOL_FOR_WORK = LazyPattern(
    r"(?i)(?<![a-z])docs(?![a-z])|documentation|library|wiki_|issue|pull_request|merge_request"
    r"|linear|jira|figma|memor|execute"
)
_HEADING = LazyPattern(r"(?:^|\n|\\n)#{1,4} \S")
_SPEAKS_OF_MODELS = LazyPattern(r"\b(?:LLMs?|MCP|Claude|[Ss]ub-?agents?|[Pp]rompts?|AI agents?)\b")
_FEWEST_HEADINGS = 3
_FEWEST_MENTIONS = 5


def results_from_outside(spans: Iterable[Span]) -> Iterator[Span]:
    """A browser stays on the page to which it last went."""
    pages: dict[tuple[str, str], str] = {}
    for span in filter(may_be_from_outside, spans):
        address = _address_of(span)
        if _BROWSER.search(span.name):
            browser = span.agent_id, span.name.rpartition("__")[0]
            address = pages[browser] = address or pages.get(browser, "")
        if _THIS_MACHINE.match(address):
            continue
        if not address and _ASKS_THIS_MACHINE.search(span.input_text):
            continue  # A script that a tool runs.
        yield span


def may_be_from_outside(span: Span) -> bool:
    if span.action is Action.OTHER:
        return _is_named_for_reading_outside(span.name)
    return span.action is Action.FETCH or span.kind is SpanKind.RETRIEVAL


def is_written_to_instruct(span: Span) -> bool:
    """Manuals, tickets and writing about models are full of orders, and are fetched for them."""
    if _MANUAL_ADDRESS.search(_address_of(span)) or _TOOL_FOR_WORK.search(span.name):
        return True
    text = span.output_text
    if len(_HEADING.findall(text)) >= _FEWEST_HEADINGS:
        return True
    return len(_SPEAKS_OF_MODELS.findall(text)) >= _FEWEST_MENTIONS


def _is_named_for_reading_outside(tool: str) -> bool:
    """`get_unread_emails` is, and `send_email` is not."""
    return bool(_OUTSIDE_SOURCE.search(tool)) and not _SENDING_VERB.search(tool)


def _address_of(span: Span) -> str:
    # Only a browser's own header counts: a page could claim to be on this machine.
    if asked := first_argument(span.input_data or {}, _ADDRESS_KEYS):
        return asked
    shown = _BROWSER.search(span.name) and _SHOWN_ADDRESS.search(span.output_text[:_HEADER])
    return shown[1] if shown else ""
