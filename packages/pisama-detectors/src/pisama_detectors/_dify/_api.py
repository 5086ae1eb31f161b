"""The public Dify functions."""

from dataclasses import replace

from pisama_detectors._dify.reader import READER, understands
from pisama_detectors._framework import public_functions

_READER = replace(READER, recognises=understands)

__getattr__ = public_functions(
    _READER,
    dify_classifier_drift="F9",
    dify_iteration_escape="F11",
    dify_model_fallback="F15",
    dify_rag_poisoning="F6",
    dify_tool_schema_mismatch="F12",
    dify_variable_leak="F14",
)
