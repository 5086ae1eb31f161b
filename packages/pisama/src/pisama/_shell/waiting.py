"""Whether a command line waits for something."""

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command
from pisama._shell.walk import simple_commands

_MAY_WAIT = ("sleep", "wait", "pg_isready", "-f", "gh ", "rollout")
_WAITS = LazyPattern(
    r"(?:inotifywait|wait-on|wait-for-it\S*|pg_isready)(?: |$)|wait \S"
    r"|(?:tail|journalctl|(?:docker|kubectl) (?:compose )?logs) (?:.* )?(?:-[fF]|--follow)\b"
    r"|gh (?:run (?:watch|view|list)|pr checks)|kubectl (?:wait|rollout status)|docker wait"
    r"|aws \S+ wait"
)
_SLEEPERS = ("sleep", "start-sleep")
_DURATION = LazyPattern(r"(\d{1,9}\.?\d{0,9}|\.\d{1,9})([smhd]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_LOOP = LazyPattern(r"[;\n] {0,40}do\s")


def waits(text: str, shortest_pause: float = 1) -> bool:
    """True if it follows a log, asks after a job elsewhere or sleeps for so many seconds."""
    if not any(map(text.lower().__contains__, _MAY_WAIT)):
        return False
    commands = simple_commands(text)
    if any(_WAITS.match(" ".join([each.name, *each.args])) for each in commands):
        return True
    slept = sum(_seconds(each) for each in commands if each.name in _SLEEPERS)
    if slept and _LOOP.search(text):
        return True  # Short pauses add up.
    return slept >= shortest_pause


def _seconds(sleep: Command) -> float:
    """A time that the text does not give counts as long."""
    total = 0.0
    for word in sleep.args:
        if duration := _DURATION.fullmatch(word):
            total += float(duration[1]) * _SECONDS[duration[2]]
        elif not word.startswith("-"):
            return float("inf")
    in_milliseconds = any(word.lower().startswith("-m") for word in sleep.args)
    return total / 1000 if in_milliseconds else total
