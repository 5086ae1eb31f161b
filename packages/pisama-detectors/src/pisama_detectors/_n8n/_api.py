"""The public n8n functions."""

from pisama_detectors._framework import public_function
from pisama_detectors._n8n.n8n_complexity import n8n_complexity
from pisama_detectors._n8n.n8n_cycle import n8n_cycle
from pisama_detectors._n8n.n8n_error import n8n_error
from pisama_detectors._n8n.n8n_resource import n8n_resource
from pisama_detectors._n8n.n8n_schema import n8n_schema
from pisama_detectors._n8n.n8n_timeout import n8n_timeout
from pisama_detectors._n8n.reader import READER

detect_n8n_complexity = public_function(READER, n8n_complexity, "F15")
detect_n8n_cycle = public_function(READER, n8n_cycle, "F11")
detect_n8n_error = public_function(READER, n8n_error, "F14")
detect_n8n_resource = public_function(READER, n8n_resource, "F6")
detect_n8n_schema = public_function(READER, n8n_schema, "F12")
detect_n8n_timeout = public_function(READER, n8n_timeout, "F13")
