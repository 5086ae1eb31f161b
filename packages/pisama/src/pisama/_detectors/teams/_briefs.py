"""What the brief of a sub-agent asks for, and whether two briefs ask for the same."""

from bisect import bisect_right
from functools import lru_cache

from pisama._model import Agent, AgentOutcome
from pisama._model.patterns import LazyPattern
from pisama._model.team import NEARBY, Team, moment

_FILE_NAME = LazyPattern(
    r"(?<![\w.-])(?![A-Z]\w+\.js\b)"
    r"[\w-]{2,100}(?:\.[\w-]{1,30}){0,3}\.[a-z][a-z\d]{0,4}\b(?!\.?[\w(])"
)
_ASKS_FOR_CHANGES = LazyPattern(
    r"(?i)\b(?:implement|fix|edit|write|add|create|update|refactor|rename|remove|delete|apply"
    r"|migrate|replace|convert|build|set|change|modify|rewrite)\b"
)
_FORBIDS_CHANGES = LazyPattern(
    r"(?i)\bread-only\b|\b(?:research|review|analysis|report) only\b|\b(?:do not|don't|never)"
    r" (?:edit|modify|write|change|make)(?: or \w+)?(?: any (?:files|code|changes)| files)?[.,\n]"
)
_LOOKING_JOB = LazyPattern(r"(?i)explor|review|research|audit|analy[sz]|investigat|^plan$")
_REVIEW = LazyPattern(r"(?i)(?<!p)review|audit|critiq|second opinion")
_ACTS_ON_A_REVIEW = LazyPattern(r"(?i)address|resolve|handle|respond")
_COMPARISON = LazyPattern(
    r"(?i)independen|compar(?:e|ison) (?:the|their|of|both)|\bvot(?:e|ing)|consensus|best.of"
    r"|baseline|\btrials?\b|second opinion|\bA/B\b|benchmark|variance|identical|same prompt|stress"
)
_RETRY_MARK = LazyPattern(r"(?i)\W*\b(?:retry|again|redo|attempt \d|v\d)\b\W*")
_SERIAL_NUMBER = LazyPattern(r"[-_ ]?\d$")

ALIKE = 0.6
"""The `likeness` from which two texts say the same."""

_OPENING = 600
"""A brief states its job within so many characters."""
_TEMPLATE_SLOTS = 8
"""Briefs that differ in fewer words than this are one template, filled in twice."""
_SAME_TITLE_BONUS = 0.7
_SURE_RETRY, _LIKELY_RETRY, _LIKE_TITLE = 1.0, 0.65, 0.7
_LEAD_UP_SPANS, _LEAD_UP_LENGTH = 12, 2_000


def basename(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def files_in(text: str) -> set[str]:
    """The names, without folders, of the files that a text mentions."""
    dotted = (word for word in text.split() if "." in word)
    return {name for word in dotted for name in _FILE_NAME.findall(word)}


def changes_files(agent: Agent) -> bool:
    """Whether its job is to change something, as far as the brief tells."""
    if _LOOKING_JOB.search(agent.role) or _LOOKING_JOB.match(agent.name) or is_review(agent):
        return False
    if not _ASKS_FOR_CHANGES.search(f"{agent.name} {agent.brief[:_OPENING]}"):
        return False
    return not _FORBIDS_CHANGES.search(agent.brief)


def is_review(agent: Agent) -> bool:
    """A title such as "Fix the review's findings" names no review."""
    if _REVIEW.search(agent.role):
        return True
    if _ASKS_FOR_CHANGES.match(agent.name) or _ACTS_ON_A_REVIEW.match(agent.name):
        return False
    return bool(_REVIEW.search(agent.name))


def shares_tree(agent: Agent) -> bool:
    """Whether it works in its parent's folder, as far as its spawn tells."""
    sent_to_worktree = "worktree" in agent.brief.lower().replace("worktrees/", "")
    return not agent.isolated and not sent_to_worktree


@lru_cache(maxsize=3 * NEARBY)
def _words(text: str) -> frozenset[str]:
    return frozenset(word.strip(".,:;()`*\"'") for word in text.lower().split())


def likeness(first: str, second: str) -> float:
    """The share of their words that two texts have in common."""
    one, other = _words(first), _words(second)
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0


def same_job(first: Agent, second: Agent) -> bool:
    if first.name != second.name or not first.name:
        return bool(first.brief) and first.brief == second.brief
    if likeness(first.brief, second.brief) < ALIKE:
        return False
    return not _one_template_for_two_targets(first.brief, second.brief)


def _one_template_for_two_targets(first: str, second: str) -> bool:
    one, other = _words(first), _words(second)
    if one <= other or other <= one:
        return False  # Words were added, and none replaced.
    return len(one ^ other) < _TEMPLATE_SLOTS or files_in(first) != files_in(second)


def retry_of(team: Team, agent: Agent) -> Agent | None:
    """The later agent that was given the job of one that brought no result."""
    ended = team.end(agent) if agent.outcome is not AgentOutcome.UNKNOWN else None
    index = bisect_right(team.by_start, ended or team.start(agent), key=team.start)
    best, best_score = None, 0.0
    for later in team.by_start[index : index + NEARBY]:
        if later.parent_id != agent.parent_id:
            continue
        score = _retry_score(agent, later)
        if score > best_score and not together(team, agent, later):
            best, best_score = later, score
    return best


def _retry_score(agent: Agent, later: Agent) -> float:
    """Zero for another job. It is rounded, so that the earliest of like retries wins."""
    score = likeness(agent.brief, later.brief)
    # Among briefs from one template, the title tells which is the same job.
    if _title(agent.name) and _title(agent.name) == _title(later.name):
        score += _SAME_TITLE_BONUS
    is_likely = score >= _LIKELY_RETRY and likeness(agent.name, later.name) >= _LIKE_TITLE
    return round(score, 1) if is_likely or score >= _SURE_RETRY else 0


@lru_cache(maxsize=2 * NEARBY)
def _title(name: str) -> str:
    return _RETRY_MARK.sub("", name).lower()


def same_title(first: Agent, second: Agent) -> bool:
    """A host tells namesakes apart by a number, as in `dev` and `dev-2`."""
    one, other = _title(first.name), _title(second.name)
    return bool(one) and one in (other, _SERIAL_NUMBER.sub("", other))


def together(team: Team, first: Agent, second: Agent) -> bool:
    """Whether one reply of the parent started both."""
    one, other = team.spawn(first), team.spawn(second)
    if one is None or other is None:
        return False
    return bool(one.parent_id) and one.parent_id == other.parent_id


def on_purpose(team: Team, first: Agent, second: Agent) -> bool:
    """Whether one job was given twice in order to compare the answers."""
    spawns = [span for span in map(team.spawn, (first, second)) if span]
    models = {str((span.input_data or {}).get("model")) for span in spawns}
    if len(models) > 1 or first.role != second.role:
        return True
    if first.isolated or second.isolated:
        return True  # Each gets a copy of the project, so that the better attempt can be kept.
    return is_comparison(team, second)


def is_comparison(team: Team, agent: Agent) -> bool:
    """Whether its name, or what was said just before its spawn, tells of a comparison."""
    spawn = team.spawn(agent)
    lead_up = team.before(agent.parent_id, moment(spawn), _LEAD_UP_SPANS) if spawn else []
    said = (span.output_text or span.input_text for span in lead_up if not span.action)
    return any(_COMPARISON.search(text[:_LEAD_UP_LENGTH]) for text in (agent.name, *said))
