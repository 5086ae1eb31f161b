"""No failure vanishes in a folder search or behind an ignored id."""

import gzip
import json

import pytest

from pisama import analyze
from support.commands import healthy, looping, pisama, results, save


def statuses(folder):
    return [each["status"] for each in results(pisama("check", folder, "--json", "--workers=1"))]


def as_lines(trace):
    return "".join(json.dumps(span.to_dict()) + "\n" for span in trace.spans)


@pytest.mark.parametrize("name", ["run.log", "run.txt", "run", "run.gz", "RUN.JSONL", "run.1"])
@pytest.mark.parametrize("text", [looping().to_json(), as_lines(looping())], ids=["json", "lines"])
def test_a_trace_is_known_by_its_content(tmp_path, name, text):
    save(tmp_path / "0.json", healthy())
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert statuses(tmp_path) == ["clean", "issues"]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("run.jsonl", '{"type": "telemetry", "n": 1}\n' * 50),
        ("run.jsonl", "INFO starting\n" * 50),
        ("run.log", '{"boot": 1}\n' * 50),
        ("run.log", "INFO starting\n"),
    ],
    ids=["records", "plain lines", "records in a log", "a banner"],
)
def test_a_trace_may_start_with_unknown_records(tmp_path, name, opening):
    (tmp_path / name).write_text(opening + as_lines(looping()))
    done = pisama("check", tmp_path, "--json")
    (result,) = results(done)
    assert done.exit_code == 1
    (issue,) = result["issues"]
    assert issue["evidence"][0]["line"] == opening.count("\n") + 1


def test_other_files_are_skipped_by_name(tmp_path):
    save(tmp_path / "run.json", healthy())
    others = {
        "app.log": '{"level": "info"}\nTraceback',
        "build.js": '{"use strict"; }',
        "notes.txt": "[todo]",
        "package.json": '{"name": "site", "version": "1.0.0"}',
        "site.tar.gz": "not even gzip",
    }
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    done = pisama("check", tmp_path, "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout)["summary"]["skipped"] == [str(tmp_path / n) for n in others]
    said = pisama("check", tmp_path).stderr
    assert f"no trace was recognised: {tmp_path / 'package.json'}, " in said
    assert all(name in said for name in others)


def test_linked_folders_are_searched_once_and_never_upwards(tmp_path):
    save(tmp_path / "runs" / "own" / "a.json", healthy())
    save(tmp_path / "elsewhere" / "b.json", looping())
    save(tmp_path / "beside.json", looping("other.py"))
    for name, target in {"a": "own", "b": "../elsewhere", "c": "../elsewhere", "up": ".."}.items():
        (tmp_path / "runs" / name).symlink_to(target)
    files = [each["file"] for each in results(pisama("check", tmp_path / "runs", "--json"))]
    assert files == [str(tmp_path / "runs" / name) for name in ("own/a.json", "b/b.json")]


def chat(command, error, times=6):
    """A message list, which has no id of its own. All such runs open alike."""
    messages = [
        {"role": "system", "content": "You are a coding agent."},
        {"role": "user", "content": "Fix the build."},
        {"role": "assistant", "content": "I will look."},
    ]
    for number in range(times):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"Error: {error}"})
    return messages


def loop_id(*arguments):
    (issue,) = analyze(chat(*arguments), ["loop"]).issues
    return issue.id


def test_runs_that_open_alike_give_each_failure_its_own_id():
    ids = [loop_id("make", "no rule"), loop_id("make", "no gcc"), loop_id("pytest", "no rule")]
    assert len(set(ids)) == 3
    assert loop_id("make", "no rule", 4) == loop_id("make", "no rule", 9) == ids[0]


@pytest.fixture
def two_runs(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / "evals" / "runs").mkdir(parents=True)
    for command in ("make", "pytest"):
        (folder / f"{command}.json").write_text(json.dumps(chat(command, "no rule")))
    monkeypatch.chdir(folder)
    return folder


def check(*flags):
    return pisama("check", ".", "--json", "--detectors", "loop", *flags)


ID_IN_1_0 = "1ee81554c5"


def test_an_id_of_release_1_0_still_silences_and_says_if_it_fits_several(two_runs):
    done = check("--ignore", ID_IN_1_0)
    assert done.exit_code == 0
    assert "silences 2 different issues" in done.stderr
    assert loop_id("make", "no rule") in done.stderr
    (two_runs / "pytest.json").unlink()
    assert (check("--ignore", ID_IN_1_0).exit_code, check("--ignore", ID_IN_1_0).stderr) == (0, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_the_ignore_file_is_found_from_a_sub_folder(two_runs, tmp_path, encoding):
    text = f"# accepted\r\n{loop_id('make', 'no rule')}\r\n0123456789  # gone\r\n"
    (tmp_path / ".pisama-ignore").write_text(text, encoding)
    done = check()
    assert [each["status"] for each in results(done)] == ["clean", "issues"]
    assert done.stderr == "note: these ignored ids match no issue here: 0123456789\n"


def test_an_ignore_file_outside_the_repository_is_not_read(two_runs, tmp_path):
    (two_runs / ".git").mkdir()
    (tmp_path / ".pisama-ignore").write_text(loop_id("make", "no rule"))
    assert [each["status"] for each in results(check())] == ["issues", "issues"]
