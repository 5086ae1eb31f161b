"""Libraries' own message types and providers' responses, as a `role` with `content`."""

import ast
import re
from functools import lru_cache

from pisama._readers._values import Record, content_text, listed, object_at, objects, pick

_LANGCHAIN_TYPES = {"human": "human", "ai": "ai", "tool": "tool", "system": "system"}
_LANGCHAIN_TYPES |= {"user": "human", "assistant": "ai", "function": "tool"}
_PRINTED = re.compile(r"(?:\w+Message\()?content=")
_FIELD_GAP = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)|(?<!,) (?=\w+=)""")
_CLASS_SUFFIX = re.compile(r"Message(?:Chunk)?$")
# Parts of a pydantic-ai request that only set up the next one.
_PYDANTIC_SETTINGS = ("instruction", "capability", "-delta", "file")


def in_common_form(raw: Record) -> Record:
    if is_pydantic_message(raw):
        return _from_pydantic(raw)
    if "role" in raw:
        return raw
    if fields := langchain_message(raw):
        model = pick(object_at(fields, "response_metadata"), "model_name", "model")
        return {**fields, "role": fields["type"], "model": model}
    return _from_response(raw) or raw


def langchain_message(value: object) -> Record | None:
    """The fields of a LangChain message, with `type` as `human`, `ai`, `tool` or `system`.

    It may be saved by `model_dump`, `message_to_dict` or `dumpd`, printed, or a role and a text.
    """
    if isinstance(value, str):
        return _from_print(value) if _PRINTED.match(value) else None
    if isinstance(value, list) and len(value) == 2 and value[0] in tuple(_LANGCHAIN_TYPES):
        value = {"role": value[0], "content": value[1]}
    outer = object_at(value)
    fields = object_at(outer.get("kwargs") or outer.get("data")) or outer
    if "content" not in fields:
        return None
    # LangChain for JavaScript names only the class.
    named = next(reversed(listed(outer.get("id"))), outer.get("type"))
    kind = str(fields.get("type") or fields.get("role") or named)
    role = _LANGCHAIN_TYPES.get(_CLASS_SUFFIX.sub("", kind).lower())
    return {**fields, "type": role} if role else None


def is_pydantic_message(raw: Record) -> bool:
    return raw.get("kind") in ("request", "response") and isinstance(raw.get("parts"), list)


@lru_cache(maxsize=1024)
def _from_print(text: str) -> Record | None:
    """A message as `json.dumps(..., default=str)` or `default=repr` leaves it."""
    source = text
    if text.startswith("content="):
        source = f"Message({_FIELD_GAP.sub(lambda gap: gap[1] or ', ', text)})"
    try:
        call = ast.parse(source, mode="eval").body
        fields = {each.arg: ast.literal_eval(each.value) for each in getattr(call, "keywords", ())}
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    if "tool_call_id" in fields:
        return {"status": "success", **fields, "type": "tool"}
    by_model = "tool_calls" in fields or fields.get("response_metadata")
    return {**fields, "type": "ai" if by_model else "human"}


def _from_pydantic(raw: Record) -> Record:
    parts = objects(raw["parts"])
    kinds = {part.get("part_kind") for part in parts if isinstance(part.get("part_kind"), str)}
    role = "user" if "user-prompt" in kinds else "system"
    if role == "user":
        parts = [part for part in parts if part.get("part_kind") != "system-prompt"]
    return {
        "role": "assistant" if raw["kind"] == "response" else role,
        "content": [each for part in parts for each in _pydantic_part(part)],
        "usage": raw.get("usage"),
        "model": raw.get("model_name"),
        "timestamp": raw.get("timestamp") or (parts[0].get("timestamp") if parts else None),
    }


def _pydantic_part(part: Record) -> list[object]:
    kind, content = str(part.get("part_kind")), part.get("content")
    if kind == "retry-prompt" and part.get("tool_name"):
        return [{**part, "type": "tool-error"}]
    if kind in ("retry-prompt", "retry-feedback"):
        return [content_text(content)]
    if kind == "user-prompt" and isinstance(content, list):
        return [_pydantic_content(each) for each in content]
    if kind == "speech":
        return [part.get("transcript")]
    if kind.startswith(_PYDANTIC_SETTINGS) or kind.endswith(_PYDANTIC_SETTINGS):
        return []
    return [{**part, "type": kind}]


def _pydantic_content(item: object) -> object:
    if not isinstance(item, dict):
        return item
    return item.get("content") or f"[{item.get('kind')}]"


def _from_response(raw: Record) -> Record | None:
    """What a model's API or LangChain's `generate` returned, and a step of Vercel's AI SDK."""
    shared = {"role": "assistant", "usage": pick(raw, "usage", "usageMetadata", "usage_metadata")}
    shared["model"] = pick(raw, "model", "modelVersion")
    if choices := objects(raw.get("choices")):
        return {**object_at(choices[0], "message"), **shared}
    if raw.get("object") == "response":
        items = objects(raw.get("output"))
        parts = (objects(item.get("content")) if "role" in item else [item] for item in items)
        return {"content": [part for group in parts for part in group], **shared}
    if candidates := objects(raw.get("candidates")):
        return {**object_at(candidates[0], "content"), **shared}
    if generations := listed(raw.get("generations")):
        first = object_at(next(iter(listed(generations[0])), generations[0]))
        message = in_common_form(object_at(first, "message"))
        counted = object_at(raw, "llm_output").get("token_usage")
        return {"role": "assistant", "content": first.get("text"), "token_usage": counted} | message
    if "finishReason" in raw and isinstance(raw.get("content"), list):
        model = object_at(raw, "response").get("modelId")
        return {"content": raw["content"], **shared, "model": model}
    return None
