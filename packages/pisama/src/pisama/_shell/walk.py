"""From a command line to the simple commands that it would run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from pisama._shell.arguments import SUBSTITUTIONS, Arguments
from pisama._shell.command import START, Command, Redirect, options, resolve
from pisama._shell.fan_out import OUTPUT, filled_in, output_of, run_for_matches
from pisama._shell.inline import INTERPRETER, given_code, shell_lines
from pisama._shell.limits import Budget, Limits
from pisama._shell.printing import printed
from pisama._shell.scope import Scope
from pisama._shell.scripts import Script, script_run_by
from pisama._shell.syntax import lift_heredocs, links_of, parse, shorten, source_of
from pisama._shell.wrappers import ASSIGNMENT, FAN_OUTS, Wrapped, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

CHANGES_FOLDER = ("cd", "pushd", "set-location", "push-location", "chdir")
QUICK = Limits(characters=8_000, steps=2_000)
THOROUGH = Limits(characters=30_000, steps=12_000)

_CHARACTERS_A_STEP = 20
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_CONDITIONALS = ("if_statement", "while_statement")
_KEYWORDS = {"do", "then", "else", "elif", "if", "while", "until", "!", "{"}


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
        self.functions: dict[str, Node] = {}
        self.files: dict[str, str] = {}
        """The text that the line writes to each file."""
        self.programs: list[tuple[Command, str]] = []
        """Each command that gives a file of code to an interpreter, and that code."""
        self.budget = Budget(limits)
        self.heredocs: list[tuple[str, bool]] = []
        self.outputs: dict[str, tuple[str, ...]] = {}
        self._read, self._missing = read, missing
        self._joined_from = 0
        self._traps: list[tuple[Script, Scope]] = []
        self._skips_chain = self._has_failed = self._has_exited = False
        self._script(text, Scope(variables={"PWD": (START,)}))

    def result(self) -> tuple[Command, ...]:
        return tuple(self.commands)

    @property
    def complete(self) -> bool:
        return self.budget.sufficed

    def output(self, script: "str | Node", scope: Scope) -> str:
        """Walk a substitution, and give what it prints: the text itself where that is plain."""
        before = len(self.commands)
        if isinstance(script, str):
            self._script(script, scope)
        else:
            self._visit(script, scope)
        if len(self.commands) == before:
            return output_of(None)
        return self._printed(self.commands[-1]) or output_of(len(self.commands) - 1)

    def _script(self, text: str, scope: Scope) -> None:
        text = lift_heredocs(text.replace("\r\n", "\n"), self.heredocs)
        if len(text) > (longest := self.budget.limits.characters):
            text, self.budget.sufficed = shorten(text, longest), False
        if self.budget.spend(len(text) // _CHARACTERS_A_STEP):
            outer_traps, self._traps = self._traps, []
            self._visit(parse(text), scope)
            self._spring_traps()
            self._traps = outer_traps

    def _spring_traps(self) -> None:
        """A trap runs last, and so sees the variables that were set after it."""
        state = self._skips_chain, self._has_exited
        self._skips_chain = self._has_exited = False
        for script, scope in self._traps:
            self._run_script(script, scope)
        self._skips_chain, self._has_exited = state

    def _visit(self, node: "Node", scope: Scope, redirects: Sequence["Node"] = ()) -> None:
        if self._skips_chain or self._has_exited or not self.budget.spend(1):
            return
        self.budget.depth += 1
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
            Arguments(self, scope).assign(node)
        elif kind == "function_definition":
            self.functions[source_of(children[0])] = node.child_by_field_name("body") or node
        else:
            if redirects:
                self._command(redirects, scope)
                scope = self._reading(scope)
            self._block(node, scope)
        self.budget.depth -= 1

    def _reading(self, scope: Scope) -> Scope:
        """For a loop that the redirects just seen feed, as `done < <(find ...)` does."""
        source = self.commands[-1].piped_from if self.commands else None
        return scope if source in (None, scope.piped_from) else replace(scope, piped_from=source)

    def _block(self, node: "Node", scope: Scope) -> None:
        """Statements that follow each other, whatever came of the last."""
        kind, children = node.type, node.named_children
        if kind == "for_statement":
            listed = node.children_by_field_name("value")
            given = Arguments(self, scope)
            values = given.words(listed) if listed else scope.variables.get("@", ())
            scope.variables[source_of(children[0])] = tuple(values)
            children = children[-1:]
        inner = scope.child() if kind == "subshell" or kind in SUBSTITUTIONS else scope
        joined_from = self._joined_from
        for child in children:
            if child.named_child_count:
                self._visit(child, inner)
            if kind not in _CONDITIONALS and child is not children[-1]:
                self._end_chain(inner)
            if kind == "declaration_command" and source_of(node).startswith("export"):
                scope.export(source_of(child).partition("=")[0])
        self._joined_from = joined_from

    def _end_chain(self, scope: Scope) -> None:
        if scope.exits_on_error:
            self._has_exited |= self._skips_chain
        else:
            self._joined_from = len(self.commands)
        self._skips_chain = False

    def _chain(self, node: "Node", scope: Scope, redirects: Sequence["Node"]) -> None:
        links = list(links_of(node))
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

    def _printed(self, command: Command) -> str:
        if command.name in ("cat", "get-content") and len(command.args) == 1:
            return self.text_of(command.path(command.args[0])) or ""
        return printed(command)

    def text_of(self, path: str) -> str | None:
        return self.files.get(path) or (self._read(path) if self._read else None)

    def _command(self, parts: Sequence["Node"], scope: Scope) -> None:
        words, redirects, later, stdin, environment = [], [], [], "", scope
        given = Arguments(self, scope)
        if scope.piped_from is not None:
            stdin = self._printed(self.commands[scope.piped_from])
        for part in parts:
            if part.type == "variable_assignment":
                environment = scope.child() if environment is scope else environment
                Arguments(self, environment).assign(part)
                environment.export(source_of(part.named_children[0]))
            elif part.type == "file_redirect":
                redirect, following = given.redirect(part)
                words += following
                if (body := given.heredoc(redirect.target)) is not None:
                    stdin = body
                    continue
                redirects.append(redirect)
                if redirect.operator == "<":
                    stdin = self.text_of(resolve(scope.cwd, redirect.target)) or ""
            elif part.type == "herestring_redirect":
                stdin = " ".join(given.words(part.named_children))
            elif part.type == "heredoc_redirect":
                bodies = [each for each in part.named_children if each.type == "heredoc_body"]
                stdin = "".join(map(source_of, bodies))
                later.append(part)
            elif part.type in ("subshell", "ERROR"):
                later.append(part)
            else:
                words.append(part)
        argv = tuple(given.words(words))
        self._run(self._new(argv, environment, tuple(redirects), stdin), environment)
        for part in later:
            self._visit(part, scope)

    def _new(
        self,
        argv: tuple[str, ...],
        scope: Scope,
        redirects: tuple[Redirect, ...] = (),
        stdin: str = "",
    ) -> Command:
        return Command(
            argv=argv,
            redirects=redirects,
            cwd=scope.cwd,
            stdin=stdin,
            piped_from=self._source_in(redirects, scope),
            remote=scope.remote,
            environment=scope.environment,
            joined_from=self._joined_from,
            script=scope.script,
            interpreter=scope.interpreter,
        )

    def _source_in(self, redirects: Sequence[Redirect], scope: Scope) -> int | None:
        """The position of the command whose output is read, through `< <(...)` or a pipe."""
        for operator, target in redirects:
            item = OUTPUT.fullmatch(target) if operator == "<" else None
            if item and int(item[1]) < len(self.commands):
                return int(item[1])
        return scope.piped_from

    def _run(self, command: Command, scope: Scope) -> None:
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
        self.budget.depth += 1
        if not self.budget.is_too_deep():
            self._dispatch(command, scope)
        self.budget.depth -= 1

    def _dispatch(self, command: Command, scope: Scope) -> None:
        argv = command.argv
        if argv and (body := self.functions.pop(argv[0], None)):
            self._keep_redirects(command)
            scope.set_arguments(command.args)
            self._visit(body, scope)
            self.functions[argv[0]] = body
        elif wrapped := unwrap(command.name, command.args):
            self._run_wrapped(command, wrapped, scope)
        elif (script := script_run_by(command, self.text_of)) and not _runs_itself(script, scope):
            self._keep_redirects(command)
            self.programs += [(command, script.text)] if script.interpreter else []
            if command.name == "trap":
                self._traps.append((script, scope))
            else:
                self._run_script(script, scope)
        elif argv or command.redirects:
            self.commands.append(command)
            self._follow(command, scope)

    def _keep_redirects(self, command: Command) -> None:
        if command.redirects:
            self.commands.append(command._replace(argv=()))

    def _run_script(self, script: Script, scope: Scope) -> None:
        inner = scope.child()
        inner.script = script.file or scope.script
        inner.exits_on_error = script.exits_on_error
        inner.set_arguments(script.argv[1:])
        inner.variables |= dict.fromkeys(("0", "BASH_SOURCE"), tuple(script.argv[:1]))
        if script.interpreter:
            self._run_code(script.text, script.interpreter, inner)
        else:
            self._script(script.text, inner)
        self._has_exited = False  # Only that shell has.

    def _run_code(self, code: str, interpreter: str, scope: Scope) -> None:
        for line in shell_lines(code, interpreter):
            self._script(line, replace(scope.child(), interpreter=interpreter))

    def _run_wrapped(self, command: Command, wrapped: Wrapped, scope: Scope) -> None:
        wrapper, argv, flags = wrapped
        if wrapper.remote:
            scope = Scope("${REMOTE}", remote=True, script=scope.script)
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

    def _follow(self, command: Command, scope: Scope) -> None:
        """Apply what a command does to the shell, and walk what it runs in turn."""
        name = command.name
        self._note_files(command)
        if INTERPRETER.fullmatch(name):
            self._run_code(given_code(command), name, scope)
        elif name in ("find", "fd", "fdfind"):
            for argv in run_for_matches(command, len(self.commands) - 1):
                self._run(self._new(argv, scope)._replace(piped_from=None), scope.child())
        elif folder := folder_entered(command):
            self._change_folder(folder, scope)
        elif name in ("exit", "return", "continue", "die"):
            self._has_exited |= self._has_failed
        else:
            scope.apply(command)

    def _note_files(self, command: Command) -> None:
        targets = [(each.operator, each.target) for each in command.redirects if each.writes]
        if command.name == "tee":
            targets += [(">", word) for word in options(command.args).operands]
        for operator, target in targets:
            path = command.path(target)
            start = f"{self.files.get(path, '')}\n" if operator == ">>" else ""
            self.files[path] = start + printed(command)

    def _change_folder(self, folder: str, scope: Scope) -> None:
        if folder in self._missing:
            self._skips_chain = self._has_failed = True
        else:
            scope.push_folder(folder)


def _runs_itself(script: Script, scope: Scope) -> bool:
    """A task may call another of the same file. That is not followed, as it may never end."""
    return script.file is not None and script.file == scope.script
