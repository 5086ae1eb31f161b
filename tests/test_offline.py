"""Every command and public function works with the network shut, which conftest.py sees to."""

import asyncio
import inspect
import json
import subprocess
import sys

import pytest

import pisama
import pisama.agents
import pisama_detectors
from support.commands import DEMO, ROOT, SCRIPTS
from support.langgraphs import build, logs

TRAJECTORY = ROOT / "examples" / "trajectory.json"
COMMANDS = [
    "pisama analyze {trajectory} --html report.html --fail-on never",
    "pisama check {trajectory.parent} --junit report.xml --fail-on never",
    "pisama detectors",
    "pisama explain loop",
    "pisama convert {trajectory} --to atif",
    "pisama scrub {trajectory} --out copy.json",
    "pisama guard test ls",
    "pisama-cc insights {demo} --html report.html",
    "pisama-cc analyze {demo} --html report.html --fail-on never",
    "pisama-cc sessions {demo}",
    "pisama-cc show {demo}/demo.jsonl:3",
    "pisama-cc demo",
    "pisama-cc detectors",
    "pisama-cc explain lost_result",
]
# These listen or fetch by design. Their own tests use loopback; `nli` has a nox session.
ELSEWHERE = {"pisama nli", "pisama serve", "pisama tokenizer"}

TEXT = "Deploy the billing service to staging and report its status."
TEXTS = """agent_id agent_output context description fix internal_state output persona_description
    receiver_response sender_message system_prompt task task_description task_specification text
    tool_use_id user_intent""".split()  # noqa: SIM905
STATE = {"token_count": 100, "state_delta": {"output": TEXT}}
ARGUMENTS = dict.fromkeys(TEXTS, TEXT) | {
    **dict.fromkeys(("input_data", "paths", "source", "sources", "src"), TRAJECTORY),
    **dict.fromkeys(("data", "prev_state", "current_state"), STATE),
    "decomposition": [TEXT],
    "subtasks": [TEXT],
    **dict.fromkeys(("input_tokens", "output_tokens"), 100),
    **dict.fromkeys(("builder", "callback"), print),
    "detection_type": "loop",
    "dst": "copy.json",
    "messages": [{"sender": "a", "receiver": "b", "content": TEXT}],
    "metrics": [3, 2, 1],
    "model": "gpt-4o",
    "nodes": [{"id": "a", "name": "a", "node_type": "start", "incoming": [], "outgoing": []}],
    "span": pisama.Span(),
    "states": [STATE] * 3,
    "trace_data": {"context": TEXT, "output": TEXT, "text": TEXT},
    "trace_events": [{"type": "tool_call", "name": "Bash", "args": {"command": "ls"}}],
}
CALL = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "git clean -fd"}}
PARTICULAR = {
    "check": {"context": {"task": TEXT, "sources": [TEXT]}},
    "pisama_check_handler": {"input_data": {"output": TEXT, "context": {"sources": [TEXT]}}},
    "pre_tool_use_hook": {"input_data": CALL, "auto_heal": True},
    "post_tool_use_hook": {"input_data": CALL},
    "register_clarification_builder": {"detection_type": "mine"},
}
EXPORTS = {
    "dify": ROOT / "examples" / "dify-run.sse",
    "n8n": ROOT / "examples" / "n8n-execution.json",
    "openclaw": ROOT / "examples" / "openclaw-session.jsonl",
    "langgraph": ROOT / "packages/pisama-detectors/tests/fixtures/langgraph/recording.json",
}
FUNCTIONS = {
    name: function
    for module in (pisama, pisama.agents, pisama_detectors)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
}


def test_an_attempt_to_reach_out_would_be_refused_and_noticed(tmp_path, monkeypatch):
    monkeypatch.setenv("NETWORK_ATTEMPTS", str(log := tmp_path / "attempts"))
    script = "import sys; sys.audit('socket.getaddrinfo', 'host.invalid', 80, 0, 0, 0)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ("the network is shut" in done.stderr, log.read_text()) == (True, "host.invalid\n")


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command.split()[:2]))
def test_command(command, tmp_path):
    program, *arguments = (w.format(trajectory=TRAJECTORY, demo=DEMO) for w in command.split())
    assert subprocess.check_output([SCRIPTS / program, *arguments], cwd=tmp_path)


@pytest.mark.slow
def test_the_openhands_monitor():
    done = subprocess.run(
        [SCRIPTS / "pisama-openhands-monitor", TRAJECTORY.parent, "--json"], capture_output=True
    )
    assert (done.returncode, bool(json.loads(done.stdout))) == (1, True)


@pytest.mark.parametrize("program", ["pisama", "pisama-cc"])
def test_no_command_is_left_out(program):
    usage = subprocess.check_output([SCRIPTS / program, "--help"], text=True)
    listed = {f"{program} {line.split()[0]}" for line in usage.split("Commands:\n")[1].splitlines()}
    assert listed <= {" ".join(command.split()[:2]) for command in COMMANDS} | ELSEWHERE


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "1")
    monkeypatch.setenv("PISAMA_API_KEY", "a key alone names no endpoint")
    compile, state = build(logs("a", "b"), [("a", "b")])
    known = ARGUMENTS | {"graph": compile(), "input": state}
    known["trace"] = EXPORTS.get(name.removeprefix("detect_").partition("_")[0])
    required = {
        each.name: known.get(each.name)
        for each in inspect.signature(FUNCTIONS[name]).parameters.values()
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD
    }
    result = FUNCTIONS[name](**required | PARTICULAR.get(name, {}))
    result = asyncio.run(result) if inspect.iscoroutine(result) else result
    result = list(result) if inspect.isgenerator(result) else result
    pisama.agents.clear_indication_callbacks()
    assert getattr(result, "assessment", None) != "error"
    assert not (isinstance(result, dict) and result.get("error"))
