"""Codex's command hooks.

Its payloads give no exit code, and a patch that does not apply gets no event at all. Both are in
its rollout. A reply that asks, or that ends the run, counts as a failed hook, and the call runs.
"""

from collections.abc import Iterator
from typing import Any

from pisama._live.decision import GuardEvent
from pisama._live.hosts.adapter import Adapter
from pisama._live.hosts.payloads import add_result, agent_of, end_with_text, text_field
from pisama._live.journal import Journal
from pisama._model import MAIN_AGENT, Action, Moment, Platform, Span, SpanKind, SpanStatus, text_of

_PATCH = "apply_patch"
_PART = "#"
"""Between the id of a patch and the number of one of its files."""
_RECENT_STEPS = 64
_PROJECT = "project"


class Codex(Adapter):
    platform = Platform.CODEX
    turn_key = "turn_id"
    can_end_run = False

    def remembered_project(self, journal: Journal) -> str:
        """A call's folder is the `workdir` that the model chose, so the prompt's is kept."""
        is_users_prompt = self.hook == self.prompt and agent_of(self.payload) == MAIN_AGENT
        if is_users_prompt or _PROJECT not in journal.notes:
            journal.notes[_PROJECT] = self.project()
        return str(journal.notes[_PROJECT])

    def events(self, journal: Journal) -> list[GuardEvent]:
        failed = [] if self.hook in self.after_call else list(self._failed_patches(journal))
        earlier = [GuardEvent(Moment.AFTER_CALL, failed)] if failed else []
        return earlier + super().events(journal)

    def other_event(self) -> GuardEvent | None:
        event = super().other_event()
        if event and self.hook == self.prompt and agent_of(self.payload) != MAIN_AGENT:
            for span in event.spans:  # A sub-agent's prompt is its parent's word, not the user's.
                span.name, span.kind = "message", SpanKind.MESSAGE
                span.input_data, span.output_data = None, span.output_data or span.input_data
        return event

    def calls(self, journal: Journal) -> list[Span]:
        """A patch is one call for each of its files, as the rules know a call by its one path."""
        whole = self.call(self.payload)
        if whole.name != _PATCH:
            return [whole]
        from pisama._text.patches import changes_in

        parts = []
        for number, change in enumerate(changes_in(text_of(self.payload.get("tool_input")))):
            part_id = f"{whole.span_id}{_PART}{number}"
            part = self.call({**self.payload, "tool_use_id": part_id, "tool_input": change})
            if "command" in change:
                part.action, part.command = Action.RUN, change["command"]
            parts.append(part)
        return parts or [whole]

    def results(self, journal: Journal) -> list[Span]:
        calls, response = self.calls(journal), self.payload.get("tool_response")
        for call in calls:
            if isinstance(response, str) and call.action in (Action.RUN, Action.WRITE):
                end_with_text(call, response, self._exit_code(call))
            else:
                add_result(call, self.payload)
        return calls

    def _exit_code(self, call: Span) -> int | None:
        for record in self._logged(call.span_id) if call.name != _PATCH else ():
            item = record.get("item", record)  # Older rollouts have an event without an item.
            if isinstance(item, dict) and isinstance(code := item.get("exit_code"), int):
                return code
        return None

    def _failed_patches(self, journal: Journal) -> Iterator[Span]:
        agent_id, outputs = agent_of(self.payload), {}
        # One whose end was never logged is given up, or every later hook would look for it.
        for step in journal.steps[-_RECENT_STEPS:]:
            call = step.span
            if call.name != _PATCH or not journal.open_call(agent_id, call.span_id):
                continue
            if (call_id := call.span_id.partition(_PART)[0]) not in outputs:
                logged = (record.get("output") for record in self._logged(call_id))
                outputs[call_id] = text_of(next(filter(None, logged), None))
            if output := outputs[call_id]:
                is_refused = "blocked by PreToolUse hook" in output
                end_with_text(call, output, status=SpanStatus.BLOCKED if is_refused else None)
                yield call

    def _logged(self, call_id: str) -> Iterator[dict[str, Any]]:
        from pisama._live.hosts.transcript_tail import latest_records

        for record in latest_records(text_field(self.payload, "transcript_path"), call_id):
            if isinstance(content := record.get("payload"), dict):
                yield content


ADAPTER = Codex
