"""The public n8n functions."""

from pisama_detectors._framework import public_functions
from pisama_detectors._n8n.reader import READER

__getattr__ = public_functions(
    READER,
    n8n_complexity="F15",
    n8n_cycle="F11",
    n8n_error="F14",
    n8n_resource="F6",
    n8n_schema="F12",
    n8n_timeout="F13",
)
