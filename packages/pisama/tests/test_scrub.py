import copy
import gzip
import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from backports import zstd
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import ScrubReport, TraceError, analyze, analyze_many, scrub_file, scrub_trace
from support.commands import DEMO, looping, pisama, sample_traces, save
from support.secret_spellings import invent
from support.spans import call, run


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to a.b@example.com today", "write to <email> today"),
        ("eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl", "<jwt>"),
        ("sent Bearer abc123def456ghi", "sent <auth>"),
        ("postgres://app:hunter2@db/main", "postgres://<auth>@db/main"),
        ("ghp_" + "a1B2" * 9, "<token>"),
        ("AKIAIOSFODNN7EXAMPLE", "<token>"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "<token>"),
        ("export DB_PASSWORD=hunter2", "export DB_PASSWORD=<redacted>"),
        ('{"api_key": "abcdef"}', '{"api_key": "<redacted>"}'),
        ("4111 1111 1111 1111", "<card>"),
        ("078-05-1120", "<ssn>"),
        ("call (415) 555-0132", "call <phone>"),
        ("from 203.0.113.7.", "from <ip>."),
    ],
)
def test_secrets_are_masked(text, masked):
    assert scrub_trace(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T10:00:00.123Z",
        "550e8400-e29b-41d4-a716-446655440000",
        "react@18.2.0 and version 1.2.3",
        "the token is checked by basic validation",
        "task-runner-configuration-file",
        "password=$DB_PASSWORD",
    ],
)
def test_look_alikes_stay(text):
    assert scrub_trace(text) == text


def test_keys_that_name_a_secret_are_redacted_and_counted():
    data = {"Authorization": "x", "input_tokens": 5, "to": ["a@example.com"]}
    before, report = copy.deepcopy(data), ScrubReport()
    assert scrub_trace(data, report) == {
        "Authorization": "<redacted>",
        "input_tokens": 5,
        "to": ["<email>"],
    }
    assert (data, report.total, report.sensitive_keys_redacted) == (before, 2, 1)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["token=", "a@b.co", "1234", "Bearer ", "abcd", " ", '"', "\n"])))
def test_masking_twice_changes_nothing(parts):
    once = scrub_trace("".join(parts))
    assert scrub_trace(once) == once


def test_a_scrubbed_copy_gives_the_same_finding(tmp_path):
    source = save(tmp_path / "run.json", looping(content="mail a@example.com"))
    assert "8 <email>" in pisama("scrub", source).stdout
    assert "example.com" not in (tmp_path / "run.scrubbed.json").read_text()
    assert analyze(tmp_path / "run.scrubbed.json").issues[0].id == analyze(source).issues[0].id


