"""The real server on loopback, and trajectories to send it."""

import os
import signal
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from support.commands import SCRIPTS


@contextmanager
def serving(**environment):
    """`pisama serve` on a free port. It must stop cleanly, having logged nothing."""
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("PISAMA_")}
    command = [SCRIPTS / "pisama", "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=inherited | environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            greeting = process.stderr.readline()
            assert greeting.startswith("Serving on http://127.0.0.1:"), greeting
            yield SimpleNamespace(url=greeting.split()[-1], pid=process.pid)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


def trajectory(*commands, answer="That is all I found.", **fields):
    """A run of shell commands, a second apart, of 110 tokens each. Those with `missing` fail."""
    steps = [{"source": "user", "message": "Look at the notes."}]
    for number, command in enumerate(commands):
        failed = "missing" in command
        call = {"tool_call_id": f"c{number}", "function_name": "bash"}
        result = {"source_call_id": f"c{number}", "extra": {"exit_code": int(failed)}}
        text = "No such file or directory" if failed else f"output of {command}"
        steps.append(
            {
                "source": "agent",
                "timestamp": f"2026-01-01T00:00:{number % 60:02}Z",
                "tool_calls": [call | {"arguments": {"command": command}}],
                "observation": {"results": [result | {"content": text}]},
                "metrics": {"prompt_tokens": 100, "completion_tokens": 10},
            }
        )
    steps += [{"source": "agent", "message": answer}] if answer else []
    return {"schema_version": "ATIF-v1.7", "session_id": "notes", "steps": steps} | fields


HEALTHY = trajectory("ls", "cat notes.md")
LOOPING = trajectory(*["cat notes.md"] * 6)
