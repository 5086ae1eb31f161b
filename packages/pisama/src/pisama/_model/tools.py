"""What a tool call means, whichever framework named the tool."""

from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

from pisama._model.patterns import LazyPattern


class Action(str, Enum):
    """The normalised meaning of a tool call."""

    READ = "read"
    SEARCH = "search"
    WRITE = "write"
    RUN = "run"
    FETCH = "fetch"
    """Brings in text from outside: the web, mail or an MCP server."""
    DELEGATE = "delegate"
    MESSAGE = "message"
    WAIT = "wait"
    ASK = "ask"
    FINISH = "finish"
    OTHER = "other"


# Lower case, without `_` and `-`.
_NAMES = {
    Action.READ: "read readfile fileread view viewfile open notebookread readmanyfiles"
    " goto scrollup scrolldown viewimage",
    Action.SEARCH: "glob grep ls listdir listdirectory findfile searchdir searchfile listfiles"
    " grepfiles grepsearch searchfiles searchfilecontent codebasesearch",
    Action.WRITE: "write edit multiedit notebookedit writefile filewrite editfile createfile"
    " create insert replace strreplace applypatch writetofile replaceinfile strreplacefile",
    Action.RUN: "bash shell sh run exec terminal powershell executebash cmdrun execcommand"
    " bashcommand shellcommand runshellcommand runcommand localshell executecommand runterminalcmd"
    " container.exec",
    Action.FETCH: "webfetch websearch fetch fetchurl browse browser browseinteractive webread"
    " googlewebsearch visitwebpage",
    Action.DELEGATE: "task agent spawn delegate spawnagent sessionsspawn invokeagent",
    Action.MESSAGE: "sendmessage sessionssend sendinput",
    Action.WAIT: "wait sleep taskoutput bashoutput agentoutputtool monitor writestdin waitagent"
    " sessionsyield",
    Action.ASK: "askuserquestion userinput askuser",
    Action.FINISH: "finish submit finalanswer marktaskcomplete attemptcompletion completetask",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_EDITORS = {"strreplaceeditor", "strreplacebasededittool", "fileeditor", "texteditor"}
PATH_KEYS = ("file_path", "path", "notebook_path", "filePath", "filename", "file", "absolute_path")
COMMAND_KEYS = ("command", "cmd", "keystrokes", "code", "value")
UNCHANGED_RESULTS = ("File unchanged since last read", "file_unchanged", "Wasted call")
"""How a tool answers a read whose result the model already has. Any format can hold these."""
SAVED_OUTPUT = "<persisted-output>"
"""Stands where a tool put its long result into a file, and showed only the start."""
CALLS_MADE = "tool_uses"
"""The attribute of a child's result that counts the calls which the child made."""
CALL_AS_TEXT = LazyPattern(
    r"<(?:\w+:)?(?:tool_call|tool_use|function_calls?|invoke name)\b"
    r"|<(?:read_file|list_files|search_files|execute_command|[Rr]ead|[Bb]ash|[Gg]lob|[Gg]rep)>"
)
"""How models write a call into their reply, where no harness runs it."""
LOOKING = (Action.READ, Action.SEARCH)
"""The actions that look at the project and change nothing."""

_LOOKS_UP_OR_PLANS = LazyPattern(r"(?i)get|list|find|search|read|fetch|query|task|todo")
_ENDS_RUN = LazyPattern(
    r"(?i)submit|complete_task|task_?complete|finish|final_|transfer|hand_?off|answer|^done"
)
_CHECK_TOOL = LazyPattern(
    r"(?:run|exec|execute)?(?:all|the|unit|integration|e2e)?"
    r"(?:(?P<tests>tests?|testsuite|specs?|pytest|jest|vitest)|(?P<lint>lint(?:ers?)?|eslint|ruff)"
    r"|(?P<types>typecheck(?:er)?|checktypes|mypy|tsc)|(?P<build>build|compile))"
    r"(?:runner|tool|code|project|files?)?"
)


def classify(name: str, arguments: Mapping[str, Any]) -> Action:
    if action := _action_named(name):
        return action
    return Action.READ if arguments.get("command") == "view" else Action.WRITE


@lru_cache(maxsize=1_000)
def _action_named(name: str) -> Action | None:
    """`None` for an editor, which both reads and writes."""
    key = name.lower().replace("_", "").replace("-", "")
    if key in _EDITORS:
        return None
    return _ACTIONS.get(key) or (Action.FETCH if name.startswith("mcp__") else Action.OTHER)


def first_argument(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if key in arguments and isinstance(value := arguments[key], str):
            return value
    return None


def is_task_output(path: str | None) -> bool:
    """Whether it is the file to which a command in the background writes."""
    return bool(path and path.endswith(".output"))


def looks_up_or_plans(name: str) -> bool:
    """Whether a tool's name says that it only fetches data or keeps the agent's own list."""
    return bool(_LOOKS_UP_OR_PLANS.search(name))


def ends_run(name_or_command: str) -> bool:
    """Whether it is a tool, a command or a hand-over with which a harness lets an agent end."""
    return bool(_ENDS_RUN.search(name_or_command))


@lru_cache(maxsize=1_000)
def check_run_by(name: str) -> str | None:
    """`tests`, `lint`, `types` or `build`, for a tool that is no shell, such as `run_tests`."""
    own_name = name.rpartition("__")[2].rpartition(".")[2]
    found = _CHECK_TOOL.fullmatch("".join(filter(str.isalnum, own_name.lower())))
    return found.lastgroup if found else None
