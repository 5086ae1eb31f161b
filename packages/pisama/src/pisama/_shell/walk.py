"""From a command line to the simple commands that it would run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import START, Command, Redirect, options, resolve
from pisama._shell.fan_out import filled_in, output_of, run_for_matches
from pisama._shell.inline import INTERPRETER, given_code, shell_lines
from pisama._shell.printing import anchored, printed
from pisama._shell.scripts import Script, script_run_by
from pisama._shell.syntax import HEREDOC, lift_heredocs, parse, shorten, source_of
from pisama._shell.words import SPECIAL, expand
from pisama._shell.wrappers import ASSIGNMENT, FAN_OUTS, Wrapped, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

OUTPUT = LazyPattern(r"\$\{_(\d+)\}")
"""Stands for the output of the command at that position, or for one item of it."""
CHANGES_FOLDER = ("cd", "pushd", "set-location", "push-location", "chdir")

_DEEPEST = 60
_CHARACTERS_A_STEP = 20
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_CONDITIONALS = ("if_statement", "while_statement")
_KEYWORDS = {"do", "then", "else", "elif", "if", "while", "until", "!", "{"}
_QUOTE_OUTSIDE_SUBSTITUTION = LazyPattern(r'(\$\([^()]*\)|\\.)|"')


class Limits(NamedTuple):
    """Past these, only the start and the end of a line are walked."""

    characters: int
    steps: int


QUICK = Limits(characters=8_000, steps=2_000)
THOROUGH = Limits(characters=30_000, steps=12_000)


@dataclass
class _Scope:
    cwd: str = "."
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    """Where `popd` and `cd -` lead."""
    remote: bool = False
    piped_from: int | None = None
    environment: tuple[str, ...] = ()
    script: str | None = None
    exits_on_error: bool = False

    def child(self) -> "_Scope":
        return _Scope(**{**vars(self), "variables": dict(self.variables)})

    def enter(self, word: str) -> None:
        self.cwd = resolve(self.cwd, word)
        self.variables["PWD"] = (anchored(self.cwd),)

    def export(self, name: str) -> None:
        value = " ".join(self.variables.get(name, ()))
        self.environment = (*self.environment[-20:], f"{name}={value}")


def simple_commands(text: str) -> tuple[Command, ...]:
    """The commands that would run, in order. Of a huge line, only the first and the last."""
    return _cached(text) if len(text) <= QUICK.characters else Walk(text).result()


@lru_cache(maxsize=256)  # One rule after another asks about the same calls of a session.
def _cached(text: str) -> tuple[Command, ...]:
    return Walk(text).result()


def folder_entered(command: Command) -> str | None:
    """Where a `cd` leads, in the terms of `Command.cwd`."""
    if command.name not in CHANGES_FOLDER or command.args == ("-",):
        return None
    words = [word for word in options(command.args).operands if word.lower() != "/d"]
    return command.path(words[0] if words else "~")


class Walk:
    """One pass over a command line that follows its variables and its working folder.

    `read` gives the text of a script that the line runs. A `cd` to a folder in `missing` fails.
    """

    def __init__(
        self,
        text: str,
        *,
        limits: Limits = QUICK,
        read: Callable[[str], str | None] | None = None,
        missing: Collection[str] = (),
    ) -> None:
        self.commands: list[Command] = []
        self.complete = True
        self.functions: dict[str, Node] = {}
        self.files: dict[str, str] = {}
        """The text that the line writes to each file."""
        self.programs: list[tuple[Command, str]] = []
        """Each command that gives a file of code to an interpreter, and that code."""
        self._limits, self._read, self._missing = limits, read, missing
        self._steps = self._depth = self._joined_from = 0
        self._heredocs: list[tuple[str, bool]] = []
        self._outputs: dict[str, tuple[str, ...]] = {}
        self._skips_chain = self._has_failed = self._has_exited = False
        self._script(text, _Scope(variables={"PWD": (START,)}))

    def result(self) -> tuple[Command, ...]:
        return tuple(self.commands)

    def _script(self, text: str, scope: _Scope) -> None:
        text = lift_heredocs(text.replace("\r\n", "\n"), self._heredocs)
        if len(text) > self._limits.characters:
            text, self.complete = shorten(text, self._limits.characters), False
        if self._spend(len(text) // _CHARACTERS_A_STEP):
            self._visit(parse(text), scope)

    def _spend(self, steps: int) -> bool:
        """Count work, and tell whether more may be done."""
        self._steps += steps
        allowed = self._steps <= self._limits.steps and self._depth <= _DEEPEST
        self.complete &= allowed
        return allowed

    def _visit(self, node: "Node", scope: _Scope, redirects: Sequence["Node"] = ()) -> None:
        if self._skips_chain or self._has_exited or not self._spend(1):
            return
        self._depth += 1
        kind, children = node.type, node.named_children
        if kind == "command":
            self._command([*children, *redirects], scope)
        elif kind == "redirected_statement" and children[0].type not in _REDIRECTS:
            self._visit(children[0], scope, [*children[1:], *redirects])
        elif kind == "redirected_statement":
            self._command(children, scope)
        elif kind in ("list", "pipeline", "negated_command"):
            self._chain(node, scope, redirects)
        elif kind == "variable_assignment":
            self._assign(node, scope)
        elif kind == "function_definition":
            self.functions[source_of(children[0])] = node.child_by_field_name("body") or node
        else:
            if redirects:
                self._command(redirects, scope)
            self._block(node, scope)
        self._depth -= 1

    def _block(self, node: "Node", scope: _Scope) -> None:
        """Statements that follow each other, whatever came of the last."""
        kind, children = node.type, node.named_children
        if kind == "for_statement":
            listed = node.children_by_field_name("value")
            values = self._words(listed, scope) if listed else scope.variables.get("@", ())
            scope.variables[source_of(children[0])] = tuple(values)
            children = children[-1:]
        inner = scope.child() if kind == "subshell" or kind in _SUBSTITUTIONS else scope
        joined_from = self._joined_from
        for child in children:
            if child.named_child_count:
                self._visit(child, inner)
            if kind not in _CONDITIONALS and child is not children[-1]:
                self._end_chain(inner)
            if kind == "declaration_command" and source_of(node).startswith("export"):
                scope.export(source_of(child).partition("=")[0])
        self._joined_from = joined_from

    def _end_chain(self, scope: _Scope) -> None:
        if scope.exits_on_error:
            self._has_exited |= self._skips_chain
        else:
            self._joined_from = len(self.commands)
        self._skips_chain = False

    def _chain(self, node: "Node", scope: _Scope, redirects: Sequence["Node"]) -> None:
        links = list(_links(node))
        piped_from = scope.piped_from
        for operator, link in links:
            inner = scope
            if node.type == "pipeline":
                inner = scope.child()
                inner.piped_from = piped_from
            elif operator == "||":
                self._skips_chain, self._joined_from = False, len(self.commands)
            self._visit(link, inner, redirects if link is links[-1][1] else ())
            piped_from = len(self.commands) - 1 if self.commands else None
        if node.type == "negated_command":
            self._skips_chain = False

    def _assign(self, node: "Node", scope: _Scope) -> None:
        name, *value = node.named_children
        if value and value[0].type == "array":
            values = self._words(value[0].named_children, scope)
        else:
            values = self._words(value, scope, split=False)
        scope.variables[source_of(name)] = tuple(values) or ("",)

    def _words(self, nodes: Sequence["Node"], scope: _Scope, *, split: bool = True) -> list[str]:
        sources: list[str] = []
        end = -1
        for node in nodes:
            source = source_of(node)
            if "(" in source:
                source = self._substituted(node, scope)
            # The grammar splits some words, such as `"$a"/$b/c`.
            sources.append(sources.pop() + source if node.start_byte == end else source)
            end = node.end_byte
        if split and not SPECIAL.search("".join(sources)):
            return sources if self._spend(0) else []
        return [
            word for each in sources for word in self._expand(each if split else f"''{each}", scope)
        ]

    def _expand(self, source: str, scope: _Scope, *, quoted: bool = False) -> list[str]:
        def substitute(script: str) -> str:
            before = len(self.commands)
            self._script(script, scope.child())
            return self._output(before)

        variables = scope.variables | self._outputs if "${_" in source else scope.variables
        words = expand(source, variables, substitute, quoted=quoted) if self._spend(0) else []
        self._spend(len(words) // 2 + sum(map(len, words)) // 200)
        return words

    def _substituted(self, word: "Node", scope: _Scope) -> str:
        """A word's source, with a variable in place of each `$(...)`, whose commands are walked."""
        source, pieces, done, pending = word.text or b"", [], 0, [word]
        while pending:
            node = pending.pop()
            if node.type not in _SUBSTITUTIONS:
                pending += node.named_children[::-1]
            elif not (text := node.text or b"").startswith(b"`"):
                before = len(self.commands)
                self._visit(node, scope)
                name = f"_out{len(self._outputs)}"
                self._outputs[name] = (self._output(before),)
                start = node.end_byte - word.start_byte - len(text.lstrip())
                pieces += [source[done:start], f"${{{name}}}".encode()]
                done = node.end_byte - word.start_byte
        return b"".join([*pieces, source[done:]]).decode(errors="replace")

    def _output(self, since: int) -> str:
        """What the last command prints, if it is a new one: the text itself where that is plain."""
        if len(self.commands) <= since:
            return output_of(None)
        return self._printed(self.commands[-1]) or output_of(len(self.commands) - 1)

    def _printed(self, command: Command) -> str:
        if command.name in ("cat", "get-content") and len(command.args) == 1:
            return self.text_of(command.path(command.args[0])) or ""
        return printed(command)

    def text_of(self, path: str) -> str | None:
        return self.files.get(path) or (self._read(path) if self._read else None)

    def _command(self, parts: Sequence["Node"], scope: _Scope) -> None:
        words, redirects, later, stdin, environment = [], [], [], "", scope
        if scope.piped_from is not None:
            stdin = self._printed(self.commands[scope.piped_from])
        for part in parts:
            if part.type == "variable_assignment":
                environment = scope.child() if environment is scope else environment
                self._assign(part, environment)
                environment.export(source_of(part.named_children[0]))
            elif part.type == "file_redirect":
                redirect, arguments = self._redirect(part, scope)
                words += arguments
                if (body := self._heredoc(redirect.target, scope)) is not None:
                    stdin = body
                    continue
                redirects.append(redirect)
                if redirect.operator == "<":
                    stdin = self.text_of(resolve(scope.cwd, redirect.target)) or ""
            elif part.type == "herestring_redirect":
                stdin = " ".join(self._words(part.named_children, scope))
            elif part.type == "heredoc_redirect":
                bodies = [each for each in part.named_children if each.type == "heredoc_body"]
                stdin = "".join(map(source_of, bodies))
                later.append(part)
            elif part.type in ("subshell", "ERROR"):
                later.append(part)
            else:
                words.append(part)
        argv = tuple(self._words(words, scope))
        self._run(self._new(argv, environment, tuple(redirects), stdin), environment)
        for part in later:
            self._visit(part, scope)

    def _new(
        self,
        argv: tuple[str, ...],
        scope: _Scope,
        redirects: tuple[Redirect, ...] = (),
        stdin: str = "",
    ) -> Command:
        return Command(
            argv=argv,
            redirects=redirects,
            cwd=scope.cwd,
            stdin=stdin,
            piped_from=scope.piped_from,
            remote=scope.remote,
            environment=scope.environment,
            joined_from=self._joined_from,
            script=scope.script,
        )

    def _redirect(self, node: "Node", scope: _Scope) -> tuple[Redirect, list["Node"]]:
        """A redirect, and the arguments after it, which the grammar files under it."""
        targets = node.children_by_field_name("destination")
        glued = 1
        while glued < len(targets) and targets[glued].start_byte == targets[glued - 1].end_byte:
            glued += 1
        target = "".join(self._words(targets[:glued], scope, split=False)[:1])
        operator = next(child.type for child in node.children if not child.is_named)
        return Redirect(operator, target), targets[glued:]

    def _heredoc(self, target: str, scope: _Scope) -> str | None:
        number = target.removeprefix(HEREDOC)
        if number == target or not number.isdecimal() or int(number) >= len(self._heredocs):
            return None
        body, expands = self._heredocs[int(number)]
        if expands and "$(" in body:
            quoted = _QUOTE_OUTSIDE_SUBSTITUTION.sub(lambda match: match[1] or '\\"', body)
            self._script(f'_="{quoted}"', scope.child())
        elif expands:
            length = self._limits.characters
            return "".join([*self._expand(body[:length], scope, quoted=True)[:1], body[length:]])
        return body

    def _run(self, command: Command, scope: _Scope) -> None:
        """Record a command or, if it only runs others, those."""
        argv = command.argv
        while argv and (argv[0] in _KEYWORDS or ASSIGNMENT.match(argv[0])):
            if assignment := ASSIGNMENT.match(argv[0]):
                scope = scope.child()
                scope.variables[assignment[1]] = (assignment[2],)
                scope.export(assignment[1])
            argv = argv[1:]
        if argv is not command.argv:
            command = command._replace(argv=argv, environment=scope.environment)
        self._depth += 1
        if self._depth > _DEEPEST:
            self.complete = False
        elif argv and (body := self.functions.pop(argv[0], None)):
            self._keep_redirects(command)
            scope.variables |= _positional(command.args)
            self._visit(body, scope)
            self.functions[argv[0]] = body
        elif wrapped := unwrap(command.name, command.args):
            self._run_wrapped(command, wrapped, scope)
        elif (script := script_run_by(command, self.text_of)) and not _runs_itself(script, scope):
            self._keep_redirects(command)
            self.programs += [(command, script.text)] if script.interpreter else []
            self._run_script(script, scope)
        elif argv or command.redirects:
            self.commands.append(command)
            self._follow(command, scope)
        self._depth -= 1

    def _keep_redirects(self, command: Command) -> None:
        if command.redirects:
            self.commands.append(command._replace(argv=()))

    def _run_script(self, script: Script, scope: _Scope) -> None:
        inner = scope.child()
        inner.script = script.file or scope.script
        inner.exits_on_error = script.exits_on_error
        inner.variables |= _positional(script.argv[1:])
        inner.variables |= dict.fromkeys(("0", "BASH_SOURCE"), tuple(script.argv[:1]))
        if script.interpreter:
            self._run_code(script.text, script.interpreter, inner)
        else:
            self._script(script.text, inner)
        self._has_exited = False  # Only that shell has.

    def _run_code(self, code: str, interpreter: str, scope: _Scope) -> None:
        for line in shell_lines(code, interpreter):
            self._script(line, scope.child())

    def _run_wrapped(self, command: Command, wrapped: Wrapped, scope: _Scope) -> None:
        wrapper, argv, flags = wrapped
        if wrapper.remote:
            scope = _Scope("${REMOTE}", remote=True, script=scope.script)
            if folder := flags.get("-w") or flags.get("--workdir"):
                scope.enter(folder)
        for folder in filter(None, map(flags.get, wrapper.chdir.split())):
            scope = scope.child()
            scope.enter(folder)
        joins = wrapper.joins
        if command.name in FAN_OUTS:
            argv, command = filled_in(command, argv, flags), command._replace(stdin="")
            joins = command.name != "xargs" and " " in argv[0]  # Its command is one string.
        scripts = [flags[name] for name in wrapper.script.split() if name in flags]
        if scripts or wrapper.each or (joins and (len(argv) == 1 or not command.stdin)):
            self._keep_redirects(command)
            self._script(("\n" if wrapper.each else " ").join([*scripts, *argv]), scope)
        elif argv or command.stdin:
            inner = tuple(argv or ["sh"])
            command = command._replace(wrappers=(*command.wrappers, command.name))
            self._run(command._replace(argv=inner, cwd=scope.cwd, remote=scope.remote), scope)
        else:
            self.commands.append(command)

    def _follow(self, command: Command, scope: _Scope) -> None:
        """Apply what a command does to the shell, and walk what it runs in turn."""
        name, args = command.name, command.args
        self._note_files(command)
        if INTERPRETER.fullmatch(name):
            self._run_code(given_code(command), name, scope)
        elif name in ("find", "fd", "fdfind"):
            for argv in run_for_matches(command, len(self.commands) - 1):
                self._run(self._new(argv, scope)._replace(piped_from=None), scope.child())
        elif folder := folder_entered(command):
            self._change_folder(folder, scope)
        elif name in ("popd", "pop-location", "cd"):
            scope.enter(scope.folders[-1] if scope.folders else "${OLDPWD}")
            scope.folders = scope.folders[:-1]
        elif name == "read":
            items = tuple(command.stdin.splitlines()) or (output_of(command.piped_from),)
            scope.variables |= dict.fromkeys(options(args, ("-d", "-p")).operands, items)
        elif name == "set":
            given = options(args, ("-o",))
            scope.exits_on_error |= given.has("-e") or given.value("-o") == "errexit"
            scope.variables |= _positional(given.operands) if "--" in args else {}
        elif name == "shift":
            scope.variables |= _positional(scope.variables.get("@", ())[1:])
        elif name in ("exit", "return", "continue", "die"):
            self._has_exited |= self._has_failed

    def _note_files(self, command: Command) -> None:
        targets = [(each.operator, each.target) for each in command.redirects if each.writes]
        if command.name == "tee":
            targets += [(">", word) for word in options(command.args).operands]
        for operator, target in targets:
            path = command.path(target)
            start = f"{self.files.get(path, '')}\n" if operator == ">>" else ""
            self.files[path] = start + printed(command)

    def _change_folder(self, folder: str, scope: _Scope) -> None:
        if folder in self._missing:
            self._skips_chain = self._has_failed = True
            return
        scope.folders = (*scope.folders[-8:], anchored(scope.cwd))
        scope.enter(anchored(folder))


def _runs_itself(script: Script, scope: _Scope) -> bool:
    """A task may call another of the same file. That is not followed, as it may never end."""
    return script.file is not None and script.file == scope.script


def _links(chain: "Node") -> Iterator[tuple[str, "Node"]]:
    """Each part of a list or a pipeline, with the operator before it."""
    parts = chain.children[::-1]
    while parts[-1].type == chain.type:  # A long chain nests to the left.
        parts += parts.pop().children[::-1]
    operator = ""
    for part in reversed(parts):
        if part.is_named:
            yield operator, part
        else:
            operator = part.type


def _positional(args: Sequence[str]) -> dict[str, tuple[str, ...]]:
    numbered = {str(number): (arg,) for number, arg in enumerate(args[:9], 1)}
    return {**numbered, "@": tuple(args), "*": tuple(args)}
