"""One guarded agent in each framework, on the real library, with a model that follows a script.

A script's step is a reply, or a list of calls as pairs of a name and arguments. No tool runs a
command: each only notes that it was called.
"""

import asyncio
import json
import uuid
from collections import defaultdict

import pytest

FAILED_TESTS = "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed, 3 passed in 0.1s"


def shell(command):
    return [("run_shell", {"command": command})]


class Scripted:
    """A prompt chooses the script. `heard` has all that the model last saw after that prompt."""

    needs = ""

    def __init__(self, *config, **options):
        pytest.importorskip(self.needs)
        self.ran, self.heard = [], defaultdict(str)
        self._scripts = {}
        self.agent = self.build(*config, **options)

    def run(self, *script, prompt="Go.", **options):
        return asyncio.run(self.run_async(*script, prompt=prompt, **options))

    async def run_async(self, *script, prompt="Go.", **options):
        self._scripts[prompt] = iter(script)
        return await self.start(prompt, **options)

    def next_step(self, texts):
        prompt = next(text for text in reversed(texts) if text in self._scripts)
        self.heard[prompt] = "\n".join(texts[len(texts) - texts[::-1].index(prompt) :])
        return next(self._scripts[prompt])

    def tools(self, failure=RuntimeError):
        def run_shell(command: str) -> str:
            """Run a command."""
            self.ran.append(command)
            return FAILED_TESTS if command == "pytest" else f"output of {command}"

        def look_up(number: int) -> str:
            """Ask a service that is down."""
            self.ran.append(number)
            raise failure("the service is down")

        return [run_shell, look_up]


class LangChain(Scripted):
    needs = "langchain"

    def build(self, *config, checkpointer=None, **options):
        from langchain.agents import create_agent

        from pisama.agents.langchain import guard_middleware

        middleware = [guard_middleware(*config, **options)]
        return create_agent(
            self.model(), self.own_tools(), middleware=middleware, checkpointer=checkpointer
        )

    def own_tools(self):
        from langchain_core.tools import StructuredTool, ToolException

        tools = self.tools(ToolException)
        return [StructuredTool.from_function(each, handle_tool_error=True) for each in tools]

    def model(self):
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult

        next_step = self.next_step

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *others, **options):
                step = next_step([str(message.content) for message in messages])
                if isinstance(step, str):
                    reply = AIMessage(step)
                else:
                    calls = [{"name": n, "args": a, "id": uuid.uuid4().hex} for n, a in step]
                    reply = AIMessage("", tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=reply)])

        return Model()

    async def start(self, prompt, thread=None):
        settings = {"recursion_limit": 99, "configurable": {"thread_id": thread} if thread else {}}
        return (await self.invoke({"messages": [("user", prompt)]}, settings))["messages"][-1].text

    async def invoke(self, *arguments):
        return await self.agent.ainvoke(*arguments)


class SyncLangChain(LangChain):
    async def invoke(self, *arguments):
        return await asyncio.to_thread(self.agent.invoke, *arguments)


class LangGraph(LangChain):
    needs = "langgraph"

    def build(self, *config, checkpointer=None, **options):
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import tools_condition

        from pisama.agents.langgraph import guarded_tool_node

        model, graph = self.model(), StateGraph(MessagesState)
        tools = guarded_tool_node(self.own_tools(), *config, handle_tool_errors=True, **options)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", tools)
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", tools_condition)
        return graph.compile(checkpointer)


class SyncLangGraph(LangGraph, SyncLangChain):
    pass


class PydanticAI(Scripted):
    needs = "pydantic_ai"

    def build(self, *config, **options):
        from pydantic_ai import Agent, ModelResponse, ModelRetry, TextPart, ToolCallPart
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        from pisama.agents.pydantic_ai import guard_capability

        def step_after(messages):
            parts = [part for message in messages for part in message.parts]
            return self.next_step([str(getattr(part, "content", "")) for part in parts])

        def respond(messages, info):
            if isinstance(step := step_after(messages), str):
                return ModelResponse([TextPart(step)])
            return ModelResponse([ToolCallPart(*call) for call in step])

        async def stream(messages, info):
            if isinstance(step := step_after(messages), str):
                yield step
            else:
                yield {at: DeltaToolCall(n, json.dumps(a)) for at, (n, a) in enumerate(step)}

        model = FunctionModel(respond, stream_function=stream)
        guard = guard_capability(*config, **options)
        return Agent(model, tools=self.tools(ModelRetry), retries=20, capabilities=[guard])

    async def start(self, prompt, streams=False, **options):
        if not streams:
            self.result = await self.agent.run(prompt, **options)
            return self.result.output
        async with self.agent.run_stream(prompt) as result:
            return await result.get_output()


class OpenAIAgents(Scripted):
    needs = "agents"

    def build(self, *config, **options):
        from agents import function_tool

        from pisama.agents.openai_agents import guarded

        run_shell, look_up = self.tools()
        in_own_words = function_tool(look_up, failure_error_function=lambda *_: "Sorry.")
        return guarded(
            self.plain(tools=[function_tool(run_shell), in_own_words]), *config, **options
        )

    def plain(self, name="agent", **options):
        from agents import Agent, Model, ModelResponse, Usage, set_tracing_disabled
        from openai.types import responses

        set_tracing_disabled(True)
        next_step = self.next_step

        def item(name, arguments):
            own = {"id": uuid.uuid4().hex, "call_id": uuid.uuid4().hex, "status": "completed"}
            if name == "shell_call":
                return responses.ResponseFunctionShellToolCall(type=name, action=arguments, **own)
            if name == "apply_patch_call":
                return responses.ResponseApplyPatchToolCall(type=name, operation=arguments, **own)
            return responses.ResponseFunctionToolCall(
                type="function_call", name=name, arguments=json.dumps(arguments), **own
            )

        class ScriptedModel(Model):
            async def get_response(self, system_instructions, input, *others, **options):
                step = next_step([str(each.get("content") or each.get("output")) for each in input])
                if not isinstance(step, str):
                    return ModelResponse([item(*call) for call in step], Usage(requests=1), None)
                text = responses.ResponseOutputText(type="output_text", text=step, annotations=[])
                reply = responses.ResponseOutputMessage(
                    id="reply", type="message", role="assistant", status="completed", content=[text]
                )
                return ModelResponse([reply], Usage(requests=1), None)

            def stream_response(self, *arguments, **options):
                raise NotImplementedError

        return Agent(name, model=ScriptedModel(), **options)

    async def start(self, prompt):
        from agents import Runner

        self.result = await Runner.run(self.agent, prompt, max_turns=40)
        return self.result.final_output
