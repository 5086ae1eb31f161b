"""From the mistakes of a project's sessions to one group for each cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from pisama.plugin import LazyPattern
from pisama_claude_code._insights.mistakes.model import Fix, How, Kind, Mistake

VIRTUALENV = "virtualenv"

_SESSIONS = 3
_SMALL_PROJECT = 20
"""Up to so many sessions, two suffice for a cause that is certain to come back."""
_UNCERTAIN = (
    *(Kind.OTHER, Kind.PATH, Kind.BRANCH, Kind.MODULE, Kind.SAME_TEST, Kind.SAME_DIAGNOSTIC),
    *(Kind.TIMEOUT, Kind.SITE, Kind.NO_APPROVAL, Kind.SAVED_OUTPUT),
)
_HABITS = (Kind.QUIRK, Kind.SAVED_OUTPUT)
"""Every long history has a few of these. They count from a share of sessions, or a number."""
_HABIT_SHARE, _HABIT_SESSIONS = 0.05, 5
_VIRTUALENV = LazyPattern(r"venv|\b(?:uv|poetry|pipenv|pdm|hatch|conda) (?:run|activate)\b")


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

    def may_name(self, text: str) -> bool:
        unfit = (each for each in self.mistakes if not each.may_be_named)
        return not any(text in (each.subject, each.detail) for each in unfit)

    def has_one_subject(self) -> bool:
        """Whether most of its sessions are about the same command."""
        subject = self.commonest("subject")[:1]
        sessions = {each.at.session for each in self.mistakes if each.subject in subject}
        return len(sessions) * 2 > self.sessions

    @cached_property
    def fixes(self) -> list[Fix]:
        """The commonest fix, once for each session in which it worked."""
        by_change: dict[tuple[How, str], dict[str, Fix]] = defaultdict(dict)
        for fix in (each.fix for each in self.mistakes):
            if fix and fix.how is not How.EDIT:
                by_change[fix.how, fix.text].setdefault(fix.at.session, fix)
        fixes = [*max(by_change.values(), key=len, default={}).values()]
        # After an error of no known kind, one success may be chance.
        is_chance = self.kind is Kind.OTHER and len(fixes) == 1 and fixes[0].how is not How.FOLDER
        return [] if is_chance else fixes


def recurring(mistakes: Iterable[Mistake], of_sessions: int) -> Iterator[Group]:
    """Errors that one and the same step prevents have one cause, however they read."""
    for (kind, key), alike in _by_need(_by_error(mistakes)).items():
        is_joined = len(alike) > 1 or kind is Kind.NEEDS_FOLDER
        group = _joined(kind, key, alike) if is_joined else alike[0]
        if _is_a_lesson(group, of_sessions):
            yield group


def every_cause(mistakes: Iterable[Mistake]) -> Iterator[Group]:
    """Both apart and joined, as other sessions may have made a lesson of either."""
    groups = _by_error(mistakes)
    yield from groups
    for (kind, key), alike in _by_need(groups).items():
        if kind is not alike[0].kind:
            yield _joined(kind, key, alike)


def _by_error(mistakes: Iterable[Mistake]) -> list[Group]:
    by_cause = defaultdict(list)
    for each in mistakes:
        by_cause[each.kind, each.key].append(each)
    return [Group(kind, key, found) for (kind, key), found in by_cause.items()]


def _by_need(groups: list[Group]) -> dict[tuple[Kind, str], list[Group]]:
    by_need = defaultdict(list)
    for group in groups:
        by_need[_need(group) or (group.kind, group.key)].append(group)
    return by_need


def _joined(kind: Kind, key: str, groups: list[Group]) -> Group:
    return Group(kind, key, [each for group in groups for each in group.mistakes])


def _need(group: Group) -> tuple[Kind, str] | None:
    may_share = group.kind in (Kind.PROGRAM, Kind.MODULE, Kind.NAME, Kind.PATH, Kind.OTHER)
    if not may_share or len(group.fixes) * _SESSIONS < group.sessions:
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


def _least_sessions(group: Group, of_sessions: int) -> int:
    if of_sessions <= _SMALL_PROJECT:
        is_certain = group.kind not in _UNCERTAIN or len(group.fixes) > 1
        return 2 if is_certain else _SESSIONS
    if group.kind in _HABITS:
        return max(_SESSIONS, min(ceil(of_sessions * _HABIT_SHARE), _HABIT_SESSIONS))
    return _SESSIONS


def _is_a_lesson(group: Group, of_sessions: int) -> bool:
    if group.sessions < _least_sessions(group, of_sessions):
        return False
    if all(each.is_doubtful for each in group.mistakes):
        return len(group.fixes) > 1
    edits = sum(each.fix is not None and each.fix.how is How.EDIT for each in group.mistakes)
    is_the_codes_fault = edits * 2 >= len(group.mistakes) and edits > len(group.fixes)
    return not is_the_codes_fault
