"""The JUnit report: a test case for each run."""

import shutil
from collections import Counter
from typing import TextIO
from xml.etree import ElementTree

from pisama._engine.job import FileResult
from pisama._model import Issue
from pisama._reports.totals import Totals
from pisama._reports.wording import level, place, printable


class JUnitReport:
    def __init__(self, stream: TextIO, spool: TextIO, totals: Totals) -> None:
        """Cases wait in `spool`, because the counts come before them."""
        self._stream = stream
        self._spool = spool
        self._totals = totals
        self._counts: Counter[str] = Counter()

    def add(self, result: FileResult) -> None:
        case = ElementTree.Element(
            "testcase",
            classname=f"pisama.{result.format or 'unknown'}",
            name=printable(result.file),
            time=f"{result.execution_time_ms / 1000:.3f}",
        )

        def child(tag: str, text: str, **attributes: str) -> None:
            shown = {key: printable(value) for key, value in attributes.items()}
            ElementTree.SubElement(case, tag, shown).text = printable(text)
            self._counts[tag] += 1

        failing = [issue for issue in result.issues if self._totals.counts_against(issue.severity)]
        others = result.issues[len(failing) :]
        if result.error:
            child("error", _describe(failing), **result.error)
        elif failing:
            child("failure", _describe(failing), type=failing[0].type, message=failing[0].summary)
        if others or result.warnings:
            child("system-out", "\n".join([*result.warnings, _describe(others)]))
        self._spool.write(ElementTree.tostring(case, encoding="unicode") + "\n")

    def finish(self) -> None:
        counts = (
            f'name="pisama" tests="{self._totals.results}" '
            f'failures="{self._counts["failure"]}" errors="{self._counts["error"]}"'
        )
        self._stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
        self._stream.write(f"<testsuites {counts}>\n<testsuite {counts}>\n")
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, self._stream)
        self._stream.write("</testsuite>\n</testsuites>\n")


def _describe(issues: list[Issue]) -> str:
    lines = []
    for issue in issues:
        lines.append(f"{level(issue.severity)} {issue.type} [{issue.id}]: {issue.summary}")
        lines += [
            f"  {place(item)}: {item['description']}: {item.get('excerpt', '')}"
            for item in issue.evidence
        ]
        lines.append(f"  Fix: {issue.recommendation}")
    return "\n".join(lines)
