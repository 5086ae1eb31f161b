"""Command lines are parsed here, never executed."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama._shell import simple_commands
from pisama._shell.effects import git_calls, only_reads, written_files
from pisama._shell.waiting import waits

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        ("a 1 && b | c; d", ["a 1", "b", "c", "d"]),
        ("sudo -u me env A=1 timeout 5 make all", ["make all"]),
        ("x=src; ls $x/{a,b} '$x'", ["ls src/a src/b $x"]),
        ("ls a > log b", ["ls a b > log"]),
        ("echo $(date) # ls", ["date", "echo ${_0}"]),
        ("cat <<EOF; ls\npwd\nEOF", ["cat", "ls"]),
        ("f() { ls $1; }; g() { pwd; }; f a", ["ls a"]),
    ],
)
def test_simple_commands(line, texts):
    assert [command.text for command in simple_commands(line)] == texts


def test_a_subshell_keeps_its_folder_to_itself():
    commands = simple_commands("cd a; (cd /b; ls); ls; ssh host ls")
    listings = [(each.cwd, each.remote) for each in commands if each.name == "ls"]
    assert listings == [("/b", False), ("a", False), ("${REMOTE}", True)]


def test_effects():
    line = "cd src && sed -i s/a/b/ x.py 2>/dev/null; cp y.py ../lib/; echo > $OUT"
    assert written_files(line) == ["src/x.py", "lib/y.py"]
    assert git_calls("echo git add; git -C api stash pop") == [("stash", ("pop",), "api")]
    assert only_reads("git log | grep x 2>&1")
    assert not only_reads("cat a > b")
    assert waits("sleep 5; curl localhost")
    assert not waits("echo sleep 5")


@pytest.mark.parametrize("sign", ["==", "=~"])
@pytest.mark.parametrize("between", ["; ", "\n", " && ", " a; "])
def test_a_comparison_sign_as_an_argument_hides_no_command(sign, between):
    first, second = simple_commands(f"echo {sign}{between}[[ a {sign} b ]] && rm -rf x")
    assert (first.args[0], second.name) == (sign, "rm")


@seeded
@given(st.lists(st.text("ab $*~;&|<>()'\"`#{},=é\n", min_size=1, max_size=8), max_size=5))
def test_quoted_arguments_come_back_unchanged(args):
    (command,) = simple_commands(shlex.join(["tool", *args]))
    assert list(command.args) == args


@seeded
@given(st.text("ab $*~;&|<>()[]'\"`#{},=\\\n\0\ud800", max_size=60))
def test_any_text_can_be_walked(line):
    assert all(command.argv or command.redirects for command in simple_commands(line))