def test_lines_keep_their_numbers(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"a": 1}\n\n{broken a@example.com\n{"token": "t"}\n')
    assert scrub_file(tmp_path / "in.jsonl", tmp_path / "out.jsonl").total == 1
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert (lines[1:3], json.loads(lines[3])) == (["", ""], {"token": "<redacted>"})


def findings(path):
    return [
        (issue.type, issue.severity, issue.id, [item["line"] for item in issue.evidence])
        for result in analyze_many(path)
        for issue in result.issues
    ]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("path", list(sample_traces()), ids=lambda path: path.name)
def test_a_copy_of_any_format_gives_the_same_findings(path, tmp_path):
    scrub_file(path, tmp_path)
    (copy,) = tmp_path.rglob(path.name)
    assert findings(copy) == [each for each in findings(path) if each[0] != "dify_variable_leak"]


def test_different_values_stay_different(tmp_path):
    sent = (call("send", "sent", to=f"{name}@example.com") for name in "abcdefgh")
    scrub_file(save(tmp_path / "run.json", run(*sent)), tmp_path / "copy.json")
    assert "<email-8>" in (tmp_path / "copy.json").read_text()
    assert findings(tmp_path / "copy.json") == []


def test_a_placeholder_in_a_command_is_no_redirection(tmp_path):
    wipe = call("Bash", "", command="DB_PASS=hunter2 git push --force origin main")
    scrub_file(source := save(tmp_path / "run.json", run(wipe)), tmp_path / "copy.json")
    assert findings(tmp_path / "copy.json") == findings(source) != []


def test_a_password_is_masked_where_it_stands_alone_and_an_id_is_kept(tmp_path):
    name = invent("a30", random.Random(0))
    records = [{"text": f"try\\nWalrus-4711 on {name}"}, {"id": name, "env": "DB_PASS=Walrus-4711"}]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    scrub_file(tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    copy = (tmp_path / "out.jsonl").read_text()
    assert (copy.count("<redacted>"), copy.count(name)) == (2, 2)


def test_a_session_is_copied_with_its_sub_agents(tmp_path):
    shutil.copytree(DEMO, tmp_path / "logs")
    child = next((tmp_path / "logs").rglob("subagents/*.jsonl"))
    session = child.parent.parent.with_suffix(".jsonl")
    child.write_text(child.read_text().replace('"content":"', '"content":"DB_PASS=hunter2 ', 1))
    assert "hunter2" in child.read_text()
    before = contents(tmp_path)
    assert pisama("scrub", session).exit_code == 0
    copy = session.with_suffix(".scrubbed")
    assert findings(copy) == findings(session) != []
    assert b"hunter2" not in b"".join(contents(copy).values())

    done = pisama("scrub", session, "-o", session.with_name("copy.jsonl"))
    assert (done.exit_code, "name a new folder" in done.stderr) == (2, True)
    assert before.items() <= contents(tmp_path).items()


def test_a_folder_is_copied_without_what_cannot_be_masked(tmp_path):
    save(tmp_path / "in" / "a" / "run.json", looping())
    (tmp_path / "in" / "notes.txt").write_text("first\n\nDB_PASS=hunter2\n")
    (tmp_path / "in" / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    (tmp_path / "private").write_text("mine")
    (tmp_path / "in" / "link").symlink_to(tmp_path / "private")
    for _ in range(2):  # Our own output may be replaced.
        done = pisama("scrub", tmp_path / "in")
        assert (done.exit_code, done.stderr.count("left out")) == (0, 2)
    copy = tmp_path / "in.scrubbed"
    assert sorted(path.name for path in contents(copy)) == ["notes.txt", "run.json"]
    assert (copy / "notes.txt").read_text() == "first\n\nDB_PASS=<redacted>\n"


def test_no_file_is_written_if_one_would_replace_a_log(tmp_path):
    for name in ("in/a.json", "in/b.json", "out/b.json"):
        save(tmp_path / name, looping())
    before = contents(tmp_path)
    for target in ("out", "in"):
        with pytest.raises(TraceError, match="never overwritten"):
            scrub_file(tmp_path / "in", tmp_path / target)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yml", "# DB_PASS=hunter2\nenv:\n- value: hunter2\n  name: DB_PASS\n"),
        ("a.sse", 'event: ping\n\ndata: {"env": {"value": "hunter2", "name": "DB_PASS"}}\n'),
        ("a.log", 'Starting\n{\n  "env": {"value": "hunter2", "name": "DB_PASS"}\n}\nDone\n'),
        ("a.jsonl", '{"a": 1}{"value": "hunter2", "name": "DB_PASS"}\n'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_records_inside_text_are_masked_as_records(name, text, encoding, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / f"{name}.gz").write_bytes(gzip.compress(text.encode(encoding)))
    scrub_file(tmp_path / "in", tmp_path / "out")
    copy = gzip.decompress((tmp_path / "out" / f"{name}.gz").read_bytes()).decode()
    assert "hunter2" not in copy and "<redacted>" in copy


def test_a_database_keeps_nothing_in_free_pages_indexes_or_packed_values(tmp_path):
    (tmp_path / "in").mkdir()
    event = json.dumps({"password": "swordfish"})
    with closing(sqlite3.connect(tmp_path / "in" / "a.db")) as database, database:
        database.execute("CREATE TABLE events (plain, packed, image)")
        database.execute("CREATE VIRTUAL TABLE search USING fts5(text)")
        database.execute("INSERT INTO search VALUES (?)", [event])
        row = [event, zstd.compress(event.encode()), b"\xffswordfish"]
        database.executemany("INSERT INTO events VALUES (?, ?, ?)", [row] * 200)
        database.execute("DELETE FROM events WHERE rowid > 1")
    scrub_file(tmp_path / "in", tmp_path / "out")
    assert b"swordfish" not in (tmp_path / "out" / "a.db").read_bytes()
    with closing(sqlite3.connect(tmp_path / "out" / "a.db")) as copy:
        ((plain, packed, image),) = copy.execute("SELECT * FROM events")
    assert plain == zstd.decompress(packed).decode() == '{"password": "<redacted>"}'
    assert image is None


def test_a_file_that_is_no_trace_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert pisama("scrub", tmp_path / "notes.txt").exit_code == 1
    assert pisama("scrub", tmp_path / "missing.json").exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
