"""The `pisama` command. Each command imports what it needs, so that `--help` is quick."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from pisama import __version__
from pisama._cli import options, reference, serve, tokenizer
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
main.add_typer(tokenizer.app)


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
    from pisama._model.files import write_atomically
    from pisama._reports.atif import to_atif

    try:
        trace = load_trace(path)
        text = json.dumps(to_atif(trace), default=str) if to is _Target.ATIF else trace.to_json()
        for warning in trace.warnings:
            warn(warning)
        if out is None:
            print(text)
            return
        sources = {str(path), *(span.file for span in trace.spans if span.file)}
        if out.resolve() in {Path(source).resolve() for source in sources}:
            stop(f"{out} is part of the input, which is never overwritten")
        with write_atomically(out) as stream:
            stream.write(text + "\n")
    except BrokenPipeError:
        raise
    except (TraceError, OSError) as error:
        stop(error, 1 if path.exists() else 2)


@main.command()
def scrub(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A .json or .jsonl file.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Default: <name>.scrubbed.<ext>."),
    ] = None,
) -> None:
    """Write a copy of a trace with secrets and personal data masked."""
    from pisama import TraceError
    from pisama._readers.source import Source
    from pisama._reports.scrub import scrub_source

    plain = Path(str(path).removesuffix(".gz"))
    out = out or plain.parent / f"{plain.stem}.scrubbed{plain.suffix}"
    source = Source(path)
    try:
        report = scrub_source(source, out)
    except (TraceError, OSError) as error:
        stop(error, 1 if path.exists() else 2)
    for warning in source.warnings:
        warn(warning)
    counts = {**report.replacements, "secret keys": report.sensitive_keys_redacted}
    masked = ", ".join(f"{number} {kind}" for kind, number in counts.items() if number)
    print(f"Wrote {out}; masked {masked or 'nothing'}")
