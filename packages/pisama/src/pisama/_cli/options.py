"""What the `pisama` and `pisama-cc` commands share: options, errors and start-up."""

import gc
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from pisama._cli.streams import discard

IGNORE_FILE = Path(".pisama-ignore")
_SIGNALLED = 128
_MOST_NAMED = 10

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
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Read every file anew, and keep no results.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use. Default: one a core.")
]


class _App(typer.Typer):
    """A command as a process of its own."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Reading makes millions of objects and no cycles; looking for them would take most time.
        gc.set_threshold(100_000)
        # An exception, so that workers end and half-written files go.
        earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_SIGNALLED + number))
        try:
            try:
                return super().__call__(*args, **kwargs)
            finally:
                sys.stdout.flush()
        except OSError as error:
            discard(sys.stdout)
            if isinstance(error, BrokenPipeError):
                sys.exit(1)
            warn(_not_written(error), "error")
            sys.exit(2)
        finally:
            signal.signal(signal.SIGTERM, earlier)


@contextmanager
def output_errors() -> Iterator[None]:
    """End with a plain error and exit code 2 where output fails, as on a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        stop(_not_written(error))


def _not_written(error: OSError) -> str:
    return f"{error.filename or 'the output'} could not be written: {error.strerror or error}"


def new_app(description: str, version: str) -> typer.Typer:
    app = _App(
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
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")

    return app


def some_of(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


def warn(message: str, label: str = "warning") -> None:
    """Print a line on stderr."""
    from pisama._reports.wording import printable
    from pisama._text.masking import mask

    print(f"{label}: {printable(mask(message))}", file=sys.stderr)


def stop(message: object, code: int = 2) -> NoReturn:
    """End the command with an error message and an exit code."""
    warn(str(message), "error")
    raise typer.Exit(code)
