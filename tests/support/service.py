"""The real server and a scripted one, both on loopback, and trajectories to send them."""

import json
import os
import signal
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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


@contextmanager
def scripted(*answers):
    """Gives `(status, body[, headers])` in turn, the last again and again; None never answers."""
    requests, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            if (answer := answers[min(len(requests), len(answers)) - 1]) is None:
                over.wait()
                return
            self.send_response(answer[0])
            for header in dict(*answer[2:]).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(answer[1]).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            over.set()
            server.shutdown()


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
