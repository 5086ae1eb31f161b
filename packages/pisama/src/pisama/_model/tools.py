"""What a tool call means, whichever framework named the tool."""

from collections.abc import Mapping
from enum import Enum
from typing import Any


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
    Action.DELEGATE: "task agent spawn delegate spawnagent sessionsspawn",
    Action.MESSAGE: "sendmessage sessionssend sendinput",
    Action.WAIT: "wait sleep taskoutput bashoutput agentoutputtool monitor writestdin waitagent"
    " sessionsyield",
    Action.ASK: "askuserquestion userinput askuser",
    Action.FINISH: "finish submit finalanswer marktaskcomplete attemptcompletion",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_EDITORS = {"strreplaceeditor", "strreplacebasededittool", "fileeditor", "texteditor"}
PATH_KEYS = ("file_path", "path", "notebook_path", "filePath", "filename", "file", "absolute_path")
COMMAND_KEYS = ("command", "cmd", "keystrokes", "code", "value")


def classify(name: str, arguments: Mapping[str, Any]) -> Action:
    key = name.lower().replace("_", "").replace("-", "")
    if key in _EDITORS:
        return Action.READ if arguments.get("command") == "view" else Action.WRITE
    return _ACTIONS.get(key) or (Action.FETCH if name.startswith("mcp__") else Action.OTHER)


def first_argument(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), None)
