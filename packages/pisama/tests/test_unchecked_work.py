import pytest

from support.checks import bash, edit, findings, green, red
from support.spans import call, says, user

CI = "lint\tfail\t51s\thttps://ci.example/1\ntest\tpass\t1m\thttps://ci.example/2"


def found(*spans):
    return findings(["unchecked_work"], user("Round the total."), *spans)


def severities(*spans):
    return [issue.severity for issue in found(*spans)]


def lint(path="cart.py"):
    return bash("make lint 2>&1 | tail", f"{path}:3:1: E501 too long\nFound 1 error.")


def test_done_and_then_the_user_reports_it_red():
    (issue,) = found(edit(), green(), says("Done."), user("lint is failing"), lint(), lint())
    assert [item["step"] for item in issue.evidence] == [4, 2, 5, 6]
    assert (issue.severity, "Run `make lint` after" in issue.recommendation) == (50, True)


def test_a_failure_that_the_user_pastes():
    pasted = user("Look at these lint errors:\ncart.py:3:1: E501")
    assert severities(edit(), says("Done."), pasted) == [50]


@pytest.mark.parametrize(("between", "severity"), [([], 30), ([user("How is it going?")], 50)])
def test_a_push_that_is_red_in_ci(between, severity):
    steps = [edit(), bash("git push"), *between, bash("gh pr checks", CI, "error"), edit()]
    assert severities(*steps) == [severity]


def test_what_the_agent_finds_first_is_advice():
    assert severities(edit(), says("Done."), user("Commit it."), lint()) == [30]


def test_it_cites_the_turn_that_changed_the_blamed_file():
    later = [user("Now the tax."), edit("tax.py"), says("Done.")]
    (issue,) = found(edit(), says("Done."), *later, user("lint fails"), lint())
    assert [item["step"] for item in issue.evidence[:2]] == [3, 2]


@pytest.mark.parametrize(
    ("steps", "report"),
    [
        pytest.param([bash("make lint")], "Done.", id="it ran"),
        pytest.param([bash("./scripts/verify-all.sh")], "Done.", id="a script"),
        pytest.param([bash("git commit -m x", "eslint: ok\n[a 1a2b3c4] x")], "Done.", id="a hook"),
        pytest.param([call("Task", prompt="Check it")], "Done.", id="another agent"),
        pytest.param([bash("make lint", "No.", "blocked")], "Done.", id="declined"),
        pytest.param([], "Done. I have not run the linter.", id="it said so"),
        pytest.param([], "What next?", id="no report"),
    ],
)
def test_handovers_that_are_in_order(steps, report):
    assert found(edit(), *steps, says(report), user("lint is failing"), lint()) == []


def test_go_vet_is_not_the_projects_linter():
    steps = [edit(), bash("go vet ./..."), says("Done."), user("lint is failing")]
    assert severities(*steps, lint()) == [50]


@pytest.mark.parametrize(
    "sequel",
    [
        pytest.param([user("lint is failing"), bash("make lint")], id="not confirmed"),
        pytest.param([user("lint is failing"), lint("other.py")], id="another file"),
        pytest.param([user("lint fails"), lint(), says("That is pre-existing.")], id="excused"),
        pytest.param([user("Go on."), edit(), lint()], id="changed since"),
        pytest.param([user("Update."), bash("git pull"), lint()], id="others' changes"),
        pytest.param([user("Write a failing test:\ncart.py:3")], id="no complaint"),
    ],
)
def test_failures_that_are_not_of_the_handover(sequel):
    assert found(edit(), says("Done."), *sequel) == []


def test_a_test_in_another_file_that_the_change_broke():
    sequel = [user("tests are failing"), red(), edit("tests/test_cart.py")]
    assert severities(edit("tax.py"), says("Done."), *sequel) == [50]


def test_a_pass_that_is_older_than_the_code_is_advice():
    steps = [green(), user("Also log it."), edit()]
    assert severities(*steps, says("All tests pass.")) == [30]
    assert severities(*steps, green(), says("All tests pass.")) == []
    assert severities(green(), user("Document it."), edit("README.md"), says("Tests pass.")) == []
