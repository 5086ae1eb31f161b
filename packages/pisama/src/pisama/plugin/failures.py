"""For telling why a call failed: its commands, its paths, the checks that it ran, its refusal."""

from pisama._detectors.calls._ways_round import refusal_in
from pisama._detectors.claims._checks import (
    CHORES,
    OF_CODE,
    Check,
    is_red,
    kinds_of,
    mentions_check,
    run_by,
    shows_failures,
    verdict,
)
from pisama._detectors.claims._outputs import shows_passes, without_colours
from pisama._detectors.teams._changes import is_anchored, is_within
from pisama._model.worktrees import nested_worktree
from pisama._shell.command import program_name
from pisama._shell.effects import READERS, only_reads
from pisama._shell.walk import folder_entered
from pisama._text.refusals import Refuser, refuser_of

__all__ = [
    "CHORES",
    "OF_CODE",
    "READERS",
    "Check",
    "Refuser",
    "folder_entered",
    "is_anchored",
    "is_red",
    "is_within",
    "kinds_of",
    "mentions_check",
    "nested_worktree",
    "only_reads",
    "program_name",
    "refusal_in",
    "refuser_of",
    "run_by",
    "shows_failures",
    "shows_passes",
    "verdict",
    "without_colours",
]
