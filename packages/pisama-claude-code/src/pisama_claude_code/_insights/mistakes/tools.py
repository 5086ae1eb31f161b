"""Why a call of a tool other than the shell failed.

Most errors of reading and editing are slips that no instruction prevents, and are left out.
"""

from pisama.plugin import Action, LazyPattern, Span
from pisama.plugin.calls import stable
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.model import Fault, Kind

_NO_TOOL = LazyPattern(r"No such tool available: ([\w.-]+)")
_TOO_LARGE = LazyPattern(r"exceeds maximum allowed")
_SAVED_OUTPUT = LazyPattern(r"[/\\]tool-results[/\\]|\.output$")
_NO_FILE = LazyPattern(r"(?:File|Path|Directory) does not exist")
_NO_AGENT_TYPE = LazyPattern(r"Agent type '([^']+)' not found")
_NO_SKILL = LazyPattern(r"Unknown (?:skill|slash command)|disable-model-invocation|not a prompt")
_INVALID = LazyPattern(r"(?i)validation|invalid (?:arg|param|input)|-32602|required|unexpected")
_RAN_CODE = LazyPattern(r"(?i)^exit code|Traceback|(?:Type|Reference)Error")
_SHUT_OUT = LazyPattern(r"unable to fetch|status code 40[13]|HTTP 40[13]")
_NO_PAGE = LazyPattern(r"status code 404|HTTP 404")
_HOST = LazyPattern(r"https?://(?:[^/@]*@)?([\w.-]+)")
_OPENING = 400


def tool_fault(call: Span) -> Fault | None:
    error = " ".join(complaints.lines_of(call.output_text))[:_OPENING]
    given = call.input_data or {}
    if found := _NO_TOOL.search(error):
        return Fault(Kind.TOOL, found[1], found[1], error)
    if call.action in (Action.READ, Action.SEARCH):
        return _of_a_file(call.path or "", error)
    if call.action is Action.DELEGATE and (found := _NO_AGENT_TYPE.search(error)):
        return Fault(Kind.AGENT_TYPE, found[1], found[1], error, word=found[1])
    if call.name in ("Skill", "SlashCommand") and _NO_SKILL.search(error):
        name = str(given.get("skill") or given.get("command")).lstrip("/").partition(" ")[0]
        return Fault(Kind.SKILL, name, name, error, word=name)
    if call.name == "WebFetch":
        return _of_a_page(str(given.get("url")), error)
    if call.name.startswith("mcp__") and error:
        return _of_a_server(call, error)
    return None


def _of_a_file(path: str, error: str) -> Fault | None:
    if _SAVED_OUTPUT.search(path) and _TOO_LARGE.search(error):
        return Fault(Kind.SAVED_OUTPUT, "", "", error)
    if path and _TOO_LARGE.search(error):
        return Fault(Kind.TOO_LARGE, "", path, error, word=path)
    if path and _NO_FILE.match(error):
        return Fault(Kind.PATH, "", path, error, word=path)
    return None


def _of_a_page(url: str, error: str) -> Fault | None:
    if (host := _HOST.match(url)) and _SHUT_OUT.search(error):
        return Fault(Kind.SITE, host[1], host[1], error)
    page = url.partition("?")[0]
    return Fault(Kind.SITE, page, page, error) if _NO_PAGE.search(error) else None


def _of_a_server(call: Span, error: str) -> Fault | None:
    if complaints.TRANSIENT.search(error) or _RAN_CODE.search(error):
        return None
    words = stable(error)
    for value in (call.input_data or {}).values():
        if isinstance(value, str) and len(value) > len("id"):
            words = words.replace(value, "#")
    signature = complaints.lasting(words)
    if _INVALID.search(error):
        return Fault(Kind.ARGUMENT, f"{call.name} {signature}", call.name, error)
    # A server that is not logged in says so whichever tool is called.
    return Fault(Kind.OTHER, f"{call.name.rpartition('__')[0]} {signature}", call.name, error)
