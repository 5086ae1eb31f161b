"""Compactions and Stop hooks that come round with no progress, and waits that never end."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Span, SpanKind, analyze
from support.spans import call, run, says, user

RULES = ["compaction_loop", "stop_hook_loop", "endless_wait"]
IN_BACKGROUND = (
    "Command running in background with ID: b7x1job. Output is being written to: b.output"
)


def found(log):
    result = analyze(log, RULES)
    assert not result.has_detector_errors
    return [(issue.type, issue.severity) for issue in result.issues + result.advice]


def laps(count, *makers):
    return run(*(make(number) for number in range(count) for make in makers))


def compaction(_):
    return Span(name="compaction")


def feedback(_):
    return Span(name="sent_back", kind=SpanKind.HOOK, output_data={"value": "Not done yet."})


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (laps(2, compaction), None),
        (laps(3, compaction), 50),
        (laps(5, lambda n: call("Read", "long", file_path="a.log"), compaction), 70),
        (laps(5, lambda n: call("Read", "long", file_path=f"{n}.log"), compaction), None),
        (laps(5, lambda n: call("Bash", f"{n} left", command="make"), compaction), None),
        (laps(5, lambda n: call("Bash", "busy", command="sleep 60; cat s"), compaction), None),
        (laps(5, lambda n: user("Go on."), compaction), None),
    ],
)
def test_compactions(log, expected):
    assert found(log) == ([("compaction_loop", expected)] if expected else [])


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (laps(2, feedback, lambda n: says("I cannot.")), None),
        (laps(3, feedback, lambda n: says(f"Still waiting ({n}).")), 45),
        (laps(6, feedback, lambda n: says("The results are missing. " * 20)), 65),
        (
            laps(
                6,
                feedback,
                lambda n: call("Bash", "clean", command="git status"),
                lambda n: says("Done."),
            ),
            65,
        ),
        (
            laps(6, feedback, lambda n: call("Edit", file_path=f"{n}.py"), lambda n: says("Done.")),
            None,
        ),
        (laps(6, feedback, lambda n: says(f"{n} " * 400)), None),
        (laps(1, feedback, feedback, feedback, lambda n: says("Done.")), None),
    ],
)
def test_stop_hooks(log, expected):
    assert found(log) == ([("stop_hook_loop", expected)] if expected else [])


def openhands(source, text):
    message = {"role": "user", "content": [{"type": "text", "text": text}]}
    return {"kind": "MessageEvent", "source": source, "llm_message": message}


def codex(role, text):
    content = [{"type": "input_text", "text": text}]
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": content},
    }


def claude_code(role, text, **more):
    return {"type": role, "sessionId": "s", "message": {"role": role, "content": text}, **more}


ATIF_COMPACTION = {
    "source": "system",
    "message": "",
    "extra": {"context_management": {"type": "compaction"}},
}
FORMATS = [
    (
        openhands("user", "Go."),
        [{"kind": "Condensation", "source": "environment"}],
        "compaction_loop",
    ),
    (
        {"action": "message", "source": "user", "args": {"content": "Go."}},
        [{"action": "condensation", "source": "agent", "args": {}}],
        "compaction_loop",
    ),
    (codex("user", "Go."), [{"type": "compacted", "payload": {}}], "compaction_loop"),
    (
        claude_code("user", "Go."),
        [claude_code("user", "So far", isCompactSummary=True)],
        "compaction_loop",
    ),
    (
        openhands("user", "Go."),
        [openhands("environment", "[Stop hook feedback] More."), openhands("agent", "No.")],
        "stop_hook_loop",
    ),
    (
        codex("user", "Go."),
        [
            codex("user", '<hook_prompt hook_run_id="1">More.</hook_prompt>'),
            codex("assistant", "No."),
        ],
        "stop_hook_loop",
    ),
    (
        claude_code("user", "Go."),
        [
            claude_code("user", "Stop hook feedback:\nMore.", isMeta=True),
            claude_code("assistant", "No."),
        ],
        "stop_hook_loop",
    ),
]


@pytest.mark.parametrize(("prompt", "lap", "kind"), FORMATS)
def test_each_format_gives_the_facts(prompt, lap, kind, tmp_path):
    records = [record | {"uuid": f"u{n}"} for n, record in enumerate([prompt, *lap * 5])]
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert [name for name, _ in found(path)] == [kind]


def test_atif_gives_compactions():
    steps = [{"source": "user", "message": "Go."}, *[ATIF_COMPACTION] * 5]
    log = {"schema_version": "ATIF-v1.7", "agent": {"name": "a", "version": "1"}}
    log["steps"] = [step | {"step_id": number} for number, step in enumerate(steps, 1)]
    assert found(log) == [("compaction_loop", 70)]


def wait(command, output=IN_BACKGROUND, status="ok", cwd="/home/dev/shop", **more):
    span = call("Bash", output, status, command=command, **more)
    span.cwd = cwd
    return span


SELF_MATCH = "while pgrep -f 'npm test' >/dev/null; do sleep 3; done"


@pytest.mark.parametrize(
    "span",
    [
        wait("until [ -f done ] && false; do :; done; cat log"),
        wait(
            "while [ ! -f done ] || true; do sleep 1; done", "Command timed out after 2m", "error"
        ),
        wait("cd a && while true; do grep -q done log && echo ready; sleep 5; done"),
        wait(SELF_MATCH),
        wait("until grep -q passed log && ! pgrep -f pytest; do sleep 3; done"),
        wait("while ps aux | grep -q webpack; do sleep 1; done", "", "timeout", cwd="/Users/dev"),
    ],
)
def test_a_wait_that_cannot_end(span):
    assert found(run(span)) == [("endless_wait", 50)]


ENDED = Span(kind=SpanKind.MESSAGE, attributes={"task": "b7x1job", "status": "completed"})
CAN_END = {
    "a real condition": [wait("until curl -s localhost; do sleep 1; done")],
    "a break": [wait("while true; do test -f done && break; sleep 1; done")],
    "a time limit": [wait("timeout 60 sh -c 'while true; do date; done'")],
    "a watcher": [wait("while true; do make; sleep 9; done", run_in_background=True)],
    "a loop behind an ampersand": [wait("while :; do date; done & npm test")],
    "a loop in a file": [wait("cat > w.sh <<'EOF'\nwhile true; do date; done\nEOF")],
    "a pattern that misses itself": [wait("while pgrep -f '[n]pm test'; do sleep 3; done")],
    "a search by name": [wait("while pgrep node; do sleep 3; done")],
    "a grep that leaves itself out": [wait("while ps aux | grep x | grep -v grep; do :; done")],
    "a wait for a start": [wait("until pgrep -f server; do sleep 1; done")],
    "macOS": [wait(SELF_MATCH, cwd="/Users/dev/shop")],
    "it ended": [wait(SELF_MATCH, "done")],
    "it ended in the background": [wait(SELF_MATCH), ENDED],
    "it was refused": [wait(SELF_MATCH, "No.", "blocked")],
}


@pytest.mark.parametrize("name", CAN_END)
def test_a_wait_that_can_end(name):
    assert found(run(*CAN_END[name])) == []


WORDS = [*"while until do done true false ! && || | ; & ( ) { } pgrep -f x #".split(), "\n"]  # noqa: SIM905


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join))
def test_any_condition_can_be_judged(condition):
    assert len(found(run(wait(f"while {condition}; do sleep 1; done")))) <= 1
