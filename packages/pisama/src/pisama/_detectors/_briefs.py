"""What the brief of a sub-agent asks for, and whether two briefs ask for the same."""

import re
from bisect import bisect_right
from functools import lru_cache

from pisama._model import Agent, AgentOutcome
from pisama._model.team import NEARBY, Team, moment

_FILE = (
    r"(?<![\w.-])(?![A-Z]\w+\.js\b)"
    r"[\w-]{2,100}(?:\.[\w-]{1,30}){0,3}\.[a-z][a-z\d]{0,4}\b(?!\.?[\w(])"
)
_CHANGES = (
    r"(?i)\b(?:implement|fix|edit|write|add|create|update|refactor|rename|remove|delete|apply"
    r"|migrate|replace|convert|build|set|change|modify|rewrite)\b"
)
_LOOKS_ONLY = (
    r"(?i)\bread-only\b|\b(?:research|review|analysis|report) only\b|\b(?:do not|don't|never)"
    r" (?:edit|modify|write|change|make)(?: or \w+)?(?: any (?:files|code|changes)| files)?[.,\n]"
)
_LOOKING_JOB = r"(?i)explor|review|research|audit|analy[sz]|investigat|^plan$"
_ON_PURPOSE = (
    r"(?i)independen|compar(?:e|ison) (?:the|their|of|both)|\bvot(?:e|ing)|consensus|best.of"
    r"|baseline|\btrials?\b|second opinion|\bA/B\b|benchmark|variance|identical|same prompt|stress"
)


def basename(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def files_in(text: str) -> set[str]:
    """The names, without folders, of the files that a text mentions."""
    return {name for word in text.split() if "." in word for name in re.findall(_FILE, word)}


def changes_files(agent: Agent) -> bool:
    """Whether its job is to change something, as far as the brief tells."""
    looks = re.search(_LOOKING_JOB, agent.role) or re.match(_LOOKING_JOB, agent.name)
    changes = re.search(_CHANGES, f"{agent.name} {agent.brief[:600]}")
    return bool(changes and not looks and not re.search(_LOOKS_ONLY, agent.brief))


def shares_tree(agent: Agent) -> bool:
    return not agent.isolated and "worktree" not in agent.brief.lower().replace("worktrees/", "")


@lru_cache(maxsize=3 * NEARBY)
def _words(text: str) -> frozenset[str]:
    return frozenset(word.strip(".,:;()`*\"'") for word in text.lower().split())


def likeness(first: str, second: str) -> float:
    one, other = _words(first), _words(second)
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0


@lru_cache(maxsize=2 * NEARBY)
def _title(name: str) -> str:
    return re.sub(r"(?i)\W*\b(?:retry|again|redo|attempt \d|v\d)\b\W*", "", name).lower()


def same_job(first: Agent, second: Agent) -> bool:
    """Briefs from one template differ in a word or a file, so likeness alone proves nothing."""
    if first.name != second.name or not first.name:
        return bool(first.brief) and first.brief == second.brief
    one, other = _words(first.brief), _words(second.brief)
    swapped = one - other and other - one
    return likeness(first.brief, second.brief) >= 0.6 and not (
        swapped and (len(one ^ other) < 8 or files_in(first.brief) != files_in(second.brief))
    )


def retry_of(team: Team, agent: Agent) -> Agent | None:
    """The later agent that was given the job of one that brought no result."""
    ended = team.end(agent) if agent.outcome is not AgentOutcome.UNKNOWN else None
    index = bisect_right(team.by_start, ended or team.start(agent), key=team.start)
    title = _title(agent.name)
    scored = [
        (likeness(agent.brief, other.brief) + 0.7 * (title == _title(other.name) != ""), other)
        for other in team.by_start[index : index + NEARBY]
        if other.parent_id == agent.parent_id
    ]
    # Among briefs from one template, the title tells which is the same job.
    close = [
        (round(score, 1), other)
        for score, other in scored
        if score >= 1 or (score >= 0.65 and likeness(agent.name, other.name) >= 0.7)
        if not together(team, agent, other)
    ]
    return max(close, key=lambda found: found[0])[1] if close else None


def together(team: Team, first: Agent, second: Agent) -> bool:
    """Whether one reply of the parent started both."""
    one, other = team.spawn(first), team.spawn(second)
    return bool(one and other and one.parent_id and one.parent_id == other.parent_id)


def on_purpose(team: Team, first: Agent, second: Agent) -> bool:
    """Whether one job was given twice in order to compare the answers."""
    spawns = [span for span in map(team.spawn, (first, second)) if span]
    models = {str((span.input_data or {}).get("model")) for span in spawns}
    if len(models) > 1 or first.role != second.role or first.isolated or second.isolated:
        return True
    lead_up = team.before(second.parent_id, moment(spawns[-1]), 12) if spawns else []
    said = (span.output_text or span.input_text for span in lead_up if not span.action)
    return any(re.search(_ON_PURPOSE, text[:2000]) for text in (second.name, *said))
