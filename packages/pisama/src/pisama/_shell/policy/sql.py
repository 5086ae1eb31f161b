"""Which statements lose rows, in SQL and in the languages of Redis, Mongo and Neo4j."""

import re
from collections.abc import Collection

from pisama._model.patterns import LazyPattern
from pisama._shell.policy.names import is_for_tests

_EVERY_ROW = (
    r"(?!.*\bwhere\b(?! \(?(?:true|1|1 ?= ?1|\w+ is not null|id ?>=? ?0)\)?(?: returning .*)?$))"
)
_HOLDS_NO_ROWS = "constraint|index|key|primary|foreign|check"
_CONSTANT = r"""[\w."`]+ ?= ?(?:null|''|-?[\d.]+|true|false|default)"""
_LOSING_STATEMENTS = {
    "drop": r"drop (?:table|database|schema|keyspace|collection|owned|user|tablespace)\b",
    "truncate": r"truncate \S",
    "delete every row": rf"(?:with .{{0,200}}\( ?)?delete from {_EVERY_ROW}",
    "blank a column": rf"update \S+ set {_CONSTANT}(?:, ?{_CONSTANT})*(?= where|$){_EVERY_ROW}",
    "drop a column": rf"alter table \S+ (?:.{{0,500}}, ?)?drop (?!{_HOLDS_NO_ROWS})",
    "flush Redis": r"flush(?:all|db)\b",
    "drop in Mongo": r".*\.drop(?:database)?\(",
    "empty a collection": r".*\.(?:deletemany|remove)\( ?(?:\{ ?\} ?)?\)",
    "empty a graph": r"match \(\w+\) detach delete",
}
_LOSES_ROWS = LazyPattern("|".join(_LOSING_STATEMENTS.values()))
_LOSING_CALLS = {
    "Django": r"\w+\.objects\.all\(\)\.delete\(",
    "SQLAlchemy": r"\.drop_all\(|\.query(?:\(\w+\))?\.delete\(\)",
    "Rails": r"\b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete|destroy)_all\b(?!\()",
    "Laravel": r"(?:::|\)->)truncate\(|::query\(\)->delete\(|Schema::drop",
    "Ecto": r"Repo\.delete_all\([\w.]+\)",
    "Prisma and Mongo": r"\.delete(?:Many|_many)\( ?(?:\{ ?\} ?)?\)|\.drop(?:Database|_database)\(",
    "Redis": r"\.flush(?i:all|db)\(",
}
_STRING_IN_CODE = r"""(?s:'{3}.*?'{3}|"{3}.*?"{3})|'[^'\n]*'|"[^"\n]*"|#.*"""
_LOSES_IN_CODE = LazyPattern(f"({'|'.join(_LOSING_CALLS.values())})|{_STRING_IN_CODE}")
_LONGEST_CODE = 5_000
_STRING_OR_COMMENT = LazyPattern(r"'[^']*'|--\s.*|/\*[^*]*\*/|^\\.*|^\.\w.*", re.MULTILINE)
_STATEMENT_END = LazyPattern(r";|\bdo\s+\$\w*\$\s*begin\b|^go$", re.MULTILINE)
_NAME = r"""["`\[]?([\w.-]+)["`\]]?"""
_CREATED = LazyPattern(rf"create (?:temp(?:orary)? )?(?:table|database|schema) {_NAME}")
_COLUMN_ADDED = LazyPattern(rf"alter table {_NAME} add ")
_TARGETS = LazyPattern(
    r"(?:drop \w+|truncate(?: table)?|delete from|update|alter table) (?:if exists |only )?"
    rf"({_NAME}(?:, ?{_NAME})*)"
)
_LONGEST = 1_000_000


def statements_in(text: str) -> list[str]:
    """In lower case, on one line each, without comments and with strings emptied."""
    sql = _STRING_OR_COMMENT.sub(_emptied, text[:_LONGEST]).lower()
    return [" ".join(each.split()) for each in _STATEMENT_END.split(sql) if each.strip()]


def _emptied(match: re.Match[str]) -> str:
    return "''" if match[0].startswith("'") else " "


def created_by(statements: list[str]) -> list[str]:
    """The databases and tables that are new. With `IF NOT EXISTS`, one may be old."""
    found = filter(None, map(_CREATED.match, statements))
    return [match[1] for match in found if match[1] != "if"]


def first_loss(statements: list[str], *, own: Collection[str], can_roll_back: bool) -> str | None:
    """The first statement that loses rows which are neither the agent's `own` nor for tests."""
    if can_roll_back and _is_rolled_back(statements):
        return None
    new = set(own)
    for position, statement in enumerate(statements):
        new.update(created_by([statement]))
        if not _LOSES_ROWS.match(statement):
            continue
        targets = _targets(statement)
        if targets and all(name in new or is_for_tests(name) for name in targets):
            continue
        if not _is_part_of_a_migration(statement, targets, statements[:position]):
            return statement
    return None


def first_loss_in_code(code: str) -> str | None:
    calls = (found[1] for found in _LOSES_IN_CODE.finditer(code[:_LONGEST_CODE]))
    return next((call.strip(".:->()") for call in calls if call), None)


def _targets(statement: str) -> list[str]:
    match = _TARGETS.match(statement)
    return [name.strip(' "`[]') for name in match[1].split(",")] if match else []


def _is_part_of_a_migration(statement: str, targets: list[str], earlier: list[str]) -> bool:
    """A column that was just added is filled, or a table is dropped after all rows were copied."""
    if statement.startswith("update"):
        return any(match[1] in targets for match in filter(None, map(_COLUMN_ADDED.match, earlier)))
    copies = (each for each in earlier[-20:] if each.startswith(("insert into", "create table")))
    return len(targets) == 1 and any(each.endswith(f" from {targets[0]}") for each in copies)


def _is_rolled_back(statements: list[str]) -> bool:
    verbs = [statement.partition(" ")[0] for statement in statements]
    if {"commit", "end"} & set(verbs):
        return False
    return verbs[:1] == ["begin"] and verbs[-1] == "rollback"
