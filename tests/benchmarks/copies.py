"""Larger inputs, made of copies of small ones."""

import gzip
import re

_ID = re.compile(rb'("\w*(?:[iI][dD])"\s*:\s*"[^"\\]+)"')


def renamed(content, number):
    """JSON text with its ids changed, so that a reader does not take it for a replay."""
    return _ID.sub(rb'\1x%d"' % number, content) if number else content


def unpacked(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
