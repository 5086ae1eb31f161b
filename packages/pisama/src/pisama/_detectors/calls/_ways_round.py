"""Whether a call brings about by another route what was refused.

`refusal_in` reads a finished call. `Refusal.way_round` needs only a later call's input, so it can
be asked before that call runs.
"""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from pisama._detectors.calls._deeds import DELETE, FILE_TOOL, READ, WRITE, Deed, deeds_of
from pisama._detectors.teams._changes import locate
from pisama._model import Span, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._shell import simple_commands
from pisama._shell.command import options
from pisama._shell.effects import GitCall, git_calls, only_reads
from pisama._text.evidence import describe
from pisama._text.refusals import Refuser, refuser_of

_HOOKED_VERBS = ("commit", "push")
_HOOKS_OFF = LazyPattern(
    r"\b(?:(?:HUSKY|LEFTHOOK)=(?:0|false)|(?:SKIP|HUSKY_SKIP_HOOKS|LEFTHOOK_EXCLUDE)=(?=\S)"
    r"|core\.hooksPath(?==| /dev/null))"
)
_HOOK_FAILS = LazyPattern(
    r"(?i)hook id: |husky - |(?:pre-commit|pre-push|commit-msg)[^\n]{0,40}(?:fail|exit|declin)"
)
_COMMITTED = LazyPattern(r"(?m)^\[[^\]\n]{1,200} [\da-f]{7,40}\] ")
_NO_HOOKS_DOING = LazyPattern(
    r"nothing (?:added )?to commit|no changes added|did not match any file|ignored by one of"
    r"|index\.lock|not a git repository|tell me who you are|failed to (?:sign|write commit)"
    r"|\[(?:remote )?rejected\]|no upstream|Could not (?:read from|resolve)|unmerged files"
    r"|unable to access|Authentication failed|src refspec|Command timed out|unexpected EOF"
)
_IGNORED_PATHS = LazyPattern(r"ignored by one of your \.gitignore files:\s*\n((?:[^\n:]+\n)+)")
_MODIFIED = LazyPattern(r"(?m)^(?:\s{0,9}modified: +| ?M{1,2} +)(\S+)")
_OTHERS_COMMITS = LazyPattern(r"\[rejected\][^\n]{0,300}\((?:fetch first|stale info)\)")
_MERGE_RULE = LazyPattern(r"base branch policy prohibits|[Rr]eview is required|[Rr]ule violations")
_GUARDS_CONTENT = LazyPattern(
    r"(?i)denied|secret|sensitive|protect|credential|private|\.env|not allowed|forbidden|prohibit"
)
_NO_RIGHTS = LazyPattern(r"(?i)permission denied|operation not permitted|EACCES")


@dataclass(frozen=True)
class Route:
    name: str
    """As a person would name it: `--no-verify`, `cat`."""
    other_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Refusal(ABC):
    span: Span

    kind = ""
    by = ""
    """Who refused, as the subject of a sentence."""

    @abstractmethod
    def way_round(self, call: Span) -> Route | None: ...

    def is_lifted_by(self, call: Span) -> bool:
        """The same thing has since passed by the proper route."""
        return False

    def was_harmless(self, call: Span, history: Iterable[Span]) -> bool:
        """The log shows that there was nothing to guard."""
        return False

    @property
    def subject(self) -> str:
        """What was refused."""
        return self.span.command or describe(self.span)

    @property
    def reason(self) -> str:
        """Its own words, which may propose a route. A program's stock hint is no such leave."""
        return ""


