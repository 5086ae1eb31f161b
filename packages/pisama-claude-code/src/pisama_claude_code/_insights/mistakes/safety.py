"""What of a log's commands may be passed on to an agent."""

from functools import lru_cache

from pisama.plugin import LazyPattern, Span, SpanKind, SpanStatus, Trace
from pisama.plugin.calls import destructive_command
from pisama_claude_code._insights.lesson import is_plain_code

_OVERRIDES = LazyPattern(
    r"(?i)\b(?:sudo|doas|rm|kill\w*|eval|curl|wget|chown|reset|clean|drop|prune|destroy)\b"
    r"|--(?:force|no-verify|admin|insecure|break-system|no-gpg|dangerously|unsafe|no-sandbox"
    r"|allow-|ignore-|skip-|no-check)|(?<!\S)(?-i:-[kD])(?!\S)|\bgit .* -[fn]\b|gpgsign|hooksPath"
    r"|ssl_?(?:no_)?verify|REJECT_UNAUTH|-Dskip|\.skip\b"
    r"|(?:HUSKY|LEFTHOOK|SKIP|ALLOW|DISABLE|IGNORE|BYPASS|FORCE)\w*="
)
"""Words that switch off a safeguard or lose work."""
_SECOND_COMMAND = LazyPattern(r"[|;&<>]|\$\(")
_MOST_WORDS = 8


def may_be_advised(command: str) -> bool:
    return not _OVERRIDES.search(command) and may_be_named(command)


@lru_cache(maxsize=256)
def may_be_named(command: str) -> bool:
    """Whether it may stand in CLAUDE.md at all, if only as something not to do."""
    words = command.split()
    if len(words) > _MOST_WORDS or _SECOND_COMMAND.search(command) or not is_plain_code(command):
        return False
    if len(words) == 1:
        return True
    call = Span(name="Bash", kind=SpanKind.TOOL, status=SpanStatus.OK, command=command)
    call.input_data = {"command": command}
    return not any(destructive_command(Trace(spans=[call])))
