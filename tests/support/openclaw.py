"""OpenClaw transcripts, written by hand in the layout of real ones."""

import json


def user(text, **provenance):
    origin = {"provenance": {"kind": "inter_session", **provenance}} if provenance else {}
    return [{"role": "user", "content": [{"type": "text", "text": text}], **origin}]


def says(text, **fields):
    return [{"role": "assistant", "content": [{"type": "text", "text": text}], **fields}]


def call(tool, output="", details=None, **arguments):
    block = {"type": "toolCall", "id": "call", "name": tool, "arguments": arguments}
    result = {"toolCallId": "call", "toolName": tool, "details": details, "isError": False}
    return [
        {"role": "assistant", "content": [block], "stopReason": "toolUse"},
        {"role": "toolResult", "content": [{"type": "text", "text": output}], **result},
    ]


def run(command, output="", code=0, **arguments):
    details = {"status": "completed", "exitCode": code}
    return call("exec", output, details, command=command, **arguments)


def refused(tool, error, status="error", **arguments):
    details = {"status": status, "tool": tool, "error": error}
    return call(tool, json.dumps(details), details, **arguments)


def send(text, **arguments):
    return call("message", "sent", {"ok": True}, action="send", message=text, **arguments)


def spawn(name, task=None):
    details = {"status": "accepted", "childSessionKey": f"agent:main:{name}"}
    return call("sessions_spawn", json.dumps(details), details, task=task or name, label=name)


def announce(name, status="completed; ready for parent review", channel="webchat"):
    key = f"agent:main:{name}"
    text = f"[Internal task completion event]\nsession_key: {key}\ntask: {name}\nstatus: {status}\n"
    return user(text, sourceSessionKey=key, sourceChannel=channel, sourceTool="subagent_announce")


def transcript(*steps, name="main"):
    records = [{"type": "session", "version": 3, "id": name, "cwd": "/home/user/workspace"}]
    for number, message in enumerate((message for step in steps for message in step), 1):
        place = {"id": f"e{number}", "parentId": f"e{number - 1}", "timestamp": 1.8e9 + number}
        records.append({"type": "message", **place, "message": message})
    return records


def save(folder, *steps, name="main", **entry):
    """Write a transcript, and list it in `sessions.json`."""
    path, index = folder / f"{name}.jsonl", folder / "sessions.json"
    path.write_text("".join(f"{json.dumps(each)}\n" for each in transcript(*steps, name=name)))
    entries = json.loads(index.read_text()) if index.exists() else {}
    index.write_text(json.dumps(entries | {f"agent:main:{name}": {"sessionId": name, **entry}}))
    return path
