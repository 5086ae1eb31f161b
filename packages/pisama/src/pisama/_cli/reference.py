"""The `detectors` and `explain` commands."""

import textwrap
from typing import Annotated

import typer

from pisama._cli.options import stop


def detectors(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full reference.")] = False,
) -> None:
    """List the installed detectors."""
    from pisama._engine import registry
    from pisama._reports.reference import reference_page

    if markdown:
        print(reference_page(registry.detectors().values()), end="")
        return
    for each in registry.detectors().values():
        summary = each.doc.partition("\n")[0] + ("" if each.default else " (off by default)")
        print(
            textwrap.fill(
                summary, 80, initial_indent=f"{each.name:<32}", subsequent_indent=" " * 32
            )
        )


def explain(detector: Annotated[str, typer.Argument(help="A detector's name.")]) -> None:
    """Say what a detector catches, what proof it needs and how to fix the failure."""
    from pisama._engine.registry import find_detector
    from pisama._reports.reference import paragraphs

    try:
        found = find_detector(detector)
    except ValueError as error:
        stop(error)
    print("\n\n".join([found.name, *paragraphs(found, width=80)]))
