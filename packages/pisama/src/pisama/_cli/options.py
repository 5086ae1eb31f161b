"""What the `pisama` and `pisama-cc` commands share: options, errors and start-up."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

IGNORE_FILE = Path(".pisama-ignore")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")]
JUnit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")]
FailOn = Annotated[
    str,
    typer.Option(
        metavar="LEVEL",
        help="Exit 1 from this severity: info (0), warning (40), error (60), critical (80), "
        "a number, or never.",
    ),
]
MinSeverity = Annotated[
    int | None,
    typer.Option(
        min=0, max=100, metavar="N", help="Hide issues below this. Default: 40, in JSON 0."
    ),
]
Detectors = Annotated[
    str | None, typer.Option(metavar="NAME,...", help="Run these instead of the default ones.")
]
ExcludeDetectors = Annotated[str | None, typer.Option(metavar="NAME,...", help="Leave these out.")]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help=f"Silence this issue, like a line in {IGNORE_FILE}."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use. Default: one a core.")
]


def new_app(description: str, version: str) -> typer.Typer:
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(wanted: bool) -> None:
        if wanted:
            print(version)
            raise typer.Exit

    option = typer.Option("--version", callback=show_version, help="Show the version and exit.")

    @app.callback()
    def start(_version: Annotated[bool, option] = False) -> None:
        # Reading makes millions of objects and no cycles; looking for them would take most time.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")

    return app


def warn(message: str, label: str = "warning") -> None:
    from pisama._reports.wording import printable

    print(f"{label}: {printable(message)}", file=sys.stderr)


def stop(message: object, code: int = 2) -> NoReturn:
    warn(str(message), "error")
    raise typer.Exit(code)
