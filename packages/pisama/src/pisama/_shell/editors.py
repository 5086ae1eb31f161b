"""The files that an edit in place leaves with nothing of what they held."""

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options

_EVERY_LINE = r"(?:(?:%|[012], ?\$|/(?:\^|\$|\.|\^?\.\*\$?)/) ?)?"
_WHOLE_LINE = r"(?P<mark>\W)\^?\.[*+]\$?(?P=mark)"
_WITH_FIXED_TEXT = r"(?:(?!(?P=mark))[^&\\$])*(?P=mark)[gms]*"
_REPLACES_ALL = rf"s{_WHOLE_LINE}{_WITH_FIXED_TEXT}"
_SED_BLANKS = LazyPattern(rf"(?s){_EVERY_LINE}(?:d|z|c[\\ ].*|{_REPLACES_ALL})|1?[qQ]")
_SED_PRINTS = LazyPattern(r"[pP]")
_PERL_BLANKS = LazyPattern(rf"""{_REPLACES_ALL}|\$_ ?= ?(?:""|''|undef)|undef \$_|exit|last""")
_PRINTS = LazyPattern(r"\b(?:print|printf|say|puts|write)\b")
_AWK_BLANKS = LazyPattern(r"|0|\{ ?(?:next)? ?\}|(?:BEGIN ?)?\{ ?exit ?\}")
_EX_BLANKS = LazyPattern(r"(?m)(?:^|[|+]) ?:?(?:%|1?,\$?|g/\^?/) ?d(?:elete)? ?(?:$|\|)")
_PERL_SWITCHES = LazyPattern(r"-([0-9alnpswW]*)(i.*|[eE])?")
_SED_SCRIPT_FLAGS = ("-e", "--expression")


def files_blanked_by(command: Command) -> list[str]:
    """An edit that keeps a backup, as `-i.bak` does, blanks nothing."""
    name, args = command.name, list(command.args)
    if name in ("sed", "gsed"):
        return _by_sed(args)
    if name in ("perl", "ruby"):
        return _by_perl(args)
    if name in ("awk", "gawk"):
        given = options(args, ("-i", "-v", "-F"))
        program, *files = given.operands or [""]
        blanks = given.value("-i") == "inplace" and _AWK_BLANKS.fullmatch(program.strip())
        return files if blanks else []
    given = options(args, ("-c", "-u"))
    if not _EX_BLANKS.search("\n".join([*args, command.stdin])):
        return []
    return [word for word in given.operands if not word.startswith("+")]


def _by_sed(args: list[str]) -> list[str]:
    flags = [arg for arg in args if arg.startswith("-")]
    if not any(flag == "--in-place" or (flag[1:2] != "-" and flag[-1] == "i") for flag in flags):
        return []
    if "-i" in args[:-1]:
        after = args.index("-i") + 1
        has_more_than_files = len(options(args[after:]).operands) > len(("script", "file"))
        if args[after] == "" and (has_more_than_files or "-e" in args):
            del args[after]  # The empty suffix that macOS asks for.
    given = options(args, (*_SED_SCRIPT_FLAGS, "-f", "--file"))
    if given.has("-f", "--file") or not given.operands:
        return []
    scripts = [args[at + 1] for at, arg in enumerate(args[:-1]) if arg in _SED_SCRIPT_FLAGS]
    script = "\n".join(scripts) or given.value(*_SED_SCRIPT_FLAGS) or given.operands.pop(0)
    if given.has("-n", "--quiet", "--silent"):
        return [] if _SED_PRINTS.search(script) else given.operands
    return given.operands if _SED_BLANKS.fullmatch(script.strip("; ")) else []


def _by_perl(args: list[str]) -> list[str]:
    """Of `perl -pi -e CODE FILE`, with its switches in any bundles."""
    switches = ""
    for position, arg in enumerate(args[:-1]):
        if not (bundle := _PERL_SWITCHES.fullmatch(arg)):
            continue
        switches += bundle[1] + "i" * (bundle[2] == "i")
        if bundle[2] in ("e", "E"):
            code, *files = args[position + 1 :]
            if "i" not in switches or "-e" in files:
                return []
            if "p" in switches:
                return files if _PERL_BLANKS.fullmatch(code.strip("; ")) else []
            return files if "n" in switches and not _PRINTS.search(code) else []
    return []
