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
from pisama._model import MAIN_AGENT, Action, Moment, Platform, Span, SpanStatus, text_of

_PATCH = "apply_patch"
_PART = "#"
"""Between the id of a patch and the number of one of its files."""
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

    def calls(self, journal: Journal) -> list[Span]:
        """A patch is one call for each of its files, as the rules know a call by its one path."""
        whole = self.call(self.payload)
        if whole.name != _PATCH:
            return [whole]
        from pisama._readers._patches import changes_in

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
        agent_id = agent_of(self.payload)
        for call in [each.span for each in journal.calls.values() if each]:
            if call.name != _PATCH or call.agent_id != agent_id:
                continue
            outputs = (record.get("output") for record in self._logged(call.span_id))
            if output := text_of(next(filter(None, outputs), None)):
                end_with_text(call, output)
                if "blocked by PreToolUse hook" in output:
                    call.status = SpanStatus.BLOCKED
                yield call

    def _logged(self, span_id: str) -> Iterator[dict[str, Any]]:
        from pisama._live.hosts.transcript_tail import latest_records

        call_id = span_id.partition(_PART)[0]
        for record in latest_records(text_field(self.payload, "transcript_path"), call_id):
            if isinstance(content := record.get("payload"), dict):
                yield content


ADAPTER = Codex
