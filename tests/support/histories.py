"""Writes a project's history: many Claude Code sessions, each on a day of its own."""

import json
import re
import subprocess
import uuid
from base64 import b32encode
from datetime import datetime, timezone
from itertools import count
from pathlib import Path

from support.commands import pisama_cc
from support.transcripts import CWD, Log

MODEL = "claude-opus-4-6"
DAY = 86_400


class Session(Log):
    """With random ids, by which a fork's records are known for those of its original."""

    def reply(self, block, message_id=None, **fields):
        return super().reply(block, message_id or self.new_id("msg"), **fields)

    def start(self, tool, /, batch=None, **arguments):
        call = self.new_id("toolu")
        self.reply({"type": "tool_use", "id": call, "name": tool, "input": arguments}, batch)
        return call

    def new_id(self, kind):
        digest = uuid.uuid5(uuid.NAMESPACE_URL, f"{self.path.name} {len(self.rows)}").bytes
        return f"{kind}_{b32encode(digest).decode().rstrip('=')}"


def today():
    """As a `day`, of which 0 is 1 March 2026."""
    return (datetime.now(timezone.utc) - datetime(2026, 3, 1, tzinfo=timezone.utc)).days


def started(config, day, folder=CWD):
    name = uuid.uuid5(uuid.NAMESPACE_URL, f"{day} {folder}")
    path = config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / f"{name}.jsonl"
    # Sessions of one day start apart, or their records would be taken for copies.
    family = {"logs": [], "ticks": count(day * DAY + name.int % 3_000)}
    log = Session(path, family, cwd=str(folder))
    log.user(f"The work of day {day}.")
    return log


def forked(log, name="ffffffff-0000-4000-8000-000000000000"):
    fork = Session(log.path.with_name(f"{name}.jsonl"), log.family, **log.common)
    fork.rows = list(log.rows)
    return fork


def request(log, *, read=0, written=0, for_an_hour=False, model=MODEL):
    line = log.say("Going on.")
    usage = {"input_tokens": 0, "output_tokens": 10, "cache_read_input_tokens": read}
    usage["cache_creation_input_tokens"] = written
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": written if for_an_hour else 0}
    log.rows[-1]["message"] |= {"model": model, "usage": usage}
    return line


def waits(log, seconds, tool="Bash", result="ok", error=False, **arguments):
    call = log.start(tool, **arguments)
    log.wait(seconds - 1)
    log.finish(call, result, error)


def waits_for_ever(log):
    """A finding that makes a lesson for CLAUDE.md once it is in two sessions."""
    log.call("Bash", "Command timed out", error=True, command="until false; do sleep 1; done")
    log.say("It hung.")


def projects(*arguments):
    done = pisama_cc("insights", "--json", "--workers", 1, "--no-cache", *arguments)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["projects"]


def lessons(*arguments):
    """Those of the one project, by type."""
    (project,) = projects(*arguments)
    return {lesson["type"]: lesson for lesson in project["lessons"]}


def record_at(file, line):
    return json.loads(Path(file).read_text().splitlines()[line - 1])


def git(folder, *arguments):
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True
    )


def repository(folder, origin=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder
