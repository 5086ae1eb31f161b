"""The guard's log. `logging` is imported with the first line, as most hooks write none."""

from pisama._text.masking import mask

INFO, WARNING, ERROR = 20, 30, 40
_USUAL_LEVELS = {"INFO": INFO, "WARNING": WARNING, "ERROR": ERROR}


def level_named(name: str) -> int | None:
    if usual := _USUAL_LEVELS.get(name.upper()):
        return usual
    import logging

    level = logging.getLevelName(name.upper())
    return level if isinstance(level, int) else None


def write(level: int, message: str, *arguments: str) -> None:
    import logging

    logging.getLogger("pisama.agents.bridge").log(level, message, *arguments)


def traceback_of(error: Exception | None) -> str:
    """For a log line. An error's message may quote the call, so `exc_info` would leak it."""
    if error is None:
        return ""
    from traceback import format_exception

    return "\n" + mask("".join(format_exception(error))).rstrip()
