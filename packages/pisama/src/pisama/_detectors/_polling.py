"""Calls that are meant to be repeated until something outside changes."""

import re

from pisama._model import Action, Span

_SHORT = 400
_PARSED = 4_000
_POLLS = (
    r"(?i)poll|wait(?!list)|sleep|inbox|task_?(?:list|get)"
    r"|(?:job|task|run|build|deploy)\w{0,5}status"
)
# A browser answers each of these alike, although the page moves.
_BLIND_MOVES = r"(?i)scroll|press|key(?![a-z])|click|swipe"
_NOT_YET = (
    r"(?i)\b(?:pending|in[ _-]progress|queued|waiting|not (?:yet )?(?:ready|done|finished)"
    r"|still \w{1,20}ing|(?:runn|build|start|process|deploy|(?:container)?creat)ing(?!:? \w)"
    r"|no new (?:output|messages?))\b"
)
_STATUS_NOT_YET = r"(?i)(?:status|state|phase)\W{1,5}(?:pending|queued|running|in[ _-]progress)"
_COME_BACK_LATER = (
    r"(?i)rate.?limit|too many requests|(?:try again|retry)[ -](?:later|in|after)"
    r"|(?:temporarily|service) unavailable|overloaded"
)


def is_polling(span: Span) -> bool:
    """Whether a finished call waits, or its result says to come back."""
    if span.action is Action.WAIT:
        return True
    if span.action in (Action.READ, Action.WRITE, Action.SEARCH):
        return (span.path or "").endswith(".output")  # Where a background task writes.
    verb = f"{span.name} {(span.input_data or {}).get('action', '')}"[:_SHORT]
    if re.search(_POLLS, verb):
        return True
    if len(output := span.output_text) <= _SHORT:
        if re.search(_COME_BACK_LATER, output):
            return True
        if not span.failed and (re.search(_NOT_YET, output) or re.search(_BLIND_MOVES, verb)):
            return True
    elif not span.failed and re.search(_STATUS_NOT_YET, output[:_PARSED]):
        return True
    if span.command is None:
        # Empty input is how some shells are asked for more output.
        return span.action is Action.RUN and "" in (span.input_data or {}).values()
    from pisama._shell.effects import waits

    return not span.command.strip() or waits(span.command[:_PARSED])
