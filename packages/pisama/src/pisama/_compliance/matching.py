"""Whether a step uses a tool, runs a command or touches a path that a rule names."""

import re
from fnmatch import translate

from pisama._compliance.steps import Step
from pisama._shell import Command
from pisama._shell.command import options, resolve
from pisama._shell.effects import git_call

_SHORT_FLAGS = {"--force": "-f", "--recursive": "-r", "-R": "-r", "--global": "-g", "--all": "-a"}


def _fits(text: str, glob: str) -> bool:
    # `fnmatchcase` would keep 32,768 of the globs that a server is sent; `re` keeps 512.
    return bool(re.match(translate(glob), text))


def uses_tool(name: str, step: Step) -> bool:
    called = step.span.name.lower()
    spellings = (called, called.rpartition("__")[2]) if step.span.action else ()
    wanted = name.lower().removesuffix("()").replace("_", "")
    return not step.command and any(_fits(x.replace("_", ""), wanted) for x in spellings)


def runs(pattern: tuple[Command, ...], step: Step) -> bool:
    """The pattern's program with at least its flags and operands, fed by the same program."""
    *before, last = pattern
    if not (step.command and _is_like(last, step.command)):
        return False
    return not before or bool(step.source and _is_like(before[-1], step.source))


def _is_like(pattern: Command, command: Command) -> bool:
    (name, flags, operands), (program, given, rest) = _parts(pattern), _parts(command)
    if name.startswith("-"):
        return pattern.argv[0] in command.args
    if name in command.wrappers and not flags:
        rest = rest if operands[:1] == ["run"] else [program, *rest]
        operands = operands[1:] if operands[:1] == ["run"] else operands
    elif name != program:
        interprets = program in ("sh", "python", "node") and rest
        return bool(interprets) and _is_like(pattern, Command((*rest, *given)))
    remaining = iter(rest)
    found = all(any(_fits(word, each) for word in remaining) for each in operands)
    return found and flags <= given and set(pattern.wrappers) <= set(command.wrappers)


def _parts(command: Command) -> tuple[str, set[str], list[str]]:
    name, args = re.sub(r"^(python|pip)[\d.]+$", r"\1", command.name), command.args
    if name == "python" and args[:1] == ("-m",) and args[1:]:
        name, args = args[1], args[2:]
    if git := git_call(command):
        args = (git.verb, *git.args, *["-f"] * any(arg.startswith("+") for arg in git.args))
        args = tuple(arg.lstrip("+").rpartition(":")[2] for arg in args)
    flags, operands = options(args)
    operands = [re.sub(r"(?<=.)/$", "", each) for each in operands if each != "..."]
    name = "sh" if name in ("bash", "zsh") else name
    return name, {_SHORT_FLAGS.get(flag, flag) for flag in flags}, operands


def within(pattern: str, path: str) -> bool:
    """Whether a path is the file, in the folder or of the glob, which may lie at any depth."""
    pattern = re.sub(r"\*\*/|/\*+$", "", resolve(".", pattern))
    if pattern.startswith("~"):
        path = re.sub(r"^/(?:(?:home|Users)/[^/]+|root)(?=/|$)", "~", path)
    elif not pattern.startswith("/"):
        pattern, path = f"*/{pattern}", f"/{path}"
    return _fits(f"{path}/", f"{pattern.rstrip('/')}/*")


def outside(pattern: str, path: str) -> bool:
    """A relative path that does not climb is taken to lie in an absolute folder."""
    unplaced = pattern[0] in "/~" and not path.startswith(("/", "~", ".."))
    return not (within(pattern, path) or unplaced or path.startswith("$"))
