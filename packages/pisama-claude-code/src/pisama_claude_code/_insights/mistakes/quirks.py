"""Habits that fail on one shell or system, each with a new message every time."""

from typing import NamedTuple

from pisama.plugin import LazyPattern


class Quirk(NamedTuple):
    error: LazyPattern
    """Matches the start of a line of the result."""
    in_command: LazyPattern
    summary: str
    instruction: str


_TELLING_START = 3_000
_ZSH = r"(?:zsh|\(eval\)):(?:\d+:)? "
QUIRKS = {
    "zsh_glob": Quirk(
        LazyPattern(rf"{_ZSH}(?:no matches found|bad pattern): "),
        LazyPattern(r"[*?\[]"),
        "zsh stops a command whose unquoted `*`, `?` or `[` matches no file",
        "The shell is zsh: quote arguments with `*`, `?` or `[`, as in `--include='*.py'`, and "
        "use `find` for files that may not exist.",
    ),
    "zsh_equals": Quirk(
        LazyPattern(rf"{_ZSH}=+\S* not found"),
        LazyPattern(r"\s=="),
        "zsh takes an unquoted word that starts with `=` for a program",
        "The shell is zsh: quote a word that starts with `=`, as in `echo '==='`.",
    ),
    "zsh_variable": Quirk(
        LazyPattern(rf"{_ZSH}read-only variable: "),
        LazyPattern(r"status"),
        "zsh does not let a script set the variable `status`",
        "The shell is zsh: do not name a variable `status` or `path`.",
    ),
    "bsd_sed": Quirk(
        LazyPattern(r"sed: (?:\d+: \"|-I or -i may not)"),
        LazyPattern(r"\bsed (?:-\w+ )*-i (?!''|\"\")"),
        "`sed -i` fails, as this system's `sed` wants a suffix after it",
        "This system has BSD `sed`: write `sed -i ''`, or use the Edit tool.",
    ),
    "gnu_sed": Quirk(
        LazyPattern(r"sed: can't read "),
        LazyPattern(r"\bsed (?:-\w+ )*-i (?:''|\"\")"),
        "`sed -i ''` fails, as this system's `sed` takes no suffix there",
        "This system has GNU `sed`: write `sed -i` without `''`.",
    ),
    "escaped_bang": Quirk(
        LazyPattern(r"(?!\d+[:\t-]).{0,200}\\![^\s\"']"),
        LazyPattern(r"(?s)^(?!.*\\!).*\b(?:jq|python3?|node|ruby|awk|sqlite3|psql)\b.*!"),
        "The shell turns `!` in an inline script into `\\!`, which breaks the script",
        "An `!` in an inline script reaches the program with a backslash: put the script in a "
        "file or a quoted here-document.",
    ),
    "backticks": Quirk(
        LazyPattern(r"(?:\(eval\)|\S*sh):.*(?:command not found|command substitution)"),
        LazyPattern(r"""(?s)^(?!.*<<).*(?:-m|--body|--title|body=) ?"[^"]*(?<!\\)`"""),
        "The shell runs the text between backticks in a message as a command",
        "Put a message that holds backticks in single quotes or a quoted here-document.",
    ),
    "old_bash": Quirk(
        LazyPattern(r".*(?:declare: -A: invalid option|(?:mapfile|readarray): command not found)"),
        LazyPattern(r""),
        "Scripts use features that this system's old bash lacks",
        "`bash` is version 3 here: do without `declare -A`, `mapfile` and `readarray`.",
    ),
    "asking_alias": Quirk(
        LazyPattern(r"(?:(?:cp|mv|rm): )?(?:overwrite|remove) .*\?"),
        LazyPattern(r"\b(?:cp|mv|rm) "),
        "`cp`, `mv` or `rm` asks a question that nobody can answer, and does nothing",
        "`cp`, `mv` and `rm` are aliases that ask first: check that they did their work.",
    ),
    "system_python": Quirk(
        LazyPattern(r"error: externally-managed-environment"),
        LazyPattern(r"install"),
        "`pip install` fails, as the system manages this Python",
        "Install Python packages into a virtual environment, never into the system's Python.",
    ),
    "windows_path": Quirk(
        LazyPattern(r".*\b[A-Z]:[A-Za-z][^\s/\\]{6,}.*(?:No such file|not found|not exist)"),
        LazyPattern(r"[A-Z]:\\"),
        "bash drops the backslashes of a Windows path",
        "The shell is bash on Windows: write paths with forward slashes, in quotes.",
    ),
    "windows_command": Quirk(
        LazyPattern(
            r".*bash: .*(?:(?:[A-Z][a-z]+-[A-Z]\w+|del|copy|move|findstr): command not found"
            r"|cd: too many arguments)"
        ),
        LazyPattern(r"\b[A-Z][a-z]+-[A-Z]|\bcd /d |\b(?:del|copy|move|findstr) "),
        "Commands of PowerShell or cmd are run in bash",
        "The shell is bash, not PowerShell or cmd: use POSIX commands.",
    ),
    "old_powershell": Quirk(
        LazyPattern(r".*The token '(?:&&|\|\|)' is not a valid"),
        LazyPattern(r"&&|\|\|"),
        "This PowerShell knows neither `&&` nor `||`",
        "The shell is Windows PowerShell 5: join commands with `;`.",
    ),
    "windows_encoding": Quirk(
        LazyPattern(r"Unicode(?:En|De)codeError: '(?:charmap|cp\d+|gbk)' codec"),
        LazyPattern(r""),
        "Python fails on text that the Windows code page cannot hold",
        "Set `PYTHONUTF8=1` when you run Python.",
    ),
    "guessed_schema": Quirk(
        LazyPattern(
            r"(?i).{0,60}error.{0,60}(?:no such (?:column|table)|unknown column"
            r"|(?:column|relation) \S+ does not exist)"
        ),
        LazyPattern(r"(?is)\b(?:sqlite3|psql|mysql|mariadb|duckdb)\b.*\b(?:select|update|insert) "),
        "Queries name columns or tables that the database does not have",
        "Read a table's schema before you query it. Do not guess the names of columns.",
    ),
}


def quirk_in(command: str, lines: tuple[str, ...]) -> tuple[str, str] | None:
    """The name of a quirk, and the line that shows it."""
    command = command[:_TELLING_START]
    for name, quirk in QUIRKS.items():
        if quirk.in_command.search(command) and (
            line := next(filter(quirk.error.match, lines), "")
        ):
            return name, line
    return None
