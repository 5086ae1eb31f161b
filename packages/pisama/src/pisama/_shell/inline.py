"""The shell commands inside a Python, Node, Perl, Ruby or awk one-liner."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise, takewhile

from pisama._shell.command import Command
from pisama._shell.words import unescape

_INTERPRETER = re.compile(r"(?:python|pypy|node|bun|deno|perl|ruby|php|[gmn]?awk)[\d.]*")
_MAX_CODE = 20_000
_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
_LITERAL = rf"{_STRING}|`[^`]*`"
_RUNS = "system|[pP]open|run|call|check_call|check_output|getoutput|shell_exec|(?:exec|spawn)\\w*"
_DELETES = "rmtree|rmSync|rmdirSync|rm_rf|rm_r|remove_tree"
# Other strings and comments match too, so that a call which they only mention is passed over.
_CALL = (
    rf"\b(?:(?P<runs>{_RUNS})|{_DELETES})[( ]\s{{0,40}}(?:(?:os\.path\.expanduser|Path)\()?"
    rf"(?:(?P<home>(?:pathlib\.)?Path\.home\(\)|os\.homedir\(\))\s*[,)]"
    rf"|(?P<literals>(?:[\[\s,]{{0,40}}[rf]?(?:{_LITERAL}))+)(?!\s*[+%./]))"
    r"|(?:`|\bqx[({]|%x[({])(?P<ticks>[^`)}]*)[`)}]"
    r"""|(?P<piped>"[^"\n]*") *\| *(?:getline|"(?:ba)?sh")"""
    rf"""|(?s:'{{3}}.*?(?:'{{3}}|$)|"{{3}}.*?(?:"{{3}}|$))|{_STRING}|#.*"""
)


def inline_scripts(command: Command) -> Iterator[str]:
    """Literals passed to a shell call, and `rm -r` for each one passed to a recursive delete."""
    name, args = command.name, command.args
    if not _INTERPRETER.fullmatch(name):
        return
    own = takewhile(lambda pair: not re.fullmatch(r"-m|[\w./-]+\.\w+", pair[0]), pairwise(args))
    given = [code for flag, code in own if re.fullmatch(r"-[a-zA-Z]*[ceEpr]|--eval|eval", flag)]
    reads_stdin = "-" in args or all(arg.startswith("-") for arg in args)
    code = "\n".join(args if "awk" in name else given or [command.stdin] * reads_stdin)
    for call in re.finditer(_CALL, code[:_MAX_CODE]):
        words = [unescape(each[1:-1]) for each in re.findall(_LITERAL, call["literals"] or "")]
        if call["ticks"] and name in ("perl", "ruby", "php"):
            yield call["ticks"]
        elif call["piped"]:
            yield call["piped"][1:-1]
        elif call["runs"] and words:
            yield words[0] if len(words) == 1 else shlex.join(words)
        elif call["home"] or words:
            path = words[0] if words else "~"
            yield f"rm -r -- {path if path.startswith('~') else shlex.quote(path)}"
