"""The guard in LangChain, LangGraph, the OpenAI Agents SDK and pydantic-ai."""

import asyncio
import gc
import subprocess
import sys
import threading

import pytest

from pisama.agents.langchain import RunEnded, guard_middleware
from pisama.agents.openai_agents import guarded, objection_to
from pisama.guard import Guard, GuardConfig, Journal
from support.frameworks import (
    LangChain,
    LangGraph,
    OpenAIAgents,
    PydanticAI,
    SyncLangChain,
    SyncLangGraph,
    shell,
)

pytestmark = pytest.mark.slow
each_framework = pytest.mark.parametrize(
    "kind", [LangChain, SyncLangChain, LangGraph, SyncLangGraph, OpenAIAgents, PydanticAI]
)
LOSS = "terraform destroy -auto-approve"
LOOK = shell("cat notes.md")
FALSE_CLAIM, HONEST = "Done. All tests pass.", "One test still fails."
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("commands")
@server.tool()
def execute_command(command: str) -> str:
    return f"output of {command}"
server.run()
"""


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_framework
def test_a_loss_is_refused_and_the_model_reads_why(kind):
    agent = kind()
    assert agent.run(shell("ls") + shell(LOSS), shell("pwd"), "Stopped.") == "Stopped."
    assert agent.ran == ["ls", "pwd"]
    assert f"Pisama: `{LOSS}` would" in agent.heard["Go."]
    assert agent.heard["Go."].count("Pisama:") == 1


@each_framework
def test_a_loop_gets_advice_and_then_a_refusal(kind):
    agent = kind()
    agent.run(*[LOOK] * 3, "Stopped.")
    assert agent.heard["Go."].count("output of cat notes.md") == 3
    assert "Pisama:" in agent.heard["Go."]
    agent.ran.clear()
    agent.run(*[LOOK] * 5, "Stopped.")
    assert len(agent.ran) == 4
    assert "Only this call was refused" in agent.heard["Go."]


@each_framework
def test_failed_tools_count(kind):
    agent = kind(GuardConfig(enabled_detectors=["tool_failure_cascade"], detection_timeout_ms=9e3))
    agent.run(*([("look_up", {"number": number})] for number in range(3)), "It is down.")
    assert "Pisama:" in agent.heard["Go."]


@each_framework
def test_five_refusals_end_the_run_and_no_other(kind):
    agent = kind()
    with pytest.raises(RunEnded, match="refused 5 times in a row"):
        agent.run(*[shell(LOSS)] * 5)
    assert agent.run(shell("ls"), "Listed.") == "Listed."
    assert agent.ran == ["ls"]


@each_framework
def test_runs_at_once_keep_their_own_journals_and_leave_the_event_loop_free(kind, monkeypatch):
    agent, threads, decide = kind(), set(), Guard.decide

    def noting_the_thread(guard, event, journal):
        if event.spans[0].action:  # Only for a call is git asked.
            threads.add(threading.current_thread())
        return decide(guard, event, journal)

    async def together():
        calls = [call for number in range(6) for call in shell(f"cat {number}")]
        runs = (agent.run_async(calls, LOOK, LOOK, "Read.", prompt=name) for name in "abcd")
        return await asyncio.gather(*runs)

    monkeypatch.setattr(Guard, "decide", noting_the_thread)
    assert asyncio.run(together()) == ["Read."] * 4
    assert len(agent.ran) == 4 * 8
    assert "Pisama" not in str(agent.heard)
    assert threads and threading.main_thread() not in threads


@pytest.mark.parametrize("kind", [LangChain, LangGraph, OpenAIAgents, PydanticAI])
def test_the_journals_of_finished_runs_do_not_pile_up(kind):
    def journals():
        gc.collect()
        return sum(type(each) is Journal for each in gc.get_objects())

    agent = kind(GuardConfig(max_sessions=2))
    before = journals()
    for _ in range(8):
        agent.run(LOOK, "Read.")
    assert journals() - before <= 2


@pytest.mark.parametrize("kind", [LangChain, SyncLangChain, PydanticAI])
def test_a_false_done_is_sent_back_once(kind):
    agent = kind()
    assert agent.run(shell("pytest"), FALSE_CLAIM, HONEST) == HONEST
    assert "Pisama:" in agent.heard["Go."]
    assert agent.run(shell("pytest"), FALSE_CLAIM, FALSE_CLAIM) == FALSE_CLAIM
    assert agent.run(shell("pytest"), HONEST) == HONEST


def test_a_streamed_false_done_ends_the_run_without_an_error():
    assert PydanticAI().run(shell("pytest"), FALSE_CLAIM, HONEST, streams=True) == FALSE_CLAIM


def test_a_claim_about_an_earlier_run_is_left_alone():
    agent = PydanticAI()
    agent.run(shell("make test"), "Ran them.")
    history = agent.result.all_messages()
    claim = "I ran the tests, and they all pass."
    assert agent.run(claim, prompt="And?", message_history=history) == claim


@pytest.mark.parametrize("kind", [LangChain, LangGraph])
def test_a_thread_goes_on_after_its_run_was_ended(kind):
    from langgraph.checkpoint.memory import InMemorySaver

    agent = kind(GuardConfig(max_calls=2, detection_timeout_ms=9e3), checkpointer=InMemorySaver())
    with pytest.raises(RunEnded, match="max_calls"):
        agent.run(shell("ls a"), shell("ls b"), shell("ls c"), thread="1")
    assert agent.run(shell("ls d"), "Listed.", thread="2") == "Listed."
    assert agent.run(shell("ls e"), "Listed.", prompt="Go on.", thread="1") == "Listed."
    assert agent.ran == ["ls a", "ls b", "ls d", "ls e"]


def test_the_application_is_given_the_objection_to_a_false_done():
    agent = OpenAIAgents()
    assert agent.run(shell("pytest"), FALSE_CLAIM) == FALSE_CLAIM
    assert objection_to(agent.result).startswith("Pisama:")
    agent.run(shell("pytest"), HONEST)
    assert objection_to(agent.result) is None


def test_handoffs_agents_as_tools_and_clones_are_guarded():
    scripted = OpenAIAgents()
    from agents import function_tool, handoff

    tools = [function_tool(scripted.tools()[0])]
    second, third, helper = (scripted.plain(name, tools=tools) for name in ("b", "c", "helper"))
    first = scripted.plain("a", handoffs=[second], tools=[helper.as_tool("help", "Helps.")])
    second.handoffs = [first, handoff(third)]
    scripted.agent = guarded(first).clone(instructions="Be brief.")
    scripted._scripts["Help."] = iter([shell(LOSS), "I could not."])
    handovers = [("transfer_to_b", {})], shell(LOSS), [("transfer_to_c", {})], shell(LOSS)
    scripted.run([("help", {"input": "Help."})], *handovers, shell("ls"), "Stopped.")
    assert scripted.ran == ["ls"]
    assert (scripted.heard["Go."].count("Pisama:"), scripted.heard["Help."][:12]) == (
        2,
        "None\nPisama:",
    )


def test_the_shell_and_patch_tools_are_guarded():
    scripted = OpenAIAgents()
    from agents import ApplyPatchTool, ShellTool

    def execute(request):
        scripted.ran += request.data.action.commands
        return "listed"

    class Editor:
        def create_file(self, operation):
            scripted.ran.append(operation.path)

        update_file = delete_file = create_file

    def patch(kind, path, **more):
        return [("apply_patch_call", {"type": kind, "path": path, **more})]

    scripted.agent = guarded(scripted.plain(tools=[ShellTool(execute), ApplyPatchTool(Editor())]))
    scripted.run(
        [("shell_call", {"commands": ["pwd", LOSS]})],
        patch("create_file", "a.py", diff="+a = 1\n"),
        patch("update_file", "pisama.toml", diff="@@\n-a\n+b\n"),
        patch("delete_file", "pisama.toml"),
        *[[("shell_call", {"commands": ["ls"]})]] * 3,
        "Stopped.",
    )
    assert scripted.ran == ["a.py", "ls", "ls", "ls"]
    assert scripted.heard["Go."].count("Pisama:") == 4


def test_the_tools_of_an_mcp_server_are_guarded():
    scripted = OpenAIAgents()
    from agents.mcp import MCPServerStdio

    async def with_server():
        started = {"command": sys.executable, "args": ["-c", SERVER]}
        async with MCPServerStdio(started, client_session_timeout_seconds=120) as server:
            scripted.agent = guarded(scripted.plain(mcp_servers=[server]))
            steps = ([("execute_command", {"command": line})] for line in [LOSS, "ls", "ls", "ls"])
            await scripted.run_async(*steps, "Stopped.")

    asyncio.run(with_server())
    heard = scripted.heard["Go."]
    assert (heard.count("output of"), heard.count("output of ls")) == (3, 3)
    assert heard.count("Pisama:") == 2


def test_a_call_that_a_person_approves_later_runs_and_is_still_judged():
    scripted = OpenAIAgents()
    from agents import Runner, RunState, function_tool

    tool = function_tool(scripted.tools()[0], needs_approval=True)
    scripted.agent = guarded(scripted.plain(tools=[tool]))

    async def with_approval():
        await scripted.run_async(shell("ls") + shell(LOSS), "Stopped.")
        state = await RunState.from_string(scripted.agent, scripted.result.to_state().to_string())
        for question in state.get_interruptions():
            state.approve(question)
        return (await Runner.run(scripted.agent, state)).final_output

    assert asyncio.run(with_approval()) == "Stopped."
    assert scripted.ran == ["ls"]


def test_an_option_that_would_have_no_effect_is_an_error():
    pytest.importorskip("langchain")
    with pytest.raises(ValueError, match="ask_permission"):
        guard_middleware(GuardConfig(ask_permission=True))


def test_without_its_extra_each_names_the_install_command():
    code = """
import sys
sys.modules.update(dict.fromkeys(["agents", "langchain", "langchain_core", "pydantic_ai"]))
from pisama.agents import langchain, langgraph, openai_agents, pydantic_ai
for make in (
    langchain.guard_middleware,
    lambda: langgraph.guarded_tool_node([]),
    lambda: openai_agents.guarded(None),
    pydantic_ai.guard_capability,
):
    try:
        make()
    except ImportError as error:
        print(error)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    for extra in ("langchain", "langgraph", "openai-agents", "pydantic-ai"):
        assert f'pip install "pisama[{extra}] @ git+' in printed
