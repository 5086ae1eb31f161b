"""Claude Code's command hooks."""

import os

from pisama._live.hosts.adapter import Adapter
from pisama._live.hosts.payloads import POST_EVENTS, add_result, agent_of, calls_in, text_field
from pisama._live.journal import Journal
from pisama._model import Platform, Span

_MODES_WITHOUT_QUESTIONS = ("bypassPermissions", "dontAsk")


class ClaudeCode(Adapter):
    platform = Platform.CLAUDE_CODE
    after_call = POST_EVENTS

    def can_ask(self) -> bool:
        """Where this is wrong, as in a program without `can_use_tool`, Claude Code refuses."""
        is_print_mode = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
        mode = self.payload.get("permission_mode")
        return not (is_print_mode or mode in _MODES_WITHOUT_QUESTIONS)

    def project(self) -> str:
        # The payload's folder follows the agent's `cd`.
        return os.environ.get("CLAUDE_PROJECT_DIR") or super().project()

    def results(self, journal: Journal) -> list[Span]:
        ended = []
        for call in calls_in(self.payload):
            known_as = agent_of(call), text_field(call, "tool_use_id") or ""
            if text_field(call, "tool_name") and not journal.has_result(*known_as):
                announced = journal.open_call(*known_as)
                ended.append(announced.span if announced else self.call(call))
                add_result(ended[-1], call, announced=bool(announced))
        return ended


ADAPTER = ClaudeCode
