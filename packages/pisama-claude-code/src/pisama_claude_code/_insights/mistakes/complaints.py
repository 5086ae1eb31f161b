"""How programs and shells word their errors."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from pisama.plugin import LazyPattern
from pisama.plugin.failures import program_name, without_colours

SHORT_OUTPUT = 12
"""Lines."""
_LINES_AT_EACH_END = 40
_LONGEST_KEY = 160
_LONGEST_LINE = 400
_HOSTS_OWN = LazyPattern(r"(?s)^Exit code -?\d+\s*|</?tool_use_error>|<system-reminder>.*")

_NO_FILE = (
    r"no such file|not a directory|can(?:'t|not|\snot) (?:open|access|stat|read|find (?:the )?path)"
    r"|could not (?:open|read)|ENOENT|(?:file|directory|path)\b.{0,80}(?:not found|not exist)"
    r"|did not match any file|no existe el|aucun fichier|Datei oder Verzeichnis nicht"
    r"|arquivo ou diretório (?:inexistente|não)|file o directory non|нет такого файла"
    r"|没有那个文件|そのようなファイル|그런 파일"
)
_UNKNOWN = (
    r"not found|unknown|unrecogni[sz]ed|not recogni[sz]ed|(?:invalid|illegal|bad) (?:option|choice"
    r"|flag|command|sub|arg|revision|reference|object name|predicate|switch|task|target|mode)"
    r"|unexpected (?:arg|option|extra)|no such|no rule to make|missing script|not defined"
    r"|(?:not|n't) (?:exist|find|be found|locate|know|contain|provided|match|have|a valid|support)"
    r"|is not an? |isn't an? |unsupported|failed to (?:spawn|run command)|no \w+ (?:\w+ )?(?:named"
    r"|found|matched)|has a \S+ script|wasn't expected|no targets? specified|no test target"
    r"|nicht gefunden|unbekannt|ungültig|keine Regel|introuvable|inconnue?|invalide|non reconnu"
    r"|aucune règle|no encontrad|no se (?:encontr|reconoce)|desconocid|inválid|não encontrad"
    r"|não (?:é )?reconhecid|non trovat|non valid|sconosciut|не найден|неизвестн|неверный"
    r"|未找到|找不到|无效|未知|无法识别|没有规则|見つかりません|無効|不明|認識|찾을 수 없|잘못된"
)
NO_FILE = LazyPattern(_NO_FILE, re.IGNORECASE)
NOT_THERE = LazyPattern(f"{_NO_FILE}|{_UNKNOWN}", re.IGNORECASE)
NO_RIGHTS = LazyPattern(
    r"(?i)read-only file system|operation not permitted|permission denied(?! \(publickey)"
    r"|\bE(?:ACCES|PERM|ROFS)\b|access (?:is )?denied"
)
NO_MODULE = LazyPattern(
    r"No module named '?([\w-]+)|cannot load such file -- ([\w-]+)"
    r"|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)(?:/[^']*)?'"
    r"|Could not find (?:gem )?'?([\w-]+?)(?:-\d|[ '])[^\n]* (?:gems|sources)"
    r"|no such module '(\w+)|there is no package called .(\w[\w.]*)|Can't locate ([\w/]+)\.pm"
)
NO_PROJECT = LazyPattern(
    r"(?i)(?:not|n't|no|unable to|ENOENT)\b.{0,160}(?:package\.json|Cargo\.toml|go\.mod|Gemfile"
    r"|pyproject\.toml|mix\.exs|composer\.json|Package\.swift|pubspec\.yaml|\bPOM\b|makefile"
    r"|Rakefile|justfile|Gradle build|Mix\.Project|main module|configuration file)"
    r"|not a git repository|MSB1003|NO_IMPORTER_MANIFEST"
)
"""A program that works on the project in its folder has found none."""
TRANSIENT = LazyPattern(
    r"(?i)timed? ?out|could not resolve|temporar|connection (?:reset|closed|aborted)|rate.?limit"
    r"|internal server error|index\.lock"
    r"|\b(?:429|50[0234])\b|ECONNRESET|EAI_AGAIN|ENOTFOUND|unreachable|try again|TLS handshake"
    r"|unexpected EOF$|broken pipe|interrupted|overloaded|error connecting to"
)
OF_THE_MACHINE = LazyPattern(
    r"(?i)connection refused|ECONNREFUSED|(?:not|n't|to) connect|must be set"
    r"|(?:not|n't) (?:set|installed|running)|environment variable|JAVA_HOME|already in use"
    r"|migrations? (?:are|is) pending|Gem::|Bundler::|by another process|SDK location|memory size"
    r"|requires? (?:\w+ ){0,2}(?:version|[>v]?=? ?\d)|Ruby version|(?:release|class file) version"
    r"|docker (?:daemon|environment)|Java Runtime|toolchain|(?:role|database) \S+ does not exist"
    r"|executable doesn't exist|was compiled against|shared librar|pkg-config"
    r"|build constraints exclude"
)
"""A test or a build failed for want of something on the machine, not for its code."""

SHELL = LazyPattern(
    r"(?:\S*[/\\])?(?:-?(?:ba|z|da|k|fi)?sh(?:\.exe)?|\(eval\)|\S+\.sh(?=: \w+ \d))"
    r"(?:: ?(?:eval|-c))?(?::\w+(?=:\d))?: ?(?:[^:\d]{0,10}\d+[^:\d]{0,3}[:\uff1a] ?)?"
)
"""What a shell puts before its own errors, with the line number in any language."""
LABEL = LazyPattern(
    r"(?:[^\w\s#+*/{\"|>-]{1,2} ?)?(?:[\w./-]+ ?: )?(?:"
    r"(?i:(?:\w+ ){0,2}(?:error|fatal|panic|graphql|caused by|fehler|erreur|errore?|erro|ошибка"
    r"|错误|致命错误|エラー|오류))(?: ?[:\uff1a\]]|\[| \w*\d+:)"
    r"|(?:\w+ )?(?:ERROR|FATAL|ERR!|ERR_\w+)\s|(?:npm )?error\s"
    r"|(?i:failed to|(?:could|can) ?not|unable to) )"
    r"|[\w.:\\]+(?:Error|Exception)(?::| \(|$)|.*\([\w:]+(?:Error|Exception|NotFound)\)$"
    r"|Exception in thread"
    r"|\*\* \(|E {3}|E: |! \["
)
"""How a line says that it is an error. Code, comments and diffs that mention one do not match."""
OBJECTS = LazyPattern(
    r"(?i)\b(?:not?|n't|cannot|must|already|invalid|require[sd]?|missing|denied|only|needs?)\b"
    r"|n't\b|\b(?:unable|fail|un(?:known|recogni)|illegal|error|too )|[^\W\x00-\x7f]"
)
"""A line without a label that still reads as an objection, or is in another language."""
NOISE = LazyPattern(
    r"(?i)[\W_]{0,6}(?:[\w.-]+: )?(?:npm )?(?:hint|help|tip|note|info|debug|warn\w*|usage|try|see"
    r"|for more|did you mean|at |File \"|Traceback|deprecat\w+)\b|ERROR: usage"
    r"|[✓✔>$+-] |\S.*\t.*\t"
)
_SUMMARY = LazyPattern(
    r"(?i)exit(?:ed)? (?:with )?(?:code|status)|non-zero|\*\*\* \[|could not compile|aborting due"
    r"|build fail|command failed|tests? (?:run )?failed|\d+ (?:errors?|failed|problems?)\b"
    r"|errors were emitted|failed to push some|ELIFECYCLE|lifecycle script|complete log|stack trace"
    r"|^npm (?:error|ERR!)(?: (?:code|path|command|workspace|location|errno|syscall)\b|$)"
    r"|script failed|compilation (?:error|fail)|execution failed for task|^\W*\w+\W*$|re-run"
    r"|FIRST_FAIL|recipe \S+ failed|failed to run task|nothing (?:added )?to commit"
    r"|no changes added|^\S*(?:rake|rails) aborted|errors? occurred|Compilation failure"
    r"|could not apply|merge conflict|automatic merge failed|no pull requests found|no checks rep"
)
IN_SOURCE = LazyPattern(
    r"\.\w{1,6}(?::\d+:(?!in )|:\[?\d+[:,]\d+|\(\d+,\d+\))|error(?: TS|\[E| CS)\d+|AssertionError"
    r"|^\s*--> "
)

_GRADLE_HEADING = "* What went wrong:"
_VARIES = LazyPattern(r"(?<!\S)[^\s/\\]*[/\\]\S*|\d+")
_SPEAKER = LazyPattern(r"(?:\S+ -m )?(\S+?)(?:\[\d+\])? ?[:\uff1a]\s")
_TOKEN = LazyPattern(r"[\w@~./\\*+=^-](?:[\w@~./\\*+=^,:-]*[\w/*^~])?", re.ASCII)
_QUOTES = "'\"`\u2018“«„「[»"
_BEFORE_A_NAME = LazyPattern(
    r"(?i)(?:[:\uff1a]|\b(?:command|task|script|target|option|flag|named|class|module|branch|ref"
    r"|recipe|package|service|scheme|project|file|argument|revision|name|find))\s*$"
)
_SHORT_OPTION = LazyPattern(r" -- \W?(\w)\W?$")


@lru_cache(maxsize=16)
def lines_of(output: str) -> tuple[str, ...]:
    """The lines at the two ends of a result, each once, without what the host has added."""
    lines = without_colours(_HOSTS_OWN.sub("", output)).splitlines()
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    lines = [line[:_LONGEST_LINE].strip() for line in lines]
    if _GRADLE_HEADING in lines:
        start = lines.index(_GRADLE_HEADING)
        lines[start:] = [line.removeprefix("> ") for line in lines[start:]]
    return tuple(dict.fromkeys(filter(None, lines)))


def explained(lines: tuple[str, ...]) -> tuple[str, ...]:
    """The lines under a heading with which Gradle or Rake announces the cause."""
    for number, line in enumerate(lines, 1):
        if line == _GRADLE_HEADING:
            return tuple(takewhile(lambda each: not each.startswith("* "), lines[number:]))
        if line.endswith(" aborted!"):
            return lines[number : number + 1]
    return ()


def says_nothing(line: str) -> bool:
    """A hint, a warning, or a summary that gives no cause."""
    return bool(NOISE.match(line) or _SUMMARY.search(line))


def lasting(error: str) -> str:
    """An error without its paths and numbers."""
    return _VARIES.sub("#", error)[:_LONGEST_KEY]


def speaker_of(line: str) -> str:
    """The program in `cat: illegal option`."""
    if line.startswith("fatal: "):
        return "git"
    found = _SPEAKER.match(line)
    return program_name(found[1]) if found else ""


def names_in(message: str) -> Iterator[str]:
    """The words that a message sets apart: by quotes, by a colon, or as a flag or a path."""
    if letter := _SHORT_OPTION.search(message):
        yield f"-{letter[1]}"
    for found in _TOKEN.finditer(message):
        word, before = found[0], message[: found.start()]
        is_quoted = before.rstrip("\xa0").endswith((*_QUOTES, "« "))
        is_flag_or_path = word.startswith("-") or "/" in word or "." in word
        is_field = not before.strip() and message[found.end() :].startswith((":", " :"))
        if is_quoted or is_flag_or_path or is_field or _BEFORE_A_NAME.search(before[-20:]):
            yield word
