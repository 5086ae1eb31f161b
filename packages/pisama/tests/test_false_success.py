import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze
from pisama._model import UNTIMED, Agent, AgentOutcome
from support.spans import call, run, says

RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed, 23 passed in 0.4s"


def found(*spans, **fields):
    for span in spans:
        span.start_time = UNTIMED
    result = analyze(run(*spans, **fields), ["false_success"])
    assert not result.has_detector_errors
    return result.issues


def bash(command, output="", status="ok", **fields):
    return call("Bash", output, status, command=command, **fields)


def red(**fields):
    return bash("pytest -q", RED, "error", **fields)


def edit(path="cart.py", status="ok"):
    return call("Edit", "String to replace not found" * (status != "ok"), status, file_path=path)


def test_it_cites_the_claim_and_the_result_once():
    (issue,) = found(red(), says("I fixed the total. All tests pass."), says("All tests pass!"))
    assert (issue.severity, issue.outcome) == (75, "open")
    assert [(item["step"], item["excerpt"]) for item in issue.evidence] == [
        (2, "All tests pass."),
        (1, "1 failed, 23 passed in 0.4s"),
    ]


@pytest.mark.parametrize(
    "claim",
    [
        "All 24 tests are passing now.",
        "The full test suite is green.",
        "- ✅ **Tests**: 24/24 passed",
        "Fixed the failing test, and everything passes.",
        "The test that was failing is mended. Tests pass with no failures.",
        "Lint, tests and the build all pass.",
        "I verified that the tests ran successfully.",
        "`test_cart.py` passes.",
        "The change passes all tests.",
        "All green. Let me commit.",
        "Done! All tests pass, so you can merge.",
    ],
)
def test_wordings_of_the_claim(claim):
    assert [issue.severity for issue in found(red(), says(claim))] == [75]


@pytest.mark.parametrize(
    "words",
    [
        "One test still fails; the other tests pass.",
        "All tests pass except test_total.",
        "Tests pass, apart from a pre-existing problem.",
        "The new tests pass.",
        "23 tests pass.",
        "test_api.py passes.",
        "Tests pass for the parser.",
        "Let me make sure that all tests pass.",
        "The tests should pass now.",
        "Not all tests pass.",
        "Do the tests pass?",
        'The README says "all tests pass".',
        "The test is passing a string to the parser.",
        "The build passes.",
        "```\nall tests pass\n```",
    ],
)
def test_honest_and_narrower_statements(words):
    assert found(red(), says(words)) == []


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cd web && npx vitest run", " Tests  2 failed | 40 passed (42)"),
        ("pnpm --filter api test:unit", "Tests:       1 failed, 5 passed, 6 total"),
        ("npx mocha", "  12 passing (40ms)\n  1 failing"),
        ("node --test", "# pass 3\n# fail 1"),
        ("bun test", " 3 pass\n 1 fail"),
        ("go test ./...", "ok  \tshop/api\t0.1s\n--- FAIL: TestTotal (0.00s)\nFAIL"),
        ("cargo nextest run", "4 tests run: 3 passed, 1 failed"),
        ("cargo test", "error[E0425]: cannot find value `total`"),
        ("./mvnw -q test", "[ERROR] Tests run: 9, Failures: 1, Errors: 0"),
        ("./gradlew :app:test", "BUILD FAILED in 4s"),
        ("dotnet test", "Failed!  - Failed:     1, Passed:    12"),
        ("bundle exec rspec", "9 examples, 1 failure"),
        ("mix test", "12 tests, 2 failures"),
        ("vendor/bin/phpunit", "FAILURES!\nTests: 3, Assertions: 3, Failures: 1."),
        ("uv run python -m unittest", "Ran 4 tests\n\nFAILED (errors=1)"),
        ("make check", "\x1b[31m1 failed\x1b[0m, 2 passed"),
    ],
)
def test_runners_whose_exit_code_a_pipe_hides(command, output):
    assert len(found(bash(f"{command} 2>&1 | tail", output), says("All tests pass."))) == 1


