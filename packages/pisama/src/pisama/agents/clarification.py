"""Turns a detection into a question for a person, and collects the answer."""

from pisama._clarification import (
    AnswerProvider,
    AnswerProviderValue,
    AnswerResult,
    ClarificationPrimitive,
    ClarificationRequest,
    ClarificationResolution,
    Resolution,
    build_entity_confusion_request,
    register_clarification_builder,
)

__all__ = [
    "AnswerProvider",
    "AnswerProviderValue",
    "AnswerResult",
    "ClarificationPrimitive",
    "ClarificationRequest",
    "ClarificationResolution",
    "Resolution",
    "build_entity_confusion_request",
    "register_clarification_builder",
]
