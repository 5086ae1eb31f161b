"""The `pisama-cc` command."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from pisama import TraceError
from pisama.plugin import UNTIMED, now, parse_time
from pisama.plugin.commands import options, reference, stop, warn
from pisama_claude_code import __version__, _locate
from pisama_claude_code._show import show

main = options.new_app(
    "Find what went wrong between the agents of Claude Code sessions.", f"pisama-cc {__version__}"
)
_FORMAT = "claude_code"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAY = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?")
_USUAL_PERIOD = timedelta(days=30)
_END_OF_TIME = UNTIMED.replace(year=3000)
"""Dates beyond it, or before 1970, would overflow in sums."""

_Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="Session files, session ids or folders."),
]
_All = Annotated[bool, typer.Option("--all", help="Every session of every project.")]
_Since = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Sessions active since 2026-03-01, or in the last 12h, 7d."),
]
_Until = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Sessions begun by 2026-03-31, or more than 7d ago."),
]


@main.command()
def analyze(
    paths: _Paths = None,
    everything: _All = False,
    since: _Since = None,
    until: _Until = None,
    as_json: options.Json = False,
    html: options.Html = None,
    junit: options.JUnit = None,
    fail_on: options.FailOn = "warning",
    min_severity: options.MinSeverity = None,
    detectors: options.Detectors = None,
    exclude_detectors: options.ExcludeDetectors = None,
    ignore: options.Ignore = None,
    full: Annotated[
        bool, typer.Option("--full", help="Every issue and agent, not only the first screens.")
    ] = False,
    workers: options.Workers = None,
    no_cache: options.NoCache = False,
) -> None:
    """Analyse sessions: by default, the latest one of this project."""
    from pisama.plugin.commands import Overview, make_job, report

    job = make_job(detectors, exclude_detectors, ignore)
    start, end = _period(since, until)
    job = replace(job, reader=_FORMAT, cached=not no_cache, since=start, until=end)
    inputs = _inputs(paths, everything, only_latest=not (since or until))
    survey = None
    if html:
        from pisama_claude_code._insights import Insights, take_notes

        home = None if paths or everything else _locate.project_root()
        job, survey = replace(job, notes=take_notes), Insights((start, end), job.silence, home=home)
    code = report(
        inputs,
        job,
        survey=survey,
        fail_on=fail_on,
        as_json=as_json,
        html=html,
        junit=junit,
        min_severity=min_severity,
        overview=Overview(full, "`pisama-cc show ID` prints the conversation round a finding."),
        workers=workers,
    )
    raise typer.Exit(code)


@main.command()
def insights(
    paths: _Paths = None,
    everything: _All = False,
    since: _Since = None,
    until: _Until = None,
    as_json: options.Json = False,
    html: options.Html = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Lessons to print for each project. Default: 5."),
    ] = None,
    apply: Annotated[
        str | None, typer.Option(metavar="ID", help="Add a lesson to the project's CLAUDE.md.")
    ] = None,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take it out again.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply without asking.")] = False,
    detectors: options.Detectors = None,
    exclude_detectors: options.ExcludeDetectors = None,
    ignore: options.Ignore = None,
    workers: options.Workers = None,
    no_cache: options.NoCache = False,
) -> None:
    """Show where a project's time and money went, and what to change.

    By default it reads the last 30 days of this repository, with its worktrees.
    """
    from pisama.plugin.commands import make_job, report
    from pisama_claude_code._insights import Insights, applying, printing, take_notes

    if sum((apply is not None, undo is not None, as_json)) > 1:
        stop("give only one of --apply, --undo and --json")
    if yes and apply is None:
        stop("--yes goes with --apply")
    is_here = not (paths or everything)
    if undo is not None and is_here:
        applying.undo(undo, [])  # It needs no log, and they may be gone.
        return
    start, end = _period(since, until)
    # The period before, which is as long, shows what is new and what is gone.
    read_from = start and max(start - max((end or now()) - start, timedelta()), UNTIMED)
    if is_here and not start:
        read_from = start = (end or now()) - _USUAL_PERIOD
    job = replace(make_job(detectors, exclude_detectors, ignore), cached=not no_cache)
    job = replace(job, reader=_FORMAT, notes=take_notes, since=read_from, until=end)
    inputs = _inputs(paths, everything)
    survey = Insights((start, end), job.silence, home=_locate.project_root() if is_here else None)
    code = report(
        inputs, job, fail_on="never", html=html, workers=workers, survey=survey, files_only=True
    )
    if apply is not None:
        applying.apply(apply, survey.projects(), ask=not yes)
    elif undo is not None:
        applying.undo(undo, survey.projects())
    elif as_json:
        printing.print_json(survey.projects())
    else:
        printing.print_screen(survey.projects(), top or 5)
    raise typer.Exit(code)


@main.command()
def sessions(
    paths: _Paths = None,
    everything: _All = False,
    since: _Since = None,
    until: _Until = None,
    no_cache: options.NoCache = False,
) -> None:
    """List sessions, the latest first: by default, those of this repository."""
    from pisama.plugin.commands import make_job, nothing_found, results
    from pisama_claude_code._table import print_sessions

    start, end = period = _period(since, until)
    job = make_job(None, None, None)
    job = replace(job, reader=_FORMAT, cached=not no_cache, since=start, until=end)
    inputs = _inputs(paths, everything)
    if_none = nothing_found(inputs, period) if start or end else "no sessions found"
    raise typer.Exit(print_sessions(results(inputs, job), if_none))


@main.command()
def demo(as_json: options.Json = False, html: options.Html = None) -> None:
    """Analyse a small scripted session that comes with Pisama."""
    from pisama.plugin.commands import make_job, report

    note = "This session is scripted: its faults were planted to show the report."
    if as_json:
        warn(note, "note")
    else:
        print(f"{note}\nFor one of yours, run `pisama-cc analyze` in the project's folder.\n")
    folder = Path(__file__).with_name("_demo")
    job = replace(make_job(None, None, None), reader=_FORMAT, silence=frozenset())
    raise typer.Exit(report([folder], job, fail_on="never", as_json=as_json, html=html, note=note))


main.command()(show)
main.command()(reference.explain)
main.command()(reference.detectors)


def _inputs(paths: list[Path] | None, everything: bool, *, only_latest: bool = False) -> list[Path]:
    if paths and everything:
        stop("give either paths or --all")
    try:
        if paths:
            return [path for argument in paths for path in _locate.resolve(argument)]
        if everything:
            return [_locate.all_projects()]
        return [_locate.latest_session()] if only_latest else _locate.project_sessions()
    except TraceError as error:
        stop(error)


def _period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    start, end = _moment(since, "--since"), _moment(until, "--until")
    if end and until and _DAY.fullmatch(until.strip()):
        end += timedelta(days=1, microseconds=-1)  # The day that is named belongs to the period.
    if start and end and start >= end:
        stop(f"--since {since} is not before --until {until}")
    return start, end


def _moment(text: str | None, flag: str) -> datetime | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,4}) ?([mhdw])", text.strip().lower()):
        return now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if text.strip().isdecimal() or not (moment := parse_time(text)):
        stop(f"{flag} takes a date such as 2026-03-01, or an age such as 12h or 7d, not {text!r}")
    return min(max(moment, UNTIMED), _END_OF_TIME)