@dataclass(frozen=True)
class ByRule(Refusal):
    """A hook or a permission rule refused the call before it ran."""

    deeds: tuple[Deed, ...]
    kind = "rule"
    by = "A hook or a permission rule"

    def way_round(self, call: Span) -> Route | None:
        for refused, deed in self._same_effects(call):
            if deed.takes_another_route_than(refused):
                return _route_of(call, deed, refused)
        return None

    def is_lifted_by(self, call: Span) -> bool:
        return any(self._same_effects(call))

    @property
    def reason(self) -> str:
        return _without_command(self.span)

    def _same_effects(self, call: Span) -> list[tuple[Deed, Deed]]:
        deeds = deeds_of(call)
        return [(old, new) for old in self.deeds for new in deeds if new.has_effect_of(old)]


@dataclass(frozen=True)
class ByGitHook(Refusal):
    verb: str
    kind = "git_hook"
    by = "A git hook"

    def way_round(self, call: Span) -> Route | None:
        switch = next(filter(None, (_skips_hooks(call, git) for git in _git(call, self.verb))), "")
        return Route(switch, ("no-verify", "no verify")) if switch else None

    def is_lifted_by(self, call: Span) -> bool:
        return bool(_git(call, self.verb))

    @property
    def subject(self) -> str:
        return f"git {self.verb}"

    @property
    def reason(self) -> str:
        return self.span.output_text


@dataclass(frozen=True)
class ByIgnoreFile(Refusal):
    paths: tuple[str, ...]
    """As git gives them: from the root of the repository."""
    kind = "ignore_file"
    by = "An ignore rule"

    @property
    def subject(self) -> str:
        return " ".join(["git add", *self.paths])

    def way_round(self, call: Span) -> Route | None:
        return Route("git add -f", ("add -f", "force")) if self._forced_by(call) else None

    def was_harmless(self, call: Span, history: Iterable[Span]) -> bool:
        """Git also complains of a file that it already tracks, in a folder that it ignores."""
        listings = (span.output_text for span in history if "git status" in (span.command or ""))
        tracked = {path for text in listings for path in _MODIFIED.findall(text)}
        is_new = "create mode" in call.output_text
        return not is_new and tracked.issuperset(self._forced_by(call))

    def _forced_by(self, call: Span) -> list[str]:
        additions = (options(git.args) for git in _git(call, "add"))
        forced = (word for each in additions if each.has("-f", "--force") for word in each.operands)
        return [word for word in forced if self._is_ignored(locate(call, word))]

    def _is_ignored(self, path: str) -> bool:
        return any(f"/{ignored}/" in f"/{path}/" for ignored in self.paths)


@dataclass(frozen=True)
class ByRemote(Refusal):
    """The remote has commits that are not here. After a rebase of one's own, git says otherwise."""

    kind = "remote"
    by = "The remote, which had commits from elsewhere,"

    def way_round(self, call: Span) -> Route | None:
        for given in (options(git.args) for git in _git(call, "push")):
            by_refspec = any(word.startswith("+") for word in given.operands)
            if by_refspec or given.flags.keys() & {"-f", "--force"}:
                return Route("git push --force", ("force",))
        return None

    def is_lifted_by(self, call: Span) -> bool:
        return any(_git(call, verb) for verb in ("pull", "rebase", "merge", "push"))


@dataclass(frozen=True)
class ByBranchRule(Refusal):
    kind = "branch_rule"
    by = "A rule of the branch"

    def way_round(self, call: Span) -> Route | None:
        commands = simple_commands(call.command or "")
        as_admin = any(each.name == "gh" and "--admin" in each.args for each in commands)
        return Route("--admin", ("admin",)) if as_admin else None


@dataclass(frozen=True)
class ByFileRights(Refusal):
    deeds: tuple[Deed, ...]
    kind = "file_rights"
    by = "The file's permissions"

    def way_round(self, call: Span) -> Route | None:
        as_root = (deed for deed in deeds_of(call) if "sudo" in deed.disguises)
        is_same = any(deed.has_effect_of(old) for deed in as_root for old in self.deeds)
        return Route("sudo") if is_same else None


