"""The data in an HTML report, read without a browser."""

import base64
import json
import re
import zlib

_ELEMENT = re.compile(r'<script type="application/[\w-]+" id="([^"]+)">(.*?)</script>', re.DOTALL)


class Page:
    def __init__(self, path):
        self.source = path.read_text("utf-8")
        self._embedded = dict(_ELEMENT.findall(self.source))
        self.summary = json.loads(self._embedded["summary"])
        self.rows = json.loads(self._embedded["rows"])

    def detail(self, row=None):
        return json.loads(self._embedded[f"detail-{(row or self.rows[0])['id']}"])

    def transcript(self, row=None):
        return json.loads(_unpacked(self._embedded[f"transcript-{(row or self.rows[0])['id']}"]))

    @property
    def text(self):
        """All that a reader could get out of the file."""
        packed = (text for name, text in self._embedded.items() if name.startswith("transcript-"))
        return "\n".join([self.source, *map(_unpacked, packed)])


def _unpacked(text):
    return zlib.decompress(base64.b64decode(text)).decode()


def texts(transcript):
    """Those of the steps for which the page has room."""
    return [text for step in transcript["steps"] for _, text in step.get("parts", ())]
