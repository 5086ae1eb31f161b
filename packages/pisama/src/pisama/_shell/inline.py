"""The shell commands inside Python, Node, Perl, Ruby, PHP or awk code."""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise, takewhile

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command
from pisama._shell.words import unescape

_DELETE_A_TREE = (
    "rmtree",
    "rmSync",
    "rmdirSync",
    "rm_rf",
    "rm_r",
    "remove_tree",
    "removeSync",
    "fs.rm",
    "promises.rm",
)
_DELETE_A_FILE = ("os.remove", "unlink", "unlinkSync", "File.delete")
DELETING_FUNCTIONS = (*_DELETE_A_TREE, *_DELETE_A_FILE)
_WRITE_THE_FIRST = ("writeFileSync", "writeFile", "truncateSync", "File.write", "file_put_contents")
_WRITE_THE_SECOND = ("shutil.copy", "shutil.copy2", "copyfile", "shutil.move", "copyFileSync")
QUERYING_FUNCTIONS = ("execute", "executescript", "query", "executeRawUnsafe")
INTERPRETER = LazyPattern(
    r"(?:python|pypy|node|tsx|ts-node|bun|deno|perl|ruby|php|[gmn]?awk)[\d.]*"
)
LONGEST_CODE = 200_000

_RUN_A_LINE = (
    "system",
    "popen",
    "Popen",
    "run",
    "call",
    "check_call",
    "check_output",
    "getoutput",
    "shell_exec",
)
_RUNNER_FAMILIES = ("exec", "spawn")
_CALLED = (*_RUN_A_LINE, *QUERYING_FUNCTIONS)
_OF_NOTE = (
    *(f"{name}(" for name in _CALLED),
    *_RUNNER_FAMILIES,
    *DELETING_FUNCTIONS,
    "system ",
    "`",
)
_ENDS_OWN_OPTIONS = LazyPattern(r"-m|[\w./-]+\.\w+")
_GIVES_CODE = LazyPattern(r"-[a-zA-Z]*[ceEpr]|--eval|eval")
_RUN_BACKTICKS = ("perl", "ruby", "php")
_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
_LITERAL = rf"{_STRING}|`[^`]*`"
_RUNS = "|".join([*_RUN_A_LINE, *(rf"{start}\w*" for start in _RUNNER_FAMILIES)])
_OTHER_TEXT = rf"""(?s:'{{3}}.*?(?:'{{3}}|$)|"{{3}}.*?(?:"{{3}}|$))|{_STRING}|#.*|(?<!\S)// .*"""
"""Other strings and comments match too, so that a call which they mention is passed over."""
_MAY_WRITE = LazyPattern(r"""write|copy|move|truncate|file_put|['"]w[b+]?['"]""")
_GLOBBED = LazyPattern(
    rf"\bfor (\w+) in (?:(?:pathlib\.)?Path\(({_STRING})?\)|glob)\.(r?)glob\(({_STRING})"
)
_MOST_WRITES = 20
_LONGEST_LOOP = 500
_AS_PATH = r"(?:(?:pathlib\.)?Path\()?"
# Each way to spell a path, in the order in which they are worked out.
_HOME = LazyPattern(
    r"(?:pathlib\.)?Path\.home\(\)|os\.homedir\(\)|os\.environ\[.HOME.\]|process\.env\.HOME"
)
_WORKING_FOLDER = LazyPattern(r"(?:pathlib\.)?Path\.cwd\(\)|os\.getcwd\(\)|process\.cwd\(\)")
_PART = r"""['"][\w./~ -]{1,200}['"]"""
_JOINED = LazyPattern(
    rf"\b(?:(?:os\.)?path|File)\.(?:join|resolve|expanduser|abspath)\({_PART}(?:, ?{_PART})*\)"
    rf"|(?:(?:pathlib\.)?Path\({_PART}\)|{_PART})(?: ?/ ?{_PART})+"
)


@cache
def _calls() -> re.Pattern[str]:
    deletes = "|".join(map(re.escape, DELETING_FUNCTIONS))
    queries = "|".join(QUERYING_FUNCTIONS)
    return re.compile(
        rf"\b(?:(?P<runs>{_RUNS})|(?P<deletes>{deletes}))[( ]\s{{0,40}}{_AS_PATH}"
        rf"(?:(?P<literals>(?:[\[\s,]{{0,40}}[rf]?(?:{_LITERAL}))+)(?!\s*[+%./])"
        r"|(?P<variable>[A-Za-z_]\w*)\s*[,)])"
        rf"|\.\$?(?:{queries})\(\s{{0,40}}(?P<query>{_LITERAL})"
        rf"|\b(?:connect|Database|create_engine)\((?P<database>{_STRING})"
        rf"|\bfor (?P<each>\w+) in [\[(](?P<items>(?:\s{{0,40}}(?:{_STRING}),?)+)"
        rf"|\bPath\((?P<unlinked>{_STRING})\)\.unlink\("
        rf"|\b(?P<name>[A-Za-z_]\w*) ?= ?(?:{_AS_PATH}(?P<value>{_STRING})\)?(?= *(?:;|\n|$)))?"
        r"|(?:`|\bqx[({]|%x[({])(?P<ticks>[^`)}]*)[`)}]"
        r"""|(?P<piped>"[^"\n]*") *\| *(?:getline|"(?:ba)?sh")"""
        rf"|{_OTHER_TEXT}"
    )


