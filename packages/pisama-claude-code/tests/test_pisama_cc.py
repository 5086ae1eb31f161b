import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.commands import DEMO, healthy, pisama, pisama_cc, results, save

OLD, NEW, OTHER = (
    f"{start}-0000-4000-8000-000000000000" for start in ("aaaa1111", "aaaa2222", "b")
)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder with two sessions, beside another project with one."""
    (here := tmp_path / "my_shop.v2").mkdir()
    projects = tmp_path / "config" / "projects"
    mine = projects / re.sub("[^A-Za-z0-9]", "-", str(here))
    for age, (folder, name) in enumerate([(mine, NEW), (mine, OLD), (projects / "-other", OTHER)]):
        shutil.copytree(DEMO / "demo", folder / name)
        os.utime(shutil.copy(DEMO / "demo.jsonl", folder / f"{name}.jsonl"), (2e9 - age,) * 2)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(projects.parent))
    monkeypatch.chdir(here)
    return here


def analysed(*arguments):
    return [Path(each["file"]).stem for each in results(pisama_cc("analyze", "--json", *arguments))]


def test_demo_says_that_it_is_scripted_and_cites_real_lines():
    done = pisama_cc("demo")
    assert (done.exit_code, "scripted" in done.stdout.splitlines()[0]) == (0, True)
    (result,) = results(pisama_cc("demo", "--json"))
    serious = [issue for issue in result["issues"] if issue["severity"] >= 40]
    assert {i["type"] for i in serious} == {"write_conflict", "subagent_failure", "false_success"}
    for item in (item for issue in serious for item in issue["evidence"]):
        assert Path(item["file"]).read_text().splitlines()[item["line"] - 1]
    assert f"{Path(item['file']).name}:{item['line']}" in done.stdout


def test_the_default_is_the_latest_session_of_this_project(project, monkeypatch):
    assert analysed() == [NEW]
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert analysed() == [NEW]


def test_all_ids_and_since(project):
    assert sorted(analysed("--all")) == [OLD, NEW, OTHER]
    assert analysed(OLD) == analysed("AAAA1") == [OLD]
    assert analysed("--since", "2020-01-01") == [NEW, OLD]
    assert pisama_cc("analyze", "--since", "2031-01-01").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["aaaa"], "starts several session ids"),
        (["cccc"], "no such session"),
        (["absent.jsonl"], "no such file"),
        (["--since", "yesterday-ish"], "--since takes"),
        ([OLD, "--all"], "either paths or --all"),
    ],
)
def test_wrong_usage_is_explained(project, arguments, message):
    done = pisama_cc("analyze", *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_newcomer_without_logs_is_pointed_to_the_demo():
    done = pisama_cc("analyze")
    assert (done.exit_code, "pisama-cc demo" in done.stderr) == (2, True)


def test_an_empty_file_and_another_format_get_a_clear_message(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    other = save(tmp_path / "other.json", healthy())
    for path, message in ((tmp_path / "empty.jsonl", "empty"), (other, "expected claude_code")):
        done = pisama_cc("analyze", path)
        assert (done.exit_code, message in done.stdout) == (1, True)


@pytest.mark.parametrize(("subtype", "found"), [("success", []), ("error_max_turns", [70])])
def test_a_stream_reports_its_error_result_and_its_unknown_records(tmp_path, subtype, found):
    records = [
        {"type": "system", "subtype": "init"},
        {"type": "assistant", "message": {"id": "m", "content": "Looking."}},
        {"type": "novelty"},
        {"type": "result", "subtype": subtype},
    ]
    lines = (json.dumps(record | {"session_id": "s"}) for record in records)
    (tmp_path / "out.jsonl").write_text("\n".join(lines))
    (result,) = results(pisama_cc("analyze", tmp_path / "out.jsonl", "--json"))
    assert [issue["severity"] for issue in result["issues"]] == found
    assert result["unknown_records"] == {"novelty": 1}


def test_sessions_lists_title_agents_and_issues(project):
    header, *rows = pisama_cc("sessions").stdout.splitlines()
    assert header.split()[2:] == ["Session", "Title", "Agents", "Tokens", "Issues"]
    assert len(rows) == 2
    assert re.search(r"aaaa2222 +Add rate limiting.* 5 +673.8k +3$", rows[0].rstrip())


def test_the_core_command_reads_sessions_too():
    assert (
        results(pisama("check", DEMO, "--json"))[0]["issues"]
        == (results(pisama_cc("analyze", DEMO, "--json"))[0]["issues"])
    )


def test_the_prompts_of_gemini_cli_are_no_session(tmp_path):
    prompt = {"sessionId": "s", "messageId": 0, "type": "user", "message": "Hello"}
    (path := tmp_path / "logs.json").write_text(json.dumps([prompt]))
    done = pisama_cc("analyze", path, "--json")
    assert "not a trace" in json.loads(done.stdout)["results"][0]["error"]["message"]
