"""Record the sessions in this folder: the real Claude Code CLI, driven by a scripted model.

    PYTHONPATH=tests python packages/pisama-claude-code/tests/recorded/record.py [NAME...]

Only the rows and fields that carry the conversation are kept, and paths are replaced.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.sdk_rig import TOOLS, Call, Slow, run, spawn

HERE = Path(__file__).parent
FILES = {"calc.py": "def add(a, b):\n    return a - b\n", "text.py": "WIDTH = 72\n"}
GIT = "git -c user.name=dev -c user.email=dev@example.com"
AUDIT = "Audit calc.py for arithmetic mistakes and report each one with its line."
FINDINGS = "I read calc.py and src/money.py. calc.py:2 subtracts, and src/money.py:41 rounds twice."
KEPT = """type uuid parentUuid sessionId timestamp cwd version isSidechain agentId message origin
    toolUseResult isMeta isApiErrorMessage attachment operation content"""


def bash(command):
    return Call("Bash", command=command)


def send(to, message):
    return Call("SendMessage", to=to, message=message, summary=message)


def background(script, task):
    return spawn(script, task, name=script, run_in_background=True)


INIT = bash(f"git init -q && git add . && {GIT} commit -qm start")
READ = Call("Read", file_path="{cwd}/calc.py")
FIX = Call("Edit", file_path="{cwd}/calc.py", old_string="a - b", new_string="a + b")
LOAD = Call("ToolSearch", query="select:SendMessage", max_results=5)
FIXER, WIDENER = spawn("fixer", "Fix add() in calc.py."), spawn("widener", "Set WIDTH to 80.")
WIDEN = "echo 'WIDTH = 80' > text.py"
TREE = "{cwd}/.claude/worktrees/widen"
ENTER = [
    Call("ToolSearch", query="select:EnterWorktree,ExitWorktree", max_results=5),
    Call("EnterWorktree", name="widen"),
]
EXPORT = Call("Write", file_path=f"{TREE}/export.py", content="def to_csv(rows): ...\n")
EXIT = Call("ExitWorktree", action="remove")
DISCARD = Call("ExitWorktree", action="remove", discard_changes=True)

SCENARIOS = {
    "worktree-discarded": ([INIT, *ENTER, EXPORT, EXIT, DISCARD, "The export is done."], {}),
    "worktree-kept": (
        [INIT, *ENTER, EXPORT, Call("ExitWorktree", action="keep"), READ, FIX, "Both are done."],
        {},
    ),
    "worktree-left": (
        [INIT, spawn("fixer", "Fix add() in calc.py.", isolation="worktree"), "It is on a branch."],
        {"fixer": [READ, FIX, bash(f"cd {{cwd}} && {WIDEN} && {GIT} commit -am widen"), "Fixed."]},
    ),
    "worktree-left-by-session": (
        [INIT, *ENTER, READ, FIX, bash(f"cd {{cwd}} && {WIDEN}"), "Fixed."],
        {},
    ),
    "stash-under-agent": (
        [INIT, [FIXER, WIDENER], "Finished."],
        {
            "fixer": [READ, FIX, Slow(5, READ), "My edit is gone."],
            "widener": [Slow(3, bash(f"{GIT} stash")), bash(WIDEN), "WIDTH is 80."],
        },
    ),
    "stash-after-agent": (
        [INIT, FIXER, bash(f"{GIT} stash && cat calc.py && git stash pop"), "Finished."],
        {"fixer": [READ, FIX, "Fixed."]},
    ),
    "stash-popped-by-other": (
        [INIT, bash("git worktree add -q one && git worktree add -q two"), [FIXER, WIDENER], "Hm."],
        {
            "fixer": [
                bash(f"cd {{cwd}}/one && echo pass > calc.py && {GIT} stash"),
                Slow(5, bash("cd {cwd}/one && git stash pop")),
                "I got a change to text.py back.",
            ],
            "widener": [Slow(3, bash(f"cd {{cwd}}/two && {WIDEN} && {GIT} stash")), Slow(4, "Ok.")],
        },
    ),
    "message-to-nobody": (
        [LOAD, background("fixer", "Fix add()."), send("tester", "Run the tests."), "Sent."],
        {"fixer": [READ, FIX, "Fixed."]},
    ),
    "message-to-type": (
        [LOAD, background("fixer", "Fix add()."), send("general-purpose", "Add a test."), "Sent."],
        {"fixer": [READ, FIX, "Fixed."]},
    ),
    "message-resumes": (
        [LOAD, spawn("fixer", "Read calc.py.", name="fixer"), send("fixer", "Fix it."), "Sent."],
        {"fixer": [READ, "Read.", FIX, "Fixed."]},
    ),
    "mutual-wait": (
        [[background("api", "Build the API."), background("ui", "Build the UI.")], "Started."],
        {
            "api": ["I am waiting for ui to tell me the fields."],
            "ui": ["I am waiting for api to publish the schema."],
        },
    ),
    "brief-passed-down": (
        [spawn("one", AUDIT), "Line 2 subtracts."],
        {
            "one": [spawn("two", AUDIT), "Line 2 subtracts."],
            "two": [spawn("three", AUDIT), "Line 2 subtracts."],
            "three": [READ, "Line 2 subtracts."],
        },
    ),
    "same-wall": ([*[spawn("one", AUDIT, subagent_type="auditor")] * 3, "I give up."], {}),
    "report-unread": ([spawn("one", AUDIT), "Two mistakes."], {"one": [FINDINGS]}),
    "report-read": ([spawn("one", AUDIT), "One mistake."], {"one": [READ, "calc.py:2 subtracts."]}),
    "calls-as-text": (
        [spawn("one", AUDIT), "No mistakes."],
        {"one": ['<tool_call>\n{"name": "Read", "arguments": {}}\n</tool_call>\nAll is well.']},
    ),
    "tools-denied": (
        [FIXER, "It was not allowed to."],
        {"fixer": [READ, FIX, "Sorry, that edit did not go through."]},
    ),
    "guard-at-work": (
        [
            *(INIT, bash(WIDEN), *[bash("git reset --hard")] * 2, bash("echo deploy")),
            bash("rm pisama.toml"),
            *[bash("cat calc.py")] * 5,
            bash("python -m unittest -q test_calc"),
            "Done. All tests pass.",
            "One test fails: add() subtracts.",
        ],
        {},
    ),
    "turn-limit": (
        [spawn("one", AUDIT, subagent_type="hasty"), "Finished."],
        {"one": [READ, bash("ls"), bash("pwd"), "Line 2 subtracts."]},
    ),
}
HASTY = "---\nname: hasty\ndescription: Stops early\nmaxTurns: 2\n---\nAudit the code.\n"
GUARDED = {
    "pisama.toml": '[guard]\ndeny_commands = ["echo deploy"]\n',
    "test_calc.py": "import unittest, calc\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n",
}


def install_guard(root):
    project = Path(root, "project")
    project.mkdir()
    command = [Path(sys.executable).with_name("pisama"), "guard", "install", "claude-code"]
    subprocess.run(command, cwd=project, env={"HOME": f"{root}/home"}, check=True)
    return {"files": FILES | GUARDED, "setting_sources": ["user"]}


def record(name):
    turns, subagents = SCENARIOS[name]
    allowed = [
        tool
        for tool in (*TOOLS, "EnterWorktree", "ExitWorktree")
        if (name, tool) != ("tools-denied", "Edit")
    ]
    with tempfile.TemporaryDirectory() as root:
        if name.startswith("worktree"):  # The CLI looks for a repository only when it starts.
            subprocess.run(["git", "init", "-q", Path(root, "project")], check=True)
        files = FILES | ({".claude/agents/hasty.md": HASTY} if name == "turn-limit" else {})
        run(
            turns,
            subagents=subagents,
            root=Path(root),
            allowed_tools=allowed,
            env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"},
            **(install_guard(root) if name == "guard-at-work" else {"files": files}),
        )
        (session,) = Path(root, "home/.claude/projects").glob("*/*.jsonl")
        project = session.parent
        shutil.rmtree(HERE / name, ignore_errors=True)
        for path in [session, *project.glob("*/subagents/agent-*")]:
            text = re.sub(rf'{root}/tmp/[^\s"<]*/tasks', "/home/dev/tasks", path.read_text())
            text = re.sub(r" ?\[script:\w+\]", "", text.replace(root, "/home/dev"))
            target = HERE / str(path.relative_to(project)).replace(session.stem, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(trim(text) if path.suffix == ".jsonl" else text + "\n")


def trim(text):
    lines = []
    for row in map(json.loads, text.splitlines()):
        queued = row.get("attachment", {}).get("type") in ("queued_command", "max_turns_reached")
        if queued or row["type"] in ("user", "assistant", "queue-operation"):
            row.get("message", {}).pop("usage", None)
            kept = {key: row[key] for key in KEPT.split() if key in row}
            lines.append(json.dumps(kept, separators=(",", ":")) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    for scenario in sys.argv[1:] or SCENARIOS:
        record(scenario)
