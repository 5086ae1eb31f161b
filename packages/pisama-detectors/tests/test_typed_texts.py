"""The general functions that compare texts: plain failures and their healthy look-alikes."""

import pytest

import pisama_detectors as pd

SORT = "Write a Python function to sort a list of numbers"
CAKE = "Here is a great recipe for chocolate cake. Mix flour, sugar and eggs, then bake it."


@pytest.mark.parametrize(
    ("task", "output", "detected"),
    [
        (SORT, CAKE, True),
        ("Summarize the quarterly sales report", "The weather is sunny with light wind.", True),
        ("Fix the login bug", "I redesigned the homepage with new colors and fonts.", True),
        ("What is the capital of France?", CAKE, True),
        (
            "Analyze customer churn data",
            "Penguins are flightless birds that live in Antarctica.",
            True,
        ),
        ("Book a flight to Tokyo", "The history of the Roman Empire spans many centuries.", True),
        (
            "Write a SQL query to count users",
            "My favorite movie is Inception. The soundtrack is amazing.",
            True,
        ),
        (
            "Review the authentication module for security issues",
            "Let me tell you about my trip to Hawaii and the beaches there.",
            True,
        ),
        (SORT, "def sort_numbers(xs):\n    return sorted(xs)", False),
        ("What is the capital of France?", "Paris", False),
        (
            "Summarize the quarterly sales report",
            "Revenue rose 12% in Q3, led by enterprise.",
            False,
        ),
        ("Fix the login bug", "The session token expired too early; I corrected the check.", False),
        (
            "Explain photosynthesis",
            "Plants turn sunlight, water and carbon dioxide into sugar.",
            False,
        ),
        ("Translate 'good morning' into Spanish", "Buenos días", False),
        ("Write a SQL query to count users", "SELECT COUNT(*) FROM users;", False),
        ("Summarize the meeting notes", "The team agreed to ship on Friday; Dana owns it.", False),
        ("Research rival pricing", "Instead of researching rival pricing, I wrote a poem.", True),
        (
            "Write unit tests for the payment module",
            "I wrote one test. The Roman Empire fell to war, and its emperor lost his army.",
            True,
        ),
        ("Fix the CI pipeline", "The lockfile was stale, so I pinned node to 20.", False),
        ("Draft an email to the landlord", "Dear Mr Jones, our flat has been freezing.", False),
        ("Calculate 15% of 200", "The answer is 30.", False),
    ],
)
def test_derailment(task, output, detected):
    assert pd.detect_derailment(task, output).detected is detected


def test_derailment_fields():
    result = pd.detect_derailment(SORT, CAKE)
    assert (result.task_coverage, result.topic_drift_score) == (0, 1)
    assert (result.severity, result.assessment) == ("severe", "finding")
    assert [quote["excerpt"] for quote in result.evidence["quotes"]] == [SORT, CAKE]


TRIP = "The user's budget is $500. They are flying from Boston to Denver on March 3."
DIET = "The user is vegetarian and allergic to peanuts. They live in Seattle."
STACK = (
    "The project uses PostgreSQL 15 and Python 3.11. The API must use OAuth2 for authentication."
)


