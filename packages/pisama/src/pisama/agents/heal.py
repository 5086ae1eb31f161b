"""Fixes for a detection: those that the detectors carry, or those of a named endpoint."""

from pisama._healing.fixes import HealingResult, heal_now

__all__ = ["HealingResult", "heal_now"]
