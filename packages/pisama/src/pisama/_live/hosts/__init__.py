"""The guard in a coding agent's own command hooks: an adapter for each host, and installing."""

USER, PROJECT = "user", "project"
ON_PATH = "path"
"""Stands for the scope where a project's hook fell back on the `pisama-hook` on `PATH`."""
