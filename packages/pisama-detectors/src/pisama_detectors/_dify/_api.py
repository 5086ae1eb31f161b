"""The public Dify functions."""

from dataclasses import replace

from pisama_detectors._dify.classifier_drift import dify_classifier_drift
from pisama_detectors._dify.iteration_escape import dify_iteration_escape
from pisama_detectors._dify.model_fallback import dify_model_fallback
from pisama_detectors._dify.rag_poisoning import dify_rag_poisoning
from pisama_detectors._dify.reader import READER, understands
from pisama_detectors._dify.tool_schema_mismatch import dify_tool_schema_mismatch
from pisama_detectors._dify.variable_leak import dify_variable_leak
from pisama_detectors._framework import public_function

_READER = replace(READER, recognises=understands)

detect_dify_classifier_drift = public_function(_READER, dify_classifier_drift, "F9")
detect_dify_iteration_escape = public_function(_READER, dify_iteration_escape, "F11")
detect_dify_model_fallback = public_function(_READER, dify_model_fallback, "F15")
detect_dify_rag_poisoning = public_function(_READER, dify_rag_poisoning, "F6")
detect_dify_tool_schema_mismatch = public_function(_READER, dify_tool_schema_mismatch, "F12")
detect_dify_variable_leak = public_function(_READER, dify_variable_leak, "F14")
