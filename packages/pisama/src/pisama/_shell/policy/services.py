"""The rules for what a client asks of a database or of a host's API."""

import re
from collections.abc import Iterator

from pisama._shell.command import Command, options
from pisama._shell.policy.places import Site
from pisama._shell.policy.rules import (
    HOSTED,
    HTTP_CLIENTS,
    LOSING_MUTATION,
    LOSING_SQL,
    SQL_CLIENTS,
)

_SQL_TEXT = r"'[^']*'|--\s.*|/\*[^*]*\*/"
_TEMPORARY = r"create\s+temp(?:orary)?\s+table\s+(\w+)"
_MAX_TEXT = 100_000
_METHOD_FLAGS = ("-X", "--request", "--method")
# Elsewhere, as in MySQL, `DROP` and `TRUNCATE` commit at once.
_CAN_ROLL_BACK = ("psql", "sqlite3", "duckdb")


def service_rules(command: Command, site: Site) -> Iterator[str]:
    name = command.name
    if name in SQL_CLIENTS and not _scratch_database(command, site):
        texts = (re.sub(r"^--[\w-]+=|^-[A-Z]*[ceqQ]", "", arg) for arg in command.args)
        if any(_loses_rows(name, text[:_MAX_TEXT]) for text in (*texts, command.stdin)):
            yield "drop_data"
    elif name in HTTP_CLIENTS and _deletes_hosted(command):
        yield "delete_cloud"


def _loses_rows(client: str, text: str) -> bool:
    sql = re.sub(_SQL_TEXT, " ", text).lower()
    statements = [each.split() for each in sql.split(";") if each.strip()]
    verbs = [words[0] for words in statements]
    rehearsed = verbs[:1] == ["begin"] and verbs[-1] == "rollback"
    if rehearsed and client in _CAN_ROLL_BACK and not {"commit", "end"} & set(verbs):
        return False
    temporary = set(re.findall(_TEMPORARY, sql))
    return any(
        re.match(LOSING_SQL, statement := " ".join(words))
        and (words[-1] not in temporary or "," in statement)
        for words in statements
    )


def _scratch_database(command: Command, site: Site) -> bool:
    if command.name not in ("sqlite3", "duckdb"):
        return False
    file = next((arg for arg in command.args if not arg.startswith("-")), ":memory:")
    read_only = {"-readonly", "--readonly"} & set(command.args)
    return (
        bool(read_only) or file == ":memory:" or site.throwaway(site.absolute(command.path(file)))
    )


def _deletes_hosted(command: Command) -> bool:
    given = options(command.args, _METHOD_FLAGS)
    method = given.value(*_METHOD_FLAGS) or "".join(given.operands[:1])
    if method.upper() == "DELETE":
        return any(re.fullmatch(HOSTED, word[:500]) for word in given.operands)
    remote = any(word.startswith("https://") and "localhost" not in word for word in given.operands)
    text = f"{command.text} {command.stdin}"[:_MAX_TEXT]
    return remote and bool(re.search(LOSING_MUTATION, text))
