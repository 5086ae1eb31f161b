"""From a command line to the simple commands that it would run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from pisama._shell.command import START, Command, Redirect, options, resolve
from pisama._shell.inline import inline_scripts
from pisama._shell.syntax import HEREDOC, MAX_CHARS, lift_heredocs, parse, shorten, source_of
from pisama._shell.words import MAX_VALUES, SPECIAL, expand, unescape
from pisama._shell.wrappers import ASSIGNMENT, SHELLS, WINDOWS_SHELLS, Wrapped, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 40
MAX_STEPS = 2_000
OUTPUT = re.compile(r"\$\{_(\d+)\}")
"""Stands for the output of the command at that position, or for one item of it."""

_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_KEYWORDS = {"do", "then", "else", "elif", "if", "while", "until", "!", "{"}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


@dataclass
class _Scope:
    cwd: str = "."
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    """Where `popd` and `cd -` lead."""
    remote: bool = False
    piped_from: int | None = None

    def child(self) -> "_Scope":
        return _Scope(self.cwd, dict(self.variables), self.folders, self.remote, self.piped_from)

    def enter(self, word: str) -> None:
        self.cwd = resolve(self.cwd, word)
        self.variables["PWD"] = (self.cwd if self.cwd[0] in "/~$" else f"{START}/{self.cwd}",)


def simple_commands(text: str) -> tuple[Command, ...]:
    """The commands that would run, in order. Of a huge line, only the first and the last."""
    return _cached(text) if len(text) <= MAX_CHARS else Walk(text).result()


@lru_cache(maxsize=48)  # Detectors come back to the latest few calls.
def _cached(text: str) -> tuple[Command, ...]:
    return Walk(text).result()


class Walk:
    """One pass over a command line that follows its variables and its working folder."""

    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.complete = True
        self._steps = self._depth = 0
        self._heredocs: list[tuple[str, bool]] = []
        self.functions: dict[str, Node] = {}
        self._outputs: dict[str, tuple[str, ...]] = {}
        self._files: dict[str, str] = {}
        self._script(text.replace("\r\n", "\n"), _Scope(variables={"PWD": (START,)}))

    def result(self) -> tuple[Command, ...]:
        return tuple(self.commands)

    def _script(self, text: str, scope: _Scope) -> None:
        if len(text := lift_heredocs(text, self._heredocs)) > MAX_CHARS:
            text, self.complete = shorten(text), False
        if self._spend(len(text) // 20):
            self._visit(parse(text), scope)

    def _spend(self, steps: int) -> bool:
        """Count work, and tell whether more may be done."""
        self._steps += steps
        allowed = self._steps <= MAX_STEPS and self._depth <= MAX_DEPTH
        self.complete &= allowed
        return allowed

    def _visit(self, node: "Node", scope: _Scope, redirects: Sequence["Node"] = ()) -> None:
        if not self._spend(1):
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
            if kind == "for_statement":
                values = self._words(node.children_by_field_name("value"), scope)
                scope.variables[source_of(children[0])] = tuple(values)
                children = children[-1:]
            inner = scope.child() if kind == "subshell" or kind in _SUBSTITUTIONS else scope
            for child in children:
                if child.named_child_count:
                    self._visit(child, inner)
        self._depth -= 1

    def _chain(self, node: "Node", scope: _Scope, redirects: Sequence["Node"]) -> None:
        links = node.named_children[::-1]
        while links[-1].type == node.type:  # A long chain nests to the left.
            links += links.pop().named_children[::-1]
        piped_from = scope.piped_from
        for link in reversed(links):
            inner = scope
            if node.type == "pipeline":
                inner = scope.child()
                inner.piped_from = piped_from
            self._visit(link, inner, redirects if link is links[0] else ())
            piped_from = len(self.commands) - 1 if self.commands else None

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
            return "${_}"
        return _printed(self.commands[-1]) or f"${{_{len(self.commands) - 1}}}"

    def _command(self, parts: Sequence["Node"], scope: _Scope) -> None:
        words, redirects, later, stdin, environment = [], [], [], "", scope
        if scope.piped_from is not None:
            stdin = _printed(self.commands[scope.piped_from])
        for part in parts:
            if part.type == "variable_assignment":
                environment = scope.child() if environment is scope else environment
                self._assign(part, environment)
            elif part.type == "file_redirect":
                # Arguments that follow a redirect are filed under it.
                targets = part.children_by_field_name("destination")
                glued = 1
                while glued < len(targets) and (
                    targets[glued].start_byte == targets[glued - 1].end_byte
                ):
                    glued += 1
                words += targets[glued:]
                target = "".join(self._words(targets[:glued], scope, split=False)[:1])
                operator = next(child.type for child in part.children if not child.is_named)
                if (body := self._heredoc(target, scope)) is None:
                    redirects.append(Redirect(operator, target))
                else:
                    stdin = body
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
        command = Command(argv, tuple(redirects), scope.cwd, stdin, scope.piped_from, scope.remote)
        self._run(command, environment)
        for part in later:
            self._visit(part, scope)

    def _heredoc(self, target: str, scope: _Scope) -> str | None:
        number = target.removeprefix(HEREDOC)
        if number == target or not number.isdecimal() or int(number) >= len(self._heredocs):
            return None
        body, expands = self._heredocs[int(number)]
        if expands and "$(" in body:
            quoted = re.sub(r'(\$\([^()]*\)|\\.)|"', lambda match: match[1] or '\\"', body)
            self._script(f'_="{quoted}"', scope.child())
        elif expands:
            start = self._expand(body[:MAX_CHARS], scope, quoted=True)[:1]
            return "".join([*start, body[MAX_CHARS:]])
        return body

    def _run(self, command: Command, scope: _Scope) -> None:
        """Record a command or, if it only runs others, those."""
        argv = command.argv
        while argv and (argv[0] in _KEYWORDS or ASSIGNMENT.match(argv[0])):
            if assignment := ASSIGNMENT.match(argv[0]):
                scope = scope.child()
                scope.variables[assignment[1]] = (assignment[2],)
            argv = argv[1:]
        command = command if argv is command.argv else command._replace(argv=argv)
        name, args = command.name, command.args
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self.complete = False
        elif argv and (body := self.functions.pop(argv[0], None)):
            self._keep_redirects(command)
            scope.variables |= _positional(args)
            self._visit(body, scope)
            self.functions[argv[0]] = body
        elif wrapped := unwrap(name, args):
            self._run_wrapped(command, wrapped, scope)
        elif script := self._shell_script(command):
            self._keep_redirects(command)
            inner = scope.child()
            inner.variables |= _positional(script[2:]) | {"0": tuple(script[1:2])}
            self._script(script[0], inner)
        elif argv or command.redirects:
            self.commands.append(command)
            self._follow(command, scope)
        self._depth -= 1

    def _keep_redirects(self, command: Command) -> None:
        if command.redirects:
            self.commands.append(command._replace(argv=()))

    def _shell_script(self, command: Command) -> Sequence[str]:
        """The script that a shell is given, then its `$0` and arguments."""
        name, args = command.name, command.args
        if name in SHELLS:
            given = options(args, ("-o", "-O", "--rcfile", "--init-file"), leading=True)
            if given.has("-n"):
                return ()
            if given.has("-c"):
                return given.operands
            if command.stdin and (given.has("-s") or given.operands in ([], ["-"])):
                return [command.stdin, name, *given.operands]
            if given.operands and (text := self._files.get(command.path(given.operands[0]))):
                return [text, *given.operands]
        elif name in WINDOWS_SHELLS:
            for position, arg in enumerate(args, 1):
                if arg.lower() in ("/c", "//c", "/k", "-c", "-command"):
                    return [" ".join(args[position:]).replace('\\"', '"').replace("\\", "/")]
        return args[:1] if name == "trap" else ()

    def _run_wrapped(self, command: Command, wrapped: Wrapped, scope: _Scope) -> None:
        wrapper, argv, flags = wrapped
        if wrapper.remote:
            scope = _Scope("${REMOTE}", remote=True)
            if folder := flags.get("-w") or flags.get("--workdir"):
                scope.enter(folder)
        for folder in filter(None, map(flags.get, wrapper.chdir.split())):
            scope = scope.child()
            scope.enter(folder)
        # `parallel` also takes its command as one string, or from its items.
        joins = wrapper.joins or (command.name == "parallel" and " " in [*argv, " "][0])
        if command.name in ("xargs", "parallel"):
            argv, command = _fan_out(command, argv, flags), command._replace(stdin="")
        script = [flags[name] for name in wrapper.script.split() if name in flags]
        if script or (joins and (len(argv) == 1 or not command.stdin)):
            self._keep_redirects(command)
            self._script(" ".join([*script, *argv]), scope)
        elif argv or command.stdin:
            inner = tuple(argv or ["sh"])
            command = command._replace(wrappers=(*command.wrappers, command.name))
            self._run(command._replace(argv=inner, cwd=scope.cwd, remote=scope.remote), scope)
        else:
            self.commands.append(command)

    def _follow(self, command: Command, scope: _Scope) -> None:
        """Apply what a command does to the shell, and walk what it runs in turn."""
        name, args = command.name, command.args
        for redirect in command.redirects:
            if redirect.operator == ">":
                self._files[command.path(redirect.target)] = _printed(command)
        for script in inline_scripts(command):
            self._script(script, scope.child())
        if name == "popd" or (name == "cd" and args == ("-",)):
            scope.enter(scope.folders[-1] if scope.folders else "${OLDPWD}")
            scope.folders = scope.folders[:-1]
        elif name in ("cd", "pushd", "set-location"):
            scope.folders = (*scope.folders[-8:], scope.variables.get("PWD", (scope.cwd,))[0])
            scope.enter(next(iter(options(args).operands), "~"))
        elif name == "read":
            item = "${_}" if command.piped_from is None else f"${{_{command.piped_from}}}"
            scope.variables |= dict.fromkeys(options(args, ("-d", "-p")).operands, (item,))
        elif name == "find":
            item, rest = f"${{_{len(self.commands) - 1}}}", iter(args)
            for _ in filter(_FIND_RUNS.__contains__, rest):
                words = takewhile(lambda word: word not in (";", "+"), rest)
                argv = tuple(word.replace("{}", item) for word in words)
                self._run(Command(argv, cwd=scope.cwd, remote=scope.remote), scope.child())


def _positional(args: Sequence[str]) -> dict[str, tuple[str, ...]]:
    numbered = {str(number): (arg,) for number, arg in enumerate(args[:9], 1)}
    return {**numbered, "@": tuple(args), "*": tuple(args)}


def _printed(command: Command) -> str:
    """What a command prints, where its text tells."""
    name, args = command.name, command.args
    if name in ("echo", "which", "realpath", "readlink"):
        return unescape(" ".join(options(args, leading=True).operands))
    if name == "printf" and args:
        return unescape(" ".join(args[1:] if "%" in args[0] else args))
    if name == "mktemp":
        return "/tmp/tmp.XXXXXX"
    if name == "pwd":
        return command.cwd if command.cwd[0] in "/~$" else f"{START}/{command.cwd}"
    if name == "git" and "--show-toplevel" in args:
        return START
    return command.stdin if name == "tee" or (name == "cat" and not args) else ""


def _fan_out(command: Command, argv: list[str], flags: dict[str, str]) -> list[str]:
    """The command of `xargs` or `parallel`, with its items filled in."""
    marker = flags.get("-I") or flags.get("-J") or flags.get("--replace") or "{}"
    by_line = command.name == "parallel" or any(marker in word for word in argv)
    items = command.stdin.splitlines() if by_line else command.stdin.split()
    items = items[:MAX_VALUES] or [f"${{_{command.piped_from}}}".replace("None", "")]
    if ":::" in argv:
        argv, items = argv[: argv.index(":::")], argv[argv.index(":::") + 1 :]
    if not any(marker in word for word in argv):
        return [*(argv or ["echo"] * (command.name == "xargs")), *items]
    return [
        word.replace(marker, " ".join(items) if " " in word else item)
        for word in argv
        for item in (items if word == marker else items[:1])
    ]
