"""What a command line does, as far as its text tells."""

import re
from itertools import pairwise
from typing import NamedTuple

from pisama._shell.command import Command, Options, options, resolve
from pisama._shell.walk import simple_commands

READERS = set(
    "[ ag awk base64 basename bat cat cd cmp column comm cut date df diff dirname du echo egrep "  # noqa: SIM905
    "false fd fgrep file find grep head hexdump id jq less ls lsof md5sum more nl od pgrep popd "
    "printenv printf ps pushd pwd read readlink realpath rev rg sed seq sha1sum sha256sum sleep "
    "sort stat strings tac tail test tr tree true type uname uniq wc which whoami xxd yq command "
    "env".split()
)
_GIT_READERS = set(
    "blame cat-file check-ignore describe diff diff-tree for-each-ref grep log ls-files ls-remote "  # noqa: SIM905
    "ls-tree merge-base rev-list rev-parse shortlog show show-ref status".split()
)
_GIT_LISTINGS = {"branch", "tag", "remote", "reflog"}
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# Programs that change each file named, with their options that take a value.
_CHANGES_OPERANDS = {
    "rm": "",
    "unlink": "",
    "tee": "",
    "sponge": "",
    "touch": "-d -r -t",
    "truncate": "-s -r --size",
    "shred": "-n -s",
}


class GitCall(NamedTuple):
    verb: str
    args: tuple[str, ...]
    cwd: str
    """As `Command.cwd`, after `-C` and `--work-tree`."""


def git_call(command: Command) -> GitCall | None:
    if command.name != "git":
        return None
    given = options(command.args, _GIT_VALUED, leading=True)
    if not given.operands or given.has("--help", "--version"):
        return None
    verb, *args = given.operands
    if (alias := given.value("-c").partition("="))[0] == f"alias.{verb}" and alias[2].strip():
        verb, *args = [*alias[2].removeprefix("!git ").split(), *args]
    return GitCall(verb, tuple(args), _work_tree(command, given))


def _work_tree(command: Command, given: Options) -> str:
    folder = command.cwd
    own = command.args[: -len(given.operands)]
    for flag, value in pairwise(own):
        if flag == "-C":  # Each counts from the last.
            folder = resolve(folder, value)
    tree = given.value("--work-tree") or command.variable("GIT_WORK_TREE")
    return resolve(folder, tree or ".")


def git_calls(text: str) -> list[GitCall]:
    """The git sub-commands that run on this machine."""
    commands = simple_commands(text) if "git" in text else ()
    return [call for each in commands if not each.remote and (call := git_call(each))]


def written_files(text: str) -> list[str]:
    """The local paths that it creates, changes or removes, in the terms of `Command.cwd`."""
    local = (command for command in simple_commands(text) if not command.remote)
    paths = (path for command in local for path in files_written_by(command))
    return list(dict.fromkeys(path for path in paths if "$" not in path))


def files_written_by(command: Command) -> list[str]:
    words = [redirect.target for redirect in command.redirects if redirect.writes]
    paths = map(command.path, filter(None, [*words, *_written_operands(command)]))
    return [path for path in paths if not path.startswith("/dev/")]


def only_reads(text: str) -> bool:
    """True if each command is known to change nothing."""
    commands = simple_commands(text)
    return bool(commands) and all(map(_only_reads, commands))


def _only_reads(command: Command) -> bool:
    if files_written_by(command):
        return False
    if git := git_call(command):
        lists = git.args[:1] in (("list",), ("show",)) or (
            git.verb in _GIT_LISTINGS and not options(git.args).operands
        )
        return git.verb in _GIT_READERS or (lists and git.verb not in ("add", "checkout", "rm"))
    return not command.argv or (command.name in READERS and "-delete" not in command.args)


def _written_operands(command: Command) -> list[str]:
    name, args = command.name, command.args
    if name in _CHANGES_OPERANDS:
        return options(args, _CHANGES_OPERANDS[name].split()).operands
    if name in ("cp", "mv", "install", "ln", "rsync"):
        given = options(args, () if name == "rsync" else ("-t", "-m", "--target-directory"))
        sources = given.operands
        folder = given.value("-t", "--target-directory")
        target = folder or (sources.pop() if sources else "")
        written = [target]
        if folder or len(sources) > 1 or target.endswith("/") or target in (".", ".."):
            written = [f"{target}/{each.rstrip('/').rpartition('/')[2]}" for each in sources]
        return [*sources, *written] if name == "mv" else written
    if name in ("sed", "gsed", "perl", "yq"):
        scripts = ("-e", "-f", "--expression", "--file")
        given = options([arg for arg in args if arg], scripts)
        if given.has("-i", "--in-place", "--inplace"):
            return given.operands[0 if given.flags.keys() & scripts else 1 :]
    if name in ("curl", "sort", "wget"):
        output = ("-O", "--output-document") if name == "wget" else ("-o", "--output")
        return [options(args, output).value(*output).removeprefix("-")]
    if name == "dd":
        return [arg[3:] for arg in args if arg.startswith("of=")]
    if name in ("patch", "apply_patch") or (name == "git" and "apply" in args):
        header = r"(?m)^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update|Delete) File: )([^\t\n]+)"
        named = options(args, ("-p", "-i", "-d")).operands[:1] if name == "patch" else []
        return named or re.findall(header, command.stdin or "\n".join(args))
    return []
