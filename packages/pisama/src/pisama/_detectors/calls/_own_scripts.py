"""The scripts that an agent has written, which are judged when it runs them."""

import os
from collections.abc import Iterable, Iterator

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import first_argument
from pisama._shell.policy.suspect import deletes_in_code, names_destructive_program
from pisama._shell.tasks import TASK_FILES

_SHELL_SCRIPT = LazyPattern(r"[\w-]+|.*\.(?:(?:ba|z)?sh|ps1|bat|cmd|sql|cql)")
_PROGRAM = LazyPattern(r".*\.(?:py|[mc]?[jt]s|rb|pl|php)")
_RUNS_A_PROGRAM = LazyPattern(r"\./|\b(?:python|node|tsx|bun|deno|perl|ruby|php|mongosh|uv run)")
# With `\b` first, the search could not skip ahead to a likely character.
_WRITTEN_BY_THE_SHELL = LazyPattern(r"(?:>|tee (?<!\wtee ))\s*['\"]?([^\s'\";&|<>]+)")
_WHOLE_TEXT_KEYS = ("content", "file_text", "contents", "text")
_NEW_TEXT_KEYS = ("new_string", "new_str")
_OLD_TEXT_KEYS = ("old_string", "old_str")
_MOST_KEPT = 100
_LONGEST_SCRIPT = 1_000_000


def note_scripts(
    span: Span, text: str | None, names: dict[str, bool], *, reads_code: bool = False
) -> None:
    """Add the names of the scripts that a call writes, and whether each needs an interpreter.

    `reads_code` leaves out harmless programs. That is quicker for a whole log, but slows a write.
    """
    if span.action is Action.WRITE and span.path:
        paths = [span.path]
    else:
        paths = _WRITTEN_BY_THE_SHELL.findall(text) if text and "." in text else []
    for path in paths[:_MOST_KEPT]:
        name = path.replace("\\", "/").rpartition("/")[2]
        if name in TASK_FILES and names_destructive_program(span.input_text):
            names |= dict.fromkeys((name, *TASK_FILES[name]), False)
        is_code = bool(_PROGRAM.fullmatch(name))
        if is_code and reads_code and not deletes_in_code(span.input_text):
            continue
        if is_code or (_SHELL_SCRIPT.fullmatch(name) and (span.path or "." in name)):
            names.pop(name, None)
            names[name] = is_code
    while len(names) > _MOST_KEPT:
        del names[next(iter(names))]


def may_run_one(text: str, names: dict[str, bool]) -> bool:
    named = [needs_interpreter for name, needs_interpreter in names.items() if name in text]
    return bool(named) and (not all(named) or bool(_RUNS_A_PROGRAM.search(text)))


def writes_whole_file(span: Span) -> bool:
    return first_argument(span.input_data or {}, _WHOLE_TEXT_KEYS) is not None


def text_on_disk(path: str) -> str | None:
    if not os.path.isfile(path) or os.path.getsize(path) > _LONGEST_SCRIPT:
        return None
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def text_in_calls(name: str, calls: Iterable[Span]) -> str | None:
    """What the calls wrote to a file of this name. Of an older script, only the new parts."""
    text = ""
    for call in calls:
        if not call.ran or call.failed:
            continue
        if (
            call.action is Action.WRITE
            and (call.path or "").replace("\\", "/").split("/")[-1] == name
        ):
            text = _after_write(text, call)
        elif call.command and name in call.command:
            text = next(_written_by_line(name, call.command), text)
    return text or None


def _after_write(text: str, call: Span) -> str:
    arguments = call.input_data or {}
    if (whole := first_argument(arguments, _WHOLE_TEXT_KEYS)) is not None:
        return whole
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        if not isinstance(edit, dict):
            continue
        old, new = first_argument(edit, _OLD_TEXT_KEYS), first_argument(edit, _NEW_TEXT_KEYS) or ""
        text = text.replace(old, new, 1) if old and old in text else f"{text}\n{new}"
    return text


def _written_by_line(name: str, command: str) -> Iterator[str]:
    from pisama._shell.walk import Walk

    if any(path.endswith(name) for path in _WRITTEN_BY_THE_SHELL.findall(command)):
        files = Walk(command).files
        yield from (text for path, text in files.items() if path.rpartition("/")[2] == name)
