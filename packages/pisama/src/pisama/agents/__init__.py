"""A live guard, self-checks and evaluators for running agents."""

from typing import TYPE_CHECKING

from pisama import __version__ as __version__
from pisama._lazy import keep_functions, lazy_exports
from pisama._model import Watcher

if TYPE_CHECKING:
    from pisama.agents.atif import (
        AtifAnalyzeResult,
        AtifDetection,
        analyze_atif,
        analyze_atif_batch,
    )
    from pisama.agents.bridge import DetectionBridge, configure_bridge, create_bridge, get_bridge
    from pisama.agents.chaos import (
        ChaosConfig,
        ContextTruncation,
        ErrorInjection,
        LatencyInjection,
        OutputCorruption,
        ToolFailure,
    )
    from pisama.agents.check import check, configure_check
    from pisama.agents.check_compliance import (
        BehavioralRule,
        ComplianceResult,
        PisamaFeatureNotEnabledError,
        Violation,
        check_compliance,
    )
    from pisama.agents.clarification import (
        ClarificationPrimitive,
        ClarificationRequest,
        ClarificationResolution,
        register_clarification_builder,
    )
    from pisama.agents.config import BridgeConfig, load_config
    from pisama.agents.evaluator import EvalFailure, EvalResult, PisamaEvaluator
    from pisama.agents.heal import HealingResult, heal_now
    from pisama.agents.hooks import (
        AGENT_TOOLS,
        ALL_TOOLS,
        DANGEROUS_COMMANDS,
        FILE_TOOLS,
        SHELL_TOOLS,
        HookMatcher,
        PostToolUseHook,
        PreToolUseHook,
        claude_hooks,
        create_matcher,
        post_tool_use_hook,
        pre_tool_use_hook,
    )
    from pisama.agents.indication import SDKIndication, clear_indication_callbacks, on_indication
    from pisama.agents.openhands_adapter import (
        OpenHandsEventStreamAdapter,
        StreamingCallback,
        StreamingDetection,
    )
    from pisama.agents.session import SessionManager, session_manager
    from pisama.agents.tools import check_tool_options, create_check_tool, pisama_check_handler
    from pisama.agents.types import BridgeResult, HookContext, HookInput, HookJSONOutput
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".atif": "AtifAnalyzeResult AtifDetection analyze_atif analyze_atif_batch",
            ".bridge": "DetectionBridge configure_bridge create_bridge get_bridge",
            ".chaos": "ChaosConfig ContextTruncation ErrorInjection LatencyInjection"
            " OutputCorruption ToolFailure",
            ".check": "check configure_check",
            ".check_compliance": "BehavioralRule ComplianceResult PisamaFeatureNotEnabledError"
            " Violation check_compliance",
            ".clarification": "ClarificationPrimitive ClarificationRequest ClarificationResolution"
            " register_clarification_builder",
            ".config": "BridgeConfig load_config",
            ".evaluator": "EvalFailure EvalResult PisamaEvaluator",
            ".heal": "HealingResult heal_now",
            ".hooks": "AGENT_TOOLS ALL_TOOLS DANGEROUS_COMMANDS FILE_TOOLS SHELL_TOOLS HookMatcher"
            " PostToolUseHook PreToolUseHook claude_hooks create_matcher"
            " post_tool_use_hook pre_tool_use_hook",
            ".indication": "SDKIndication clear_indication_callbacks on_indication",
            ".openhands_adapter": "OpenHandsEventStreamAdapter StreamingCallback"
            " StreamingDetection",
            ".session": "SessionManager session_manager",
            ".tools": "check_tool_options create_check_tool pisama_check_handler",
            ".types": "BridgeResult HookContext HookInput HookJSONOutput",
        },
    )
    keep_functions(__name__, "check", "check_compliance")

__all__ = [
    "AGENT_TOOLS",
    "ALL_TOOLS",
    "DANGEROUS_COMMANDS",
    "FILE_TOOLS",
    "SHELL_TOOLS",
    "AtifAnalyzeResult",
    "AtifDetection",
    "BehavioralRule",
    "BridgeConfig",
    "BridgeResult",
    "ChaosConfig",
    "ClarificationPrimitive",
    "ClarificationRequest",
    "ClarificationResolution",
    "ComplianceResult",
    "ContextTruncation",
    "DetectionBridge",
    "ErrorInjection",
    "EvalFailure",
    "EvalResult",
    "HealingResult",
    "HookContext",
    "HookInput",
    "HookJSONOutput",
    "HookMatcher",
    "LatencyInjection",
    "OpenHandsEventStreamAdapter",
    "OutputCorruption",
    "PisamaEvaluator",
    "PisamaFeatureNotEnabledError",
    "PostToolUseHook",
    "PreToolUseHook",
    "SDKIndication",
    "SessionManager",
    "StreamingCallback",
    "StreamingDetection",
    "ToolFailure",
    "Violation",
    "Watcher",
    "analyze_atif",
    "analyze_atif_batch",
    "check",
    "check_compliance",
    "check_tool_options",
    "claude_hooks",
    "clear_indication_callbacks",
    "configure_bridge",
    "configure_check",
    "create_bridge",
    "create_check_tool",
    "create_matcher",
    "get_bridge",
    "heal_now",
    "load_config",
    "on_indication",
    "pisama_check_handler",
    "post_tool_use_hook",
    "pre_tool_use_hook",
    "register_clarification_builder",
    "session_manager",
]
