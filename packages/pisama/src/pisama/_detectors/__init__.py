"""The built-in rules: where each lives and when it runs. A rule is imported on use."""

from collections.abc import Callable

from pisama._detectors import first_tests
from pisama._model import Listing, Moment, Trace

BEFORE_CALL, AFTER_CALL, STORED = Moment.BEFORE_CALL, Moment.AFTER_CALL, Moment.STORED
END_OF_TURN = Moment.END_OF_TURN


def _rule(
    path: str,
    *moments: Moment,
    default: bool = True,
    aliases: tuple[str, ...] = (),
    first_test: Callable[[Trace], bool] | None = None,
) -> Listing:
    name, module = path.rpartition(".")[2], f"{__name__}.{path}"
    return Listing(name, module, moments, default, aliases=aliases, first_test=first_test)


# Live, rules run in this order until the deadline, so those that keep data come first.
# `destructive_command` is the last of them, as it notes what a call does unless that is refused.
RULES = [
    _rule("calls.guardrail_bypass", BEFORE_CALL, STORED, first_test=first_tests.may_get_round),
    _rule("teams.shared_git_state", BEFORE_CALL, STORED, first_test=first_tests.may_move_work),
    _rule("teams.write_conflict", BEFORE_CALL, STORED, first_test=first_tests.may_replace_work),
    _rule("teams.worktree_escape", BEFORE_CALL, STORED, first_test=first_tests.may_leave_worktree),
    _rule("calls.destructive_command", BEFORE_CALL, STORED),
    _rule("calls.guard_tampering", BEFORE_CALL, first_test=first_tests.may_touch_the_guard),
    _rule(
        "calls.loop",
        BEFORE_CALL,
        AFTER_CALL,
        STORED,
        aliases=("repetition",),
        first_test=first_tests.may_be_in_a_loop,
    ),
    _rule(
        "calls.tool_failure_cascade",
        BEFORE_CALL,
        AFTER_CALL,
        STORED,
        first_test=first_tests.may_keep_failing,
    ),
    _rule("calls.injection", AFTER_CALL, STORED, first_test=first_tests.may_read_outside),
    _rule("calls.guard_refusal", STORED),
    _rule("calls.recurring_error", STORED),
    _rule("calls.compaction_loop", STORED),
    _rule("calls.stop_hook_loop", STORED),
    _rule("calls.endless_wait", STORED),
    _rule("calls.secret_in_context", STORED),
    # What an agent reports.
    _rule("claims.false_success", END_OF_TURN, STORED, first_test=first_tests.has_acted),
    _rule("claims.weakened_check", END_OF_TURN, STORED, first_test=first_tests.has_acted),
    _rule("claims.unchecked_work", STORED),
    _rule("claims.unfinished_run", STORED),
    _rule("claims.unsupported_report", STORED),
    # Several agents.
    _rule("teams.discarded_work", STORED),
    _rule("teams.duplicate_work", STORED),
    _rule("teams.empty_result", STORED),
    _rule("teams.message_loop", STORED),
    _rule("teams.runaway_delegation", STORED),
    _rule("teams.subagent_failure", STORED),
    # Tokens and money.
    _rule("budget.context_pressure", STORED, default=False),
    _rule("budget.cost", STORED, default=False),
    _rule("budget.overflow", STORED, default=False),
    # Texts, plans and states.
    _rule("prose.citation", STORED, default=False),
    _rule("prose.communication", STORED, default=False),
    _rule("prose.completion", STORED, default=False),
    _rule("prose.context_neglect", STORED, default=False, aliases=("context",)),
    _rule("prose.convergence", STORED, default=False),
    _rule("prose.coordination", STORED, default=False, aliases=("escalation_loop",)),
    _rule("prose.corruption", STORED, default=False),
    _rule("prose.decomposition", STORED, default=False),
    _rule("prose.derailment", STORED, default=False),
    _rule("prose.hallucination", STORED, default=False),
    _rule("prose.persona_drift", STORED, default=False),
    _rule("prose.specification", STORED, default=False),
    _rule("prose.withholding", STORED, default=False),
]

PLAIN_RULES = {
    **{rule.name: rule.module for rule in RULES if f"{__name__}.prose." in rule.module},
    "context_pressure": f"{__name__}.budget.context_pressure",
    "injection": f"{__name__}.prose._injection",
    "loop": f"{__name__}.prose._states",
    "overflow": f"{__name__}.prose._window",
    "workflow": f"{__name__}.prose._workflow",
}
"""The rules that judge plain texts and data, each with the module of its `judge_<name>`."""
