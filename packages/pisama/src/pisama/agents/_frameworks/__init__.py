"""Adapters between agent frameworks and the live engine. Each imports its framework."""