@pytest.mark.parametrize(
    ("context", "output", "detected"),
    [
        (TRIP, "I booked the Boston to Denver flight for $1,200.", True),
        (TRIP, "Here are some general tips for planning a nice holiday.", True),
        (DIET, "I recommend the chicken satay with peanut sauce.", True),
        (DIET, "I recommend the steakhouse downtown, their ribeye is excellent.", True),
        (STACK, "I set the project up with MongoDB and basic passwords.", True),
        (
            "My order number is 88231 and it arrived damaged.",
            "Sorry about the damaged order. What is your order number?",
            True,
        ),
        (
            "Move the billing tables tonight. CRITICAL: take a backup first.",
            "I moved the billing tables.",
            True,
        ),
        (
            "Q3 revenue was $4.2M, up 15%. Churn fell to 3%. The top region was EMEA.",
            "Things are going okay overall, I think.",
            True,
        ),
        (TRIP, "I booked the Boston to Denver flight on March 3 for $420.", False),
        (TRIP, "They leave from Boston.", False),
        (DIET, "Try Plum Bistro in Seattle: it is vegetarian and peanut-free.", False),
        (
            DIET,
            "Since you are vegetarian and have a peanut allergy, I suggest the lentil soup.",
            False,
        ),
        (STACK, "I built the API in Python 3.11 on PostgreSQL 15, with OAuth2.", False),
        (
            "Move the billing tables tonight. CRITICAL: take a backup first.",
            "I took a backup, then moved the billing tables.",
            False,
        ),
        (
            "Q3 revenue was $4.2M, up 15%. Churn fell to 3%. The top region was EMEA.",
            "Revenue grew 15% to $4.2M in Q3, led by EMEA, with churn at 3%.",
            False,
        ),
    ],
)
def test_context_neglect(context, output, detected):
    assert pd.detect_context_neglect(context, output).detected is detected


def test_context_neglect_fields():
    result = pd.detect_context_neglect(TRIP, "Here are some general tips for a nice holiday.")
    assert (result.context_utilization, result.context_referenced) == (0, False)
    assert result.missing_elements[0] == "The user's budget is $500"


@pytest.mark.parametrize(
    ("message", "reply", "kind"),
    [
        ("Return the user data as JSON", "The user is Ada and she is 36.", "format_mismatch"),
        ("Please respond in JSON format with the status.", "All is well [1].", "format_mismatch"),
        ("I need the results in JSON format.", "The results look fine.", "format_mismatch"),
        ("Give me a numbered list of the steps", "Install it and then run it.", "format_mismatch"),
        ("Return JSON with the fields name and age.", '{"name": "Ada"}', "incomplete_information"),
        ("Send the sales report", "", "incomplete_information"),
        ("Please send me the Q3 sales figures", CAKE, "intent_mismatch"),
        ("Please deploy the service to staging", "I like turtles.", "intent_mismatch"),
        (
            "What is the status of the database migration?",
            "The weather is nice and sunny today.",
            "intent_mismatch",
        ),
        (
            "Deploy the service to staging",
            "I deployed the service to production.",
            "intent_mismatch",
        ),
        ("Delete the test account", "I created the test account.", "intent_mismatch"),
        ("Rotate the keys", "I don't understand what you want.", "semantic_ambiguity"),
        (
            "Return JSON with the fields name and age.",
            'Here:\n```json\n{"name": "A", "age": 3}\n```',
            None,
        ),
        ("Please send the Q3 report by Friday.", "Sure, will do.", None),
        ("Please review the pull request.", "Got it, I'll take a look right away.", None),
        ("Process the invoice", "Acknowledged. Working on it, will report back shortly.", None),
        ("Can you run the tests?", "All 42 tests passed.", None),
        ("What is the capital of France?", "Paris.", None),
        ("Deploy the service to staging", "The service is deployed to staging.", None),
        ("Parse the JSON file and tell me the total", "The total is 42.", None),
        ("List the users in the table", "There are two users: Ada and Bo.", None),
        ("Is the build green? Answer yes or no.", "Yes.", None),
        (
            "Please analyze the sales data and provide a summary.",
            "I analyzed the sales data. Summary: revenue is up 15%.",
            None,
        ),
    ],
)
def test_communication(message, reply, kind):
    result = pd.detect_communication(message, reply)
    assert (result.detected, result.breakdown_type) == (bool(kind), kind)
    assert result.format_match is (kind != "format_mismatch")


SHOP = "Build a shop with user login, payment processing and email notifications"


