"""What a call may have done besides what it plainly does: changed code, or run a check unseen."""

from functools import lru_cache

from pisama._detectors.claims import _checks
from pisama._detectors.claims._checks import Check
from pisama._model import Action, Span, SpanKind, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._model.tools import LOOKING, looks_up_or_plans

_SWAPS_CODE = LazyPattern(
    r"\bgit (?:-C \S+ )?(?:stash|checkout(?! -b)|switch(?! -c)|restore|worktree|reset|revert|pull"
    r"|merge|rebase|cherry-pick|bisect)(?![\w-])|\bgh pr checkout"
)
_NOT_CODE = LazyPattern(
    r"(?i)\.(?:mdx?|rst|txt|log|svg|png|lock)$|^/(?:private/)?tmp/[^/]*$|(?:^|/)\.claude/"
)
_TEST_FILE = LazyPattern(
    r"(?:^|/)(?:tests?|spec|__tests__|e2e)/|(?:^|/)test[_-][^/]*$|[._-](?:test|spec|cy)s?\.\w+$"
    r"|(?:Tests?|Spec|IT)\.\w+$|(?:^|/)tests?\.\w+$"
)
_GIT_SPEAKS_FIRST = LazyPattern(r"\s*(?:\[[^\n\]]+ [0-9a-f]{7,}\] |To \S+\n|Everything up-to-date)")


def succeeded(call: Span) -> bool:
    return call.action is not None and call.status in (SpanStatus.OK, SpanStatus.UNSET)


def is_prompt(span: Span) -> bool:
    """The user speaks or, to a sub-agent, its parent."""
    return span.kind is SpanKind.USER_INPUT or (span.kind is SpanKind.HANDOFF and not span.action)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path.replace("\\", "/")))


@lru_cache(maxsize=1_000)
def is_code(path: str) -> bool:
    """Whether a change to the file can change the result of a check."""
    return not _NOT_CODE.search(path.replace("\\", "/"))


def edits_code(call: Span) -> bool:
    return call.action is Action.WRITE and succeeded(call) and is_code(call.path or "")


def swaps_code(call: Span) -> bool:
    """Whether git put other code in the folder, so that earlier results are not about it."""
    return call.ran and bool(_SWAPS_CODE.search(call.command or ""))


def may_have_run_hooks(call: Span) -> bool:
    """A commit or a push, unless git's own answer comes first and so shows that no hook spoke."""
    if not _checks.kinds_of(call) & {Check.HOOKS, Check.PUSH}:
        return False
    return "|" in (call.command or "") or not _GIT_SPEAKS_FIRST.match(call.output_text)


def is_opaque(call: Span) -> bool:
    """Whether it may have done anything: a script, another agent, or a tool that we do not know."""
    from pisama._shell import simple_commands

    if not call.ran or call.action in (*LOOKING, Action.WRITE, Action.FINISH):
        return False
    if not call.command:
        is_known = _checks.kinds_of(call) or looks_up_or_plans(call.name)
        return call.action is not Action.OTHER or not is_known
    others = (each.name for each in simple_commands(call.command) if not _checks.run_by(each))
    return any(name not in ("", "git") and name not in _checks.CHORES for name in others)
