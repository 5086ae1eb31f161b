"""Drive the real Claude Agent SDK and its bundled CLI against a scripted model on loopback.

The CLI gets an empty environment, a throw-away home, no telemetry, and the scripted model as its
API and its proxy. That needs neither root nor a network namespace.

    from support.sdk_rig import Call, run

    result = run(
        [Call("Read", file_path="{cwd}/a.txt")] * 5 + ["done"],
        files={"a.txt": "hello"},
        hooks={"PreToolUse": [my_hook]},    # callbacks, or the SDK's own HookMatcher objects
    )
    [call.ran for call in result.calls]     # which calls the CLI executed
    result.calls[-1].result                 # the tool result the model received
    result.told("loop")                     # did this text reach the model at all?

A turn is a string (final text), a `Call`, a list of those (one message, parallel calls), an
`ApiError`, a `Slow`, or a function from the request body to one of these. "{cwd}" in any string
stands for the temporary project folder. A sub-agent follows `subagents[name]` when its prompt
holds "[script:name]"; see `spawn`. Scripted commands REALLY RUN, and the file system is not
isolated: keep them harmless and inside "{cwd}".
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
import tempfile
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest import mock

MAIN = "main"
EVENTS = (
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "UserPromptSubmit",
    "Stop", "SubagentStart", "SubagentStop", "PreCompact", "Notification",
)  # fmt: skip
TOOLS = ("Bash", "Read", "Write", "Edit", "Glob", "Grep", "Agent")
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_AUTOUPDATER": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
SUMMARY = "<summary>Scripted summary of the conversation so far.</summary>"


class Call:
    """A scripted tool call."""

    def __init__(self, tool: str, /, **tool_input: Any) -> None:
        self.tool, self.input = tool, tool_input


@dataclass
class ApiError:
    """A turn that the model API answers with an HTTP error."""

    status: int = 400
    message: str = "scripted API error"


@dataclass
class Slow:
    """A turn that arrives late; use it to order parallel sub-agents."""

    seconds: float
    turn: Any


def spawn(script: str, task: str, **extra: Any) -> Call:
    """An Agent call whose sub-agent follows `subagents[script]`, in the foreground by default."""
    base = {"description": script, "subagent_type": "general-purpose", "run_in_background": False}
    return Call("Agent", **{**base, "prompt": f"{task} [script:{script}]", **extra})


@dataclass
class CallRecord:
    """What became of one scripted call."""

    id: str
    script: str
    tool: str
    input: dict[str, Any]
    ran: bool = False  # PostToolUse or PostToolUseFailure fired for it
    result: str | None = None  # the tool result sent to the model; None if none was sent
    is_error: bool = False


@dataclass
class Result:
    """Everything seen in one run."""

    calls: list[CallRecord] = field(default_factory=list)
    payloads: list[dict[str, Any]] = field(default_factory=list)  # hook inputs, in arrival order
    requests: list[dict[str, Any]] = field(default_factory=list)  # bodies the model API received
    messages: list[Any] = field(default_factory=list)  # what the SDK yielded to the application
    stderr: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # the project folder afterwards
    unplayed: dict[str, int] = field(default_factory=dict)  # turns the CLI never asked for
    session_id: str | None = None

    def told(self, text: str) -> bool:
        """Whether `text` was in any message sent to the model, other than its own."""
        sent = (m for r in self.requests for m in r["messages"] if m["role"] != "assistant")
        return any(text in _text(m["content"]) for m in sent)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(_text(b.get("text") or b.get("content")) for b in content)
    return content or ""


def _fill(value: Any, cwd: Path) -> Any:
    return json.loads(json.dumps(value).replace("{cwd}", str(cwd)))


class _Model(ThreadingHTTPServer):
    """The scripted Messages API."""

    def __init__(self, scripts: dict[str, list[Any]], cwd: Path, result: Result) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scripts, self.cwd, self.result = scripts, cwd, result
        self.failed: dict[tuple[str | None, int], ApiError] = {}

    def answer(self, body: dict[str, Any]) -> list[dict[str, Any]] | ApiError:
        """The content blocks that answer one request."""
        self.result.requests.append(body)
        self._note_results(body["messages"])
        script = self._script_of(body)
        position = (script, len(body["messages"]))
        if position in self.failed:  # the CLI retries even a 400
            return self.failed[position]
        queue = self.scripts.get(script)
        turn = queue.pop(0) if queue else SUMMARY if script is None else "(script finished)"
        while callable(turn) or isinstance(turn, Slow):
            if isinstance(turn, Slow):
                time.sleep(turn.seconds)
            turn = turn.turn if isinstance(turn, Slow) else turn(body)
        if isinstance(turn, ApiError):
            self.failed[position] = turn
            return turn
        return [self._block(p, script) for p in (turn if isinstance(turn, list) else [turn])]

    @staticmethod
    def _script_of(body: dict[str, Any]) -> str | None:
        """The script a request belongs to; None for the CLI's own side requests."""
        users = [_text(m["content"]) for m in body["messages"] if m["role"] == "user"]
        compaction = "create a detailed summary" in users[-1]
        if compaction or not body.get("tools"):
            return None
        tag = re.search(r"\[script:([\w-]+)\]", users[0])
        return tag[1] if tag else MAIN

    def _block(self, part: str | Call, script: str) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": _fill(part, self.cwd)}
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        call = CallRecord(call_id, script, part.tool, _fill(part.input, self.cwd))
        self.result.calls.append(call)
        return {"type": "tool_use", "id": call.id, "name": call.tool, "input": call.input}

    def _note_results(self, messages: list[dict[str, Any]]) -> None:
        waiting = {c.id: c for c in self.result.calls if c.result is None}
        for message in messages:
            for block in message["content"] if isinstance(message["content"], list) else ():
                if call := waiting.get(block.get("tool_use_id")):
                    call.result = _text(block.get("content"))
                    call.is_error = bool(block.get("is_error"))


class _Handler(BaseHTTPRequestHandler):
    server: _Model

    def log_message(self, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            return self._send(200, json.dumps({"input_tokens": len(raw) // 4}))
        if path != "/v1/messages":
            return self._send(404, "{}")
        body = json.loads(raw)
        blocks = self.server.answer(body)
        if isinstance(blocks, ApiError):
            error = {"type": "invalid_request_error", "message": blocks.message}
            return self._send(blocks.status, json.dumps({"type": "error", "error": error}))
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": blocks,
            "stop_reason": "tool_use" if any("input" in b for b in blocks) else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": len(raw) // 4, "output_tokens": len(json.dumps(blocks)) // 4},
        }
        if not body.get("stream"):
            return self._send(200, json.dumps(message))
        frames = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(message))
        return self._send(200, "".join(frames), "text/event-stream")

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        data = text.encode()
        try:
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(data)))
            self.send_header("request-id", f"req_{uuid.uuid4().hex[:24]}")
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:  # the CLI gave up on this request, e.g. a stopped sub-agent
            pass


def _stream(message: dict[str, Any]):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": end, "usage": message["usage"]}
    yield {"type": "message_stop"}


async def arun(
    turns: list[Any],
    *,
    hooks: dict[str, list[Any]] | None = None,
    subagents: dict[str, list[Any]] | None = None,
    files: dict[str, str] | None = None,
    prompts: tuple[str, ...] = ("Do the scripted task.",),
    root: Path | None = None,
    timeout: float = 120,
    **options: Any,
) -> Result:
    """Play `turns` through the real SDK. Other keywords go to `ClaudeAgentOptions`.

    `root` keeps the run's folders (`project/`, and `home/.claude/projects/` with the
    transcripts); pass the same one again with `resume=` to continue a session.
    """
    import claude_agent_sdk as sdk

    result = Result()

    async def record(payload: dict[str, Any], tool_use_id: str | None, context: Any) -> dict:
        result.payloads.append(payload)
        return {}

    matchers = {event: [sdk.HookMatcher(hooks=[record])] for event in EVENTS}
    for event, entries in (hooks or {}).items():
        matchers.setdefault(event, []).extend(
            e if isinstance(e, sdk.HookMatcher) else sdk.HookMatcher(hooks=[e]) for e in entries
        )

    with tempfile.TemporaryDirectory(prefix="rig") as scratch:
        cwd, home, tmp = (Path(root or scratch).resolve() / n for n in ("project", "home", "tmp"))
        for folder in (cwd, home, tmp):
            folder.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            (cwd / name).parent.mkdir(parents=True, exist_ok=True)
            (cwd / name).write_text(_fill(text, cwd))

        scripts = {name: list(t) for name, t in {MAIN: turns, **(subagents or {})}.items()}
        model = _Model(scripts, cwd, result)
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        address = f"http://127.0.0.1:{model.server_port}"
        env = {
            **options.pop("env", {}),
            **QUIET,
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "TMPDIR": str(tmp),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": address,
            # The scripted model refuses to be a proxy, so nothing leaves the machine.
            "HTTP_PROXY": address,
            "HTTPS_PROXY": address,
            "NO_PROXY": "127.0.0.1",
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        }
        defaults = {
            "model": "claude-sonnet-4-6",
            "permission_mode": "default",
            "allowed_tools": list(TOOLS),
            "disallowed_tools": ["WebFetch", "WebSearch"],
            "setting_sources": [],
            "stderr": result.stderr.append,
        }
        if "wait_for_background_agents" in sdk.ClaudeAgentOptions.__dataclass_fields__:
            defaults["wait_for_background_agents"] = True
        config = sdk.ClaudeAgentOptions(cwd=cwd, env=env, hooks=matchers, **{**defaults, **options})

        async def converse() -> None:
            async with sdk.ClaudeSDKClient(config) as client:
                for prompt in prompts:
                    await client.query(prompt)
                    async for message in client.receive_response():
                        result.messages.append(message)
                        if isinstance(message, sdk.ResultMessage):
                            result.session_id = message.session_id

        try:
            # The SDK hands all of this process's environment to the CLI.
            with mock.patch.dict(os.environ, env, clear=True):
                await asyncio.wait_for(converse(), timeout)
        finally:
            model.shutdown()
            model.server_close()
        for path in filter(Path.is_file, cwd.rglob("*")):
            result.files[str(path.relative_to(cwd))] = path.read_text(errors="replace")

    after = ("PostToolUse", "PostToolUseFailure")
    ran = {p["tool_use_id"] for p in result.payloads if p["hook_event_name"] in after}
    for call in result.calls:
        call.ran = call.id in ran
    result.unplayed = {name: len(left) for name, left in scripts.items() if left}
    return result


def run(turns: list[Any], **keywords: Any) -> Result:
    """`arun` for synchronous callers."""
    return asyncio.run(arun(turns, **keywords))
