"""One hook event, from the host's payload to the reply."""

import json
from hashlib import sha256

from platformdirs import user_state_path

from pisama._live.guard import Guard
from pisama._live.hosts import claude_code
from pisama._live.hosts.payloads import session_of
from pisama._live.journal_file import open_journal


def answer(host: str, scope: str, data: bytes) -> str:
    """The JSON to print for what the hook of this host and scope read on its standard input."""
    payload = json.loads(data)
    name = sha256(session_of(payload).encode(errors="replace")).hexdigest()[:32]
    with open_journal(user_state_path("pisama") / "journals" / f"{host}-{name}") as journal:
        event = claude_code.event_of(payload, journal)
        reply = claude_code.reply_to(payload, Guard().decide(event, journal)) if event else {}
    return json.dumps(reply)
