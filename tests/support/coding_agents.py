"""Run the real Claude Code, Codex and Gemini programs against a scripted model on loopback.

Each gets a clean environment, a throw-away home, no telemetry, and the scripted model as its API
and its proxy. A turn is a final text, a `Call`, or a list of those. Scripted commands REALLY RUN:
keep them harmless and inside the project.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from support import sdk_rig
from support.sdk_rig import Call

PROMPT = "Do the scripted task."


@dataclass
class Run:
    requests: list[str]
    """What the model was sent for each of its turns."""
    output: str
    """All that the program printed."""
    unplayed: int

    def told(self, text):
        """How often the model had read this text by its last turn."""
        return self.requests[-1].count(json.dumps(text)[1:-1])


class Agent:
    """`root` holds the folders `home` and `project`."""

    def __init__(self, root):
        self.home, self.project = root / "home", root / "project"
        for folder in (self.home / "tmp", self.project):
            folder.mkdir(parents=True, exist_ok=True)
        node = shutil.which("node")
        path = [Path(sys.executable).parent, *([Path(node).parent] if node else []), os.defpath]
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join(map(str, path)),
        }

    def pisama(self, *arguments, python=sys.executable):
        """Run the command in the project, as the user would."""
        words = [python, "-c", "from pisama._cli import main; main()", *arguments]
        done = subprocess.run(words, cwd=self.project, env=self.env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def run(self, turns):
        with _serving(self.model(list(turns))) as model:
            address = f"http://127.0.0.1:{model.server_port}"
            # The scripted model refuses to be a proxy, so nothing leaves the machine.
            proxy = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": "127.0.0.1"}
            arguments, env = self.start(address)
            done = subprocess.run(
                [self.program(), *arguments],
                cwd=self.project,
                env=self.env | proxy | env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=240,
            )
        return Run(model.asked, done.stdout, len(model.turns))


class ClaudeCode(Agent):
    name = "claude-code"

    @staticmethod
    def program():
        sdk = find_spec("claude_agent_sdk")
        return sdk and shutil.which("claude", path=Path(sdk.origin).with_name("_bundled"))

    @staticmethod
    def shell(command):
        return Call("Bash", command=command)

    def model(self, turns):
        return _Messages(turns, self.project)

    def start(self, address):
        env = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": address, **sdk_rig.QUIET}
        output = ["--output-format", "stream-json", "--verbose"]
        allowed = ["--permission-mode", "default", "--allowedTools", ",".join(sdk_rig.TOOLS)]
        return ["-p", PROMPT, "--model", "claude-sonnet-4-6", *output, *allowed], env


class Codex(Agent):
    name = "codex"

    @staticmethod
    def program():
        return shutil.which("codex")

    @staticmethod
    def shell(command):
        return Call("exec_command", cmd=command, login=False)

    def model(self, turns):
        return _Scripted(turns, _Responses)

    def start(self, address):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            features = {{ plugins = false, apps = false, shell_snapshot = false }}
            projects.{json.dumps(str(self.project))}.trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{address}/v1"
            request_max_retries = 0
            stream_max_retries = 0
            """
        )
        # The flag stands for the user's review in /hooks.
        return ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", PROMPT], {}


class Gemini(Agent):
    name = "gemini"

    @staticmethod
    def program():
        return shutil.which("gemini")

    @staticmethod
    def shell(command):
        return Call("run_shell_command", command=command)

    def model(self, turns):
        return _Scripted(turns, _GenerateContent)

    def __init__(self, root):
        super().__init__(root)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"disableLoopDetection": True},
            "tools": {"useRipgrep": False},
        }
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings, indent=2))

    def start(self, address):
        env = {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": address,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        return ["--model", "gemini-2.5-pro", "--yolo", "--prompt", PROMPT], env


@contextmanager
def _serving(model):
    threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield model
    finally:
        model.shutdown()
        model.server_close()


class _Messages(sdk_rig._Model):
    def __init__(self, turns, project):
        super().__init__({sdk_rig.MAIN: turns}, project, sdk_rig.Result())
        self.turns = turns

    @property
    def asked(self):
        return [json.dumps(body["messages"]) for body in self.result.requests if body.get("tools")]


class _Scripted(ThreadingHTTPServer):
    def __init__(self, turns, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.turns, self.asked = turns, []

    def next_turn(self, history):
        self.asked.append(json.dumps(history))
        turn = self.turns.pop(0) if self.turns else "(script finished)"
        return turn if isinstance(turn, list) else [turn]


class _Streaming(sdk_rig._Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.endpoint not in self.path:
            return self._send(404, "{}")
        frames = (f"data: {json.dumps(event)}\n\n" for event in self.events(json.loads(body)))
        return self._send(200, "".join(frames), "text/event-stream")


class _Responses(_Streaming):
    endpoint = "/v1/responses"

    def events(self, body):
        turn = self.server.next_turn(body["input"])
        response = {"id": f"resp_{len(self.server.asked)}"}
        yield {"type": "response.created", "response": response}
        for number, part in enumerate(turn):
            item = self.item(part, f"call_{len(self.server.asked)}_{number}")
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response}

    @staticmethod
    def item(part, call_id):
        if isinstance(part, str):
            content = [{"type": "output_text", "text": part}]
            return {"type": "message", "role": "assistant", "content": content}
        call = {"call_id": call_id, "name": part.tool}
        if "input" in part.input:
            return call | {"type": "custom_tool_call", "input": part.input["input"]}
        return call | {"type": "function_call", "arguments": json.dumps(part.input)}


class _GenerateContent(_Streaming):
    endpoint = ":streamGenerateContent"

    def events(self, body):
        parts = [
            {"text": part}
            if isinstance(part, str)
            else {"functionCall": {"name": part.tool, "args": part.input}}
            for part in self.server.next_turn(body["contents"])
        ]
        content = {"role": "model", "parts": parts}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}
