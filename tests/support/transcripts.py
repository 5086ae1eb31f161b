"""Writes Claude Code transcripts by hand, in the shapes that real ones have."""

import json
from datetime import datetime, timedelta
from itertools import count

from pisama import analyze, load_trace

CWD = "/home/dev/app"
STALE = "<tool_use_error>File has been modified since read, either by the user or by a linter."
UNREAD = "<tool_use_error>File has not been read yet. Read it first before writing to it."


class Log:
    """One agent's file. All the logs of a project share a clock that ticks once a record."""

    def __init__(self, path, family=None, **common):
        self.path, self.rows = path, []
        self.common = {"sessionId": path.stem, "cwd": CWD, "version": "2.1.80", **common}
        self.family = family or {"logs": [], "ticks": count(1)}
        self.family["logs"].append(self)

    def stamp(self):
        time = datetime(2026, 3, 1) + timedelta(seconds=next(self.family["ticks"]))
        return f"{time.isoformat()}.000Z"

    def wait(self, seconds):
        self.family["ticks"] = count(next(self.family["ticks"]) + seconds)

    def row(self, kind, **fields):
        """Add a record, and give its line."""
        stamp = self.stamp()
        self.rows.append({"type": kind, "uuid": stamp, "timestamp": stamp, **self.common, **fields})
        return len(self.rows)

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, message_id=None, **fields):
        message = {"id": message_id or f"msg_{self.stamp()}", "model": "claude-sonnet-4-6"}
        usage = {"input_tokens": 100, "output_tokens": 10}
        return self.row(
            "assistant", message=message | {"content": [block], "usage": usage}, **fields
        )

    def say(self, text, **fields):
        return self.reply({"type": "text", "text": text}, **fields)

    def start(self, tool, /, batch=None, **arguments):
        call = f"toolu_{self.stamp()}"
        self.reply({"type": "tool_use", "id": call, "name": tool, "input": arguments}, batch)
        return call

    def finish(self, call, text="", error=False, **details):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": error}
        return self.user([block], **({"toolUseResult": details} if details else {}))

    def call(self, tool, result="", /, error=False, **arguments):
        """A call and its result. Gives the line of the result."""
        text = result if isinstance(result, str) else json.dumps(result)
        return self.finish(self.start(tool, **arguments), text, error)

    def bash(self, command, output=""):
        return self.call("Bash", output, command=command)

    def read(self, name):
        return self.call("Read", "1→text", file_path=f"{CWD}/{name}")

    def write(self, name, content, refusal=""):
        path = f"{CWD}/{name}"
        return self.call("Write", refusal, error=bool(refusal), file_path=path, content=content)

    def edit(self, name, old, new, refusal=""):
        given = {"file_path": f"{CWD}/{name}", "old_string": old, "new_string": new}
        return self.call("Edit", refusal, error=bool(refusal), **given)

    def delegate(self, title, brief, report, tool_calls=3, **arguments):
        """A foreground child whose own log is missing. Gives the line of its report."""
        call = self.start("Agent", description=title, prompt=brief, **arguments)
        details = {"agentId": f"a{len(self.rows)}", "totalToolUseCount": tool_calls}
        return self.finish(call, report, status="completed", **details)

    def launch(self, agent_id, brief, /, **arguments):
        call = self.start("Agent", **{"description": agent_id, "prompt": brief, **arguments})
        self.finish(call, "Async agent launched", status="async_launched", agentId=agent_id)

    def child(self, agent_id, brief, /, **arguments):
        """A background child with a file of its own."""
        self.launch(agent_id, brief, **arguments)
        path = self.path.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"
        log = Log(path, self.family, **self.common, isSidechain=True, agentId=agent_id)
        log.user(brief)
        return log

    def enqueue(self, agent_id, result, status="completed"):
        return self.row(
            "queue-operation", operation="enqueue", content=notice(agent_id, result, status)
        )

    def notify(self, agent_id, result, status="completed"):
        self.enqueue(agent_id, result, status)
        self.row("queue-operation", operation="dequeue")
        return self.user(notice(agent_id, result, status))

    def teammate(self, name, brief="Work on the task list.", *, separate=False, **arguments):
        """A member of the team `crew`; with `separate`, the log of its own process."""
        call = self.start("Agent", name=name, description=name, prompt=brief, **arguments)
        self.finish(call, "Spawned", status="teammate_spawned", name=name, team_name="crew")
        if not separate:
            return None
        path = self.path.with_name(f"{name}.jsonl")
        log = Log(path, self.family, teamName="crew", agentName=name)
        log.hear("team-lead", brief)
        return log

    def send(self, to, message):
        answer = {"success": True, "message": f"Message sent to {to}'s inbox"}
        return self.call("SendMessage", answer, to=to, message=message) - 1

    def hear(self, sender, text="", **protocol):
        body = text or json.dumps({"from": sender, "timestamp": self.stamp(), **protocol})
        return self.user(f'<teammate-message teammate_id="{sender}">\n{body}\n</teammate-message>')

    def save(self):
        for log in self.family["logs"]:
            log.path.parent.mkdir(parents=True, exist_ok=True)
            log.path.write_text("".join(json.dumps(row) + "\n" for row in log.rows))
        return self.path

    def trace(self):
        return load_trace(self.save())

    def issues(self, detector):
        """What one detector finds from severity 40."""
        result = analyze(self.save(), [detector])
        assert not result.has_detector_errors, result.detector_assessments
        return result.issues


def session(folder):
    log = Log(folder / "projects" / "-home-dev-app" / "lead.jsonl")
    log.user("Get the release ready.")
    return log


def notice(agent_id, result, status="completed", summary="Agent finished"):
    return (
        f"<task-notification>\n<task-id>{agent_id}</task-id>\n<status>{status}</status>\n"
        f"<summary>{summary}</summary>\n<result>{result}</result>\n</task-notification>"
    )


def cited(issue, log):
    return {item["line"] for item in issue.evidence if item["file"] == str(log.path)}
