"""The detector reference, made from the detectors' docstrings."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from pisama._model import Detector

_INTRODUCTION = """# Detectors

<!-- Made by `pisama detectors --markdown`. Edit the detectors' docstrings, not this page. -->

A detector that is off by default runs when it is named: `--detectors NAME`, or
`analyze(trace, detectors=[NAME])`. One that lacks what it needs reports `abstained`.
"""


def paragraphs(detector: Detector, width: int) -> list[str]:
    notes = [
        "On by default." if detector.default else "Off by default.",
        f"Runs {', '.join(moment.in_words for moment in detector.moments)}.",
        detector.aliases and f"Also answers to `{'`, `'.join(detector.aliases)}`.",
    ]
    text = f"{detector.doc}\n\nFix: {detector.fix}\n\n{' '.join(note for note in notes if note)}"
    return [
        "\n".join(
            textwrap.fill(" ".join(item.split()), width, break_on_hyphens=False)
            for item in re.split(r"\n\s*(?=- )", paragraph)
        )
        for paragraph in text.split("\n\n")
    ]


def reference_page(detectors: Iterable[Detector]) -> str:
    groups = defaultdict(list)
    for detector in detectors:
        groups[detector.formats].append(detector)
    blocks = [_INTRODUCTION.strip()]
    for formats, members in sorted(groups.items()):
        blocks.append(f"## Format `{'`, `'.join(formats)}`" if formats else "## Any format")
        for detector in sorted(members, key=lambda each: not each.default):
            blocks += [f"### `{detector.name}`", *paragraphs(detector, width=100)]
    return "\n\n".join(blocks) + "\n"
