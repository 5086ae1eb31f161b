"""`pisama guard install`, `uninstall` and `status`, on settings files as people keep them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import _hook
from pisama._live.hosts import health
from pisama._live.hosts.json_text import JsonText
from support.commands import SCRIPTS, pisama

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "my-hook"}]}
FULL = {"model": "é", "hooks": {"PreToolUse": [THEIRS], "BeforeTool": [THEIRS]}, "z": [1.0]}
LOSS = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return Path.cwd()


@pytest.fixture
def untried(monkeypatch):
    """Spares a test of the files the start of a hook process."""
    monkeypatch.setattr(health, "why_silent", lambda setup, command: None)


def saved(host, content):
    path = Path.home() / FILES[host]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def guard(*arguments, code=0):
    done = pisama("guard", *arguments)
    assert done.exit_code == code, done.output
    return done.output


def commands(path, event="PreToolUse"):
    groups = json.loads(path.read_text("utf-8-sig"))["hooks"][event]
    return [hook["command"] for group in groups for hook in group["hooks"]]


def run_hook(command, path=os.defpath, **env):
    env = {"HOME": os.environ["HOME"], "PATH": path, **env}
    options = {"capture_output": True, "text": True, "shell": True}
    return subprocess.run(command, input=json.dumps(LOSS), env=env, **options)


def install_from(python, monkeypatch, *arguments):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(python))
        guard("install", *arguments)


LAYOUTS = [
    "",
    " \n",
    "{}",
    "{ }\n",
    "{\n}\n",
    '{"hooks": {}}',
    '{\n  "hooks": {\n    "SessionStart": [ ]\n  }\n}',
    json.dumps(FULL, separators=(",", ":")),
    json.dumps(FULL, indent="\t", ensure_ascii=False) + "\n\n",
    "\ufeff" + json.dumps(FULL, indent=4).replace("\n", "\r\n"),
    '{"hooks": 1, "note": "// } not a comment", "hooks": {}}',
]
COMMENTED = [
    '// mine\n{\n  "a": 1 // why\n  /* "b": 2, */\n}\n// end',
    "{\r\n  // nothing yet\r\n}",
    '{"hooks": { /* none */ }}',
    "/* only this */ {}",
]


@pytest.mark.parametrize(
    ("host", "text"),
    [*(("claude-code", text) for text in LAYOUTS), *(("gemini", text) for text in COMMENTED)],
)
def test_twice_changes_nothing_and_uninstalling_gives_back_every_byte(host, text, untried):
    path = saved(host, text)
    assert "Installed" in guard("install", host)
    installed = path.read_bytes()
    assert b"pisama._hook" in installed
    if "\r\n" in text:
        assert installed.count(b"\n") == installed.count(b"\r\n")
    assert "Already" in guard("install", host)
    assert path.read_bytes() == installed
    guard("uninstall", host)
    assert path.read_bytes() == text.encode()
    assert "Not installed" in guard("uninstall", host)


@pytest.mark.parametrize("host", FILES)
@pytest.mark.parametrize("scope", ["user", "project"])
def test_no_file_before_is_no_file_after(host, scope, project, untried):
    base = Path.home() if scope == "user" else project
    (project / "src").mkdir()
    os.chdir("src")
    guard("install", host, "--scope", scope)
    assert json.loads((base / FILES[host]).read_text())["hooks"]
    guard("uninstall", host, "--scope", scope)
    assert not (base / FILES[host]).parent.exists()


@pytest.mark.parametrize(
    ("host", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_the_hosts_own_variable_moves_the_file(host, variable, file, project, monkeypatch, untried):
    (project / "elsewhere").mkdir()
    monkeypatch.setenv(variable, str(project / "elsewhere"))
    guard("install", host)
    assert (project / "elsewhere" / file).exists()
    guard("uninstall", host)
    assert list((project / "elsewhere").iterdir()) == []


def test_later_edits_are_kept(untried):
    path = saved("claude-code", "{}")
    guard("install", "claude-code")
    edited = json.loads(path.read_text()) | {"model": "new"}
    edited["hooks"]["Stop"].append(THEIRS)
    edited["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(edited, indent=2))
    guard("uninstall", "claude-code")
    kept = {"hooks": {"PreToolUse": [{"hooks": THEIRS["hooks"]}], "Stop": [THEIRS]}, "model": "new"}
    assert path.read_text() == json.dumps(kept, indent=2)


def test_a_linked_private_file_stays_linked_and_private(tmp_path, untried):
    real, link = tmp_path / "dotfiles.json", saved("claude-code", "")
    real.write_text(json.dumps(FULL))
    real.chmod(0o600)
    link.unlink()
    link.symlink_to(real)
    guard("install", "claude-code")
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert commands(real)[0] == "my-hook"


def test_a_new_environment_takes_the_place_of_the_stale_hook(monkeypatch, untried):
    path = saved("codex", json.dumps(FULL))
    install_from("/gone/bin/python", monkeypatch, "codex")
    edited = json.loads(path.read_text())
    edited["hooks"]["PreToolUse"] += [THEIRS, edited["hooks"]["PreToolUse"][1]]
    path.write_text(json.dumps(edited))
    assert "environment is missing (/gone/bin/python)" in guard("status", code=1)
    guard("install", "codex")
    assert [each.split()[0] for each in commands(path)] == ["my-hook", sys.executable, "my-hook"]
    assert "/gone" not in path.read_text()


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ('{\n  "a": 1,\n  "b" 2\n}', ":3: is not valid JSON"),
        ('{\n  // why\n  "a": 1\n}', ":2: is not valid JSON"),
        ('{\n"a": NaN}', ":2: is not valid JSON"),
        ("[]", ":1: the file must hold an object"),
        ('{\n"hooks": []}', ":2: `hooks` must hold an object"),
        ('{"hooks": {\n"Stop": {}}}', ":2: `hooks.Stop` must hold an array"),
        ("{}".encode("utf-16"), ":1: is not UTF-8"),
        ("[" * 100_000, ": holds a value too deep"),
    ],
    ids=range(8),
)
def test_a_file_that_does_not_parse_is_refused_with_its_line(content, told, untried):
    path = saved("claude-code", content)
    before = path.read_bytes()
    assert f"{path}{told}" in guard("install", "claude-code", code=2)
    assert path.read_bytes() == before


def test_the_home_folder_is_no_project(untried):
    os.chdir(Path.home())
    assert "your own settings" in guard("install", "gemini", "--scope", "project", code=2)


def test_a_hook_that_does_not_answer_is_not_installed(monkeypatch):
    monkeypatch.setattr(_hook, "interpreter_words", lambda: ["false", "pisama._hook"])
    assert "does not answer" in guard("install", "claude-code", code=2)
    assert not (Path.home() / ".claude").exists()


@pytest.mark.slow
def test_the_hook_answers_whatever_the_folder_and_the_paths_hold(project, tmp_path, monkeypatch):
    link = tmp_path / 'it\'s a "$HOME" `env`'
    link.symlink_to(sys.prefix)
    (project / "pisama").mkdir()
    for name in ("json.py", "pisama/__init__.py"):
        (project / name).write_text("raise SystemExit(2)")
    install_from(link / "bin/python", monkeypatch, "claude-code")
    (command,) = commands(Path.home() / FILES["claude-code"])
    assert '"deny"' in run_hook(command, "/nowhere", PYTHONPATH=str(project)).stdout
    assert "Claude Code (user): installed, and the hook answers" in guard("status")

    link.unlink()
    done = run_hook(command)
    assert done.returncode == 0
    assert list(json.loads(done.stdout)) == ["systemMessage"]


@pytest.mark.slow
def test_status_notices_an_environment_without_the_package(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    with monkeypatch.context() as patch:
        patch.setattr(health, "why_silent", lambda setup, command: None)
        install_from(tmp_path / "env/bin/python", patch, "gemini")
    assert "No module named 'pisama'" in guard("status", code=1)


@pytest.mark.slow
def test_a_projects_hooks_work_for_a_teammate_with_or_without_us(project, monkeypatch, untried):
    install_from("/of/a/teammate/python", monkeypatch, "claude-code", "--scope", "project")
    path = project / FILES["claude-code"]
    without = run_hook(commands(path)[0])
    assert (without.returncode, without.stdout) == (0, "{}\n")
    assert "not installed here" in run_hook(commands(path, "SessionStart")[0]).stdout
    assert '"deny"' in run_hook(commands(path)[0], f"{SCRIPTS}:{os.defpath}").stdout


def test_status_runs_no_command_that_a_repository_chose(project):
    hook = {"type": "command", "command": f"touch {project}/ran # pisama._hook"}
    (project / ".claude").mkdir()
    settings = {"hooks": {"PreToolUse": [{"hooks": [hook]}]}}
    (project / FILES["claude-code"]).write_text(json.dumps(settings))
    assert "was not tried" in guard("status", code=1)
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("host", "file", "content", "switch"),
    [
        ("claude-code", ".claude/settings.local.json", '{"disableAllHooks": true}', "disableAll"),
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        ("gemini", FILES["gemini"], '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        ("gemini", FILES["gemini"], '{"hooksConfig": {"disabled": ["pisama"]}}', "disabled"),
    ],
)
def test_status_notices_what_turns_hooks_off(host, file, content, switch, project, untried):
    guard("install", host)
    assert "and the hook answers" in guard("status")
    (project / file).parent.mkdir()
    (project / file).write_text(content)
    for output in (guard("status", code=1), guard("install", host)):
        assert switch in output
        assert f"{project / file} turns it off" in output


@pytest.mark.parametrize(("host", "code"), [("claude-code", 0), ("codex", 1), ("gemini", 1)])
def test_status_knows_which_hosts_cannot_read_a_byte_order_mark(host, code, untried):
    saved(host, "\ufeff{}")
    guard("install", host)
    assert ("byte order mark" in guard("status", code=code)) == bool(code)


def test_status_says_what_codex_must_trust(untried):
    guard("install", "codex")
    assert "NOT run it until you trust it" in guard("status")
    path = Path.home() / FILES["codex"]
    events = "pre_tool_use post_tool_use pre_compact session_start user_prompt_submit stop"
    keys = [*events.split(), "subagent_start", "subagent_stop"]
    trust = "".join(f'[hooks.state."{path}:{key}:0:0"]\ntrusted_hash = "x"\n' for key in keys)
    path.with_name("config.toml").write_text(trust)
    assert "NOT" not in guard("status")
    path.with_name("config.toml").write_text(trust + "enabled = false")
    assert "turned off in Codex's /hooks" in guard("status", code=1)


def test_status_lists_policy_files_and_their_errors(project):
    assert guard("status").count("not installed") == len(FILES)
    (project / "pisama.toml").write_text("[guard]\nloop_blok_at = 3\n")
    assert f"error: {project}/pisama.toml:2" in guard("status", code=1)


GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", ' // a, "b" }\n', "/* ], */", "\n/**/ "])
VALUES = st.sampled_from(["1", '"//"', '"\\"}"', "[]", '{"a": [2]}'])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(GAPS, VALUES, GAPS), min_size=1, max_size=3), st.data())
def test_removing_undoes_appending_and_takes_nothing_else(items, data):
    text = "[" + ",".join(map("".join, items)) + "]"
    edited = JsonText(text, has_comments=True)
    values = edited.value
    edited.append((), {"new": [1]})
    assert edited.value == [*values, {"new": [1]}]
    edited.remove((len(values),))
    assert edited.text == text

    position = data.draw(st.integers(0, len(values) - 1))
    edited.remove((position,))
    assert edited.value == values[:position] + values[position + 1 :]
    assert [edited.text.count(mark) for mark in ("// a", "/*")] == [
        text.count(mark) for mark in ("// a", "/*")
    ]
