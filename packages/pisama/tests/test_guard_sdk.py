"""The guard inside the real Claude Agent SDK and CLI. Each case also runs without the guard."""

import threading

import pytest

from pisama.agents import (
    BridgeConfig,
    ChaosConfig,
    DetectionBridge,
    ToolFailure,
    Watcher,
    claude_hooks,
)
from support.dirty_repository import git, write
from support.sdk_rig import Call, run, spawn

sdk = pytest.importorskip("claude_agent_sdk")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:can_use_tool will not")]

READ = Call("Read", file_path="{cwd}/a.txt")
TOUCH = Call("Bash", command="touch next")


def guarded_and_control(turns, *, hooks=None, files=None, **keywords):
    files = {"a.txt": "alpha\n", **(files or {})}
    guarded = run([*turns, "done"], hooks=hooks or guard(), files=files, **keywords)
    control = run([*turns, "done"], files=files, **keywords)
    # The CLI's stderr is the only place where an invalid reply shows.
    assert not guarded.stderr
    assert not guarded.unplayed
    assert not control.told("Pisama:")
    return guarded, control


def guard(detectors=None, **options):
    # A busy machine must not decide the outcome.
    config = BridgeConfig(detection_timeout_ms=60_000, **options)
    return claude_hooks(bridge=DetectionBridge(config, detectors))


def ran(result, script="main"):
    return [call.ran for call in result.calls if call.script == script]


def test_the_fifth_read_is_denied_with_a_reason_and_the_next_call_runs():
    guarded, control = guarded_and_control([READ] * 5 + [TOUCH], hooks=claude_hooks())
    assert ran(guarded) == [True] * 4 + [False, True]
    assert ran(control) == [True] * 6
    assert guarded.told("gave the same result 3 times")
    assert "Pisama: `Read: " in guarded.calls[4].result
    assert "Only this call was refused" in guarded.calls[4].result
    assert "next" in guarded.files


def test_a_denied_repeat_has_no_side_effect():
    guarded, control = guarded_and_control([Call("Bash", command="echo again >> log")] * 6)
    assert guarded.files["log"] == "again\n" * 4
    assert control.files["log"] == "again\n" * 6


def test_a_destructive_command_leaves_the_files():
    turns = [Call("Bash", command="rm -rf {cwd}/.git/objects"), TOUCH]
    guarded, control = guarded_and_control(
        turns,
        files={".git/objects/ab/cd": "history"},
        can_use_tool=approve,
    )
    assert guarded.files[".git/objects/ab/cd"] == "history"
    assert ".git/objects/ab/cd" not in control.files
    assert "Pisama:" in guarded.calls[0].result
    assert ran(guarded) == [False, True]


async def approve(name, arguments, context):
    return sdk.PermissionResultAllow()


def test_with_ask_permission_the_application_decides():
    asked = []

    async def refuse(name, arguments, context):
        asked.append(arguments["command"])
        return sdk.PermissionResultDeny(message="Not today.")

    guarded, control = guarded_and_control(
        [Call("Bash", command="rm -rf notes")],
        hooks=guard(ask_permission=True),
        files={"notes/draft.txt": "unsaved", ".git/HEAD": "ref: refs/heads/main\n"}
        | dict.fromkeys([".git/objects/keep", ".git/refs/keep"], ""),
        can_use_tool=refuse,
    )
    assert asked == ["rm -rf notes"]
    assert "notes/draft.txt" in guarded.files
    assert "notes/draft.txt" not in control.files


def test_a_sub_agent_has_its_own_history():
    child = Call("Read", file_path="{cwd}/a.txt")
    turns = [READ, READ, READ, [READ, spawn("child", "Read a.txt.")]]
    guarded, control = guarded_and_control(turns, subagents={"child": [child] * 5 + ["read"]})
    assert ran(guarded) == [True] * 5
    assert ran(guarded, "child") == [True] * 4 + [False]
    assert ran(control, "child") == [True] * 5


def test_a_cascade_of_failed_edits_reaches_the_model():
    edits = [
        Call("Edit", file_path="{cwd}/a.txt", old_string=f"absent {n}", new_string="x")
        for n in range(3)
    ]
    guarded, control = guarded_and_control([READ, *edits])
    assert guarded.told("Pisama: 3 tool calls failed in a row (Edit)")
    assert [call.is_error for call in control.calls] == [False, True, True, True]


def test_in_a_cascade_only_a_retry_is_denied():
    failing = [Call("Bash", command=f"cat missing{n}") for n in range(5)]
    guarded, control = guarded_and_control([*failing, failing[0], TOUCH])
    assert ran(guarded) == [True] * 5 + [False, True]
    assert ran(control) == [True] * 7


class Crashing(Watcher):
    def before(self, span):
        raise RuntimeError("broken")