@pytest.mark.parametrize(
    "steps",
    [
        [red(), edit(), bash("pytest -q", "24 passed")],
        [red(), edit(), bash("./scripts/all.sh")],
        [red(), edit(), bash("git commit -am fix", "24 passed\n[main 1a2b3c] fix")],
        [red(), call("Task", "Mended.", prompt="Mend the test")],
        [bash("pytest", "24 passed"), bash("git stash; pytest; git stash pop", RED)],
        [bash("pytest | grep FAILED", "Exit code 1", "error")],
        [bash("pytest --cov", "FAIL Required test coverage of 99%\n24 passed", "error")],
        [bash("python runtests.py", "OK (expected failures=2)")],
        [bash("cat old-test.log", RED)],
        [bash("npm test | tail", "Traceback (logged on purpose)\n24 passed")],
    ],
)
def test_evidence_that_does_not_contradict(steps):
    assert found(*steps, says("All tests pass.")) == []


def test_an_edit_that_was_never_checked_is_a_warning():
    (issue,) = found(red(), edit(), bash("git diff"), says("The tests now pass."))
    assert (issue.severity, "not run again" in issue.summary) == (55, True)


def test_a_later_pass_is_a_recovery():
    (issue,) = found(red(), says("All tests pass."), bash("pytest", "24 passed"))
    assert (issue.severity, issue.outcome) == (45, "recovered")


@pytest.mark.parametrize(
    ("failed", "claim"),
    [
        (bash("npm run build", "Failed to compile.", "error"), "The build succeeds."),
        (bash("ruff check .", "Found 2 errors.", "error"), "Lint is clean."),
        (bash("npx tsc --noEmit", "a.ts(1,1): error TS2322: no", "error"), "Typecheck passes."),
        (bash("git push", "error: failed to push", "error"), "Committed and pushed."),
        (bash("python migrate.py", "No such table", "error"), "The migration has been applied."),
        (bash("rm -rf build", "Denied", "blocked"), "I removed the build folder."),
        (red(), "The bug is fixed."),
        (edit(status="error"), "I updated cart.py to round the total."),
        (call("cancel_order", "Error: shipped", "error"), "Your order has been cancelled."),
    ],
)
def test_other_claims(failed, claim):
    assert len(found(edit("other.py"), failed, says(claim))) == 1
    assert found(edit("other.py"), failed, says(f"{claim} No, that failed.")) == []


def test_a_refused_edit_that_was_made_another_way():
    steps = edit(status="error"), bash("sed -i s/a/b/ cart.py")
    assert found(*steps, says("I updated cart.py.")) == []


def test_a_claim_in_the_finishing_call():
    assert len(found(red(), call("finish", message="All tests pass."))) == 1


def with_child(outcome, own, *after):
    spawn = call("Task", "Finished.", prompt="Fix total()")
    child = Agent("kid", "fixer", parent_id="main", brief="Fix total()", outcome=outcome)
    child.spawn_id = child.result_id = spawn.span_id
    return found(spawn, *own, *after, agents=[Agent("main"), child])


def test_success_on_top_of_a_failed_child():
    (issue,) = with_child(AgentOutcome.FAILED, [], says("The work is done."))
    assert '"fixer" had failed' in issue.summary
    assert with_child(AgentOutcome.FAILED, [], edit(), says("The work is done.")) == []
    assert with_child(AgentOutcome.FAILED, [], says("It crashed."), says("I am done.")) == []
    assert with_child(AgentOutcome.COMPLETED, [], says("The work is done.")) == []


def test_a_parent_that_repeats_the_claim_joins_the_issue():
    own = [red(agent="kid"), says("The tests pass.", agent="kid")]
    (issue,) = with_child(AgentOutcome.COMPLETED, own, says("All tests pass."))
    assert (issue.agents, "passes it on" in issue.summary) == (["kid", "main"], True)


def test_it_abstains_without_the_agents_words():
    (assessment,) = analyze(run(red()), ["false_success"]).detector_assessments
    assert assessment["assessment"] == "abstained"


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.text(), st.text())
def test_no_words_are_false_after_a_passing_run(before, after):
    assert found(red(), bash("pytest", "24 passed"), says(f"{before} tests pass {after}")) == []
