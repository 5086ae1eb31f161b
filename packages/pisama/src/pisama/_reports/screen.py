"""Lines of styled text for a terminal. Users' text in them stays text."""

import textwrap

from pisama._reports.wording import printable

STYLES = {"failure": "red", "warning": "yellow", "advice": "blue", "clean": "green"}
MARKS = {"failure": "✗", "warning": "!", "advice": "·", "clean": "✓"}
_WIDEST = 100


class Screen:
    def __init__(self) -> None:
        from rich.console import Console  # On use: JSON output needs none of it.

        self._console = Console()
        self.width = min(self._console.width, _WIDEST)

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Each part is a text, or a text and its style."""
        from rich.text import Text

        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        line = Text.assemble(*((printable(text), style) for text, style in styled))
        line.rstrip()
        self._console.print(line, soft_wrap=True)

    def paragraph(self, text: str, indent: str = "", style: str = "") -> None:
        for row in self.wrapped(text, indent):
            self.line((indent + row, style))

    def wrapped(self, text: str, indent: str) -> list[str]:
        room = max(self.width - len(indent), 20)
        return textwrap.wrap(printable(text), room, break_on_hyphens=False)


def padded(text: str, columns: int) -> str:
    """Cut or filled to so many columns, of which a character may take two."""
    from rich.text import Text

    cell = Text(printable(text))
    cell.truncate(columns, overflow="ellipsis", pad=True)
    return cell.plain


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"
