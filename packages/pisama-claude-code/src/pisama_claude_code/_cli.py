"""The `pisama-cc` command."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from pisama import TraceError
from pisama.plugin import now, parse_time
from pisama.plugin.commands import options, reference, stop, warn
from pisama_claude_code import __version__, _locate
from pisama_claude_code._show import show

main = options.new_app(
    "Find what went wrong between the agents of Claude Code sessions.", f"pisama-cc {__version__}"
)
_FORMAT = "claude_code"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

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
    job = replace(
        job, reader=_FORMAT, cached=not no_cache, since=_moment(since), until=_moment(until)
    )
    inputs = _inputs(paths, everything)
    survey = None
    if html:
        from pisama_claude_code._insights import Insights, take_notes

        job, survey = replace(job, notes=take_notes), Insights((job.since, job.until))
    code = report(
        inputs if paths or since or until else inputs[:1],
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
    as_json: options.Json = False,
    html: options.Html = None,
    workers: options.Workers = None,
    no_cache: options.NoCache = False,
) -> None:
    """Show where a project's time and money went, and what to change."""
    from pisama.plugin.commands import make_job, report
    from pisama_claude_code._insights import Insights, take_notes
    from pisama_claude_code._insights.printing import print_json, print_screen

    job = replace(make_job(None, None, None), reader=_FORMAT, cached=not no_cache, notes=take_notes)
    survey = Insights((job.since, job.until))
    inputs = _inputs(paths, everything)
    code = report(
        inputs, job, fail_on="never", html=html, workers=workers, survey=survey, files_only=True
    )
    (print_json if as_json else print_screen)(survey.projects())
    raise typer.Exit(code)


@main.command()
def sessions(
    paths: _Paths = None,
    everything: _All = False,
    since: _Since = None,
    no_cache: options.NoCache = False,
) -> None:
    """List sessions, the latest first: by default, those of this project."""
    from pisama.plugin.commands import make_job, results
    from pisama_claude_code._table import print_sessions

    job = replace(
        make_job(None, None, None), reader=_FORMAT, cached=not no_cache, since=_moment(since)
    )
    raise typer.Exit(print_sessions(results(_inputs(paths, everything), job)))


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
    raise typer.Exit(report([folder], job, fail_on="never", as_json=as_json, html=html))


main.command()(show)
main.command()(reference.explain)
main.command()(reference.detectors)


def _inputs(paths: list[Path] | None, everything: bool) -> list[Path]:
    if paths and everything:
        stop("give either paths or --all")
    try:
        if paths:
            return [path for argument in paths for path in _locate.resolve(argument)]
        return [_locate.all_projects()] if everything else _locate.project_sessions()
    except TraceError as error:
        stop(error)


def _moment(since: str | None) -> datetime | None:
    if since is None:
        return None
    if ago := re.fullmatch(r"(\d{1,4}) ?([mhdw])", since.strip().lower()):
        return now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if since.strip().isdecimal() or not (moment := parse_time(since)):
        stop(f"--since takes a date such as 2026-03-01, or an age such as 12h or 7d, not {since!r}")
    return moment
