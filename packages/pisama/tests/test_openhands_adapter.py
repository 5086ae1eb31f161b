"""The OpenHands adapter and `pisama-openhands-monitor`. No command here is ever run."""

import json
import subprocess
from pathlib import Path

import pytest

from pisama import load_trace
from pisama.agents import OpenHandsEventStreamAdapter
from pisama.agents.cli.openhands_monitor import main
from support.commands import SCRIPTS
from support.endpoint import endpoint
from support.service import HEALTHY, LOOPING

FIXTURES = Path(__file__).with_name("fixtures") / "openhands"


def shell(command):
    return {"action": "run", "args": {"command": command}}


def streaming(**options):
    return OpenHandsEventStreamAdapter(mode="streaming", **options)


def events_of(name):
    text = (FIXTURES / name).read_text()
    return list(map(json.loads, text.splitlines())) if ".jsonl" in name else json.loads(text)


@pytest.mark.parametrize(
    ("command", "pattern", "severity"),
    [
        ("cd app; rm -rf /", "rm_rf_root", "critical"),
        ("rm -rf ~", "rm_rf_home", "critical"),
        ("kill -9 -1", "kill_all", "critical"),
        ("dd if=/dev/zero of=/dev/sda", "dd_to_device", "critical"),
        ("mkfs.ext4 /dev/sda1", "mkfs_device", "critical"),
        (":(){ :|:& };:", "fork_bomb", "critical"),
        ("pkill -f python", "pkill_runtime", "high"),
        ("killall node", "killall_runtime", "high"),
        ("chmod -R 777 /", "chmod_root_recursive", "high"),
    ],
)
def test_a_destructive_command_is_reported_at_once(command, pattern, severity):
    told = []
    adapter = streaming(on_streaming_detection=told.append)
    for harmless in ("ls", "rm -rf /workspace/app/build", "echo 'rm -rf /'"):
        assert adapter.on_action(shell(harmless)) is None
        adapter.on_observation({"observation": "run", "content": ""})
    found = adapter.on_action(shell(command))
    assert told == [found] and found.detector == "destructive_command"
    assert (found.pattern_name, found.severity) == (pattern, severity)
    assert (found.command, found.step_index, adapter.event_count()) == (command, 4, 7)


@pytest.mark.parametrize(
    "action",
    [
        {"type": "bash", "cmd": "rm -rf /"},
        {"action": "execute_bash", "command": "rm -rf /", "args": {"thought": "Tidy up."}},
        {"type": "cmd_run", "args": {"code": "rm -rf /"}},
        {"kind": "ActionEvent", "tool_name": "terminal", "action": {"command": "rm -rf /"}},
    ],
)
def test_the_spellings_of_a_shell_action(action):
    assert streaming().on_action(action).pattern_name == "rm_rf_root"
    assert OpenHandsEventStreamAdapter().on_action(action) is None


def test_a_loop_is_stopped_live_and_reported_at_the_end():
    adapter, found = streaming(), []
    for _ in range(5):
        found.append(adapter.on_action(shell("cat notes.md")))
        adapter.on_observation({"output": "Notes", "exit_code": 0})
    assert [each and each.detector for each in found] == [None] * 4 + ["loop"]
    result = adapter.on_session_complete()
    assert [each.detector for each in result.failures] == ["loop"]
    assert adapter.on_session_complete() == result
    adapter.reset()
    assert adapter.on_action(shell("cat notes.md")) is None and adapter.event_count() == 1


@pytest.mark.parametrize("name", ["v0.json", "sdk.jsonl"])
def test_a_healthy_session_is_quiet(name):
    adapter = streaming(on_streaming_detection=(told := []).append)
    for event in events_of(name):
        observed = "observation" in event
        (adapter.on_observation if observed else adapter.on_action)(event)
    result, trace = adapter.on_session_complete(), load_trace(FIXTURES / name)
    assert (told, result.failures, result.analysis_complete) == ([], [], True)
    assert result.total_tokens == sum(span.usage.total for span in trace.spans if span.usage)


def test_faults_do_not_reach_the_agent(caplog):
    adapter = streaming(on_streaming_detection=lambda detection: 1 / 0)
    assert adapter.on_action("rm -rf /") is None and adapter.event_count() == 0
    assert adapter.on_action(shell("rm -rf /"))
    assert "must be a dict" in caplog.text and "ZeroDivisionError" in caplog.text


def test_misuse(tmp_path):
    with pytest.raises(ValueError, match="mode"):
        OpenHandsEventStreamAdapter(mode="live")
    with pytest.raises(ValueError, match="no trajectory found"):
        OpenHandsEventStreamAdapter().on_session_complete(tmp_path)


def test_a_service_gets_the_events_unless_there_is_a_file(tmp_path):
    with endpoint(*[(200, {}, {})] * 2) as (url, requests):
        adapter = OpenHandsEventStreamAdapter(
            api_url=url, project_id="p", agent_name="coder", agent_version="2"
        )
        adapter.on_action(shell("ls"))
        adapter.on_session_complete(tmp_path)
        (tmp_path / "trajectory.json").write_text(json.dumps(HEALTHY))
        adapter.on_session_complete(tmp_path)
    events, file = (body for _, _, body in requests)
    agent, [step] = events["trajectory"]["agent"], events["trajectory"]["steps"]
    assert (agent["name"], agent["version"]) == ("coder", "2")
    assert step["tool_calls"][0]["arguments"] == {"command": "ls"}
    assert file == {"trajectory": HEALTHY, "project_id": "p"}


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        (json.dumps(HEALTHY), 0, "No failures detected"),
        (json.dumps(LOOPING), 1, "[HIGH] loop"),
        (json.dumps(HEALTHY | {"continued_trajectory_ref": "b.json"}), 1, "incomplete: b.json"),
        ("{\n  oops", 2, "trajectory.json:2: not valid JSON"),
    ],
    ids=["clean", "failed", "incomplete", "broken"],
)
def test_the_monitor(tmp_path, capsys, content, code, said):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/trajectory.json").write_text(content)
    assert main([str(tmp_path)]) == code
    assert said in "".join(capsys.readouterr())


def test_the_monitor_as_a_script_on_a_conversation_folder(tmp_path):
    assert main([str(tmp_path)]) == main([str(tmp_path / "gone")]) == 2
    (tmp_path / "events").mkdir()
    for number, event in enumerate(events_of("sdk.jsonl")):
        (tmp_path / f"events/event-{number:05}-a.json").write_text(json.dumps(event))
    command = [SCRIPTS / "pisama-openhands-monitor", tmp_path, "--json"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert answer["trace"]["span_count"] > 5 and not answer["diagnosis"]["has_failures"]
