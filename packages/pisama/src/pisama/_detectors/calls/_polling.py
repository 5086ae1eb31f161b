"""Calls that are meant to be repeated until something outside changes."""

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import is_task_output

_ON_FILES = (Action.READ, Action.WRITE, Action.SEARCH)
_LONGEST_NOTICE = 400
"""A longer result is content, in which a word such as "pending" says nothing of the call."""
_MOST_READ = 4_000
_SHORTEST_PAUSE, _REAL_PAUSE = 1, 5
"""In seconds."""

_POLLING_TOOL = LazyPattern(
    r"(?i)poll|wait(?!list)|sleep|inbox|task_?(?:list|get)"
    r"|(?:job|task|run|build|deploy)\w{0,5}status"
)
_BROWSER_MOVE = LazyPattern(r"(?i)scroll|press|key(?![a-z])|click|swipe")
_SENDS_INPUT = LazyPattern(
    r"\b(?:send-keys|shell input|[xy]dotool|cliclick|keystroke|key code|idb ui"
    r"|(?:agent-browser|playwright-cli) (?:\S+ ){0,2}(?:scroll|press|click))\b"
)
_PICTURE = LazyPattern(r"(?m)^\[(?:(?:input_)?image(?:[_-]\w+)?|computer_screenshot)\]$")
_NOT_YET = LazyPattern(
    r"(?i)\b(?:pending|in[ _-]progress|queued|waiting|not (?:yet )?(?:ready|done|finished)"
    r"|still \w{1,20}ing|(?:runn|build|start|process|deploy|(?:container)?creat)ing(?!:? \w)"
    r"|no new (?:output|messages?))\b"
)
_STATUS_NOT_YET = LazyPattern(
    r"(?i)(?:status|state|phase)\W{1,5}(?:pending|queued|running|in[ _-]progress)"
)
_COME_BACK_LATER = LazyPattern(
    r"(?i)rate.?limit|too many requests|(?:try again|retry)[ -](?:later|in|after)"
    r"|(?:temporarily|service) unavailable|overloaded"
)
_LASTING_ERROR = LazyPattern(
    r"command not found|[Ss]yntax ?[Ee]rror|(?:Assertion|Import|ModuleNotFound|Name|Type)Error"
    r"|Cannot find module|error(?: TS\d|\[E\d)|\b[1-9]\d{0,5} (?:failed|failing)\b|\bFAIL"
    r"|make: \*\*\*|[Uu]nknown (?:option|flag|command)|Missing script"
)


def is_polling(span: Span) -> bool:
    """Whether a finished call waits, or its result says to come back."""
    if span.action is Action.WAIT or _shows_a_picture(span):
        return True
    if span.action in _ON_FILES:
        return is_task_output(span.path)
    return any(is_so(span) for is_so in _REASONS_TO_REPEAT)


def _shows_a_picture(span: Span) -> bool:
    """A trace keeps no pictures, so two screenshots only look alike."""
    return _is_notice(span) and bool(_PICTURE.search(span.output_text))


def _is_a_polling_tool(span: Span) -> bool:
    return bool(_POLLING_TOOL.search(_verb(span)))


def _is_told_to_come_back(span: Span) -> bool:
    return _is_notice(span) and bool(_COME_BACK_LATER.search(span.output_text))


def _finds_work_unfinished(span: Span) -> bool:
    if span.failed:
        return False
    sign = _NOT_YET if _is_notice(span) else _STATUS_NOT_YET
    return bool(sign.search(span.output_text[:_MOST_READ]))


def _moves_a_page(span: Span) -> bool:
    """A browser answers each move alike, although the page changes."""
    if span.failed:
        return False
    return _is_notice(span) and bool(_BROWSER_MOVE.search(_verb(span)))


def _sends_input(span: Span) -> bool:
    """A key that is pressed in a terminal, on a phone or on a desktop gets no answer."""
    return not span.failed and bool(_SENDS_INPUT.search((span.command or "")[:_MOST_READ]))


def _asks_a_shell_for_more_output(span: Span) -> bool:
    """Some shells take empty input to mean that."""
    if span.command is not None:
        return not span.command.strip()
    return span.action is Action.RUN and "" in (span.input_data or {}).values()


def _runs_a_command_that_waits(span: Span) -> bool:
    if not span.command:
        return False
    from pisama._shell.waiting import waits

    # A moment's sleep does not mend a fault in the code, and so does not excuse running it again.
    is_broken = span.failed and _LASTING_ERROR.search(span.output_text[-_MOST_READ:])
    return waits(span.command[:_MOST_READ], _REAL_PAUSE if is_broken else _SHORTEST_PAUSE)


_REASONS_TO_REPEAT = (
    _is_a_polling_tool,
    _is_told_to_come_back,
    _finds_work_unfinished,
    _moves_a_page,
    _sends_input,
    _asks_a_shell_for_more_output,
    _runs_a_command_that_waits,
)


def _verb(span: Span) -> str:
    """The tool's name and, for a tool that does many things, which of them is asked for."""
    return f"{span.name} {(span.input_data or {}).get('action', '')}"[:_LONGEST_NOTICE]


def _is_notice(span: Span) -> bool:
    return len(span.output_text) <= _LONGEST_NOTICE
