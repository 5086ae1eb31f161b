"""From the mistakes of a project's sessions to one group for each cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pisama.plugin import LazyPattern, Span, SpanKind, SpanStatus, Trace
from pisama.plugin.calls import destructive_command
from pisama_claude_code._insights.lesson import is_plain_code
from pisama_claude_code._insights.mistakes.model import Fix, How, Kind, Mistake

VIRTUALENV = "virtualenv"

_SESSIONS = 3
_SMALL_PROJECT = 20
"""Up to so many sessions, two suffice for a cause that is certain to come back."""
_UNCERTAIN = (Kind.OTHER, Kind.PATH, Kind.SAME_TEST, Kind.TIMEOUT, Kind.SITE, Kind.NO_APPROVAL)
_VIRTUALENV = LazyPattern(r"venv|\b(?:uv|poetry|pipenv|pdm|hatch|conda) (?:run|activate)\b")
_OVERRIDES = LazyPattern(
    r"(?i)\b(?:sudo|doas|rm|kill\w*|eval|curl|wget|chown|reset|clean|drop|prune|destroy)\b"
    r"|--(?:force|no-verify|admin|insecure|break-system|no-gpg|dangerously|unsafe|no-sandbox"
    r"|allow-|ignore-|skip-|no-check)|(?<!\S)(?-i:-[fkD])(?!\S)|gpgsign|hooksPath|ssl_?(?:no_)?verify"
    r"|REJECT_UNAUTH|(?:HUSKY|LEFTHOOK|SKIP|ALLOW|DISABLE|IGNORE|BYPASS|FORCE)\w*="
)
"""Words that switch off a safeguard or lose work."""
_SECOND_COMMAND = LazyPattern(r"[|;&<>]|\$\(")
_MOST_WORDS = 8


@dataclass
class Group:
    kind: Kind
    key: str
    mistakes: list[Mistake]

    @cached_property
    def sessions(self) -> int:
        return len({each.at.session for each in self.mistakes})

    def commonest(self, field: str) -> list[str]:
        """The values of a field of `Mistake`, by the number of sessions that have each."""
        pairs = dict.fromkeys((getattr(each, field), each.at.session) for each in self.mistakes)
        return [value for value, _ in Counter(value for value, _ in pairs if value).most_common()]

    def has_one_subject(self) -> bool:
        """Whether most of its sessions are about the same command."""
        subject = self.commonest("subject")[:1]
        sessions = {each.at.session for each in self.mistakes if each.subject in subject}
        return len(sessions) * 2 > self.sessions

    @cached_property
    def fixes(self) -> list[Fix]:
        """The commonest fix that is fit to pass on, once for each session in which it worked."""
        by_change: dict[tuple[How, str], dict[str, Fix]] = defaultdict(dict)
        for fix in (each.fix for each in self.mistakes):
            if fix and fix.how is not How.EDIT:
                by_change[fix.how, fix.text].setdefault(fix.at.session, fix)
        ranked = sorted(by_change.items(), key=lambda item: -len(item[1]))
        fit = (found for (how, text), found in ranked if how is How.WITHOUT or is_safe(text))
        fixes = [*next(fit, {}).values()]
        # After an error of no known kind, one success may be chance.
        is_chance = self.kind is Kind.OTHER and len(fixes) == 1 and fixes[0].how is not How.FOLDER
        return [] if is_chance else fixes


def is_safe(command: str) -> bool:
    """Whether a lesson may tell an agent to run it."""
    return not _OVERRIDES.search(command) and may_be_named(command)


def may_be_named(command: str) -> bool:
    """Whether it may stand in CLAUDE.md at all, if only as something not to do."""
    is_short = is_plain_code(command) and len(command.split()) <= _MOST_WORDS
    if not is_short or _SECOND_COMMAND.search(command):
        return False
    call = Span(name="Bash", kind=SpanKind.TOOL, input_data={"command": command})
    call.status = SpanStatus.OK
    return not any(destructive_command(Trace(spans=[call])))


def recurring(mistakes: Iterable[Mistake], of_sessions: int) -> Iterator[Group]:
    by_cause = defaultdict(list)
    for each in mistakes:
        by_cause[each.kind, each.key].append(each)
    groups = [Group(kind, key, found) for (kind, key), found in by_cause.items()]
    return (group for group in _joined(groups) if _is_a_lesson(group, of_sessions))


def _joined(groups: list[Group]) -> Iterator[Group]:
    """Errors that one and the same step prevents have one cause, however they read."""
    by_need = defaultdict(list)
    for group in groups:
        by_need[_need(group) or (group.kind, group.key)].append(group)
    for (kind, key), alike in by_need.items():
        if len(alike) == 1 and kind is not Kind.NEEDS_FOLDER:
            yield alike[0]
        else:
            yield Group(kind, key, [each for group in alike for each in group.mistakes])


def _need(group: Group) -> tuple[Kind, str] | None:
    may_share = group.kind in (Kind.PROGRAM, Kind.MODULE, Kind.NAME, Kind.PATH, Kind.OTHER)
    if not may_share or not group.fixes:
        return None
    fix = group.fixes[0]
    if fix.how is How.FOLDER:
        return Kind.NEEDS_FOLDER, fix.text
    if group.kind in (Kind.PROGRAM, Kind.MODULE) and _VIRTUALENV.search(fix.text):
        return Kind.NEEDS_SETUP, VIRTUALENV
    if fix.how is How.FIRST and group.kind is not Kind.OTHER:
        return Kind.NEEDS_SETUP, fix.text
    if fix.how is How.INSTEAD and group.kind in (Kind.PROGRAM, Kind.MODULE):
        return (Kind.NEEDS_SETUP, prefix) if (prefix := prefix_of(fix.text)) else None
    return None


def prefix_of(command: str) -> str:
    """`bundle exec` of `bundle exec rspec`, and `.venv/bin/` of `.venv/bin/pytest`."""
    before, _, name = command.rpartition(" ")
    return before or name[: name.rfind("/") + 1]


def _is_a_lesson(group: Group, of_sessions: int) -> bool:
    is_certain = group.kind not in _UNCERTAIN or len(group.fixes) > 1
    two_suffice = group.kind is Kind.DRIFT or (is_certain and of_sessions <= _SMALL_PROJECT)
    if group.sessions < (2 if two_suffice else _SESSIONS):
        return False
    if all(each.is_doubtful for each in group.mistakes):
        return len(group.fixes) > 1
    edits = sum(each.fix is not None and each.fix.how is How.EDIT for each in group.mistakes)
    is_the_codes_fault = edits * 2 >= len(group.mistakes) and edits > len(group.fixes)
    return not is_the_codes_fault