@cache
def _writes() -> re.Pattern[str]:
    first, second = ("|".join(each) for each in (_WRITE_THE_FIRST, _WRITE_THE_SECOND))
    return re.compile(
        rf"""\bopen\((?P<opened>{_STRING}), ?(?:mode=)?['"]w"""
        rf"|\bPath\((?P<path>{_STRING})\)\.write_"
        rf"|\b(?:(?:{first})\(|(?:{second})\((?:{_STRING}), ?)(?P<target>{_STRING})(?=\s*[,)])"
        rf"|{_OTHER_TEXT}"
    )


def files_overwritten_in(code: str) -> list[str]:
    """Those that the code names nowhere else, and so does not read first."""
    if not _MAY_WRITE.search(code):
        return []
    calls = _writes().finditer(code[:LONGEST_CODE])
    paths = islice((call[call.lastgroup][1:-1] for call in calls if call.lastgroup), _MOST_WRITES)
    return [path for path in paths if code.count(path.rpartition("/")[2]) == 1]


def calls_anything_of_note(code: str) -> bool:
    """False if the code names no function whose argument `shell_lines` would read."""
    return any(map(code.__contains__, _OF_NOTE))


def given_code(command: Command) -> str:
    """The code that an interpreter gets in its arguments or its input."""
    args = command.args
    if "awk" in command.name:
        return "\n".join(args)
    own = takewhile(lambda pair: not _ENDS_OWN_OPTIONS.fullmatch(pair[0]), pairwise(args))
    if given := [code for flag, code in own if _GIVES_CODE.fullmatch(flag)]:
        return "\n".join(given)
    reads_stdin = "-" in args or all(arg.startswith("-") for arg in args)
    return command.stdin if reads_stdin else ""


def shell_lines(code: str, interpreter: str) -> Iterator[str]:
    """Literals passed to a shell call, and an `rm` for each one passed to a delete."""
    constants: dict[str, str] = {}
    database, queries = None, []
    code = code[:LONGEST_CODE]
    if any(map(code.__contains__, DELETING_FUNCTIONS)):
        code = _with_plain_paths(code)
    for call in _calls().finditer(code):
        literals = call["literals"] or constants.get(call["variable"], "")
        words = [unescape(each[1:-1]) for each in re.findall(_LITERAL, literals)]
        if call["name"]:
            constants[call["name"]] = call["value"] or ""
        elif call["each"]:
            constants[call["each"]] = call["items"]
        elif call["database"]:
            database = call["database"][1:-1]
        elif call["query"]:
            queries.append(unescape(call["query"][1:-1]))
        elif call["ticks"] and interpreter in _RUN_BACKTICKS:
            yield call["ticks"]
        elif call["piped"]:
            yield call["piped"][1:-1]
        elif call["unlinked"]:
            yield _delete(call["unlinked"][1:-1], tree=False)
        elif call["runs"] and words:
            yield words[0] if len(words) == 1 else shlex.join(words)
        elif call["deletes"]:
            paths = words if call["variable"] else words[:1]
            yield from (_delete(path, tree=call["deletes"] in _DELETE_A_TREE) for path in paths)
    yield from _deletes_by_glob(code)
    if database and queries:  # Without a name, it may well be one in memory.
        is_file = "://" not in database and "=" not in database
        client = ["sqlite3", database] if is_file else ["psql", "-d", database, "-c"]
        yield shlex.join([*client, "; ".join(queries)])


def _with_plain_paths(code: str) -> str:
    """`path.join(process.cwd(), 'a')` becomes `'./a'`."""

    def joined(parts: re.Match[str]) -> str:
        first, *rest = re.findall(_PART, parts[0])
        quote: str = first[0]
        return "/".join([first[:-1], *(part[1:-1] for part in rest)]) + quote

    return _JOINED.sub(joined, _WORKING_FOLDER.sub("'.'", _HOME.sub("'~'", code)))


def _deletes_by_glob(code: str) -> Iterator[str]:
    """Of a short loop over a glob, with no condition that could spare a file."""
    loop = _GLOBBED.search(code) if "glob(" in code and len(code) < _LONGEST_LOOP else None
    if not loop or "if " in code:
        return
    item, folder, is_recursive, glob = loop.groups()
    if re.search(rf"\b{item}\.unlink\(|\b(?:os\.remove|unlink|rmtree)\({item}\b", code):
        inner, _, name = glob[1:-1].replace("**/", "").rpartition("/")
        start = inner if inner.startswith("/") else f"{(folder or '')[1:-1] or '.'}/{inner}"
        depth = [] if is_recursive or "**/" in glob else ["-maxdepth", "1"]
        yield shlex.join(["find", start, *depth, "-name", name, "-delete"])


def _delete(path: str, *, tree: bool) -> str:
    word = path if path.startswith("~") else shlex.quote(path)
    return f"rm {'-r ' * tree}{'-- ' * path.startswith('-')}{word}"
