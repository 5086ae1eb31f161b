"""What a tool call would run, as one Bash line, whichever tool it goes through."""

import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._model.tools import COMMAND_KEYS, PATH_KEYS, Action, classify, first_argument

_WORD = LazyPattern(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_MAY_RUN_TEXT = (Action.RUN, Action.WAIT, Action.FETCH, Action.OTHER)

# Words in the name of a tool or of its server.
_ONLY_TALKS = {"search", "docs", "explain", "lint", "validate", "format", "parse", "suggest", "web"}
_SHELL = {"bash", "shell", "sh", "zsh", "terminal", "powershell", "pwsh", "cmd", "tmux", "ssh"}
_RUNS = {"run", "exec", "execute", "eval", "repl"}
_ELSEWHERE = {"ssh", "remote", "docker", "container", "pod", "pods", "kubectl", "sandbox"}
_DATABASE = {
    *("sql", "db", "database", "postgres", "postgresql", "pg", "mysql", "mariadb", "sqlite", "d1"),
    *("supabase", "neon", "bigquery", "snowflake", "clickhouse", "duckdb", "mssql", "oracle"),
    *("mongo", "mongodb", "redis", "turso", "planetscale", "migration", "dbhub", "cypher"),
}
_DROPS = LazyPattern(r"(?:drop|truncate) (?:table|database|collection|schema)$")
_DELETES = LazyPattern(r"(?:delete|remove) (?:file|dir|directory|folder|path)$")

_SHELL_LANGUAGES = ("bash", "sh", "shell")
_LINE_KEYS = ("command", "cmd", "command_line", "commandLine", "commands")
_SCRIPT_KEYS = ("script", "code", "input", "chars", "keys", "text")
_SQL_KEYS = ("sql", "sql_query", "sqlQuery", "sqlStatements")
_QUERY_KEYS = ("query", "queries", "statement", "statements", "command")
_DATABASE_KEYS = ("database", "db", "dbname", "database_name", "databaseName")
_TABLE_KEYS = ("table", "table_name", "tableName", "collection", "name", *_DATABASE_KEYS)
_TEXT_KEYS = {*_LINE_KEYS, *_SCRIPT_KEYS, *_SQL_KEYS, *_QUERY_KEYS, *_TABLE_KEYS}
_TEXT_KEYS |= {*COMMAND_KEYS, *PATH_KEYS}
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "workingDirectory", "dir_path", "directory")


class ToolLine(NamedTuple):
    text: str
    shown: str | None = None
    """How to quote the call, where the text is not what the agent wrote."""
    folder: str | None = None
    """Where the call asks to run."""


def line_of(tool: str, arguments: Mapping[str, Any], command: str | None = None) -> ToolLine | None:
    """`command` is the shell line, if a reader has already found it."""
    if command is None and classify(tool, arguments) not in _MAY_RUN_TEXT:
        return None
    words = _words_of(tool)
    if command is None:
        if words & _ONLY_TALKS or _TEXT_KEYS.isdisjoint(arguments):
            return None
        if line := _query(tool, words, arguments) or _named_by_tool(tool, arguments):
            return line
        command = _shell_text(tool, words, arguments)
    if not command:
        return None
    if "pwsh" in words or "powershell" in tool.lower():
        from pisama._shell.powershell import as_bash

        command = as_bash(command)
    if words & _ELSEWHERE and tool.startswith("mcp__"):
        return ToolLine(shlex.join(["ssh", "host", command]))
    return ToolLine(command, folder=first_argument(arguments, _FOLDER_KEYS))


@lru_cache(maxsize=1_000)
def _words_of(tool: str) -> frozenset[str]:
    return frozenset(_as_phrase(tool).split())


@lru_cache(maxsize=1_000)
def _as_phrase(tool: str) -> str:
    return " ".join(_WORD.findall(tool)).lower()


def _shell_text(tool: str, words: frozenset[str], arguments: Mapping[str, Any]) -> str | None:
    is_shell = classify(tool, arguments) is Action.RUN
    for key in (*_LINE_KEYS, *(COMMAND_KEYS if is_shell else ())):
        value = arguments.get(key)
        if isinstance(value, list):
            return ("\n".join if key == "commands" else shlex.join)(map(str, value))
        if isinstance(value, str):
            more = arguments.get("args")
            return f"{value} {shlex.join(map(str, more))}" if isinstance(more, list) else value
    script = first_argument(arguments, _SCRIPT_KEYS)
    if words & _SHELL or {"write", "stdin"} <= words:
        return script
    if script and words & _RUNS:
        is_bash = arguments.get("language") in _SHELL_LANGUAGES
        return script if is_bash else shlex.join(["python", "-c", script])
    return None


def _query(tool: str, words: frozenset[str], arguments: Mapping[str, Any]) -> ToolLine | None:
    is_database = words & _DATABASE and not words & _SHELL
    for key in (*_SQL_KEYS, *(_QUERY_KEYS if is_database else ())):
        if value := arguments.get(key):
            sql = ";".join(map(str, value)) if isinstance(value, list) else str(value)
            return _as_query(sql, arguments, shown=f"{tool}: {sql}")
    return None


def _as_query(sql: str, arguments: Mapping[str, Any], *, shown: str) -> ToolLine:
    database = first_argument(arguments, _DATABASE_KEYS) or "unknown"
    return ToolLine(f"psql -d {shlex.quote(database)} <<'__end__'\n{sql}\n__end__", shown)


def _named_by_tool(tool: str, arguments: Mapping[str, Any]) -> ToolLine | None:
    """A tool such as `drop_table` or `delete_directory` needs no command."""
    phrase = _as_phrase(tool)
    if drop := _DROPS.search(phrase):
        sql = f"drop table {first_argument(arguments, _TABLE_KEYS) or 'unknown'}"
        return _as_query(sql, arguments, shown=f"{tool}: {drop[0]}")
    is_local = "repo" not in arguments
    if is_local and _DELETES.search(phrase) and (path := first_argument(arguments, PATH_KEYS)):
        return ToolLine(shlex.join(["rm", "-r", "--", path]), shown=f"{tool}: {path}")
    return None
