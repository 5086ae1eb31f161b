"""The HTML report: one page that asks nothing of the network.

A worker makes a `RunView` of each trace. `HtmlReport` embeds the views as data, and the scripts in
`templates` draw what the reader opens.
"""

from pisama._reports.html.report import HtmlReport
from pisama._reports.html.shapes import RunView
from pisama._reports.html.view import render_run

__all__ = ["HtmlReport", "RunView", "render_run"]
