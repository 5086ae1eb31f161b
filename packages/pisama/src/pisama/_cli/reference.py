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
    for default, heading in ((True, "On by default"), (False, "\nOff unless named in --detectors")):
        print(heading)
        for each in registry.detectors().values():
            if each.default is default:
                summary, name = each.doc.partition("\n")[0], f"  {each.name:<32}"
                print(textwrap.fill(summary, 80, initial_indent=name, subsequent_indent=" " * 34))


def explain(detector: Annotated[str, typer.Argument(help="A detector's name.")]) -> None:
    """Say what a detector catches, what proof it needs and how to fix the failure."""
    from pisama._engine.registry import find_detector
    from pisama._reports.reference import paragraphs

    try:
        found = find_detector(detector)
    except ValueError as error:
        stop(error)
    print("\n\n".join([found.name, *paragraphs(found, width=80)]))
