"""What hooks receive and reply."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

__all__ = [
    "BridgeResult",
    "HookContext",
    "HookInput",
    "HookJSONOutput",
    "HookSpecificOutput",
    "PermissionDecision",
]

PermissionDecision = Literal["allow", "deny", "ask"]


class HookInput(TypedDict, total=False):
    hook_event_name: str
    session_id: str
    conversation_id: str
    prompt_id: str
    agent_id: str
    agent_type: str
    transcript_path: str
    cwd: str
    model: str
    usage: dict[str, int]
    tool_use_id: str
    tool_name: str
    tool_input: dict[str, Any]
    tool_response: Any
    error: str
    is_interrupt: bool
    tool_calls: list[dict[str, Any]]


class HookContext(TypedDict, total=False):
    signal: Any
    session_id: str


class HookSpecificOutput(TypedDict, total=False):
    hookEventName: str
    permissionDecision: PermissionDecision
    permissionDecisionReason: str
    additionalContext: str
    updatedInput: dict[str, Any]


class HookJSONOutput(TypedDict, total=False):
    hookSpecificOutput: HookSpecificOutput
    systemMessage: str
    error: str
    continue_: bool
    suppressOutput: bool


@dataclass
class BridgeResult:
    """The verdict on one hook event."""

    should_block: bool = False
    severity: int = 0
    issues: list[str] = field(default_factory=list)
    recommendations: list[str] = field(default_factory=list)
    block_reason: str | None = None
    execution_time_ms: float = 0.0
    timed_out: bool = False
    system_message: str | None = None
    primary_detection_type: str | None = None
    primary_details: dict[str, Any] | None = None
    framework: str | None = None
    hook_event_name: str | None = None
    """Advice reaches the model only in a reply that names its event."""
    ask: bool = False
    """The refusal is left to the application's `can_use_tool`."""
    fault: str | None = None
    """Why the event was not judged in full."""
    ends_run: bool = False
    """The refusal also ends the run."""

    def to_hook_output(self) -> dict[str, Any]:
        """The hook's reply. It holds no `None`, as one would void a denial."""
        if not (self.should_block or self.system_message):
            return {}
        own: HookSpecificOutput = {"hookEventName": self.hook_event_name or "PreToolUse"}
        # Only the application sees `systemMessage`.
        reply = {"systemMessage": self.system_message} if self.system_message else {}
        if self.should_block:
            own["permissionDecision"] = "ask" if self.ask else "deny"
            own["permissionDecisionReason"] = self.block_reason or "Pisama: this call was refused."
        elif self.system_message and self.hook_event_name:
            own["additionalContext"] = self.system_message
        else:
            return reply
        ending = {"continue": False, "stopReason": self.block_reason} if self.ends_run else {}
        return {"hookSpecificOutput": own, **reply, **ending}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