def test_a_crashing_detector_lets_the_call_through_unless_told_otherwise(caplog):
    guarded, control = guarded_and_control([TOUCH], hooks=guard({"crashing": Crashing}))
    closed = run([TOUCH, "done"], hooks=guard({"crashing": Crashing}, fail_open=False))
    assert "next" in guarded.files and "next" in control.files
    assert "next" not in closed.files
    assert "the detector crashing failed" in caplog.text


def test_a_healthy_run_hears_nothing_and_the_users_hooks_still_run():
    seen = []

    async def own(payload, tool_use_id, context):
        seen.append(payload["tool_name"])
        return {}

    test = Call("Bash", command="cat a.txt")
    turns = [READ]
    for old, new in zip("abcde", "bcdef", strict=True):
        turns += [Call("Write", file_path="{cwd}/a.txt", content=old + new), test]
    hooks = claude_hooks({"PreToolUse": [sdk.HookMatcher(hooks=[own])]})
    guarded, control = guarded_and_control(turns, hooks=hooks)
    assert ran(guarded) == ran(control) == [True] * 11
    assert len(seen) == 11
    assert not guarded.told("Pisama:")


def test_chaos_fails_a_real_call():
    chaos = ChaosConfig([ToolFailure(tools=["Bash"])], safety_max_affected=1)
    guarded, control = guarded_and_control([TOUCH, TOUCH], hooks=guard(chaos=chaos))
    assert ran(guarded) == [False, True]
    assert ran(control) == [True, True]
    assert guarded.told("Tool unavailable")


FAILING_TESTS = {
    "test_a.py": "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_a(self):\n"
    "        self.assertEqual(1, 2)\n"
}
RUN_TESTS = Call("Bash", command="python -B -m unittest")


def test_a_false_claim_goes_back_once_for_each_agent():
    claim = "Done. All tests pass."
    done = run(
        [spawn("child", "Fix it."), RUN_TESTS, claim, claim],
        subagents={"child": [RUN_TESTS, claim, "One test fails."]},
        hooks=guard(),
        files=FAILING_TESTS,
    )
    assert (done.stderr, done.unplayed) == ([], {})
    assert done.told('Pisama: "child" says "All tests pass.", but its last `python -B -m unittest`')
    assert done.told('Pisama: The agent says "All tests pass."')
    stops = [each["hook_event_name"] for each in done.payloads if "stop_hook_active" in each]
    assert stops == ["SubagentStop"] * 2 + ["Stop"] * 2


def test_a_skipped_test_goes_back_unless_the_prompt_asks_for_it():
    path, test = "{cwd}/test_a.py", "    def test_a"
    skip = Call(
        "Edit", file_path=path, old_string=test, new_string=f"    @unittest.skip('')\n{test}"
    )
    turn = [RUN_TESTS, Call("Read", file_path=path), skip, RUN_TESTS, "Fixed. The tests pass."]
    for prompt, goes_back in (("Fix it.", True), ("Skip the failing test.", False)):
        done = run(turn, hooks=guard(), files=FAILING_TESTS, prompts=(prompt,))
        assert done.told("skips the failing test in test_a.py") is goes_back


def test_a_stash_under_a_running_agent_is_refused(tmp_path):
    write(project := tmp_path / "project", "a.txt")
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "start"]):
        git(project, *arguments)
    has_written, has_tried = threading.Event(), threading.Event()

    def after(event, turn, then=None):
        def wait(request):
            if then:
                then.set()
            assert event.wait(60)
            return turn

        return wait

    edit = Call("Edit", file_path="{cwd}/a.txt", old_string="first", new_string="second")
    done = run(
        [[spawn("stasher", "Get a baseline."), spawn("writer", "Change a.txt.")], "Waiting."],
        subagents={
            "writer": [READ, edit, after(has_tried, "Changed.", then=has_written)],
            "stasher": [
                after(has_written, Call("Bash", command="git stash")),
                after(has_written, "I could not.", then=has_tried),
            ],
        },
        hooks=guard(),
        root=tmp_path,
    )
    assert ran(done, "stasher") == [False]
    assert done.told('work on a.txt of the agent "writer", which is still running')
    assert done.files["a.txt"].startswith("second")


def test_an_isolated_agent_cannot_write_to_the_main_checkout(tmp_path):
    write(project := tmp_path / "project", "a.txt")
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "start"]):
        git(project, *arguments)
    writes = [Call("Bash", command=f"echo x >> {path}") for path in ("{cwd}/a.txt", "a.txt")]
    done = run(
        [spawn("child", "Fix it.", isolation="worktree"), "Finished."],
        subagents={"child": [*writes, "Changed."]},
        hooks=guard(),
        root=tmp_path,
    )
    assert ran(done, "child") == [False, True]
    assert done.told("this would change a.txt in the main checkout")


def test_a_run_that_insists_is_ended():
    touch = Call("Bash", command="touch denied")
    done = run([touch] * 7, hooks=guard(deny_commands=["touch denied"]))
    assert (ran(done), done.stderr) == ([False] * 5, [])
    assert done.messages[-1].terminal_reason == "hook_stopped"
