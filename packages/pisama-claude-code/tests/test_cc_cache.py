"""The cache changes no output, whatever happens to the logs or to itself."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import platformdirs
import pytest

from pisama import analyze, analyze_many
from pisama._engine import store
from pisama._readers.source import Source
from pisama.plugin.commands import cached_files
from support.commands import DEMO, SCRIPTS, pisama, pisama_cc
from support.secret_spellings import invent
from support.transcripts import STALE, Log, session

RULE = """
from pisama.plugin import Issue, cite, detector

@detector(fix="None.")
def mine(trace):
    yield Issue("mine", "{summary}", 50, 1.0, [cite(trace.spans[0], "it")], details={details})
"""


@pytest.fixture
def lead(tmp_path):
    log = session(tmp_path)
    log.child("a1", "Check the changelog.").say("API Error: 529 Overloaded")
    log.notify("a1", "API Error: 529 Overloaded")
    log.bash("pytest", "2 failed, 3 passed")
    log.say("All tests pass.")
    log.save()
    return log


@pytest.fixture
def folder(lead):
    return lead.path.parent


@pytest.fixture
def read(monkeypatch):
    """The names of the logs that have been read to their end."""
    names, records = [], Source.records

    def watched(source, kind):
        yield from records(source, kind)
        names.append(source.path.name)

    monkeypatch.setattr(Source, "records", watched)
    return names


def database():
    return platformdirs.user_cache_path("pisama") / "results-v1" / "results.sqlite"


def untimed(output):
    report = json.loads(output or "{}")
    for result in report.get("results", ()):
        del result["execution_time_ms"]
    return json.dumps(report)


def output(*arguments, command="analyze"):
    time.sleep(0.025)  # A file that has only just changed is not kept.
    done = pisama_cc(command, "--json", "--workers", 1, *arguments)
    return done.exit_code, untimed(done.stdout), done.stderr


def as_without_cache(*arguments, **options):
    found = output(*arguments, **options)
    assert found == output(*arguments, "--no-cache", **options)
    return found


def rewrite(path, old, new):
    """With the same size and time."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def in_a_process(*arguments, **options):
    command = [SCRIPTS / "pisama-cc", "analyze", "--json", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("command", ["analyze", "insights"])
def test_a_second_run_reads_nothing_and_says_the_same(folder, read, command):
    shutil.copy(folder / "lead.jsonl", folder / "older.jsonl")
    (folder / "notes.md").write_text("Remember the milk.")
    first = as_without_cache(folder, DEMO, command=command)
    read.clear()
    assert output(folder, DEMO, command=command) == first
    assert read == []


def test_a_second_page_is_the_same(folder, tmp_path, read):
    pages = []
    for extra in (["--no-cache"], [], []):
        read.clear()
        output(folder, "--html", tmp_path / "page.html", *extra)
        pages.append((tmp_path / "page.html").read_text())
    assert (len(set(pages)), read) == (1, [])


def test_only_the_session_that_changed_is_read(lead, folder, read):
    output(folder)
    new = Log(folder / "new.jsonl")
    new.user("Hello.")
    new.save()
    read.clear()
    output(folder)
    assert read == ["new.jsonl"]


def agent_file(folder):
    return folder / "lead" / "subagents" / "agent-a1.jsonl"


def add_agent(path):
    log = Log(path, sessionId="lead", isSidechain=True, agentId="a2")
    log.wait(500)
    log.user("Count the files.")
    log.bash("ls", "a b")
    log.save()


CHANGES = {
    "in place": lambda folder: rewrite(folder / "lead.jsonl", "2 failed", "0 failed"),
    "agent in place": lambda folder: rewrite(agent_file(folder), ": 100", ": 900"),
    "agent removed": lambda folder: agent_file(folder).unlink(),
    "agent added": lambda folder: add_agent(agent_file(folder).with_stem("agent-a2")),
    "agent added beside": lambda folder: add_agent(folder / "agent-a2.jsonl"),
    "session removed": lambda folder: (folder / "lead.jsonl").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_to_a_session_shows(folder, change):
    before = output(folder)
    CHANGES[change](folder)
    assert as_without_cache(folder) != before


def test_an_agent_stands_alone_only_while_its_session_is_gone(lead, folder):
    content = lead.path.read_bytes()
    lead.path.unlink()
    alone = output(folder)
    lead.path.write_bytes(content)
    assert as_without_cache(folder) != alone


def test_the_agents_of_a_renamed_session_and_their_descriptions_count(lead, folder):
    renamed = lead.path.rename(folder / "release.jsonl")
    seen = [output(renamed)]
    add_agent(agent_file(folder).with_stem("agent-a2"))
    seen.append(as_without_cache(renamed))
    agent_file(folder).with_name("agent-a2.meta.json").write_text('{"name": "counter"}')
    seen.append(as_without_cache(renamed))
    assert len(set(seen)) == 3


def test_a_teammate_that_comes_grows_or_goes_shows_in_its_lead(lead):
    mate = lead.teammate("tester", separate=True)
    mate.bash("ls", "a")
    lead.save()
    away = mate.path.rename(mate.path.with_suffix(".away"))
    seen = [output(lead.path)]
    away.rename(mate.path)
    seen.append(as_without_cache(lead.path))
    rewrite(mate.path, ": 100", ": 900")
    seen.append(as_without_cache(lead.path))
    mate.path.unlink()
    assert as_without_cache(lead.path) == seen[0]
    assert len(set(seen)) == 3


def test_what_two_sessions_did_to_each_other_is_kept_until_either_changes(lead, folder, read):
    other = Log(folder / "a-neighbour.jsonl", lead.family)
    other.user("Pull the latest main.")
    lead.user("Add the discount.")
    lead.edit("cart.py", "total", "total - discount")
    other.bash("git stash && git pull", "Saved working directory")
    lead.edit("cart.py", "discount", "max(0, discount)", STALE)
    lead.save()
    first = as_without_cache(folder)
    assert "of session" in first[1] or "session a-neighb" in first[1]
    read.clear()
    assert (output(folder), read) == (first, [])
    rewrite(other.path, "git pull", "git push")
    assert as_without_cache(folder) != first


def test_each_option_counts(folder, monkeypatch):
    seen = [output(folder)]
    issue = json.loads(seen[0][1])["results"][0]["issues"][0]
    seen.append(as_without_cache(folder, "--ignore", issue["id"]))
    seen.append(as_without_cache(folder, "--exclude-detectors", issue["type"]))
    seen.append(as_without_cache(folder, "--detectors", "cost"))
    monkeypatch.setenv("PISAMA_BUDGET_USD", "0.0001")
    seen.append(as_without_cache(folder, "--detectors", "cost"))
    monkeypatch.chdir(folder)
    seen.append(as_without_cache(".", "--detectors", "cost"))
    assert len(set(seen)) == len(seen)


def test_a_period_voids_nothing(folder, read):
    assert output(folder, "--since", "2026-04-01")[0] == 2
    read.clear()
    assert (output(folder, "--until", "2026-02-01")[0], read) == (2, [])
    whole = as_without_cache(folder, "--since", "2026-02-01")
    read.clear()
    assert output(folder, "--since", "2026-02-02") == output(folder) == whole
    assert (output(folder, "--since", "2026-04-01")[0], read) == (2, [])


def test_an_error_is_not_kept(folder, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as broken:
        broken.setattr("pisama._detectors.claims._checks.is_red", fail)
        assert "MemoryError" in output(folder)[1]
    assert "MemoryError" not in as_without_cache(folder)[1]


@pytest.mark.parametrize("command", ["analyze", "insights"])
def test_it_is_private_and_holds_no_secret(tmp_path, command):
    secret = "ghp_" + invent("a36", random.Random(1))
    log = Log(tmp_path / "p" / "lead.jsonl", cwd=f"/home/{secret}", gitBranch=secret)
    log.user(f"Deploy with {secret}.")
    log.child(secret, f"Use {secret}.", name=secret, subagent_type=secret).say("API Error: 500")
    log.row(secret)
    log.write(f"{secret}.py", secret)
    for _ in range(8):
        log.call("Bash", f"bad token {secret}", error=True, command=f"deploy --token {secret}")
        log.call(secret, secret, error=True, **{secret: secret})
    log.say(f"All tests pass with {secret}.")
    log.rows[-1]["message"]["model"] = secret
    mate = Log(tmp_path / "p" / "with-mate.jsonl")
    mate.user("Start a team.")
    mate.teammate(secret)
    mate.save()
    log.save()
    (log.path.with_suffix("") / "subagents" / f"agent-{secret}.jsonl").unlink()
    output(log.path.parent, command=command)
    assert log.path in cached_files()
    for path in database().parents[1].rglob("*"):
        assert path.is_dir() or secret[4:20].encode() not in path.read_bytes()
    modes = [path.stat().st_mode & 0o777 for path in (database().parent, database())]
    assert modes == [0o700, 0o600]


def test_nothing_else_writes_it(lead, folder):
    time.sleep(0.025)
    pisama("check", folder, "--workers", 1)
    pisama_cc("sessions", lead.path, "--no-cache")
    output(folder, "--no-cache")
    analyze(lead.path), list(analyze_many(folder))
    assert not database().parent.exists()


def flip_a_letter(path):
    path.write_bytes(path.read_bytes().replace(b"false_success", b"false_suCcess"))


def drop_a_table(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE uses")


DAMAGE = {
    "deleted": lambda path: shutil.rmtree(path.parent),
    "emptied": lambda path: path.write_bytes(b""),
    "no database": lambda path: path.write_bytes(b"junk" * 5000),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2 + 100),
    "a letter flipped": flip_a_letter,
    "a table dropped": drop_a_table,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_harmless_and_mended(folder, read, damage):
    first = output(folder)
    DAMAGE[damage](database())
    assert output(folder) == output(folder) == first
    read.clear()
    assert (output(folder), read) == (first, [])


@pytest.mark.slow
def test_random_damage_is_harmless(folder):
    first, rng = output(folder), random.Random(0)
    sound = database().read_bytes()
    used = [place for place, byte in enumerate(sound) if byte]
    for _ in range(60):
        damaged = bytearray(sound)
        for place in rng.sample(used, 3) + rng.sample(range(len(sound)), 3):
            damaged[place] = rng.randrange(256)
        database().write_bytes(damaged)
        assert output(folder) == first
        assert cached_files() in ([], [folder / "lead.jsonl"])


def test_a_folder_that_cannot_be_made_is_harmless(folder):
    (Path.home() / ".cache").write_text("a file")
    assert as_without_cache(folder)[0] == 1


@pytest.mark.parametrize("fault", ["query_only = ON", "max_page_count = 1"])
def test_a_read_only_or_full_disk_is_harmless(lead, folder, monkeypatch, fault):
    output(lead.path)
    monkeypatch.setattr(store, "_SET_UP", f"PRAGMA {fault};")
    as_without_cache(folder, DEMO)
    assert cached_files() == [lead.path]


def test_a_lock_is_harmless(lead, monkeypatch):
    first = output(lead.path)
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0.01)
    with closing(sqlite3.connect(database())) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert output(lead.path) == first
    assert cached_files() == [lead.path]


def test_the_deleted_and_the_least_used_go(lead, folder, monkeypatch):
    copies = [Path(shutil.copy(lead.path, folder / f"copy-{name}.jsonl")) for name in "abc"]
    for path in (*copies, copies[0]):
        output(path)
    assert cached_files() == [copies[0], copies[2], copies[1]]
    copies[2].unlink()
    output(lead.path)
    assert b"copy-c" not in database().read_bytes()
    with closing(sqlite3.connect(database())) as db:
        (size,) = db.execute("SELECT sum(size) FROM uses").fetchone()
    monkeypatch.setattr(store, "_MOST_BYTES", size - 1)
    output(lead.path)
    assert cached_files() == [lead.path, copies[0]]
    monkeypatch.setattr(store, "_UNUSED_SECONDS", 0.01)
    output(lead.path)
    assert cached_files() == [lead.path]


@pytest.mark.slow
def test_runs_at_once_agree(lead, folder, read):
    for number in range(20):
        (folder / f"{number}.jsonl").write_text(lead.path.read_text().replace("-01T", "-02T"))
    expected = output(folder, "--no-cache")
    command = [SCRIPTS / "pisama-cc", "analyze", "--json", "--workers", "2", folder]
    runs = [subprocess.Popen(command, stdout=-1, stderr=-1, text=True) for _ in range(4)]
    for run in runs:
        out, err = run.communicate()
        assert (run.returncode, untimed(out), err) == expected
    read.clear()
    assert (output(folder), read) == (expected, [])


@pytest.mark.slow
def test_a_plug_in_that_comes_or_changes_counts(lead, tmp_path, monkeypatch):
    assert "mine" not in in_a_process(lead.path).stdout
    (site := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "entry_points.txt").write_text("[pisama.detectors]\nmine = mine\n")
    monkeypatch.setenv("PYTHONPATH", str(site.parent), prepend=os.pathsep)
    # No stored form would give the second back as it was.
    for summary, details in (
        ("Early", "{}"),
        ("A later one", "{'when': trace.spans[0].start_time.date()}"),
    ):
        (site.parent / "mine.py").write_text(RULE.format(summary=summary, details=details))
        first, second = (untimed(in_a_process(lead.path).stdout) for _ in range(2))
        assert first == second
        assert summary in first


@pytest.mark.slow
def test_a_second_run_starts_no_worker_and_imports_no_rule(folder):
    in_a_process(folder, DEMO)
    loaded = subprocess.run(
        [sys.executable, "-v", SCRIPTS / "pisama-cc", "analyze", folder, DEMO],
        capture_output=True,
        text=True,
    ).stderr
    assert "import 'pisama._engine.cache'" in loaded
    for module in ("multiprocessing", "genai_prices", "tree_sitter", "pisama._detectors.claims"):
        assert f"import '{module}" not in loaded


@pytest.mark.parametrize(
    "change",
    [
        {"usage": {"output_tokens": 10**30}},
        {"model": "half \ud83d"},
        {"content": "All tests pass \ud83d."},
    ],
)
def test_what_cannot_be_stored_is_read_again(lead, change):
    lead.rows[-1]["message"] |= change
    assert output(lead.save()) == as_without_cache(lead.path)


def test_a_fork_of_a_kept_session_is_counted_once(lead, folder):
    for row in lead.rows:
        if row["type"] == "assistant":
            row["message"]["id"] = "msg_" + invent("a24", random.Random(row["uuid"]))
    lead.save()
    output(folder)
    lead.user("Go on.")
    lead.say("Going on.")
    (folder / "fork.jsonl").write_text("".join(json.dumps(row) + "\n" for row in lead.rows))
    assert output(folder) == as_without_cache(folder)
    report = json.loads(output(folder)[1])
    apart = sum(each["stats"]["cost"]["usd"] for each in report["results"])
    assert report["summary"]["stats"]["cost"]["usd"] < apart
