"""The live engine. It writes an event into the journal, runs the rules, and decides."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from pisama._engine.registry import Rule, failed_plug_ins, require_moment
from pisama._live import logs
from pisama._live.config import GuardConfig, live_rules, rule_options
from pisama._live.decision import Decision, GuardEvent
from pisama._live.journal import Journal, OpenCall
from pisama._live.review import Review
from pisama._live.unjudged import keeps_data, may_destroy, unjudged
from pisama._model import (
    LIVE_MOMENTS,
    Action,
    Detector,
    Issue,
    Live,
    Moment,
    Span,
    SpanKind,
    SpanStatus,
)
from pisama._model.options import require_type
from pisama._text.evidence import cites, mask_issue
from pisama._text.masking import mask
from pisama._text.sameness import call_key

_STEPS_OF_A_CALL = 2
_MOST_TOOLS = 1_000


class Guard:
    """Judges the events of a running agent with the rules that run live.

    `detectors` are rules of your own. Pass `on_this_machine=False` if the agent works in a sandbox
    whose files are not here, and `load_on_use=True` in a process that judges one event.
    """

    def __init__(
        self,
        config: GuardConfig | None = None,
        detectors: Iterable[Detector] = (),
        *,
        on_this_machine: bool = True,
        load_on_use: bool = False,
    ) -> None:
        self.config = GuardConfig() if config is None else config
        require_type("config", self.config, GuardConfig)
        self._options = rule_options(self.config, on_this_machine=on_this_machine)
        self.watches = lru_cache(_MOST_TOOLS)(self._watches)
        """Whether calls of the tool with this name are judged."""
        self._keeps_data = keeps_data(self.config)
        self._missing = list(failed_plug_ins().values())
        listed = live_rules(self.config) if load_on_use else self._load_rules()
        loaded = {each.name: each for each in [*listed, *map(_live, detectors)]}
        self._rules = {
            moment: [each for each in loaded.values() if moment in each.moments]
            for moment in LIVE_MOMENTS
        }
        for reason in self._missing:
            logs.write(logs.ERROR, "Pisama: %s", reason)
        # Enough for every lap of the longest cycle, up to the one that is refused.
        laps = self.config.loop_block_at + 1
        self._steps_kept = self.config.context_window * laps * _STEPS_OF_A_CALL

    def _load_rules(self) -> list[Rule]:
        """Now, so that no call's deadline pays for an import."""
        loaded = []
        for rule in live_rules(self.config):
            try:
                rule.load()
                loaded.append(rule)
            except Exception as error:
                self._missing.append(mask(f"the detector {rule.name} did not load: {error!r}"))
        return loaded

    def has_rules_at(self, moment: Moment) -> bool:
        return bool(self._rules[moment])

    def _watches(self, tool_name: str) -> bool:
        if tool_name in self.config.excluded_tools:
            return False
        return any(re.match(pattern, tool_name) for pattern in self.config.tool_patterns)

    def decide(self, event: GuardEvent, journal: Journal) -> Decision:
        """Judge an event, and note it in its session's journal."""
        if not isinstance(event.moment, Moment) or event.moment is Moment.STORED:
            raise ValueError(f"an event's moment must be a live Moment, not {event.moment!r}")
        review = Review(self.config, event, self._missing[0] if self._missing else None)
        try:
            self._take_in(event, journal, review)
        except Exception as error:
            at_risk = list(filter(self._may_destroy, event.spans))
            if event.moment is not Moment.BEFORE_CALL or not at_risk:
                raise
            review.note_crash("the guard failed", error)
            review.take([unjudged(at_risk[0], "the guard failed")])
        return review.decision()

    def _may_destroy(self, span: Span) -> bool:
        if not (self._keeps_data and self.watches(span.name)):
            return False
        return may_destroy(span.name, span.input_data or {}, span.command)

    def _take_in(self, event: GuardEvent, journal: Journal, review: Review) -> None:
        for span in event.spans:
            self._note_turn(event.turn_id, span, journal)
            if span.action and not self.watches(span.name):
                _note_news(span, journal)
            elif review.moment is Moment.BEFORE_CALL:
                self._before_call(span, journal, review)
            elif review.moment is Moment.AFTER_CALL:
                self._after_call(span, journal, review)
            else:
                journal.add(review.moment, span)
                self._run_rules(span, journal, review)
        journal.trim(self._steps_kept)

    def _note_turn(self, turn_id: str | None, span: Span, journal: Journal) -> None:
        agent = journal.agent(span.agent_id)
        if turn_id and turn_id != agent.turn_id:
            if agent.turn_id or journal.steps:
                _note_news(span, journal)
            agent.turn_id = turn_id

    def _before_call(self, span: Span, journal: Journal, review: Review) -> None:
        announced = journal.open_call(span.agent_id, span.span_id)
        if announced and call_key(announced.span) == call_key(span):
            review.take(announced.issues)  # The same hook is registered twice.
            return
        self._stamp_file(span)
        journal.add(Moment.BEFORE_CALL, span)
        journal.note_call(span, OpenCall(span, self._run_rules(span, journal, review)))

    def _after_call(self, result: Span, journal: Journal, review: Review) -> None:
        span = result
        if announced := journal.open_call(result.agent_id, result.span_id):
            # A later event may spell the input or the folder otherwise, so the first span is kept.
            span = announced.span
            if result is not span:
                _copy_result(result, span)
        elif journal.has_result(result.agent_id, result.span_id):
            return
        else:
            self._stamp_file(span)
        journal.add(Moment.AFTER_CALL, span, is_new=not announced)
        journal.note_call(span, None)
        self._run_rules(span, journal, review)

    def _stamp_file(self, span: Span) -> None:
        if not (self._options.on_this_machine and span.action is Action.READ and span.path):
            return
        try:
            status = os.stat(os.path.join(span.cwd, span.path) if span.cwd else span.path)
        except (OSError, ValueError):
            return
        span.file_stamp = f"{status.st_mtime_ns} {status.st_size}"

    def _run_rules(self, span: Span, journal: Journal, review: Review) -> list[Issue]:
        """The issues that cite this step. Those about earlier steps were told at the time."""
        trace, memo = journal.trace, journal.agents[span.agent_id].memo
        trace.live = Live(review.moment, span, self._options, journal.steps, journal.notes, memo)
        found = review.run(self._rules[review.moment], trace)
        trace.live = None
        issues = found and [_masked(issue) for issue in found if cites(issue, span)]
        if not review.has_judged_loss and review.moment is Moment.BEFORE_CALL:
            fault = review.fault or "the check ran out of time"
            issues += [unjudged(span, fault)] if self._may_destroy(span) else []
        if issues:
            review.take(issues)
        return issues


def _live(detector: Detector) -> Rule:
    require_type("each of detectors", detector, Detector)
    require_moment(detector, LIVE_MOMENTS)
    return detector


def _note_news(beside: Span, journal: Journal) -> None:
    """Stands for a new prompt or an unwatched call, after which a repeat proves nothing."""
    news = Span(
        name="news", kind=SpanKind.USER_INPUT, status=SpanStatus.OK, agent_id=beside.agent_id
    )
    journal.add(Moment.AFTER_CALL, news)


def _copy_result(result: Span, call: Span) -> None:
    call.status, call.exit_code, call.end_time = result.status, result.exit_code, result.end_time
    call.output_data, call.error_message = result.output_data, result.error_message


def _masked(issue: Issue) -> Issue:
    copy = replace(issue, evidence=[item.copy() for item in issue.evidence])
    mask_issue(copy)
    return copy
