"""The enums of the result shapes. Callers may name any member, also one that no rule gives."""

from enum import Enum

from pisama.plugin import Level


class Severity(str, Enum):
    NONE = "none"
    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"
    CRITICAL = "critical"

    @classmethod
    def of(cls, level: Level) -> "Severity":
        return {
            Level.ADVICE: cls.MINOR,
            Level.WARNING: cls.MODERATE,
            Level.FAILURE: cls.SEVERE,
            Level.CRITICAL: cls.CRITICAL,
        }[level]


class PressureSeverity(str, Enum):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class BreakdownType(str, Enum):
    INTENT_MISMATCH = "intent_mismatch"
    FORMAT_MISMATCH = "format_mismatch"
    SEMANTIC_AMBIGUITY = "semantic_ambiguity"
    INCOMPLETE_INFORMATION = "incomplete_information"
    CONFLICTING_INSTRUCTIONS = "conflicting_instructions"


class CompletionIssueType(str, Enum):
    PREMATURE_COMPLETION = "premature_completion"
    PARTIAL_DELIVERY = "partial_delivery"
    IGNORED_SUBTASKS = "ignored_subtasks"
    MISSED_CRITERIA = "missed_criteria"
    FALSE_SUCCESS_CLAIM = "false_success_claim"
    INCOMPLETE_VERIFICATION = "incomplete_verification"


class ConvergenceFailureType(str, Enum):
    PLATEAU = "plateau"
    REGRESSION = "regression"
    THRASHING = "thrashing"
    DIVERGENCE = "divergence"


class DecompositionIssue(str, Enum):
    IMPOSSIBLE_SUBTASK = "impossible_subtask"
    MISSING_DEPENDENCY = "missing_dependency"
    CIRCULAR_DEPENDENCY = "circular_dependency"
    DUPLICATE_WORK = "duplicate_work"
    WRONG_GRANULARITY = "wrong_granularity"
    MISSING_SUBTASK = "missing_subtask"
    VAGUE_SUBTASK = "vague_subtask"
    OVERLY_COMPLEX = "overly_complex"
    IRRELEVANT_STEP = "irrelevant_step"
    WRONG_ORDER = "wrong_order"
    MISSING_REQUIREMENT = "missing_requirement"


class MismatchType(str, Enum):
    SCOPE_DRIFT = "scope_drift"
    MISSING_REQUIREMENT = "missing_requirement"
    AMBIGUOUS_SPEC = "ambiguous_spec"
    CONFLICTING_SPEC = "conflicting_spec"
    OVERSPECIFIED = "overspecified"


class RoleType(str, Enum):
    CREATIVE = "creative"
    ANALYTICAL = "analytical"
    ASSISTANT = "assistant"
    SPECIALIST = "specialist"
    CONVERSATIONAL = "conversational"
    EVALUATOR = "evaluator"


class WithholdingType(str, Enum):
    CRITICAL_OMISSION = "critical_omission"
    DETAIL_LOSS = "detail_loss"
    NEGATIVE_SUPPRESSION = "negative_suppression"
    SELECTIVE_REPORTING = "selective_reporting"
    CONTEXT_STRIPPING = "context_stripping"


class WorkflowIssue(str, Enum):
    UNREACHABLE_NODE = "unreachable_node"
    DEAD_END = "dead_end"
    MISSING_ERROR_HANDLING = "missing_error_handling"
    INFINITE_LOOP_RISK = "infinite_loop_risk"
    BOTTLENECK = "bottleneck"
    MISSING_TERMINATION = "missing_termination"
    ORPHAN_NODE = "orphan_node"
    EXCESSIVE_DEPTH = "excessive_depth"
