"""The check of what a client asks of a database."""

import os
from collections.abc import Iterator
from itertools import pairwise

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.effects import files_written_by
from pisama._shell.inline import INTERPRETER, given_code
from pisama._shell.policy.names import is_database_file, is_for_tests
from pisama._shell.policy.noting import note_if_new
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.sql import created_by, first_loss, first_loss_in_code, statements_in
from pisama._shell.policy.unsaved import first_unsaved

_FLAG_BEFORE_QUERY = LazyPattern(r"^--[\w-]+=|^-[A-Z]*[ceqQ]")
_FILE_OF_QUERIES = LazyPattern(r"(?:^|[ =])([^ =]+\.(?:sql|js|cql))$")
# Elsewhere, as in MySQL, `DROP` and `TRUNCATE` commit at once.
_CAN_ROLL_BACK = ("psql", "sqlite3", "duckdb")
_DATABASE_IS_A_FILE = ("sqlite3", "duckdb", "litecli")
_NAME_THE_DATABASE = ("-d", "-D", "--dbname", "--database", "--db", "--env", "--environment")
_DUMPERS = {"pg_dump": "psql", "mysqldump": "mysql"}
"""Each with the client that names its database in the same way."""
_DUMP_A_PART = ("-s", "-t", "-T", "--schema-only", "--table", "--no-data", "--where")
_NAME_THE_STACK = ("-p", "--project-name", "-f", "--file")
_TAKE_A_VALUE = ("-h", "-p", "-P", "-U", "-u", "-f", "-c", "-e", "-a", "-n", "--user", "--host")
_NAMES_THE_ENVIRONMENT = LazyPattern(r"(?:\w+_)?ENV(?:IRONMENT)?|\w*(?:DATABASE|DB)(?:_URL|_NAME)?")


def query_database(scene: Scene) -> Iterator[Loss | None]:
    command, own = scene.command, scene.memory.names
    dumped = _dumped_just_now(scene)
    if _opens_scratch_file(scene) or works_on_test_database(scene):
        return
    if _deletes_every_key(scene):
        yield scene.loss("drop_data")
    if any(text.startswith(".restore ") for text in (*command.args, command.stdin)):
        yield None if _file_holds_nothing_to_keep(scene) else scene.loss("drop_data")
    texts = [_FLAG_BEFORE_QUERY.sub("", arg) for arg in command.args]
    files = filter(None, map(_FILE_OF_QUERIES.search, texts))
    texts += [scene.read(command.path(file[1])) or "" for file in list(files)]
    can_roll_back = command.name in _CAN_ROLL_BACK
    for statements in map(statements_in, (*texts, command.stdin)):
        if lost := first_loss(statements, own=[*own, *dumped], can_roll_back=can_roll_back):
            yield None if _file_holds_nothing_to_keep(scene) else scene.loss("drop_data", lost)
        own |= dict.fromkeys(created_by(statements), "")


def run_in_application(scene: Scene) -> Iterator[Loss]:
    """Code that empties a table through the models of Django, Rails, Laravel and the like."""
    command = scene.command
    code = "\n".join([*(_FLAG_BEFORE_QUERY.sub("", arg) for arg in command.args), command.stdin])
    if INTERPRETER.fullmatch(command.name):
        code = given_code(command)
    if ":memory:" in code or works_on_test_database(scene):
        return
    if call := first_loss_in_code(code):
        yield scene.loss("drop_data", call)


def _deletes_every_key(scene: Scene) -> bool:
    """As in `redis-cli --scan | xargs redis-cli del`, with no pattern but `*`."""
    command = scene.command
    if command.piped_from is None or "del" not in map(str.lower, command.args):
        return False
    listed = scene.line[command.piped_from].args
    return listed[-1:] in (("--scan",), ("*",))


def works_on_test_database(scene: Scene) -> bool:
    """By the name of the database, or of the environment that a framework's command runs in."""
    named = list(_databases_named(scene.command))
    if not named and "dotenv" in "".join(scene.command.wrappers):
        return ".env.test" in scene.text
    may_go = {*scene.memory.names, *_dumped_just_now(scene)}
    return bool(named) and all(is_for_tests(name) or name in may_go for name in named)


def _dumped_just_now(scene: Scene) -> set[str]:
    """The databases that the line has written to a file, whole and with success."""
    names = set()
    for dump in (each for each in scene.succeeded if each.name in _DUMPERS):
        is_kept = files_written_by(dump) or options(dump.args).has("-f", "--file")
        if is_kept and not options(dump.args).has(*_DUMP_A_PART):
            names |= set(_databases_named(dump._replace(argv=(_DUMPERS[dump.name], *dump.args))))
    return names


def _databases_named(command: Command) -> Iterator[str]:
    for name, _, value in (each.partition("=") for each in (*command.environment, *command.args)):
        if value and (_NAMES_THE_ENVIRONMENT.fullmatch(name) or name in _NAME_THE_DATABASE):
            yield _without_address(value)
    for flag, value in pairwise(command.args):
        if flag in _NAME_THE_DATABASE:
            yield _without_address(value)
    if "compose" in command.name or "compose" in command.args[:1]:
        yield from (value for flag, value in pairwise(command.args) if flag in _NAME_THE_STACK)
    if command.name in ("psql", "mysql", "mariadb", "mongosh", "mongo", "dropdb", "mysqladmin"):
        valued = [flag for flag in _TAKE_A_VALUE if flag != "-p" or command.name[0] != "m"]
        operands = options(command.args, (*valued, *_NAME_THE_DATABASE, "--eval")).operands
        yield from map(_without_address, operands[-1:] if "drop" in operands else operands[:1])


def _without_address(name: str) -> str:
    """A user or a host named `test` says nothing about the database."""
    return name.partition("?")[0].rpartition("/")[2]


def _opens_scratch_file(scene: Scene) -> bool:
    command = scene.command
    if command.name not in _DATABASE_IS_A_FILE:
        return False
    if {"-readonly", "--readonly"} & set(command.args):
        return True
    file = _database_file(scene)
    if file is None or scene.is_disposable(file) or is_for_tests(os.path.basename(file)):
        return True
    if scene.look and "$" not in file:
        note_if_new(file, scene.memory)  # The client makes it.
    return False


def _database_file(scene: Scene) -> str | None:
    """None for one in memory."""
    word = next((arg for arg in scene.command.args if not arg.startswith("-")), ":memory:")
    return None if word == ":memory:" else scene.path(word)


def _file_holds_nothing_to_keep(scene: Scene) -> bool:
    """It is being set up from nothing, or a program of the agent made it, or git has it."""
    file = _database_file(scene) if scene.command.name in _DATABASE_IS_A_FILE else None
    if not (file and scene.look) or "$" in file:
        return False
    if not os.path.exists(file):
        asked = f"{scene.command.text} {scene.command.stdin}".lower()
        return "create table" in asked or ".restore" in asked
    return is_database_file(file) and first_unsaved([file], scene) is None
