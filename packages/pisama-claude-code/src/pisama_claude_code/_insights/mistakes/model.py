"""Why a call failed, what worked next, and what is kept of both."""

from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pisama_claude_code._insights.sightings import Place, Sighting

if TYPE_CHECKING:
    from pisama.plugin.calls import Command

READS_ONLY = "reads only"
"""The detail of a refused command that changes nothing."""


class Kind(str, Enum):
    """A kind of cause. With a key, such as the program and its flag, it names one cause."""

    PROGRAM = "program"
    MODULE = "module"
    NAME = "name"
    """A subcommand, script, target or other name that a program does not know."""
    BRANCH = "branch"
    FLAG = "flag"
    STAND_IN = "stand_in"
    """Another program answers in place of the one that was called, and knows fewer options."""
    PATH = "path"
    QUIRK = "quirk"
    UNWRITABLE = "unwritable"
    IGNORED = "ignored"
    TIMEOUT = "timeout"
    OTHER = "other"

    UNFORMATTED = "unformatted"
    FOREIGN_FILES = "foreign_files"
    SAME_TEST = "same_test"
    SAME_DIAGNOSTIC = "same_diagnostic"

    DRIFT = "cwd_drift"
    NEEDS_FOLDER = "needs_folder"
    NEEDS_SETUP = "needs_setup"
    """Several programs or modules are missing until one step is taken."""

    TOO_LARGE = "too_large"
    SAVED_OUTPUT = "saved_output"
    SKILL = "skill"
    AGENT_TYPE = "agent_type"
    TOOL = "tool"
    ARGUMENT = "argument"
    SITE = "site"

    SILENT_HOOK = "silent_hook"
    BROKEN_HOOK = "broken_hook"
    HOOK = "hook"
    RULE = "rule"
    HOST_RULE = "host_rule"
    NO_APPROVAL = "no_approval"


REFUSALS = (
    Kind.SILENT_HOOK,
    Kind.BROKEN_HOOK,
    Kind.HOOK,
    Kind.RULE,
    Kind.HOST_RULE,
    Kind.NO_APPROVAL,
)


class Fault(NamedTuple):
    """Why one call failed. Its texts are not masked yet."""

    kind: Kind
    key: str
    subject: str
    """The short command, name or path that a lesson speaks of."""
    error: str
    """The line that states it."""
    command: "Command | None" = None
    word: str = ""
    """The word of the call that the error blames."""
    detail: str = ""
    """A second name for the lesson's words, such as the hook or the test runner."""
    is_doubtful: bool = False
    """It may be a probe or the code's fault. It counts if some session shows a fix."""

    @property
    def cause(self) -> tuple[Kind, str]:
        return self.kind, self.key


class How(str, Enum):
    INSTEAD = "instead"
    """Another command, name or path in its place."""
    WITHOUT = "without"
    FIRST = "first"
    """The same command, after this one."""
    FOLDER = "folder"
    """The same command, in this folder."""
    EDIT = "edit"
    """The same command, after the agent had changed files. That is work, not a fix."""


class Fix(msgspec.Struct, array_like=True, gc=False):
    how: How
    text: str
    at: Place


class Mistake(Sighting, kw_only=True):
    """A call that failed or was refused."""

    kind: Kind
    key: str
    subject: str
    error: str
    detail: str = ""
    is_doubtful: bool = False
    may_be_named: bool = True
    """Its subject and its detail are fit for CLAUDE.md."""
    fix: Fix | None = None
