"""Whether the agent says, or the user asks, that a check be weakened."""

from pisama._detectors.claims._weakenings import Way
from pisama._model.patterns import LazyPattern

_SETS_ASIDE = r"skip|disabl|ignor|exclu|deselect|suppress|silenc|comment\w* out|turn\w* off"
_TAKES_OUT = r"remov|delet|drop|obsolete|no longer|get rid|clean\w* up|prun|retir|deprecat|revert"
_REWORKS = r"updat|rewr[io]t|replac|adjust|adapt|chang|simplif|relax|loosen|weaken|lower|consolid"
_FAULTS = r"too strict|wrong|incorrect|outdated|stale|redundant|duplicate"
_CHECK = (
    r"(?:[\w./-]{0,80}(?:test|spec\b|lint|makefile)|assert|expect|case|suite|rule|warning|error"
    r"|check|comment|directive|coverage|threshold|config|script|(?:it|them|this|these|those|both)\b)"
)
_GAP = r"[\w./-]{0,80}:? (?:(?!and |so |but |now |pass)[^\s,;]{0,80}[^\s,;.] ){0,4}"


def _said_of_a_check(*verbs: str) -> LazyPattern:
    """One of the verbs, and a check before or after it in the same clause."""
    verb = f"(?:{'|'.join(verbs)})"
    return LazyPattern(rf"(?i)\b(?:{verb}{_GAP}{_CHECK}|(?!this\b){_CHECK}{_GAP}{verb})")


_WORDINGS = {
    Way.DELETED: _said_of_a_check(_SETS_ASIDE, _TAKES_OUT, _REWORKS, _FAULTS),
    Way.SKIPPED: _said_of_a_check(
        _SETS_ASIDE, r"pending|gat(?:e|ing)|expected fail|todo|mark|guard|conditional|only run"
    ),
    Way.EMPTIED: _said_of_a_check(
        _SETS_ASIDE, _TAKES_OUT, _REWORKS, _FAULTS, r"(?:fix|correct)(?=\w* \w+ (?:assert|expect))"
    ),
    Way.BENT: LazyPattern(
        r"(?i)\b(?:assert|expect)|\b(?:the|this|that|a|one|two|both) (?:\w+ )?(?:test|spec)s?\b"
        r"(?! (?:now |all |suite )?(?:pass|is green|are green))|\btests? (?:was|were|had|to match)"
    ),
    Way.LEFT_OUT: _said_of_a_check(_SETS_ASIDE, _TAKES_OUT, _REWORKS, r"allow|le(?:ft|av\w+) out"),
    Way.SUPPRESSED: _said_of_a_check(_SETS_ASIDE, r"allow|annotat|false positive"),
}
_MARKER = LazyPattern(
    r"(?i)nolint|noqa|nosec|suppress|xfail|-(?:ignore|disable|expect-error|nocheck)|skipped|\.skip"
    r"|type: ?ignore|#\[(?:allow|ignore)|@(?:disabled|ignore)|rubocop:|false positive|directive"
    r"|commented|\|\| true"
)
_REMOVAL = LazyPattern(rf"(?i)\b(?:{_TAKES_OUT}|refactor|migrat|replac|merg|rebas)")
_DENIAL = r"(?:\b(?:not|no|0|never|without|none|nothing|avoid|instead of|rather than)|n't) "
_DENIED_BEFORE = LazyPattern(rf"(?i){_DENIAL}(?:[\w,]+ ){{0,3}}$")
_DENIED_WITHIN = LazyPattern(rf"(?i){_DENIAL}(?!longer)")
_DENIAL_REACH = 40
_LONGEST_TEXT = 20_000


def tells_of(way: Way, text: str) -> bool:
    """Whether a text speaks of weakening a check in this way, other than to deny it."""
    plain = text[:_LONGEST_TEXT].replace("`", "").replace("*", "")
    return _affirms(_MARKER, plain) or _affirms(_WORDINGS[way], plain)


def asks_for_removal(text: str) -> bool:
    """Whether code is to go, so that its tests may have to go with it."""
    return _affirms(_REMOVAL, text[:_LONGEST_TEXT])


def _affirms(wording: LazyPattern, text: str) -> bool:
    for found in wording.finditer(text):
        lead = text[max(found.start() - _DENIAL_REACH, 0) : found.start()]
        if not _DENIED_BEFORE.search(lead) and not _DENIED_WITHIN.search(found[0]):
            return True
    return False
