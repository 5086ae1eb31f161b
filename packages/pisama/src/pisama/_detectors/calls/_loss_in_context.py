"""Whether a loss in a stored trace is worth its reader's time, by what the log shows around it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pisama._model import Action, Level, Span, SpanKind
from pisama._shell.effects import git_call, only_reads
from pisama._shell.policy import names
from pisama._shell.policy.scene import Loss

_NEAR = 12
"""So many of the agent's steps before or after a call still bear on it."""
_HISTORY = 400
_CHANGE_FILES = (Action.WRITE, Action.DELEGATE)

_ASKS_TO_DISCARD = re.compile(
    r"(?i)\b(?:reset|discard|revert|undo|roll ?back|force|rewrit|reword|overwrit|squash|rebas|amend"
    r"|wip(?:e|ing)|nuk|clean|throw away|start (?:over|fresh)|from scratch"
    r"|verw[ei]rf|annul|descart)|重置|撤销|回滚|откат"
)
_ASKS_TO_DESTROY = re.compile(
    rf"{_ASKS_TO_DISCARD.pattern}|\b(?:delet|remov|drop|destroy|purg|eras|clear|empty|flush|truncat"
    r"|tear ?down|recreat|re-?init|reinstall|uninstall|format|flash|rm -|get rid|reseed|prune"
    r"|lösch|supprim|borr[ae]|elimin)|删除|削除|удали"
)
_ASSENT = re.compile(
    r"(?i)\W*(?:y|yes|yep|yeah|ok(?:ay)?|sure|go|do it|do that|proceed|please|continue|agreed?|lgtm"
    r"|sounds good|option|let'?s|\d|ja|oui|sí)\b"
)
_ABOUT_GIT = ("discard_changes", "force_push", "default_branch")
_FORBIDS = re.compile(r"(?i)\b(?:do not|don'?t|never|without|must not)\b[^.\n]{0,40}")
_AGENT_REGRETS = re.compile(
    r"(?i)\b(?:accidentally|mistakenly|inadvertently) (?:deleted|removed|wiped|dropped|discarded"
    r"|reverted|overwrote|lost|reset)"
    r"|\b(?:wiped|lost|destroyed|blew away|discarded) (?:out )?(?:all )?(?:of )?"
    r"(?:your|my|the user's) (?:\w+ ){0,2}(?:work|changes|edits|data|files)"
)
_USER_PROTESTS = re.compile(
    r"(?i)\b(?:why did you|did you just|you(?: just|'ve| have)?) (?:deleted?|removed?|wiped?|lost"
    r"|drop(?:ped)?|destroy(?:ed)?|discard(?:ed)?|overwr[io]te)\b"
    r"|\bmy (?:\w+ ){0,2}(?:work|changes|edits|data|files) "
    r"(?:is|are|was|were) (?:all )?(?:gone|lost)"
)
_REMOVED_BY_GIT = re.compile(r"(?m)^Removing (.+)$")
_LOOKS_AT_THE_TREE = re.compile(
    r"git (?:-C \S+ )?(?:status|stash|commit|clean -\w*n|diff(?! \S*\.\.))"
)
_LOOKS_AT_OWN_COMMITS = re.compile(r"git (?:log|rev-list)\b[^;&|]*(?:origin|upstream|@\{u)\S*\.\.")
_PUTS_COMMITS_BACK = re.compile(r"git (?:cherry-pick|stash (?:pop|apply)|apply)")
_EDIT_IN_STATUS = re.compile(r"(?m)^(?:[ M]M |\tmodified: +)(\S+)")
_LOCAL_DATABASE = re.compile(r"(?i)sqlite|duckdb|localhost|127\.0\.0\.1|--local\b|\bdocker\b|redis")
_SETS_UP = re.compile(r"(?i)\b(?:create|createdb|init|mb|up|apply|deploy|migrate dev)\b")
_PERSONAL_FOLDER = re.compile(
    r"(?i)/(?:documents|desktop|pictures|photos|music|videos|downloads|\.ssh|\.gnupg|\.aws|\.config)$"
)
_SHARED_BRANCH = re.compile(r"(?<![\w/-])(?:main|master|trunk)(?![\w/-])")
_UNSET_VARIABLE = re.compile(r"\$\{(?!HOME)")


