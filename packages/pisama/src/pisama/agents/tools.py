"""The self-check as a tool that an agent can call."""

import json
from typing import Any

from pisama._model.options import require_type
from pisama.agents.check import check

__all__ = [
    "PISAMA_CHECK_DESCRIPTION",
    "PISAMA_CHECK_TOOL_SCHEMA",
    "check_tool_options",
    "create_check_tool",
    "pisama_check_handler",
]

PISAMA_CHECK_DESCRIPTION = (
    "Check a draft answer before you give it. Put the tool results or documents that it rests "
    "on, unchanged, in context.sources. The verdict is 'passed', 'failed' (a source says "
    "otherwise: correct each issue) or 'unknown'. Unknown does not mean wrong: for each of "
    "unverified_claims, add the source that shows it, or drop it, or say that it is unverified."
)


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _texts(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


PISAMA_CHECK_TOOL_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "output": _text("The draft answer"),
        "context": {
            "type": "object",
            "properties": {
                "sources": _texts("The tool results or documents that the answer rests on"),
                "query": _text("The question that it answers"),
                "task": _text("The task as it was given"),
                "subtasks": _texts("The parts of the task"),
                "success_criteria": _texts("What must hold for the task to be done"),
            },
        },
        "detectors": _texts(
            "Leave out to run all that apply, or choose from: hallucination, derailment, "
            "specification, completion, corruption, persona_drift"
        ),
    },
    "required": ["output"],
}


async def pisama_check_handler(
    input_data: dict[str, Any], tool_use_id: str | None = None, context: Any = None
) -> dict[str, Any]:
    """Run `check` on a tool call's arguments. An empty output is reported under `error`."""
    require_type("input_data", input_data, dict)
    if input_data.get("output") in (None, ""):
        return await check("") | {"error": "No output was given to check"}
    return await check(input_data["output"], input_data.get("context"), input_data.get("detectors"))


class _CheckTool(dict[str, Any]):
    """A mapping for those who index it, with the attributes that the SDK reads from a tool."""

    name = "pisama_check"
    description = PISAMA_CHECK_DESCRIPTION
    input_schema = PISAMA_CHECK_TOOL_SCHEMA
    annotations = None

    async def handler(self, arguments: dict[str, Any]) -> dict[str, Any]:
        result = await self["handler"](arguments)
        # The model has to read all of it, and a supported claim gives it nothing to do.
        result["claims"] = [each for each in result["claims"] if each["kind"] != "supported"]
        content = [{"type": "text", "text": json.dumps(result, ensure_ascii=False)}]
        return {"content": content, "is_error": "error" in result}


def create_check_tool() -> dict[str, Any]:
    """The tool, for `create_sdk_mcp_server(tools=[...])` or to read as a mapping."""
    fields = {key: getattr(_CheckTool, key) for key in ("name", "description", "input_schema")}
    return _CheckTool(fields, handler=pisama_check_handler)


def check_tool_options() -> dict[str, Any]:
    """Arguments that offer and allow the tool: `ClaudeAgentOptions(**check_tool_options())`."""
    try:
        from claude_agent_sdk import create_sdk_mcp_server
    except ImportError as error:
        raise ImportError("The tool needs the SDK: install pisama's `claude` extra") from error
    tool: Any = create_check_tool()
    return {
        "mcp_servers": {"pisama": create_sdk_mcp_server("pisama", tools=[tool])},
        "allowed_tools": [f"mcp__pisama__{tool.name}"],
    }
