"""Copies of the OpenAI Agents SDK's tools that put each call to the guard."""

import asyncio
import inspect
import json
import shlex
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    default_tool_error_function,
)
from agents.tool import (
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)

from pisama._model import SpanStatus, text_of
from pisama._text.patches import changes_in
from pisama.agents._frameworks.base import Call, Outcome, Run

_NAME = "pisama"


def guarded_tool(tool: Tool, run: Run) -> Tool:
    """A tool that OpenAI runs itself, such as its web search, stays as it is."""
    if isinstance(tool, FunctionTool):
        return _FunctionCalls(run).guarded(tool)
    if isinstance(tool, ShellTool) and tool.executor:
        return replace(tool, executor=_shell(tool.executor, run))
    if isinstance(tool, LocalShellTool):
        return replace(tool, executor=_with_text(tool.executor, run, "shell", _local_shell_input))
    if isinstance(tool, CustomTool):
        invoke = _with_text(tool.on_invoke_tool, run, tool.name, lambda _, text: {"input": text})
        return replace(tool, on_invoke_tool=invoke)
    if isinstance(tool, ApplyPatchTool):
        return replace(tool, editor=_Editor(tool.editor, run))
    return tool


async def _called(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


class _FunctionCalls:
    """Function tools and those of MCP servers have guardrails. Ours come after the user's."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._open: dict[str, Call] = {}
        self._failed: set[str] = set()

    def guarded(self, tool: FunctionTool) -> FunctionTool:
        tool = copy(tool)
        before: ToolInputGuardrail[Any] = ToolInputGuardrail(self._before, _NAME)
        after: ToolOutputGuardrail[Any] = ToolOutputGuardrail(self._after, _NAME)
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), before]
        tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), after]

        # The SDK turns an exception into text. Its own is known by its words, the user's is not.
        in_words = resolve_function_tool_failure_error_function(tool)
        if in_words and in_words is not default_tool_error_function:

            def note_failure(context: Any, error: Exception) -> Any:
                self._failed.add(getattr(context, "tool_call_id", ""))
                return in_words(context, error)

            set_function_tool_failure_error_function(tool, note_failure)
        return tool

    async def _before(self, data: Any) -> ToolGuardrailFunctionOutput:
        context = data.context
        try:
            arguments = json.loads(context.tool_arguments or "{}")
        except ValueError:
            arguments = context.tool_arguments
        call = await asyncio.to_thread(self._run.begin, context.tool_name, arguments)
        if call.refusal:
            return ToolGuardrailFunctionOutput.reject_content(call.refusal, call.refusal)
        self._open[context.tool_call_id] = call
        return ToolGuardrailFunctionOutput.allow()

    async def _after(self, data: Any) -> ToolGuardrailFunctionOutput:
        call_id, output = data.context.tool_call_id, data.output
        if (call := self._open.pop(call_id, None)) is None:
            return ToolGuardrailFunctionOutput.allow()
        status = SpanStatus.ERROR if call_id in self._failed else None
        await asyncio.to_thread(call.finish, Outcome(output, status))
        if call.advice and (text := _text_for_the_model(output)) is not None:
            return ToolGuardrailFunctionOutput.reject_content(call.with_advice(text), call.advice)
        return ToolGuardrailFunctionOutput.allow(call.advice)


def _text_for_the_model(output: object) -> str | None:
    """None for an image or a file, which a guardrail's text could only replace."""
    parts: list[Any] = output if isinstance(output, list) else [output]
    kinds = {p.get("type") if isinstance(p, dict) else getattr(p, "type", None) for p in parts}
    if kinds == {"text"}:
        return "\n".join(text_of(p) if isinstance(p, dict) else p.text for p in parts)
    return None if kinds & {"image", "file"} else str(output)


def _with_text(
    perform: Callable[..., Any], run: Run, name: str, read: Callable[..., dict[str, Any]]
) -> Callable[..., Any]:
    """For a tool that answers with text."""

    async def guarded(*given: Any) -> Any:
        call = await asyncio.to_thread(run.begin, name, read(*given))
        if call.refusal:
            return call.refusal
        result = await call.perform_async(lambda: _called(perform, *given))
        return call.with_advice(str(result)) if call.advice else result

    return guarded


def _local_shell_input(request: Any) -> dict[str, Any]:
    action = request.data.action
    return {"command": shlex.join(action.command), "cwd": action.working_directory}


def _shell(execute: Callable[[Any], Any], run: Run) -> Callable[[Any], Any]:
    async def guarded(request: Any) -> Any:
        line = "\n".join(request.data.action.commands)
        call = await asyncio.to_thread(run.begin, "shell", {"command": line})
        if call.refusal:
            failure = ShellCallOutcome("exit", exit_code=1)
            return ShellResult([ShellCommandOutput(stderr=call.refusal, outcome=failure)])
        result = await call.perform_async(lambda: _called(execute, request), _shell_outcome)
        if not call.advice:
            return result
        if not isinstance(result, ShellResult):
            return call.with_advice(result)
        *earlier, last = result.output or [ShellCommandOutput()]
        return replace(
            result, output=[*earlier, replace(last, stderr=call.with_advice(last.stderr))]
        )

    return guarded


def _shell_outcome(result: str | ShellResult) -> Outcome:
    if not isinstance(result, ShellResult):
        return Outcome(result)
    texts = [text for each in result.output for text in (each.stdout, each.stderr)]
    if any(each.status == "timeout" for each in result.output):
        return Outcome(texts, SpanStatus.TIMEOUT)
    codes = [each.exit_code for each in result.output if each.exit_code is not None]
    return Outcome(texts, exit_code=max(codes, key=bool, default=None))


class _Editor:
    def __init__(self, editor: Any, run: Run) -> None:
        self._editor, self._run = editor, run

    async def create_file(self, operation: ApplyPatchOperation) -> Any:
        return await self._apply(self._editor.create_file, "Add", operation)

    async def update_file(self, operation: ApplyPatchOperation) -> Any:
        return await self._apply(self._editor.update_file, "Update", operation)

    async def delete_file(self, operation: ApplyPatchOperation) -> Any:
        return await self._apply(self._editor.delete_file, "Delete", operation)

    async def _apply(
        self, perform: Callable[[Any], Any], act: str, operation: ApplyPatchOperation
    ) -> Any:
        move = f"*** Move to: {operation.move_to}\n" if operation.move_to else ""
        patch = f"*** {act} File: {operation.path}\n{move}{operation.diff or ''}"
        # A move is an edit and then an `mv`.
        for change in changes_in(patch) or [{"file_path": operation.path}]:
            name = "shell" if "command" in change else "apply_patch"
            call = await asyncio.to_thread(self._run.begin, name, change)
            if call.refusal:
                return ApplyPatchResult("failed", call.refusal)
        result = await call.perform_async(lambda: _called(perform, operation), _patch_outcome)
        if not call.advice:
            return result
        if isinstance(result, ApplyPatchResult):
            return replace(result, output=call.with_advice(result.output))
        return call.with_advice(result)


def _patch_outcome(result: ApplyPatchResult | str | None) -> Outcome:
    if not isinstance(result, ApplyPatchResult):
        return Outcome(result)
    return Outcome(result.output, SpanStatus.ERROR if result.status == "failed" else None)
