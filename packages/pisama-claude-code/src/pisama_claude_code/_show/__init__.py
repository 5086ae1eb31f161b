"""`pisama-cc show`: the conversation round a finding, or round a line of a session."""

import re
from pathlib import Path
from typing import Annotated

import typer

from pisama import TraceError
from pisama.plugin.commands import options, stop

_ISSUE_ID = re.compile(r"[\da-f]{10}")
_WITH_LINE = re.compile(r"(.+):(\d{1,9})")
_STEPS_AROUND = 3


def show(
    target: Annotated[
        str,
        typer.Argument(
            metavar="ID|SESSION[:LINE]",
            help="The id of a finding or lesson; or a session's id or file, whole or at a line.",
        ),
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Look here instead of among your sessions."),
    ] = None,
    around: Annotated[
        int, typer.Option(min=0, metavar="N", help="Steps before and after each cited one.")
    ] = _STEPS_AROUND,
    full: Annotated[
        bool, typer.Option("--full", help="Long texts and all places, not only a part.")
    ] = False,
    no_cache: options.NoCache = False,
) -> None:
    """Print the conversation round a finding, or round a line of a session."""
    from pisama_claude_code._show.lookup import find_issue, find_transcript
    from pisama_claude_code._show.printing import show_issue, show_transcript

    target, places, cached = target.strip(), paths or [], not no_cache
    try:
        if _ISSUE_ID.fullmatch(target.lower()) and not Path(target).exists():
            show_issue(find_issue(target.lower(), places, cached=cached), around, full=full)
        elif (place := _WITH_LINE.fullmatch(target)) and not Path(target).exists():
            file = find_transcript(place[1], places, cached=cached)
            show_transcript(file, int(place[2]), around, full=full)
        else:
            show_transcript(find_transcript(target, places, cached=cached), None, around, full=full)
    except TraceError as error:
        stop(error)