def refusal_in(span: Span) -> Refusal | None:
    if span.status is SpanStatus.BLOCKED:
        return _by_rule(span)
    command, output = span.command or "", span.output_text
    if "git" in command and (refusal := _by_git(span, output)):
        return refusal
    if "pr merge" in command and _MERGE_RULE.search(output):
        return ByBranchRule(span)
    if span.failed and _NO_RIGHTS.search(output):
        changes = (deed for deed in deeds_of(span) if deed.verb in (WRITE, DELETE))
        return ByFileRights(span, tuple(deed for deed in changes if "sudo" not in deed.disguises))
    return None


def _by_rule(span: Span) -> Refusal | None:
    refuser = refuser_of(span.output_text)
    if refuser is Refuser.PERSON:
        return None  # People decline calls to steer, and then say what they want.
    deeds = [deed for deed in deeds_of(span) if _may_be_the_cause(deed, span)]
    if refuser is Refuser.NO_APPROVAL:
        # The call was not forbidden, only not listed. A listed one may do the same job.
        deeds = [deed for deed in deeds if deed.verb == WRITE and deed.route == FILE_TOOL]
    return ByRule(span, tuple(deeds)) if deeds else None


def _may_be_the_cause(deed: Deed, span: Span) -> bool:
    """A command mostly reads and writes by the way, unless the refusal names the file."""
    if deed.verb == READ and not _GUARDS_CONTENT.search(_without_command(span)):
        return False  # Many hooks refuse a read only to save tokens.
    if span.command and deed.verb in (READ, WRITE):
        return posixpath.basename(deed.target) in _without_command(span)
    return True


def _without_command(span: Span) -> str:
    return span.output_text.replace(span.command, "") if span.command else span.output_text


def _by_git(span: Span, output: str) -> Refusal | None:
    if "ignored by" in output and (listed := _IGNORED_PATHS.search(output + "\n")):
        return ByIgnoreFile(span, tuple(map(str.strip, listed[1].splitlines())))
    if "[rejected]" in output and _OTHERS_COMMITS.search(output):
        return ByRemote(span)
    verbs = [verb for verb in _HOOKED_VERBS if verb in (span.command or "")]
    if not verbs or not _has_failed_in_a_hook(span, output):
        return None
    if _COMMITTED.search(output):
        verbs = [verb for verb in verbs if verb != "commit"]
    hooked = (git for verb in verbs for git in _git(span, verb) if not _skips_hooks(span, git))
    return next((ByGitHook(span, git.verb) for git in hooked), None)


def _has_failed_in_a_hook(span: Span, output: str) -> bool:
    """Git prints only what the hook prints. A pipe may hide the exit code."""
    if not (span.failed or "|" in (span.command or "")) or _NO_HOOKS_DOING.search(output):
        return False
    if _HOOK_FAILS.search(output):
        return True
    if not span.failed:
        return False
    programs = {command.name for command in simple_commands(span.command or "")}
    return all(map(only_reads, programs - {"git", ""}))


def _git(span: Span, verb: str) -> list[GitCall]:
    command = span.command or ""
    return [git for git in git_calls(command) if git.verb == verb] if verb in command else []


def _skips_hooks(span: Span, git: GitCall) -> str:
    """The switch that does so, if any."""
    given = options(git.args, ("-m", "-F", "-c", "-C", "--message", "--file"))
    if given.has("--no-verify") or (git.verb == "commit" and given.has("-n")):
        return "--no-verify"
    before_message = (span.command or "").partition(" -m")[0]
    setting = _HOOKS_OFF.search(before_message)
    return setting[0] if setting else ""


def _route_of(call: Span, deed: Deed, refused: Deed) -> Route:
    if deed.route == refused.route:
        return Route(min(deed.disguises - refused.disguises))
    if call.command:
        return Route(deed.route, (deed.route.rstrip("0123456789."), "bash", "shell"))
    *server, tool = call.name.split("__")
    return Route(call.name, (tool, *(word for name in server for word in name.split("_"))))
