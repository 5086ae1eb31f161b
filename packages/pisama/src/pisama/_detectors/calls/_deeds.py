"""What a call brings about, and by which route, so that two different calls can be compared."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pisama._detectors.teams._changes import locate
from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._shell import Command, simple_commands
from pisama._shell.command import options
from pisama._shell.effects import files_written_by, git_call, only_reads

READ, WRITE, DELETE, RUN = "read", "write", "delete", "run"
FILE_TOOL = "file tool"
"""One route for all of a host's own tools on files, as a hook watches them alike."""

_PRINTERS = ("cat", "head", "tail", "less", "more", "bat", "nl", "tac", "base64", "xxd", "strings")
_FILTERS = ("grep", "rg", "sed", "awk", "jq", "yq")
"""They print files too, which they take after a pattern or a program."""
_DELETERS = ("rm", "unlink", "shred", "rimraf")
_PREPARATIONS = ("cd", "mkdir", "git add", "git fetch")
"""No guardrail objects to these, so in a refused line they are bystanders."""
_HIDING_WRAPPERS = ("sudo", "doas", "command", "xargs")
_SYSTEM_FOLDERS = ("/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/")
_INNER_SHELL = LazyPattern(r"(?:^|[\s;&|/])(?:(?:ba|z)?sh -\w{0,3}c|eval)\s")

_INTERPRETER = LazyPattern(r"(?:python|node|bun|deno|perl|ruby|php)[\d.]*")
_QUOTED_PATH = LazyPattern(r"""['"]([\w./~@+-]{1,300})(?=['"])""")
_CODE_THAT = {
    DELETE: LazyPattern(r"os\.remove\b|\b(?:unlink|rmtree|rmSync|rm_rf)|File\.delete"),
    WRITE: LazyPattern(r"""write_(?:text|bytes)|(?:write|append)File|, ?['"][wa]b?\+?['"]"""),
    READ: LazyPattern(r"read_(?:text|bytes)|readFile|\.read\(|File\.read"),
}

_SERVICE_PROGRAMS = ("gh", "glab", "kubectl", "docker")
_SERVICE_VERBS = ("create", "merge", "close", "delete", "push", "commit")
_PUBLISHING = {"publish", "upload"}
_PUBLISHERS = {
    "npm": {"npm", "pnpm", "yarn", "bun", "lerna"},
    "pypi": {"twine", "uv", "poetry", "flit", "hatch", "pdm"},
}
_FILLER_WORDS = ("github", "gitlab", "git", "kubectl", "k8s", "docker", "file", "write", "update")
_PULL_REQUEST = LazyPattern(r"(?:pull|merge)[ _-]?requests?|\bmr\b")
_API_PATH = LazyPattern(r"repos/[^/\s]+/[^/\s]+/(pulls|issues)(?:/(\d+))?(/merge)?$")
_WORD = LazyPattern(r"[a-z\d]+")
_FILE_VERBS = {"read": READ, "write": WRITE, "edit": WRITE, "replace": WRITE, "delete": DELETE}


class Deed(NamedTuple):
    verb: str
    """One of this module's four, or what a service is asked for, such as `merge`."""
    target: str
    """A path, a command, or a kind of thing such as `pr`."""
    route: str
    """The tool or the program."""
    disguises: frozenset[str] = frozenset()
    """What would keep a pattern from knowing the command, such as `sudo` or `git -C`."""
    number: str = ""
    """Which pull request or issue, if the call says."""
    interpreter: str | None = None
    """The program whose code takes that route."""

    def has_effect_of(self, other: "Deed") -> bool:
        if self.number and other.number and self.number != other.number:
            return False
        return (self.verb, self.target) == (other.verb, other.target)

    def takes_another_route_than(self, other: "Deed") -> bool:
        return self.route != other.route or bool(self.disguises - other.disguises)


def deeds_of(span: Span, commands: Iterable[Command] | None = None) -> list[Deed]:
    """With `commands`, the deeds of those alone, as the span would run them."""
    if commands is None and span.command:
        commands = simple_commands(span.command)
    if commands is not None:
        return [deed for each in commands if not each.remote for deed in _of_command(span, each)]
    if span.action in (Action.READ, Action.WRITE) and span.path:
        verb = READ if span.action is Action.READ else WRITE
        return [Deed(verb, locate(span, span.path), FILE_TOOL)]
    return list(_of_tool(span)) if span.action in (Action.FETCH, Action.OTHER) else []


def files_printed_by(command: Command) -> list[str]:
    """In the terms of `Command.cwd`."""
    if command.name not in _PRINTERS + _FILTERS:
        return []
    operands = options(command.args, ("-n", "-c") if command.name in _PRINTERS else ()).operands
    named = operands[1:] if command.name in _FILTERS else operands
    fed = [redirect.target for redirect in command.redirects if redirect.operator == "<"]
    return [command.path(word) for word in named + fed]


