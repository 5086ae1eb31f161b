"""The two commands, run in this process, and files to give them."""

import json
import sys
from pathlib import Path

from typer.testing import CliRunner

import pisama_claude_code
from pisama import TraceError, load_trace
from pisama._cli import main as pisama_main
from pisama_claude_code._cli import main as pisama_cc_main
from support.spans import call, run, says, user

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
DEMO = Path(pisama_claude_code.__file__).with_name("_demo")


def _invoke(app, arguments):
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(app, words, env={"COLUMNS": "80"}, catch_exceptions=False)


def pisama(*arguments):
    return _invoke(pisama_main, arguments)


def pisama_cc(*arguments):
    return _invoke(pisama_cc_main, arguments)


def results(done):
    return json.loads(done.stdout)["results"]


def healthy():
    return run(
        user("What does app.py print?"),
        call("Read", "print('hello')", file_path="app.py"),
        says("It prints hello."),
        trace_id="healthy",
    )


def looping(path="app.py", content="print('hello')"):
    return run(*(call("Read", content, file_path=path) for _ in range(8)), trace_id="looping")


def save(path, trace):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(trace.to_json())
    return path


def sample_traces():
    """Up to three small traces of each fixture folder, of different sizes."""
    for folder in sorted([ROOT / "examples", DEMO, *ROOT.glob("packages/*/tests/fixtures/*")]):
        files = sorted(folder.rglob("*"), key=lambda path: (path.stat().st_size, path))
        readable = list(filter(_is_small_trace, files))
        yield from readable[:: max(len(readable) // 2, 1)][:3]


def _is_small_trace(path):
    try:
        return path.is_file() and path.stat().st_size < 60_000 and bool(load_trace(path))
    except TraceError:
        return False
