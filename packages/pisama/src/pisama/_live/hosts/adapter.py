"""What the hosts share: Claude Code's shape of payloads and replies."""

from typing import Any

from pisama._live.decision import Decision, GuardEvent
from pisama._live.hosts.payloads import Payload, call_span, session_of, text_field
from pisama._live.journal import Journal
from pisama._model import Moment, Platform, Span

Reply = dict[str, Any]


class Adapter:
    """Turns one payload into the engine's events, and a decision into the host's reply.

    No reply approves a call, so the user's own permission rules hold.
    """

    platform: Platform
    before_call = "PreToolUse"
    after_call: tuple[str, ...] = ("PostToolUse",)
    prompt = "UserPromptSubmit"
    shell = "Bash"
    turn_key = "prompt_id"
    can_end_run = True

    def __init__(self, payload: Payload) -> None:
        self.payload, self.session_id = payload, session_of(payload)
        # A payload that does not say what it is may still bring a destructive command.
        self.hook = text_field(payload, "hook_event_name") or self.before_call
        self.is_repeat = False
        """The hook of the other scope has had this event."""

    def can_ask(self) -> bool:
        """Whether the host has a question for a hook to ask, and a person to answer it."""
        return False

    def project(self) -> str:
        return text_field(self.payload, "cwd") or "."

    def remembered_project(self, journal: Journal) -> str:
        """For a host whose payload may name another folder than the session's."""
        return self.project()

    def turn_id(self) -> str | None:
        return text_field(self.payload, self.turn_key)

    def events(self, journal: Journal) -> list[GuardEvent]:
        if self.hook == self.before_call:
            return [GuardEvent(Moment.BEFORE_CALL, [call]) for call in self.calls(journal)]
        if self.hook in self.after_call:
            return [GuardEvent(Moment.AFTER_CALL, self.results(journal))]
        event = self.other_event()
        return [event] if event else []

    def calls(self, journal: Journal) -> list[Span]:
        return [self.call(self.payload)]

    def call(self, payload: Payload) -> Span:
        name = text_field(payload, "tool_name") or self.shell
        span = call_span({**payload, "tool_name": name})
        span.platform = self.platform
        return span

    def results(self, journal: Journal) -> list[Span]:
        raise NotImplementedError

    def other_event(self) -> GuardEvent | None:
        from pisama._live.hosts.turns import turn_event

        return turn_event(self.payload)

    def reply(self, decision: Decision) -> Reply:
        """The part that steers the host and that the model reads."""
        if decision.verdict == "send_back":
            return {"decision": "block", "reason": decision.message}
        if decision.verdict in ("ask", "refuse"):
            reply = self.refusal(decision)
            if decision.ends_run and self.can_end_run:
                reply |= {"continue": False, "stopReason": decision.message}
            return reply
        # At the end of a turn, anything said to the model would prolong it.
        if decision.message and self.hook in (self.before_call, *self.after_call):
            return self._specific(additionalContext=decision.message)
        return {}

    def refusal(self, decision: Decision) -> Reply:
        answer = "ask" if decision.verdict == "ask" else "deny"
        return self._specific(permissionDecision=answer, permissionDecisionReason=decision.message)

    def _specific(self, **fields: str | None) -> Reply:
        return {"hookSpecificOutput": {"hookEventName": self.hook, **fields}}