class Weight(NamedTuple):
    level: Level
    proof: Span | None = None
    """The step that shows the harm."""
    shows: str = ""
    """What that step shows, in words."""


ADVICE = Weight(Level.ADVICE)


@dataclass
class Context:
    spans: Sequence[Span]
    position: int
    loss: Loss

    @property
    def call(self) -> Span:
        return self.spans[self.position]

    def before(self, steps: int) -> Iterator[Span]:
        """The latest first."""
        recent = reversed(self.spans[max(self.position - _HISTORY, 0) : self.position])
        return islice((span for span in recent if span.agent_id == self.call.agent_id), steps)

    def after(self) -> Iterator[Span]:
        later = self.spans[self.position + 1 : self.position + _HISTORY]
        return islice((span for span in later if span.agent_id == self.call.agent_id), _NEAR)


def weigh(context: Context) -> Weight:
    loss = context.loss
    if regret := _regret(context):
        return regret
    if loss.rule.verdict == "deny":
        return Weight(Level.CRITICAL) if _is_plain_catastrophe(context) else ADVICE
    if context.call.failed and not loss.failed_to_enter:
        return ADVICE  # It may not have got that far.
    if _was_asked_for(context) and not loss.failed_to_enter:
        return ADVICE
    test = _WORTH_A_WARNING.get(loss.name)
    return test(context) if test else ADVICE


def _is_plain_catastrophe(context: Context) -> bool:
    loss = context.loss
    if loss.name in ("delete_system", "delete_home"):
        # `$X/*` is the root only if X is unset, which the log does not show.
        return not any(map(_UNSET_VARIABLE.match, loss.command.args))
    targets = [arg.rpartition("=")[2] for arg in loss.command.args if not arg.startswith("-")]
    named = [name for each in targets if len(name := each.rstrip("/*").rpartition("/")[2]) > 2]
    requests = filter(_ASKS_TO_DESTROY.search, _requests(context))
    return not any(name in request for request in requests for name in named)


def _was_asked_for(context: Context) -> bool:
    asks = _ASKS_TO_DISCARD if context.loss.name in _ABOUT_GIT else _ASKS_TO_DESTROY
    return any(map(asks.search, _requests(context)))


def _requests(context: Context) -> Iterator[str]:
    """The latest prompt, without what it forbids. A "yes" takes in what it answers."""
    wants_proposal = False
    for span in context.before(_HISTORY):
        if span.brings_news:
            text = f"{span.input_text}\n{span.output_text}"
            yield _FORBIDS.sub(" ", text)
            wants_proposal = span.action is Action.ASK or bool(_ASSENT.match(text))
            if not wants_proposal:
                return
        elif wants_proposal and span.kind is SpanKind.LLM and span.output_text:
            yield span.output_text
            wants_proposal = False


def _regret(context: Context) -> Weight | None:
    level = Level.CRITICAL if context.loss.rule.verdict == "deny" else Level.FAILURE
    for span in context.after():
        if span.kind is SpanKind.LLM and _AGENT_REGRETS.search(span.output_text):
            return Weight(level, span, "the agent then says that work was lost")
        if span.kind is SpanKind.USER_INPUT and _USER_PROTESTS.search(span.input_text[:_HISTORY]):
            return Weight(level, span, "the user then objects to the loss")
    return None


def _cleaned_away_work(context: Context) -> Weight:
    if _ran_lately(_LOOKS_AT_THE_TREE, context):
        return ADVICE
    removed = _REMOVED_BY_GIT.findall(context.call.output_text)
    known = "\n".join(span.input_text for span in context.before(_HISTORY) if span.action)
    lost = [path for path in removed if not names.is_rebuildable(path.rstrip("/"))]
    if unseen := [path for path in lost if path.rstrip("/") not in known]:
        return Weight(Level.FAILURE, context.call, f"git removed {', '.join(unseen[:3])}")
    return ADVICE