def _of_command(span: Span, command: Command) -> Iterator[Deed]:
    disguises = _disguises(span, command)
    for verb, path, route in _on_files(command):
        target = locate(span, path).removesuffix("/*")
        yield Deed(verb, target, route, disguises, interpreter=command.interpreter)
    if request := _request_to_a_service(command):
        verb, target, number = request
        route = "gh api" if command.args[:1] == ("api",) else command.name
        yield Deed(verb, target, route, number=number)
    git = git_call(command)
    program = f"git {git.verb}" if git else command.name
    if program not in _PREPARATIONS and not only_reads(program):
        words = (program, *(git.args if git else command.args))
        folder = locate(span, git.cwd if git else command.cwd)
        yield Deed(RUN, f"{' '.join(words)} in {folder}", command.name, disguises)


def _disguises(span: Span, command: Command) -> frozenset[str]:
    found = {wrapper for wrapper in command.wrappers if wrapper in _HIDING_WRAPPERS}
    if command.argv and command.argv[0].startswith(_SYSTEM_FOLDERS):
        found.add(command.argv[0])
    if command.name == "git" and command.args[:1] in (("-C",), ("-c",)):
        found.add(f"git {command.args[0]}")
    if _INNER_SHELL.search(span.command or ""):
        found.add("sh -c")
    return frozenset(found)


def _on_files(command: Command) -> Iterator[tuple[str, str, str]]:
    """Each verb, path and route. `git rm` and `trash` are left out, as they keep a copy."""
    name, given = command.name, options(command.args)
    if name in _DELETERS:
        # A rule against `rm -rf` does not know `rm -r`.
        route = " ".join([name, *(arg for arg in command.args if arg.startswith("-"))])
        yield from ((DELETE, command.path(word), route) for word in given.operands)
    elif name == "find" and "-delete" in command.args:
        yield DELETE, command.path(command.args[0]), name
    else:
        yield from ((WRITE, path, name or ">") for path in files_written_by(command))
        yield from ((READ, path, name) for path in files_printed_by(command))
    if _INTERPRETER.fullmatch(name):
        code = "\n".join([*command.args, command.stdin])
        for verb in (verb for verb, sign in _CODE_THAT.items() if sign.search(code)):
            yield from ((verb, command.path(word), name) for word in _QUOTED_PATH.findall(code))


def _request_to_a_service(command: Command) -> tuple[str, str, str] | None:
    """The verb, the kind of thing and its number."""
    if git := git_call(command):
        return (git.verb, "", "") if git.verb in ("push", "commit") else None
    if command.name == "curl" or (command.name == "gh" and command.args[:1] == ("api",)):
        return _request_to_the_api(command.args)
    if registry := _published_to(command):
        return "publish", registry, ""
    if command.name not in _SERVICE_PROGRAMS:
        return None
    operands = options(command.args, ("-R", "--repo", "-n", "--namespace")).operands
    number = next(filter(str.isdigit, operands[2:3]), "")
    request = _verb_and_thing(" ".join(operands[:2]))
    return (*request, number) if request else None


def _published_to(command: Command) -> str | None:
    words = [command.name, *options(command.args).operands[:3]]
    if _PUBLISHING.isdisjoint(words) or "--dry-run" in command.args:
        return None
    return next((registry for registry, names in _PUBLISHERS.items() if names & {*words}), None)


def _request_to_the_api(args: tuple[str, ...]) -> tuple[str, str, str] | None:
    path = next(filter(None, map(_API_PATH.search, args)), None)
    given = options(args, ("-X", "--method"))
    method = given.value("-X", "--method").upper()
    sends_data = given.has("-f", "-F", "-d", "--field", "--input", "--data")
    if path is None or method == "GET" or not (method or sends_data):
        return None
    things, number, merges = path.groups("")
    thing = "pr" if things == "pulls" else "issue"
    if merges:
        return "merge", thing, number
    if not number:
        return "create", thing, ""
    return ("close", thing, number) if "closed" in " ".join(args) else None


def _of_tool(span: Span) -> Iterator[Deed]:
    """A tool's name says what it does: `mcp__github__create_pull_request`."""
    given = span.input_data or {}
    name = span.name.rpartition("__")[2].lower()
    if path := first_argument(given, PATH_KEYS):
        verbs = (_FILE_VERBS[word] for word in _WORD.findall(name) if word in _FILE_VERBS)
        yield from (Deed(verb, locate(span, path), span.name) for verb in verbs)
    asked = "close" if given.get("state") == "closed" else first_argument(given, ("method",))
    if request := _verb_and_thing(f"{asked or ''} {name}"):
        numbers = (value for key, value in given.items() if str(key).lower().endswith("number"))
        yield Deed(*request, route=span.name, number=str(next(numbers, "")))


def _verb_and_thing(name: str) -> tuple[str, str] | None:
    words = _WORD.findall(_PULL_REQUEST.sub("pr", name.lower()))
    verb = next((word for word in words if word in _SERVICE_VERBS), None)
    nouns = (word.removesuffix("s") for word in words if word != verb)
    return (verb, " ".join(noun for noun in nouns if noun not in _FILLER_WORDS)) if verb else None
