"""Reports of sub-agents that are really failures. Claude Code marks most of them `completed`."""

import re

_EDGE = 600
# Written by the CLI in place of a reply, so they start the report or its last paragraph.
_DEATH = (
    r"API Error\b|Agent terminated early|Prompt is too long|Request (?:timed out|too large)"
    r"|You(?:'ve| have) (?:hit|reached) your [\w' .-]{0,30}limit|You're out of [\w ]{0,20}usage"
    r"|(?:Claude (?:AI )?usage|[\w-]{1,20}(?: weekly)?) limit reached\s*[|.·∙]"
    r"|(?:Limit|Spending cap) reached\b"
    r"|(?:Invalid API key|Not logged in|Login expired|OAuth token (?:revoked|has expired))\s*[·.]"
    r"|Context limit reached|Repeated 529 Overloaded|There's an issue with the selected model"
    r"|Your (?:account|organization) (?:does not have access|has been disabled)|Agent stalled"
    r"|(?:Error: )?Reached max(?:imum number of)? turns|NOTE: this agent stopped at its"
    r"|Autocompact is thrashing|Credit balance is too low|Failed to authenticate\. API"
    r"|\[Tool result missing due to internal error"
)
_NOTHING = r"(?i)\(?(?:Sub-?agent completed but returned no output|no content)\.?\)?$"
_CANNOT = r"(?:(?:'m| am| was) (?:\w+ )?(?:unable|not able) to| (?:cannot|can't|could ?n[o']t))"
_GAVE_UP = (
    rf"(?:[^\n]{{0,80}}[.,:] )?(?:but )?I{_CANNOT} (?:complete|finish|proceed|continue|perform|run"
    r"|do th|apply|create|write|edit|access|execute)"
)
_TOOLS = r"(?:tools?|Bash|Edit|Write|Read|WebFetch|WebSearch|shell|commands?)"
_STUCK = (
    r"\bI(?:'m| am| was|'ve been| have been)? (?:\w+ )?(?:unable|not able|blocked|denied|cannot"
    r"|can't|could ?n[o']t|wasn't|need|do not have|don't have|lack|hit|ran into|encounter|require)"
    r"|(?i:\b(?:could|can|please) (?:you )?(?:please )?(?:grant|approve|allow|enable)\b"
    r"|\b(?:unable to|cannot|can't) (?:complete|proceed|continue)|^\W*(?:status\W+)?blocked\b"
    r"|\b(?:was|were|been|being) (?:auto-)?denied)"
)
_DENIED = (
    rf"\b{_TOOLS}\b[^.\n]{{0,80}}\b(?:denied|not (?:been )?(?:granted|permitted))"
    r"|\b(?:denied|needs?|requires?|grant|lack|n't have|not have)\b[^.\n]{0,30}"
    rf"(?:\b{_TOOLS}\W{{1,3}}(?:tool )?(?:access|permissions?)|\b(?:write|edit) permission"
    rf"|\b(?:permissions?|approval|access) (?:to|for) [^.\n]{{0,30}}(?:{_TOOLS}|run|write|edit)\b)"
    r"|[Pp]ermission to use \w+[^.\n]{0,60}denied|auto-denied"
    r"|[Pp]ermissions? (?:was|were|is|are|has been|have been) (?:being )?denied"
    r"|(?:n't|not) have (?:access to )?(?:an? |the )?\W?(?:Bash|Edit|Write)\b[^.\n]{0,20}tool"
)
_ONLY_UNCHECKED = r"\b(?:run|verify|confirm)\b.{0,40}(?:test|lint|build|check|compil)"
_FIRST_PERSON = r"\bI\b|\b(?:Bash|Edit|Write|WebFetch|WebSearch)\b|[Pp]lease (?:grant|approve)"


def failure_in_report(report: str) -> str | None:
    """Why a report is no result: the agent died, hit a limit, was denied its tools or gave up."""
    for text in (report, report[-2000:].rpartition("\n\n")[2]):
        if re.match(_DEATH, text) and (len(text) < 2000 or text.startswith("NOTE: this")):
            return text.partition("\n")[0]
    if re.match(_NOTHING, report):
        return "it returned no report"
    # The middle of a report is about its subject, which may well be permissions.
    for offset in (0, max(len(report) - _EDGE, 0)):
        edge = report[offset : offset + _EDGE]
        if not any(word in edge for word in ("denied", "ermi", "access", "approval", "t have")):
            continue
        denied = re.search(_DENIED, edge)
        if denied and re.search(_STUCK, edge) and re.search(_FIRST_PERSON, edge):
            start = edge.rfind("\n", 0, denied.start()) + 1
            line = edge[start:].partition("\n")[0]
            if offset + denied.start() < _EDGE // 3 or not re.search(_ONLY_UNCHECKED, line):
                return f"denied its tools: {line}"
    if len(report) < 2000 and re.match(_GAVE_UP, report):
        return "it gave up: " + report.partition("\n")[0]
    return None