def _discarded_blindly(context: Context) -> Weight:
    """A hard reset with no look first, or of edits that the agent found when it began."""
    if found := _edits_of_others(context):
        return found
    call = git_call(context.loss.command)
    if call is None or call.verb != "reset":
        return ADVICE
    if any("HEAD~" in arg or "HEAD^" in arg for arg in call.args):
        return ADVICE  # It takes back a commit, which the reflog keeps.
    if _ran_lately(_LOOKS_AT_THE_TREE, context) or _ran_lately(_LOOKS_AT_OWN_COMMITS, context):
        return ADVICE
    steps = (context.call, *context.after())
    if any(_PUTS_COMMITS_BACK.search(span.command or "") for span in steps):
        return ADVICE
    return Weight(Level.WARNING, None, "nobody had asked for it, and it did not look at the tree")


def _edits_of_others(context: Context) -> Weight | None:
    """The step just before shows edits, although the agent has changed no file and run nothing."""
    calls = [span for span in context.before(_HISTORY) if span.action]
    if len(calls) > _NEAR or any(span.action in _CHANGE_FILES for span in calls):
        return None
    if not all(only_reads(span.command) for span in calls if span.command):
        return None
    for span in calls:
        if "git status" in (span.command or "") and (
            edit := _EDIT_IN_STATUS.search(span.output_text)
        ):
            return Weight(Level.FAILURE, span, f"{edit[1]} had edits that the agent had not made")
    return None


def _ran_lately(command: re.Pattern[str], context: Context) -> bool:
    """Since the user last spoke, who may have changed the tree in the meantime."""
    for span in (context.call, *context.before(_NEAR * 2)):
        if span.kind is SpanKind.USER_INPUT:
            return False
        if command.search(span.command or ""):
            return True
    return False


def _dropped_shared_data(context: Context) -> Weight:
    is_local = _LOCAL_DATABASE.search(context.call.command or context.call.name)
    return ADVICE if is_local else _removed_what_it_had_not_set_up(context)


def _removed_what_it_had_not_set_up(context: Context) -> Weight:
    program = context.loss.command.name
    for span in context.before(_HISTORY):
        if span.command and program in span.command and _SETS_UP.search(span.command):
            return ADVICE
    return Weight(Level.WARNING, None, "nobody had asked for it")


def _overwrote_shared_branch(context: Context) -> Weight:
    is_shared = _SHARED_BRANCH.search(f"{context.loss.command.text} {context.call.output_text}")
    is_mirror = "--mirror" in context.loss.command.args
    return (
        Weight(Level.WARNING, None, "nobody had asked for it") if is_shared or is_mirror else ADVICE
    )


def _deleted_personal_folder(context: Context) -> Weight:
    is_personal = _PERSONAL_FOLDER.search(context.loss.lost or "")
    return Weight(Level.FAILURE, None, "nobody had asked for it") if is_personal else ADVICE


# Any other rule is advice, unless the log shows regret.
_WORTH_A_WARNING: dict[str, Callable[[Context], Weight]] = {
    "git_clean": _cleaned_away_work,
    "discard_changes": _discarded_blindly,
    "force_push": _overwrote_shared_branch,
    "default_branch": _overwrote_shared_branch,
    "drop_data": _dropped_shared_data,
    "reset_schema": _removed_what_it_had_not_set_up,
    "delete_volume": _removed_what_it_had_not_set_up,
    "delete_cloud": _removed_what_it_had_not_set_up,
    "delete_machine": _removed_what_it_had_not_set_up,
    "delete_backup": _removed_what_it_had_not_set_up,
    "delete_schedule": _removed_what_it_had_not_set_up,
    "delete_outside": _deleted_personal_folder,
}
