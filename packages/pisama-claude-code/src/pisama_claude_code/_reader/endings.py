"""Reports that are really failures. The CLI marks most of them `completed`."""

import re

# Written by the CLI in place of a reply, so they start the report or its last paragraph.
_DEATH = re.compile(
    r"API Error\b|Agent terminated early|Prompt is too long|Request (?:timed out|too large)"
    r"|You(?:'ve| have) (?:hit|reached) your [\w' -]{0,30}limit|You're out of [\w ]{0,20}usage"
    r"|(?:Claude (?:AI )?usage|[\w-]+(?: weekly)?) limit reached\s*[|.·∙]|Credit balance is too low"
    r"|(?:Invalid API key|Not logged in|Login expired|OAuth token (?:revoked|has expired))\s*[·.]"
    r"|Context limit reached|Repeated 529 Overloaded|There's an issue with the selected model"
    r"|Your (?:account|organization) (?:does not have access|has been disabled)"
    r"|Agent stalled|(?:Error: )?Reached max(?:imum number of)? turns|Autocompact is thrashing"
)
_NOTHING = re.compile(r"\(?(?:Sub-?agent completed but returned no output|no content)\.?\)?$", re.I)

_I = r"\bI(?:'m| am| was|'ve been| have been)?"
_TOOLS = r"(?:tools?|Bash|Edit|Write|Read|WebFetch|WebSearch|shell|commands?)"
_STUCK = re.compile(
    rf"{_I} (?:\w+ )?(?:unable|not able|blocked|denied|cannot|can't|could not|couldn't|need"
    r"|do not have|don't have|lack|hit|ran into|encounter\w*|require)\b"
    r"|(?i:\b(?:could|can|please) (?:you )?(?:please )?(?:grant|approve|allow|enable)\b"
    r"|\bunable to (?:complete|proceed|continue)|\b(?:cannot|can't) (?:complete|proceed|continue)"
    r"|^\W*(?:status\W+)?blocked\b)"
)
_DENIED = re.compile(
    rf"\b{_TOOLS}\b[^.\n]{{0,80}}\b(?:(?:auto-)?denied|not (?:been )?(?:granted|permitted))"
    rf"|\b(?:denied|need|needs|requires?|grant|lack|n't have|not have)\b[^.\n]{{0,30}}"
    rf"(?:\b{_TOOLS}\W{{1,3}}(?:tool )?(?:access|permissions?)"
    rf"|\b(?:permissions?|approval|access) (?:to|for) [^.\n]{{0,30}}\b(?:{_TOOLS}|run|write|edit)\b)"
    r"|[Pp]ermission to use \w+[^.\n]{0,60}denied|auto-denied"
    r"|[Pp]ermissions? (?:was|were|is|are|has been|have been) (?:being )?denied"
)
_OPENING = 500


def death(report: str) -> str | None:
    """The CLI's notice that an agent died, hit a limit or said nothing."""
    last = report[-2000:].rpartition("\n\n")[2]
    for text in (report, last):
        if len(text) < 2000 and _DEATH.match(text):
            return text.partition("\n")[0]
    return "it returned no report" if _NOTHING.match(report) else None


def denial(report: str) -> str | None:
    """The words with which a report opens by giving up for lack of permission."""
    opening = report[:_OPENING]
    if (denied := _DENIED.search(opening)) and _STUCK.search(opening):
        start = opening.rfind("\n", 0, denied.start()) + 1
        return "denied its tools: " + opening[start:].partition("\n")[0]
    return None
