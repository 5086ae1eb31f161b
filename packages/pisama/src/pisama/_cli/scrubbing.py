"""`pisama scrub`."""

from pathlib import Path
from typing import Annotated

import typer

from pisama._cli.options import output_errors, stop, warn


def scrub(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A trace file or a folder.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="PATH",
            help="Default: <name>.scrubbed.<ext>, or the folder <name>.scrubbed for several files.",
        ),
    ] = None,
) -> None:
    """Write a copy of a trace with secrets and personal data masked."""
    from pisama import TraceError
    from pisama._engine.outputs import RefusedOutput
    from pisama._reports.scrub import scrub_path

    try:
        with output_errors():
            result = scrub_path(path, out)
    except RefusedOutput as error:
        stop(error)
    except TraceError as error:
        stop(error, 1 if path.exists() else 2)
    for warning in result.warnings:
        warn(warning)
    report = result.report
    counts = {**report.replacements, "secret keys": report.sensitive_keys_redacted}
    masked = ", ".join(f"{number} {kind}" for kind, number in counts.items() if number)
    files = f" ({result.files} files)" if result.files > 1 else ""
    print(f"Wrote {result.target}{files}; masked {masked or 'nothing'}")