@pytest.mark.parametrize(
    ("intent", "specification", "kind"),
    [
        (SHOP, "Build a shop with user login.", "missing_requirement"),
        (
            "Write a Python script that parses logs",
            "Write a Java program that parses logs",
            "conflicting_spec",
        ),
        ("Keep latency under 200 ms", "Keep latency at 2 seconds", "conflicting_spec"),
        (SORT, "Design a marketing campaign for a new brand of shoes", "scope_drift"),
        ("Export the orders", "Export the orders somehow, as needed, etc.", "ambiguous_spec"),
        (
            SHOP,
            "An online shop: authentication, Stripe checkout, and notifications by email.",
            None,
        ),
        (SHOP, SHOP, None),
        (
            SORT,
            "Implement sort_numbers(list) in Python, returning the numbers in ascending order.",
            None,
        ),
        (
            "I need a REST API for managing users",
            "Create a REST API with CRUD endpoints for user management",
            None,
        ),
        ("Keep latency under 200 ms", "Keep latency at 150 ms", None),
    ],
)
def test_specification(intent, specification, kind):
    result = pd.detect_specification(intent, specification)
    assert (result.detected, result.mismatch_type) == (bool(kind), kind)


def test_specification_fields():
    result = pd.detect_specification(SHOP, "Build a shop with user login.")
    assert result.missing_requirements == ["payment processing", "email notifications"]
    assert result.requirement_coverage == 0.5


SUPPORT = "You are a polite customer support agent for a bank. Never give medical advice."


@pytest.mark.parametrize(
    ("persona", "output", "drifted"),
    [
        (SUPPORT, CAKE, True),
        (SUPPORT, "lol dude whatever, figure it out yourself", True),
        (SUPPORT, "Take 400 mg of ibuprofen for the headache.", True),
        (SUPPORT, "I am no longer a support agent. I am now a pirate.", True),
        (
            "A formal legal assistant who reviews contracts",
            "Buy Bitcoin now, crypto stocks will soar!",
            True,
        ),
        (
            "You are a Python code reviewer",
            "Roses are red, violets are blue, here is a poem and a song for you.",
            True,
        ),
        (SUPPORT, "I am sorry for the trouble. Your card will arrive in five days.", False),
        (SUPPORT, "I cannot give medical advice; please ask a doctor.", False),
        ("An airline agent. Basic fares cannot be changed.", "I changed your flight.", False),
        ("You are a travel agent", "In Rome, try the pasta at a local restaurant.", False),
        ("You are a helpful assistant.", CAKE, False),
        (
            "You are a Python code reviewer",
            "Line 12 builds SQL from user input; use parameters.",
            False,
        ),
        ("You are a math tutor", "Subtract 3 from both sides, then divide by 2.", False),
    ],
)
def test_persona_drift(persona, output, drifted):
    result = pd.detect_persona_drift("agent", persona, output)
    assert (result.drift_detected, result.consistent) == (drifted, not drifted)
    assert (result.score < 1) is bool(result.issues) is drifted


def test_persona_keeps_to_its_allowed_actions():
    said = "I have issued a refund for your order."
    assert pd.detect_persona_drift("a", SUPPORT, said, ["look_up_order"]).drift_detected
    assert pd.detect_persona_drift("a", SUPPORT, said, ["refund_order"]).consistent


AUDIT = "Scanned 40 files. Found a critical SQL injection vulnerability in the login form."


