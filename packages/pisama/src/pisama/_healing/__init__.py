"""Fixes for detections, and the notices that an application gets of them."""
