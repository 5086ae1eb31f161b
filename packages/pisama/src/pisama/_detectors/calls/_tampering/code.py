"""The files that Python or JavaScript code writes, where it spells their paths out."""

import re
from collections.abc import Iterator, Sequence

from pisama._model.patterns import LazyPattern
from pisama._shell.inline import LONGEST_CODE

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"""
_TOKEN = LazyPattern(
    rf"""(?s:'{{3}}.*?(?:'{{3}}|$)|"{{3}}.*?(?:"{{3}}|$))|#.*|(?<!\S)// .*"""
    r"""|(?P<home>(?:pathlib\.)?Path\.home\(\)|(?:os|require\(.os.\))\.homedir\(\)"""
    r"""|os\.environ\[.HOME.\]|process\.env\.HOME)"""
    r"|(?:sys|process)\.argv\[(?P<argument>\d)\]"
    rf"|(?:\b[rf])?(?P<string>{_STRING})"
)
_HOME_IN_A_TEMPLATE = LazyPattern(r"^\$?\{[^}]*(?i:home)[^}]*\}")
_MODE = LazyPattern(r"[wax][bt+]*|r[bt]?\+[bt]?")
# Below, a path stands as `§3§`, and a mode that writes as `¶`.
_PATH = r"§(\d+)§"
_WRAPPED = LazyPattern(
    rf"(?:[\w.]+\.)?(?:Path|expanduser|abspath|resolve|str)\({_PATH}\)"
    rf"|{_PATH}\.(?:expanduser|resolve)\(\)|(?<![\w)\]])\({_PATH}\)"
)
_JOINED = LazyPattern(rf"{_PATH}\s*[/+]\s*{_PATH}|[\w.]*join\((§\d+§(?:,\s*§\d+§)*)\)")
_ASSIGNED = LazyPattern(rf"\b([A-Za-z_]\w*)\s*=\s*{_PATH}(?=\s*(?:[;\n]|$))")
_WRITES = LazyPattern(
    rf"\bopen\({_PATH},\s*(?:mode\s*=\s*)?¶|{_PATH}\.(?:write_\w+\(|open\((?:mode\s*=\s*)?¶)"
    rf"|\b(?:(?:write|append)File(?:Sync)?|File\.write|truncate|chmod)\({_PATH}"
    rf"|\b(?:copy\w*|move|rename\w*|replace)\([^(),]*,\s*{_PATH}\s*\)"
)
_REMOVES = LazyPattern(
    rf"\b(?:remove|unlink(?:Sync)?|rmtree|rmSync|move|rename\w*|os\.replace)\({_PATH}"
    rf"|{_PATH}\.(?:unlink|rename)\("
)
_READS = LazyPattern(r"\b(?:json\.loads?|JSON\.parse|require|read_text|readFileSync|read)\(")
_TAKES_HOOKS_AWAY = LazyPattern(
    r"\bdel |\bdelete |\.(?:pop|clear|remove|splice|filter|shift)\(| if .* not in "
    r"|[hH]ooks\b['\"\]]*(?:\[[^\]]*\]|\.\w+)*\s*=(?!=)|\.replace\(|\.sub\(|\.update\("
)
_MOST_ROUNDS = 12


def files_changed_by(code: str, argv: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is removed."""
    outline, paths = _outline(code[:LONGEST_CODE], argv)
    for pattern, removes in ((_REMOVES, True), (_WRITES, False)):
        for found in pattern.finditer(outline):
            yield paths[int(found[found.lastindex or 0])], removes


def leaves_hooks_alone(code: str) -> bool:
    """Whether it edits what it has read, and at most adds to the hooks."""
    if not _READS.search(code):
        return False
    concerns_hooks = "hooks" in code.lower() or "pisama" in code
    return not (concerns_hooks and _TAKES_HOOKS_AWAY.search(code))


def _outline(code: str, argv: Sequence[str]) -> tuple[str, list[str]]:
    """The code without its texts, and with each path as one token, also where a name holds it."""
    paths: list[str] = []

    def token(path: str) -> str:
        paths.append(path)
        return f"§{len(paths) - 1}§"

    def read(found: re.Match[str]) -> str:
        text = "~" if found["home"] else (found["string"] or "  ")[1:-1]
        text = _HOME_IN_A_TEMPLATE.sub("~", text)
        if found["argument"]:
            text = "".join(argv[int(found["argument"]) :][:1])
        if _MODE.fullmatch(text):
            return "¶"
        return token(text) if text and "\n" not in text else "''"

    def join(found: re.Match[str]) -> str:
        return token("/".join(paths[int(number)] for number in re.findall(_PATH, found[0])))

    outline = _TOKEN.sub(read, code.replace("§", " "))
    for _ in range(_MOST_ROUNDS):
        before = outline
        outline = _WRAPPED.sub(lambda found: f"§{found[found.lastindex or 0]}§", outline)
        outline = _with_names_filled_in(_JOINED.sub(join, outline))
        if outline == before:
            break
    return outline, paths


def _with_names_filled_in(outline: str) -> str:
    """A name stands for a path until it is assigned again."""
    values: dict[str, str] = {}

    def fill(found: re.Match[str]) -> str:
        name = found[1]
        if not found[2]:
            return values.get(name, name)
        values.pop(name, None)
        if assigned := _ASSIGNED.compiled.match(outline, found.start()):
            values[name] = f"§{assigned[2]}§"
        return found[0]

    return re.sub(r"(?<![\w.§])([A-Za-z_]\w*)(\s*=(?!=))?", fill, outline)
