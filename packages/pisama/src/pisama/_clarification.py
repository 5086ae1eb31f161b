"""Turns a detection into a question for a person, and collects the answer."""

import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from pisama._model.options import require_callable, require_type
from pisama._text.digging import dig


@dataclass
class ClarificationRequest:
    question: str
    options: list[str] = field(default_factory=list)
    detection_type: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    request_id: str = field(default_factory=lambda: f"clar_{uuid.uuid4().hex[:12]}")
    created_at: float = field(default_factory=time.time)
    timeout_seconds: float = 300.0
    """How long the provider should wait before it gives up and returns None."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Resolution:
    request_id: str
    answered: bool
    answer: str | None = None
    answer_index: int | None = None
    timed_out: bool = False
    elapsed_seconds: float = 0.0
    error: str | None = None


class AnswerResult(Protocol):
    text: str
    index: int | None


ClarificationResolution = Resolution
AnswerProviderValue = AnswerResult | Mapping[str, Any]
AnswerProvider = Callable[[ClarificationRequest], AnswerProviderValue | None]
_Builder = Callable[[dict[str, Any]], ClarificationRequest | None]


def build_entity_confusion_request(detection: dict[str, Any]) -> ClarificationRequest | None:
    """Ask which of two entities was meant. None if the details do not name two."""
    details = dig(detection, "details")
    entities = dig(details, "confused_entities") or dig(details, "entities")
    if not isinstance(entities, list | tuple) or len(entities) < 2:
        return None
    first, second = map(str, entities[:2])
    return ClarificationRequest(
        f"The agent may have mixed up {first!r} and {second!r}. Which do you mean?",
        [first, second, "Both, as separate things", "Neither"],
        "entity_confusion",
        {"entities": list(entities), "context_snippet": details.get("context_snippet", "")},
    )


_builders: dict[str, _Builder] = {"entity_confusion": build_entity_confusion_request}


def register_clarification_builder(detection_type: str, builder: _Builder) -> None:
    """Add or replace, process-wide, what makes the question for a type of detection."""
    require_type("detection_type", detection_type, str)
    require_callable("builder", builder)
    _builders[detection_type] = builder


class ClarificationPrimitive:
    """`answer_provider` puts a request to a person, and returns None if time runs out."""

    def __init__(self, *, answer_provider: AnswerProvider) -> None:
        require_callable("answer_provider", answer_provider)
        self._answer_provider = answer_provider

    @classmethod
    def for_detection(
        cls, detection: dict[str, Any], *, answer_provider: AnswerProvider
    ) -> "ClarificationPrimitive | None":
        """An instance, if the detection's type has a builder."""
        return cls(answer_provider=answer_provider) if _builder(detection) else None

    def request_from_detection(self, detection: dict[str, Any]) -> ClarificationRequest | None:
        return builder(detection) if (builder := _builder(detection)) else None

    def await_response(self, request: ClarificationRequest) -> Resolution:
        """Call the provider and wait for it. Its exception becomes `error`."""
        resolution, started = Resolution(request.request_id, False), time.monotonic()
        try:
            reply = self._answer_provider(request)
            if reply is not None:
                resolution.answer, resolution.answer_index = _text_and_index(reply)
            resolution.answered, resolution.timed_out = reply is not None, reply is None
        except Exception as error:
            resolution.error = f"answer_provider raised: {error}"
        resolution.elapsed_seconds = time.monotonic() - started
        return resolution

    def resolve_for_detection(self, detection: dict[str, Any]) -> Resolution:
        if request := self.request_from_detection(detection):
            return self.await_response(request)
        kind = detection.get("detection_type")
        return Resolution("", False, error=f"No clarification builder for {kind!r} gave a question")


def _builder(detection: dict[str, Any]) -> _Builder | None:
    require_type("detection", detection, Mapping)
    return _builders.get(detection.get("detection_type", ""))


def _text_and_index(reply: AnswerProviderValue | str) -> tuple[str | None, int | None]:
    if isinstance(reply, str):
        return reply, None
    if isinstance(reply, Mapping):
        return reply.get("text"), reply.get("index")
    return reply.text, getattr(reply, "index", None)
