"""The names that readers give to steps of the harness, so that rules know them in any format."""

INVALID_REPLY = "invalid_reply"
"""A failed span, not a call, that stands for a reply which the harness rejected."""
COMPACTION = "compaction"
"""The history was replaced by a summary, to make room in the context."""
SENT_BACK = "sent_back"
"""A hook did not let the agent end its turn. The span's text is the hook's feedback."""
GUARD_REFUSAL = "guard_refusal"
"""The type of issue for what our own guard stopped, which reports show apart."""
LEFT_BY_USER = ("interrupt", "exit", "resume")
"""The user interrupted the turn, closed the session, or came back to one that had been closed."""
