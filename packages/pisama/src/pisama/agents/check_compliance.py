"""Checks a run against the rules in its system prompt."""

from pisama._compliance.checking import (
    BehavioralRule,
    ComplianceResult,
    PisamaFeatureNotEnabledError,
    Violation,
    check_compliance,
)

__all__ = [
    "BehavioralRule",
    "ComplianceResult",
    "PisamaFeatureNotEnabledError",
    "Violation",
    "check_compliance",
]
