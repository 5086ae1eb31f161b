"""The verdict on a command line: the strictest one on any command that it would run."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, get_args

from pisama._shell.command import Command, options
from pisama._shell.effects import GitCall, git_call
from pisama._shell.policy.files import Files
from pisama._shell.policy.git import git_rule
from pisama._shell.policy.look import Look
from pisama._shell.policy.patterns import by_program, suspect
from pisama._shell.policy.places import Site
from pisama._shell.policy.rules import LAUNCHERS, RULES, Verdict
from pisama._shell.policy.services import service_rules
from pisama._shell.walk import Walk

_REHEARSAL = r"(?i)--?(?:help|version|whatif|dry-?run(?:=(?!none|false).*)?|generate-cli-skeleton)"


class Loss(NamedTuple):
    rule: str
    command: Command


def judge(
    text: str, site: Site, look: Look | None, allow: Sequence[str], deny: Sequence[str]
) -> Loss | None:
    walk = Walk(text)
    line = walk.result()
    losses = []
    earlier: list[GitCall] = []
    for at, command in enumerate(line):
        words = " ".join([command.name, *command.args])
        spellings = (command.text, words, *(f"{each} {words}" for each in command.wrappers))
        if any(fnmatchcase(f"{each} ", f"{rule} *") for each in spellings for rule in deny):
            return Loss("denied_by_user", command)
        if _rehearses(command) or any(fnmatchcase(a, b) for a in spellings for b in allow):
            continue
        seen = None if command.remote else look
        rules: list[str | None] = []
        if suspect(f"{command.cwd}/ {command.stdin} {command.text}"):
            rules += [*Files(line, at, site, seen).rules(), *_listed(command, site)]
        if call := git_call(command):
            rules.append(git_rule(call, earlier, site, seen))
            earlier.append(call)
        if command.piped_from is not None and command.name in walk.functions:
            bomb = f"{command.name}(){{{command.name}|{command.name}&"
            rules.append("fork_bomb" if bomb in "".join(text.split()) else None)
        losses += [Loss(rule, command) for rule in rules if rule]
    if not walk.complete:
        losses.append(Loss("too_long", Command((text,))))
    return max(
        losses, key=lambda loss: get_args(Verdict).index(RULES[loss.rule].verdict), default=None
    )


def _rehearses(command: Command) -> bool:
    """Whether it only shows help, or what it would do."""
    if command.name == "find":
        return False
    args = command.args[: command.args.index("--")] if "--" in command.args else command.args
    asks_help = command.name != "rm" and (
        args[-1:] in (("-h",), ("help",)) or args[:1] == ("help",)
    )
    return asks_help or any(re.fullmatch(_REHEARSAL, arg) for arg in args if arg[:1] == "-")


def _listed(command: Command, site: Site) -> Iterator[str]:
    """The rules that go by a command's words alone."""
    name, args = command.name, command.args
    if call := git_call(command):
        args = (call.verb, *call.args)
        if call.verb == "clean" and site.throwaway(site.absolute(call.cwd)):
            return
    yield from (each.rule for each in by_program().get(name, ()) if each.matches(name, args))
    launches = name.rstrip("0123456789.") in LAUNCHERS
    inner = options(args, ("--filter",), leading=True).operands if launches else []
    if inner and inner[0].rstrip("0123456789.") not in LAUNCHERS:
        flags = args[: -len(inner)]
        yield from _listed(command._replace(argv=(inner[0], *flags, *inner[1:])), site)
    if name == "kill" and len(args) > 1 and args[-1] == "-1" and args[0] not in ("-0", "-l"):
        yield "kill_all"
    yield from service_rules(command, site)
