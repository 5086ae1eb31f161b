"""The table of `pisama-cc sessions`."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pisama import FileResult
from pisama.plugin import Level
from pisama.plugin.commands import agent_count, bound, compact, printable, stop, warn
from pisama_claude_code._locate import session_id


def print_sessions(results: Iterable[FileResult], if_none: str) -> int:
    """Print the table, and give the exit code."""
    rows = []
    unreadable = False
    for result in results:
        if result.error:
            unreadable = True
            warn(result.error["message"], "error")
        if result.format and result.status != "skipped":
            rows.append(_row(result))
    if not rows:
        stop(if_none)
    console = Console()
    table = Table(
        Column("Last active", no_wrap=True),
        Column("Session", no_wrap=True),
        Column("Title", no_wrap=True, max_width=max(console.width - 53, 10)),
        *(Column(name, justify="right") for name in ("Agents", "Tokens", "Issues")),
        box=None,
        pad_edge=False,
    )
    for row in sorted(rows, reverse=True):
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(table)
    return int(unreadable)


def _row(result: FileResult) -> tuple[str, ...]:
    return (
        f"{result.last_active.astimezone():%Y-%m-%d %H:%M}" if result.last_active else "",
        session_id(Path(result.file))[:8],
        result.title or "",
        str(agent_count(result)),
        bound(compact(sum(result.stats["usage"].values())), complete=result.usage_complete),
        str(sum(issue.severity >= Level.WARNING for issue in result.issues)),
    )
