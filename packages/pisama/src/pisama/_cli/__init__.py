"""The `pisama` command. Each command imports what it needs, so that `--help` is quick."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from pisama import __version__
from pisama._cli import guard, nli, options, reference, scrubbing, serve, tokenizer
from pisama._cli.options import stop, warn

main = options.new_app("Find failures in AI agent traces, locally.", f"pisama {__version__}")
_File = Annotated[Path, typer.Argument(metavar="PATH", help="A trace file or a run's folder.")]


@main.command()
def analyze(
    path: _File,
    as_json: options.Json = False,
    html: options.Html = None,
    min_severity: options.MinSeverity = None,
    fail_on: options.FailOn = "error",
    detectors: options.Detectors = None,
    ignore: options.Ignore = None,
    scrub: Annotated[
        bool, typer.Option("--scrub", help="Mask secrets before the detectors read the trace.")
    ] = False,
) -> None:
    """Show what went wrong in one run."""
    from pisama._cli.batch import make_job, report

    code = report(
        [path],
        replace(make_job(detectors, None, ignore), scrub=scrub),
        fail_on=fail_on,
        as_json=as_json,
        with_analysis=not path.is_dir(),
        html=html,
        min_severity=min_severity,
    )
    raise typer.Exit(code)


@main.command()
def check(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or Harbor jobs.")
    ],
    fail_on: options.FailOn = "warning",
    as_json: options.Json = False,
    junit: options.JUnit = None,
    html: options.Html = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print the summary alone.")] = False,
    min_severity: options.MinSeverity = None,
    detectors: options.Detectors = None,
    exclude_detectors: options.ExcludeDetectors = None,
    ignore: options.Ignore = None,
    workers: options.Workers = None,
    dask: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use this Dask cluster, which sees the same files."),
    ] = None,
) -> None:
    """Check many runs, for CI."""
    from pisama._cli.batch import make_job, report

    code = report(
        paths,
        make_job(detectors, exclude_detectors, ignore),
        fail_on=fail_on,
        as_json=as_json,
        html=html,
        junit=junit,
        min_severity=min_severity,
        quiet=quiet,
        workers=workers,
        dask=dask,
    )
    raise typer.Exit(code)


main.command()(reference.detectors)
main.command()(reference.explain)
main.command()(serve.serve)
main.add_typer(guard.app)
main.add_typer(tokenizer.app)
main.add_typer(nli.app)


class _Target(str, Enum):
    NATIVE = "native"
    ATIF = "atif"


@main.command()
def convert(
    path: _File,
    to: Annotated[_Target, typer.Option(case_sensitive=False, help="The format.")] = _Target.NATIVE,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Default: stdout.")
    ] = None,
) -> None:
    """Write a run as native JSON or ATIF."""
    import json

    from pisama import TraceError, load_trace
    from pisama._engine.loading import load_traces
    from pisama._engine.outputs import RefusedOutput, remember_output, require_replaceable
    from pisama._model.files import write_atomically
    from pisama._reports.atif import to_atif

    try:
        traces = [load_trace(path)] if to is _Target.ATIF else list(load_traces(path))
    except TraceError as error:
        stop(error, 1 if path.exists() else 2)
    if to is _Target.ATIF:
        text = json.dumps(to_atif(traces[0]), default=str)
    else:
        text = "\n".join(trace.to_json() for trace in traces)
    for warning in dict.fromkeys(each for trace in traces for each in trace.warnings):
        warn(warning)
    with options.output_errors():
        if out is None:
            print(text)
            return
        cited = {span.file for trace in traces for span in trace.spans if span.file}
        try:
            require_replaceable(out, {str(path), *cited})
        except RefusedOutput as error:
            stop(error)
        with write_atomically(out) as stream:
            stream.write(text + "\n")
        remember_output(out)


main.command()(scrubbing.scrub)
