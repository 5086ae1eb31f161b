"""The journal in a file: what it keeps, and what it survives."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields, replace

import pytest

from pisama import Event, Moment, Span, Usage
from pisama._live import journal_file
from pisama._live.journal_folder import session_journal
from pisama.guard import open_journal
from support.spans import call

SECRET = "ghp_" + "a1B2" * 9


def add(path, *spans, **options):
    with open_journal(path, **options) as journal:
        for span in spans:
            journal.add(Moment.AFTER_CALL, span)
        journal.trim(20)


def commands_in(path, **options):
    with open_journal(path, **options) as journal:
        return [span.command for span in journal.trace.spans]


def test_a_span_comes_back_as_it_was(tmp_path):
    span = call("Bash", "2 failed", "error", command="pytest")
    span = replace(span, usage=Usage(1, 2), events=[Event("retry")], exit_code=1, peer="child")
    span.end(span.status, "Exit code 1")
    add(tmp_path / "journal", span)
    names = [field.name for field in fields(Span) if not field.name.endswith("_digest")]
    with open_journal(tmp_path / "journal") as journal:
        (stored,) = journal.trace.spans
        assert [getattr(stored, name) for name in names] == [getattr(span, name) for name in names]


def test_no_field_and_no_note_brings_a_secret_to_the_disk(tmp_path):
    text = f"{'a line of a log. ' * 5_000} {SECRET} "
    texts = dict.fromkeys(("name", "path", "command", "cwd", "model", "error_message"), SECRET)
    tables = ("input_data", "output_data", "attributes", "platform_metadata")
    data = {name: {SECRET: SECRET + text, "password": "hunter22"} for name in tables}
    with open_journal(tmp_path / "journal") as journal:
        journal.add(Moment.AFTER_CALL, Span(**texts, **data, events=[Event(SECRET)]))
        journal.notes["mine"] = {"seen": [SECRET]}
    with open_journal(tmp_path / "journal") as journal:
        journal.notes["mine"]["seen"].append(SECRET)
        journal.trace.spans[0].attributes["more"] = SECRET
        journal.add(Moment.AFTER_CALL, journal.trace.spans[0], is_new=False)
    stored = (tmp_path / "journal").read_bytes()
    assert b"a1B2a1B2" not in stored
    assert b"hunter22" not in stored


def test_a_secret_where_a_long_text_is_cut_leaves_no_half(tmp_path):
    for length in range(2_000, 2_150, 10):
        text = f"{'x ' * (length // 2)}{SECRET}{' y' * 20_000}"
        add(tmp_path / "journal", call("Bash", text, command="cat log"))
    assert b"a1B2" not in (tmp_path / "journal").read_bytes()


def test_the_file_stops_growing(tmp_path):
    path, sizes = tmp_path / "journal", []
    for lap in range(4):
        for start in range(5):
            add(path, *(call("Bash", "x " * 3_000, command=f"{lap} {start} {n}") for n in range(8)))
        sizes.append(path.stat().st_size)
    assert sizes[-1] < sizes[1] * 1.2


def damage_all(path):
    path.write_bytes(random.Random(0).randbytes(5_000))


def damage_end(path):
    os.truncate(path, 5_000)


def damage_with(statement):
    def damage(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        damage_all,
        damage_end,
        damage_with("PRAGMA user_version = 99"),
        damage_with("ALTER TABLE parts RENAME TO others"),
        damage_with("DELETE FROM parts WHERE key > 0"),
        damage_with("DELETE FROM parts WHERE key < 0"),
        damage_with("UPDATE parts SET json = NULL"),
        damage_with("UPDATE parts SET json = '{}' WHERE key < 0"),
        damage_with("UPDATE parts SET json = replace(json, 'start_time', 'start_tine')"),
    ],
)
def test_a_damaged_file_starts_afresh(tmp_path, damage):
    add(path := tmp_path / "journal", call("Bash", command="ls"))
    damage(path)
    with open_journal(path, heal=True) as journal:
        assert all(span.start_time and not span.command for span in journal.trace.spans)
    with open_journal(path) as journal:
        assert journal.notes == {"was_damaged": True}
    add(path, call("Bash", command="pwd"))
    assert commands_in(path) == ["pwd"]
    assert path.stat().st_mode & 0o777 == 0o600


def test_hooks_that_meet_a_damaged_file_at_once_lose_no_event(tmp_path):
    damage_all(path := tmp_path / "journal")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: add(path, call("Bash", command=f"{n}"), heal=True), range(16)))
    assert sorted(map(int, commands_in(path))) == list(range(16))


def test_a_locked_file_is_not_taken_for_a_damaged_one(tmp_path, monkeypatch):
    add(path := tmp_path / "journal", call("Bash", command="ls"))
    monkeypatch.setattr(journal_file, "_LOCK_SECONDS", 0)
    with open_journal(path), pytest.raises(OSError, match="locked"):
        commands_in(path, heal=True)
    assert commands_in(path) == ["ls"]


WRITES_UNTIL_KILLED = """
import sys
from pisama import Moment, Span
from pisama.guard import open_journal
while True:
    with open_journal(sys.argv[1]) as journal:
        span = Span(command=str(len(journal.steps)), output_data={"value": "x " * 4_000})
        journal.add(Moment.AFTER_CALL, span)
    print(flush=True)
"""


@pytest.mark.slow
def test_a_killed_hook_leaves_the_file_whole_and_unlocked(tmp_path):
    path, saved = tmp_path / "journal", 0
    for lap in range(12):
        command = [sys.executable, "-c", WRITES_UNTIL_KILLED, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(lap / 3_000)
            process.kill()
            saved += 1 + len(process.stdout.read())
        kept = commands_in(path)
        assert kept == [str(number) for number in range(len(kept))]
        assert len(kept) >= saved


@pytest.fixture
def journals(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "pisama" / "journals"


def use(session_id, **options):
    """How many events the session had before this one."""
    with session_journal("codex", session_id, options) as journal:
        journal.add(Moment.AFTER_CALL, Span())
        return len(journal.steps) - 1


def test_no_session_id_chooses_a_path(tmp_path, journals):
    ids = ["../../out", str(tmp_path / "out"), "..", "", "a\0b", "x" * 9_000, "\ud800", "A", "a"]
    assert [use(each) for each in ids] == [0] * len(ids)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.parent for path in files] == [journals] * len(ids)
    assert {path.stat().st_mode & 0o777 for path in (journals, journals.parent)} == {0o700}


def age(journals, seconds):
    for path in journals.iterdir():
        os.utime(path, (path.stat().st_mtime - seconds,) * 2)


def test_a_new_session_clears_away_those_that_were_not_used_for_a_week(journals):
    use("old"), use("resumed")
    (journals / "mine.txt").touch()
    age(journals, 8 * 24 * 3600)
    assert [use("resumed"), use("new"), use("resumed"), use("old")] == [1, 0, 2, 0]
    assert (journals / "mine.txt").exists()


@pytest.mark.parametrize("option", [{"max_sessions": 2}, {"session_ttl_seconds": 90}])
def test_the_policy_says_how_many_sessions_are_kept(journals, option):
    for name in ("first", "second", "third"):
        use(name, **option)
        age(journals, 60)
    assert [use("third"), use("second"), use("first")] == [1, 1, 0]
