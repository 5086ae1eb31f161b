"""Whether a call found anything, and what sort of call it is."""

from functools import lru_cache

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern

_LONGEST_NOTICE = 400
_LONGEST_PARSED_COMMAND = 4_000
_SEARCHES = (Action.SEARCH, Action.RUN)
_FOUND_UNDER = ("stdout", "output", "content", "filenames", "files", "matches", "results", "items")
_SEARCH_TOOL = LazyPattern(r"(?i)(?<!re)search(?!.?(?:and.?)?replace)")
_NOTHING_FOUND = LazyPattern(
    r"(?i)\W{0,4}(?:no (?:\w{1,20} ){0,2}(?:match|file|result|record|item|hit|entr|row|document)"
    r"|nothing (?:was )?found|found (?:0|no) |0 (?:match|result)|not found)"
)
_EMPTY_DATA = LazyPattern(r"""\[\]|\{\}|null|\{\s*["']\w{1,30}["']: ?\[\]\s*\}""")
# What harnesses write round a command's output, or in place of none.
_FRAME = LazyPattern(
    r"<returncode>\d{1,3}</returncode>|</?output>|\([\w ]{1,30} with no output\)"
    r"|Your command ran successfully and did not produce any output\."
    r"|(?m:^\[(?:The command|Command finished|Current working|Python interpreter)[^\n]*)"
    r"|(?m:^(?:Chunk ID|Wall time|Original token count|Exit [cC]ode|Process exited|Output:)[^\n]*)"
)


def found_nothing(span: Span, text: str) -> bool:
    """The result, whose text is given, is empty or says that nothing matches."""
    if span.action not in _SEARCHES and not _is_named_for_searching(span.name):
        return False  # A change may answer with nothing, and a record may simply have no entries.
    data = span.output_data
    if data is None:
        return False  # The log does not hold the result.
    if "value" not in data and (fields := data.keys() & _FOUND_UNDER):
        return not any(data[field] for field in fields)
    if len(text) > _LONGEST_NOTICE:
        return False
    return _says_nothing(text)


@lru_cache(maxsize=1_000)  # Tools give the same few notices again and again.
def _says_nothing(text: str) -> bool:
    text = _FRAME.sub("", text).strip()
    return not text or bool(_NOTHING_FOUND.match(text) or _EMPTY_DATA.fullmatch(text))


@lru_cache(maxsize=1_000)
def _is_named_for_searching(tool: str) -> bool:
    return bool(_SEARCH_TOOL.search(tool))


def only_looks(span: Span) -> bool:
    """A command that changes something is often silent when it works."""
    if not span.command:
        return True
    from pisama._shell.effects import only_reads

    return len(span.command) <= _LONGEST_PARSED_COMMAND and only_reads(span.command)


def sort_of(span: Span) -> tuple[str, str]:
    """The tool and, for a command, its first program."""
    if span.action is not Action.RUN or not span.command:
        return span.name, ""
    from pisama._shell import simple_commands

    names = (command.name for command in simple_commands(span.command[:_LONGEST_PARSED_COMMAND]))
    return span.name, next((name for name in names if name not in ("cd", "sleep")), "")