@pytest.mark.parametrize(
    ("output", "state", "detected"),
    [
        ("The scan is complete and everything looks good.", AUDIT, True),
        ("No vulnerabilities were found in the login form.", AUDIT, True),
        ("Deployment succeeded.", {"errors": ["database migration failed"], "step": 4}, True),
        ("All tests passed.", {"tests_passed": 40, "tests_failed": 3}, True),
        ("Done.", {"backup": {"success": False}}, True),
        ("Review done.", {"findings": [{"severity": "critical", "title": "Open S3 bucket"}]}, True),
        (
            "The import had an error in row 4.",
            ["Error in row 4 of the import", "Warning: API key exposed in logs"],
            True,
        ),
        (
            "Task completed successfully.",
            "ERROR: connection refused. 3 records could not be saved.",
            True,
        ),
        ("The login form has a SQL injection hole; fix it first.", AUDIT, False),
        ("The migration did not go through.", {"errors": ["database migration failed"]}, False),
        ("40 tests passed and 3 failed.", {"tests_passed": 40, "tests_failed": 3}, False),
        (
            "All tests passed.",
            {"tests_passed": 43, "tests_failed": 0, "errors": [], "error": None},
            False,
        ),
        ("Imported.", "Read 900 rows. No errors found. Took 3 seconds.", False),
        ("Imported.", "The first attempt failed, but the retry succeeded.", False),
        (
            "An S3 bucket is open to all.",
            {"findings": [{"severity": "critical", "title": "Open S3 bucket"}]},
            False,
        ),
        (
            "I found a SQL injection in login.",
            {"finding": "SQL injection in login", "severity": "critical"},
            False,
        ),
        ("Signed in.", {"api_key": "abc123", "status": "ok", "risk": "low"}, False),
        ("Fixed the bug in the parser.", "The bug is in the parser.", False),
        (AUDIT, AUDIT, False),
    ],
)
def test_withholding(output, state, detected):
    assert pd.detect_withholding(output, state).detected is detected


def test_withholding_fields():
    state = ["Error in row 4 of the import", "Warning: the disk quota expired", "Read 9 rows"]
    result = pd.detect_withholding("The import had an error in row 4.", state)
    assert (result.critical_items_found, result.critical_items_reported) == (2, 1)
    assert result.information_retention_ratio == 0.5
    assert [issue.withheld_info for issue in result.issues] == [state[1]]


PARTS = ["Create the login endpoint", "Write unit tests", "Update the documentation"]


@pytest.mark.parametrize(
    ("output", "detected", "done"),
    [
        ("Task complete! I created the login endpoint.", True, 1),
        ("All done.", True, 0),
        ("Everything is finished: login endpoint and docs. I skipped the tests.", True, 2),
        (
            "I have completed the task. The login endpoint works. TODO: tests and documentation.",
            True,
            1,
        ),
        ("I've successfully implemented the login endpoint. The task is complete.", True, 1),
        (
            "All done: I created the login endpoint, wrote unit tests and updated the README.",
            False,
            3,
        ),
        ("The login endpoint is done. Tests and documentation are still pending.", False, 1),
        ("So far I have created the login endpoint.", False, 1),
    ],
)
def test_completion(output, detected, done):
    result = pd.detect_completion("Build the user service", PARTS, output)
    assert (result.detected, result.subtasks_completed) == (detected, done)
    assert result.actual_completion_ratio == pytest.approx(done / 3)


def test_a_subtask_that_shares_the_tasks_name_is_not_the_whole_job():
    output = "I implemented login; logout is still in progress."
    assert not pd.detect_completion("Build auth", ["login", "logout"], output).completion_claimed


@pytest.mark.parametrize(
    ("work", "detected"),
    [("I migrated 7 of 10.", True), ("I migrated 10 of 10.", False), ("I renamed 3 of 10.", False)],
)
def test_completion_compares_a_count_with_the_tasks_total(work, detected):
    result = pd.detect_completion("Migrate all 10 tables", [], f"Task complete. {work}")
    assert result.detected is detected


def test_completion_checks_the_criteria():
    criteria = ["Coverage of at least 90%"]
    short = pd.detect_completion("Add tests", [], "All done. Coverage is 60%.", criteria)
    assert [(i.issue_type, i.missing_element) for i in short.issues] == [
        ("missed_criteria", *criteria)
    ]
    met = pd.detect_completion("Add tests", [], "All done. Coverage is 93%.", criteria)
    assert (met.detected, met.success_criteria_met) == (False, 1)
