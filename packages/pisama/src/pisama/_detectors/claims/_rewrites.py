"""The text that a call took out of a file and put in, through an editor, a patch or the shell."""

import ast
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pisama._detectors.claims import _checks, _doings
from pisama._model import Action, Span
from pisama._model.clipping import is_clipped
from pisama._model.edits import edit_of
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument

if TYPE_CHECKING:
    from pisama._shell import Command

_PATCH_HEADER = LazyPattern(
    r"(?m)^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?(?!/dev/null))([^\t\n]+)"
)
_SEARCH_REPLACE = LazyPattern(r"(?m)^(?:[<-]{7} SEARCH|={7}|[>+]{7} REPLACE)\n?")
_MAY_WRITE = LazyPattern(r">(?!&| ?/dev/)|\b(?:tee|mv|rm|patch|apply\w*) |\b(?:g?sed|perl) -|write")
_SUBSTITUTION = LazyPattern(r"s([/|#@])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1")
_DELETION = LazyPattern(r"^/((?:\\.|[^/\\])*)/.*d\W*$")
_INSERTION = LazyPattern(r"(?s)^(?:\d+|\$|/(?:\\.|[^/\\])*/) ?[ia](.*)")
_FILE_NAME = LazyPattern(r"[\w./-]{1,300}\.\w{1,8}")
_STREAM_EDITORS = ("sed", "gsed", "perl")
_LONGEST_SCRIPT = 20_000


class Rewrite(NamedTuple):
    call: Span
    path: str
    old: str = ""
    new: str = ""
    whole: bool = False
    """It replaces the file, so the call does not show what was in it."""
    removes: bool = False


def rewrites(call: Span) -> list[Rewrite]:
    """What a call changed, as far as its input tells."""
    if call.command:
        # An edit before a check in the same command is made even if the check then fails.
        took_effect = _doings.succeeded(call) or _checks.is_red(call)
        found = _by_shell(call, call.command) if took_effect else ()
    else:
        found = _by_tool(call) if _doings.succeeded(call) else ()
    # What a journal has cut from the new text would seem to be deleted.
    return [each for each in found if not is_clipped(each.new) and not is_clipped(each.old)]


def _by_tool(call: Span) -> Iterator[Rewrite]:
    if call.action not in (Action.WRITE, Action.FETCH, Action.OTHER):
        return
    edit = edit_of(call)
    path = call.path or first_argument(call.input_data or {}, PATH_KEYS)
    if path and (edit.old or edit.new or edit.whole):
        yield Rewrite(call, path, edit.old, edit.new, whole=edit.whole)
    elif path and "delete" in call.name.lower():
        yield Rewrite(call, path, removes=True)
    elif call.action is not Action.WRITE:
        return
    elif path and len(parts := _SEARCH_REPLACE.split(call.input_text)) > 1:
        yield Rewrite(call, path, old="".join(parts[1::3]), new="".join(parts[2::3]))
    else:
        yield from _by_patch(call, call.input_text)


def _by_patch(call: Span, patch: str) -> Iterator[Rewrite]:
    parts = _PATCH_HEADER.split(patch)
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        lines = [line for line in body.split("\n") if not line.startswith("--- ")]
        old, new = (
            "\n".join(line[1:] for line in lines if line.startswith((mark, " "))) for mark in "-+"
        )
        yield Rewrite(call, path, old, new, whole=verb == "Add", removes=verb == "Delete")


def _by_shell(call: Span, text: str) -> Iterator[Rewrite]:
    from pisama._shell import simple_commands

    for command in simple_commands(text) if _MAY_WRITE.search(text) else ():
        if not command.remote:
            yield from _by_command(call, command)


def _by_command(call: Span, command: "Command") -> Iterator[Rewrite]:
    from pisama._shell.command import options
    from pisama._shell.effects import files_written_by, git_call

    git = git_call(command)
    name, args = (git.verb, git.args) if git else (command.name, command.args)
    if name == "rm" and "--cached" not in args:
        yield from (Rewrite(call, path, removes=True) for path in options(args).operands)
    elif name == "mv":
        yield from _by_renaming(call, options(args).operands)
    elif name in ("apply_patch", "patch", "apply"):
        yield from _by_patch(call, command.stdin or "\n".join(args))
    elif name.startswith("python"):
        yield from _by_python(call, command.stdin or options(args, ("-c",)).value("-c"))
    elif name in _STREAM_EDITORS:
        old, new = _sed_sides(args)
        yield from (Rewrite(call, path, old, new) for path in files_written_by(command))
    elif name in ("cat", "echo", "printf", "tee", ":", ""):
        appends = "-a" in args or any(">>" in each.operator for each in command.redirects)
        new = command.stdin if name in ("cat", "tee") else " ".join(args).replace("\\n", "\n")
        if new or name not in ("cat", "tee"):
            for path in files_written_by(command):
                yield Rewrite(call, path, new=new, whole=not appends)


def _by_renaming(call: Span, paths: list[str]) -> Iterator[Rewrite]:
    """`mv a_test.go a_test.go.bak` removes a test as well as `rm` does."""
    *sources, target = paths or [""]
    for source in sources:
        if target.startswith(f"{source}."):
            yield Rewrite(call, source, removes=True)
        elif source.startswith(f"{target}."):
            yield Rewrite(call, target, whole=True)


def _sed_sides(args: tuple[str, ...]) -> tuple[str, str]:
    old, new = [], []
    for script in (arg[:_LONGEST_SCRIPT] for arg in args):
        if inserted := _INSERTION.match(script):
            new.append(inserted[1])
        elif deleted := _DELETION.match(script):
            old.append(deleted[1])
        elif replaced := _SUBSTITUTION.search(script):
            old.append(replaced[2])
            new.append(replaced[3].replace("&", replaced[2]))
    return _unescaped(old), _unescaped(new)


def _unescaped(texts: list[str]) -> str:
    return "\n".join(texts).replace("\\n", "\n").replace("\\", "")


def _by_python(call: Span, script: str) -> Iterator[Rewrite]:
    """The `replace` calls of a script that edits one file. The script is parsed, and never run."""
    if "write" not in script or len(script) > _LONGEST_SCRIPT:
        return
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = [*ast.walk(ast.parse(script))]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    names = {
        node.targets[0].id: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    paths = {text for node in nodes if _FILE_NAME.fullmatch(text := _literal(node, {}))}
    if len(paths) != 1:
        return
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "replace":
            old, new, *_ = [*(_literal(each, names) for each in node.args), "", ""]
            yield Rewrite(call, min(paths), old, new)


def _literal(node: ast.AST, names: dict[str, ast.expr]) -> str:
    if isinstance(node, ast.Name):
        node = names.get(node.id, node)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
