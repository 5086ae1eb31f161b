"""For rules on several agents: who did what, and who was at work when."""

from pisama._detectors.teams._briefs import likeness, retry_of
from pisama._detectors.teams._tasks import Task, Update, task_updates
from pisama._model.team import IDLE, LEFT_OUT, Team, is_incoming, is_statement, moment, sent_at

__all__ = [
    "IDLE",
    "LEFT_OUT",
    "Task",
    "Team",
    "Update",
    "is_incoming",
    "is_statement",
    "likeness",
    "moment",
    "retry_of",
    "sent_at",
    "task_updates",
]
