"""A session that gets Claude Code's hook payloads, through the real adapter and either journal."""

import uuid
from contextlib import nullcontext

from pisama._live.hosts.claude_code import ClaudeCode
from pisama.guard import Decision, Guard, GuardConfig, Journal, open_journal


class Session:
    """With a `file`, the journal is opened anew for each event, as in a coding agent's hook."""

    def __init__(self, file=None, cwd="/work/app", *, on_this_machine=True, **options):
        config = GuardConfig(**{"detection_timeout_ms": 60_000, "log_detections": False, **options})
        self.guard = Guard(config, on_this_machine=on_this_machine)
        self.file, self.journal, self.cwd = file, Journal(), str(cwd)
        self.turn, self.is_allowed = "first", None

    def send(self, hook, agent=None, **fields):
        payload = {"hook_event_name": hook, "session_id": "session", "prompt_id": self.turn}
        payload |= {"cwd": self.cwd} | (
            {"agent_id": agent, "agent_type": "worker"} if agent else {}
        )
        return self.decide(payload | fields)

    def decide(self, payload):
        adapter, decision = ClaudeCode(payload), Decision()
        with open_journal(self.file) if self.file else nullcontext(self.journal) as journal:
            for event in adapter.events(journal):
                event.turn_id, event.is_allowed = adapter.turn_id(), self.is_allowed
                decision = self.guard.decide(event, journal)
        assert decision.fault is None, decision.fault
        return decision

    def prompt(self, text):
        self.turn = uuid.uuid4().hex
        self.send("UserPromptSubmit", prompt=text)

    def call(self, tool, result="", *, fails=False, agent=None, cwd=None, **arguments):
        """The decision before a call. Unless it is stopped, the result follows. Nothing runs."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        call["cwd"] = str(cwd or self.cwd)
        decision = self.send("PreToolUse", agent, **call)
        if decision.verdict in ("refuse", "ask"):
            return decision
        if fails:
            self.send("PostToolUseFailure", agent, **call, error=f"Exit code 1\n{result}")
        else:
            self.send("PostToolUse", agent, **call, tool_response=result)
        return decision

    def shell(self, command, output="", *, fails=False, **fields):
        data = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        return self.call("Bash", output if fails else data, fails=fails, command=command, **fields)

    def edit(self, path, old="old", new="new", **fields):
        data = {"filePath": str(path), "structuredPatch": [], "originalFile": old}
        return self.call(
            "Edit", data, file_path=str(path), old_string=old, new_string=new, **fields
        )

    def write(self, path, content, **fields):
        data = {"type": "create", "filePath": str(path), "content": content}
        return self.call("Write", data, file_path=str(path), content=content, **fields)

    def start(self, *agents, background=False, cwd=None, **arguments):
        """One reply starts these sub-agents, each described as `the job of AGENT`."""
        calls = {agent: self.spawn(agent, **arguments) for agent in agents}
        for call in calls.values():
            self.send("PreToolUse", **call)
        for agent, call in calls.items():
            self.send("SubagentStart", agent, cwd=str(cwd or self.cwd))
            if background:
                launched = {"status": "async_launched", "agentId": agent}
                self.send("PostToolUse", **call, tool_response=launched)

    @staticmethod
    def spawn(agent, **arguments):
        given = {"description": f"the job of {agent}", "prompt": f"Fix {agent}.py.", **arguments}
        return {"tool_name": "Agent", "tool_input": given, "tool_use_id": f"spawn-{agent}"}

    def stop(self, reply, agent=None, **fields):
        hook = "SubagentStop" if agent else "Stop"
        return self.send(hook, agent, last_assistant_message=reply, **fields)
