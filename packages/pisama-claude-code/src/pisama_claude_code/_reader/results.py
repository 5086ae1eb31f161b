"""What the result of a tool call says."""

import re
import textwrap
from typing import Any

from pisama.plugin.incoming import json_object, reported_tokens, tag_text
from pisama_claude_code._reader.records import Details

SPAWNING = ("Task", "Agent", "Workflow")
POLLING = ("TaskOutput", "AgentOutputTool")
COORDINATING = frozenset({*SPAWNING, *POLLING, "SendMessage", "TeamCreate", "TeamDelete"})

_AGENT_ID = re.compile(r"^agentId: ([\w@.-]+)|SendMessage with to: '([\w@.-]+)'", re.M)
_TEAMMATE = re.compile(r"^agent_id: (\S+)@(\S+)", re.M)


def refused_by_user(text: str) -> bool:
    return text.startswith(("The user doesn't want", "User rejected"))


def coordination(tool: str, text: str, details: Details) -> dict[str, Any]:
    """The facts in a result about agents. Agent files hold the text alone, without details."""
    if tool in POLLING:
        head = text.partition("<output>")[0]
        return {"task": tag_text(head, "task_id"), "status": tag_text(head, "status")}
    if tool not in SPAWNING:
        reply = json_object(text)
        keys = ("success", "message", "request_id", "resumedAgentId")
        return {key: reply[key] for key in keys if key in reply}
    facts: dict[str, Any] = {"status": "completed", "task": "", "name": "", "team": ""}
    if text.startswith(("Async agent launched", "Workflow launched")):
        facts["status"] = "async_launched"
    if text.startswith("Spawned successfully") and (mate := _TEAMMATE.search(text)):
        facts.update(status="teammate_spawned", name=mate[1], team=mate[2])
    elif ids := _AGENT_ID.findall(text[-1500:]):
        facts["task"] = "".join(ids[-1])
    logged = {
        "status": details.status,
        "task": details.agent or details.task,
        "run": details.run,
        "name": details.name,
        "team": details.team,
        "worktree": details.worktree,
    }
    facts.update({key: value for key, value in logged.items() if isinstance(value, str)})
    facts["tokens"] = details.tokens if type(details.tokens) is int else reported_tokens(text)
    return facts | ({"tool_uses": details.tool_calls} if type(details.tool_calls) is int else {})


def bare_report(text: str) -> str:
    """A child's words without the frame that the CLI puts round them."""
    text = text.rpartition("\nagentId: ")[0] or text
    if "[Subagent hand-back]" in text[:1000]:
        text = textwrap.dedent(text.partition("The report follows:\n")[2]) or text
    return text.strip()
