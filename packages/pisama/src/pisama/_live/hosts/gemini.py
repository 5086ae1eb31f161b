"""Gemini CLI's command hooks.

Its payloads name neither the call nor the agent. It has no question that a hook can use: an `ask`
is not in its reference, and without a terminal it ends the run in silence.
"""

from pisama._live.decision import Decision, GuardEvent
from pisama._live.hosts.adapter import Adapter, Reply
from pisama._live.hosts.payloads import Payload, end_with_text, text_field
from pisama._live.journal import Journal
from pisama._model import Action, Moment, Platform, Span, SpanKind, SpanStatus, text_of
from pisama._model.live import NEWS
from pisama._text.sameness import call_key

_NO_REPLY = "[no response text]"


class Gemini(Adapter):
    platform = Platform.GEMINI
    before_call = "BeforeTool"
    after_call = ("AfterTool",)
    prompt = "BeforeAgent"
    shell = "run_shell_command"

    def call(self, payload: Payload) -> Span:
        if isinstance(mcp := payload.get("mcp_context"), dict):
            name = f"mcp__{mcp.get('server_name')}__{mcp.get('tool_name')}"
            payload = {**payload, "tool_name": name}
        return super().call(payload)

    def calls(self, journal: Journal) -> list[Span]:
        call = self.call(self.payload)
        if self.is_repeat or self.hook in self.after_call:
            # The latest, as a call that was refused stays open.
            key, waiting = call_key(call), reversed(_open_calls(journal))
            call.span_id = next((s.span_id for s in waiting if call_key(s) == key), call.span_id)
        return [call]

    def results(self, journal: Journal) -> list[Span]:
        from pisama._readers._gemini_output import read_output

        (call,), response = self.calls(journal), self.payload.get("tool_response")
        given = response if isinstance(response, dict) else {"llmContent": response}
        error = given.get("error")
        said = error.get("message") if isinstance(error, dict) else error
        text = text_of(said or given.get("llmContent"))
        ended = SpanStatus.ERROR if error else SpanStatus.OK
        text, status, exit_code = read_output(text, ended, call.action)
        end_with_text(call, text, exit_code, status)
        return [call]

    def events(self, journal: Journal) -> list[GuardEvent]:
        events = super().events(journal)
        if self.hook == self.before_call and _agents_at_work(journal) > 1:
            # Equal calls may be those of several sub-agents, so a repeat proves nothing.
            news = Span(name=NEWS, kind=SpanKind.MESSAGE, status=SpanStatus.OK)
            return [GuardEvent(Moment.AFTER_CALL, [news]), *events]
        return events

    def other_event(self) -> GuardEvent | None:
        if self.hook == self.prompt:
            text = text_field(self.payload, "prompt") or ""
            is_sent_back = text.startswith("Pisama: ")  # Our own reason comes back as a prompt.
            return None if is_sent_back else GuardEvent.prompt(text)
        if self.hook != "AfterAgent":
            return super().other_event()
        was_sent_back = bool(self.payload.get("stop_hook_active"))
        event = GuardEvent.turn_ended(self._last_reply(), was_sent_back=was_sent_back)
        event.spans[0].cwd = text_field(self.payload, "cwd")
        return event

    def _last_reply(self) -> str:
        """The payload joins all that the model said in the turn, also what it took back later."""
        from pisama._live.hosts.transcript_tail import latest_records

        joined = (text_field(self.payload, "prompt_response") or "").removeprefix(_NO_REPLY)
        records = latest_records(text_field(self.payload, "transcript_path"), "gemini")
        replies = (record for record in records if record.get("type") == "gemini")
        last = text_of(next(replies, {}).get("content")).strip()
        return last if last and joined.rstrip().endswith(last) else joined

    def reply(self, decision: Decision) -> Reply:
        return (
            self.refusal(decision) if decision.verdict == "send_back" else super().reply(decision)
        )

    def refusal(self, decision: Decision) -> Reply:
        return {"decision": "deny", "reason": decision.message}


def _open_calls(journal: Journal) -> list[Span]:
    return [call.span for call in journal.calls.values() if call]


def _agents_at_work(journal: Journal) -> int:
    """Sub-agents that have not returned. One that was cancelled ends with its turn."""
    count = 0
    for span in journal.trace.spans:
        if span.action is None and span.kind is SpanKind.USER_INPUT:
            count = 0
        count += span.action is Action.DELEGATE and not span.is_complete
    return count


ADAPTER = Gemini
