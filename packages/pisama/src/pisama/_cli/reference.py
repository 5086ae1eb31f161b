"""The `detectors` and `explain` commands."""

import textwrap
from collections.abc import Collection
from typing import Annotated

import typer

from pisama._cli.options import stop
from pisama._model import Detector


def detectors(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full reference.")] = False,
) -> None:
    """List the installed detectors."""
    from pisama._engine import registry
    from pisama._reports.reference import reference_page

    try:
        installed = registry.detectors().values()
    except Exception as error:
        stop(f"a listed detector did not load: {error!r}", 1)
    if markdown:
        print(reference_page(installed), end="")
    else:
        _print_list(installed)
    if failures := registry.failed_plug_ins():
        stop("; ".join(failures.values()), 1)


def _print_list(installed: Collection[Detector]) -> None:
    for default, heading in ((True, "On by default"), (False, "\nOff unless named in --detectors")):
        print(heading)
        for each in installed:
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
