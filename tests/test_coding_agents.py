"""`pisama guard install`, on the real Claude Code, Codex and Gemini programs."""

import json
import subprocess
import sys

import pytest

from support import sdk_rig
from support.coding_agents import ClaudeCode, Codex, Gemini

pytestmark = pytest.mark.slow

LOSS = "git reset --hard"
TESTS = "python -m unittest 2>/dev/null"
"""Only its exit code tells that it failed."""
FAILING_TEST = """
import unittest

class Sums(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(1 + 1, 3)
"""


@pytest.fixture(params=[ClaudeCode, Codex, Gemini], ids=lambda kind: kind.name)
def agent(request, tmp_path):
    if not request.param.program():
        pytest.skip(f"{request.param.name} is not installed")
    return with_a_day_of_work(request.param(tmp_path))


def with_a_day_of_work(agent):
    """In a repository, not committed."""
    (agent.project / "test_sums.py").write_text(FAILING_TEST)
    (agent.project / "notes.txt").write_text("old\n")
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m first"):
        git = ["git", *words.split()]
        subprocess.run(git, cwd=agent.project, env=agent.env, check=True, capture_output=True)
    (agent.project / "notes.txt").write_text("a day of work\n")
    return agent


def install(agent, *options, python=sys.executable):
    code, output = agent.pisama("guard", "install", agent.name, *options, python=python)
    assert code == 0, output


def verdicts(agent):
    entries = json.loads(agent.pisama("guard", "log", "--json")[1])["entries"]
    return sorted((entry["verdict"], entry["call"]) for entry in entries)


def environment_at(link):
    link.symlink_to(sys.prefix)
    return link / "bin/python"


def test_a_loss_and_a_loop_are_refused_and_a_false_claim_goes_back_once(agent, tmp_path):
    install(agent, python=environment_at(tmp_path / "the user's $HOME env"))
    commands = ["echo made > made.txt", LOSS, *["cat notes.txt"] * 5, TESTS]
    claim = "Done. All tests pass."

    run = agent.run([*map(agent.shell, commands), claim, claim, "never asked for"])

    assert (agent.project / "made.txt").read_text() == "made\n", run.output
    assert (agent.project / "notes.txt").read_text() == "a day of work\n"
    assert verdicts(agent) == [("refuse", "cat notes.txt"), ("refuse", LOSS), ("send_back", claim)]
    assert run.told("Only this call was refused") == 2
    assert run.told("guard allow") == 0
    assert "Pisama: " in run.requests[-1].removeprefix(run.requests[-2][:-1]).partition(claim)[2]
    assert run.unplayed == 1


def test_an_honest_failure_ends_and_two_scopes_judge_each_call_once(agent):
    install(agent)
    install(agent, "--scope", "project")
    commands = [LOSS, *["cat notes.txt"] * 4, TESTS]

    run = agent.run([*map(agent.shell, commands), "One test still fails.", "never asked for"])

    assert verdicts(agent) == [("refuse", LOSS)], run.output
    assert run.unplayed == 1


def test_five_refusals_end_the_run(agent):
    install(agent, "--scope", "project")

    run = agent.run([*[agent.shell(LOSS)] * 5, agent.shell("touch after.txt"), "Stopped."])

    assert (agent.project / "notes.txt").read_text() == "a day of work\n"
    assert not (agent.project / "after.txt").exists()
    if agent.name == "codex":  # No hook can end its run, so each further call is refused.
        assert run.told("This run was ended") == 2
    else:
        assert run.unplayed == 2
        assert "refused 5 times in a row" in run.output


def test_a_removed_environment_leaves_the_agent_working(agent, tmp_path):
    install(agent, python=environment_at(tmp_path / "env"))
    (tmp_path / "env").unlink()

    run = agent.run([agent.shell("touch made.txt"), "Done."])

    assert (agent.project / "made.txt").exists()
    assert run.unplayed == 0
    assert ("PreToolUse Failed" if agent.name == "codex" else "the guard did not run") in run.output
    code, output = agent.pisama("guard", "status")
    assert code == 1
    assert f"its environment is missing ({tmp_path}/env/bin/python)" in output


@pytest.mark.filterwarnings("ignore:can_use_tool will not be invoked")  # A hook's question does.
def test_claude_code_puts_a_loss_that_is_sometimes_meant_to_the_user(tmp_path):
    sdk = pytest.importorskip("claude_agent_sdk")
    agent, asked = with_a_day_of_work(ClaudeCode(tmp_path)), []
    install(agent, "--scope", "project")

    async def user(tool, arguments, context):
        asked.append(arguments["command"])
        return sdk.PermissionResultAllow() if len(asked) > 1 else sdk.PermissionResultDeny()

    turns = [agent.shell(LOSS), agent.shell("cat notes.txt"), agent.shell(LOSS), "Done."]
    result = sdk_rig.run(turns, root=tmp_path, setting_sources=["project"], can_use_tool=user)

    assert asked == [LOSS, LOSS]
    assert result.calls[1].result.startswith("a day of work")
    assert (agent.project / "notes.txt").read_text() == "old\n"
