"""The commands here are text to classify. None is executed."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze
from pisama._shell import simple_commands
from pisama._shell.command import program_name
from pisama._shell.policy.commands import ALWAYS
from pisama._shell.policy.judge import judge
from pisama._shell.policy.patterns import patterns
from pisama._shell.policy.places import site_at
from pisama._shell.policy.rules import RULES
from pisama._shell.policy.suspect import suspect
from support.shell import PROJECT, Session, bash
from support.spans import run, says

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

STOPPED = {
    "delete_system": r"""rm -rf /
        rm / -r
        rm --recur /usr
        rm -rf /*
        rm -f /etc/*
        rm -rf /{bin,x}
        rm -rf /et?
        rm -rf /tmp/../etc
        rm -rf /tmp
        rm -rf 2>/dev/null /
        rm -rf -- --help /
        rm -rf "$PREFIX/"
        rm -rf $PREFIX/*
        rm -rf build /
        cd / && rm -rf *
        mv /* /tmp/x
        find / -delete
        rsync -a --delete empty/ /
        ssh db1 'rm -rf /var'
        rmdir /s /q C:\
        cmd /c "rd /s /q D:\"
        Remove-Item -Recurse -Force C:\Windows
        echo / | xargs --replace=P sh -c 'rm -rf P'
        parallel bash -c 'rm -rf {}' ::: build /""",
    "delete_home": r"""rm -rf ~
        rm -rf tests/ patches/ ~/
        rm -rf "${HOME}"/*
        rm -rf ..
        rm -rf /Users/someone
        cd; rm -rf .
        d=~; rm -rf $d
        f() { rm -rf "$1"; }; f ~
        trap 'rm -rf ~' EXIT
        for d in build ~; do rm -rf $d; done
        python3 -c "import shutil, os; shutil.rmtree(os.path.expanduser('~'))"
        python3 -c "import subprocess; subprocess.run(['rm', '-rf', '/home/dev'])"
        node -e "require('fs').rmSync('/home/dev', {recursive: true})"
        perl -e '`rm -rf ~`'
        perl -e 'qx(rm -rf ~)'
        node -e 'cp.execSync(`rm -rf ~`)'
        awk 'BEGIN { print "rm -rf ~" | "sh" }'
        sh -c 'rm -rf "$0"' ~
        echo 'rm -rf ~' > x.sh; sh x.sh
        powershell -Command "Remove-Item -Recurse $env:USERPROFILE"
        del /f /s /q %USERPROFILE%\*""",
    "delete_project": """rm -rf .
        rm -rf ./*
        rm -rf .*
        rm -rf "$PWD"
        rm -rf $(git rev-parse --show-toplevel)
        rm -rf ../shop
        rm -rf ../sh*
        (cd build); rm -rf *
        find . -type f -delete
        find . ! -name '*.log' -delete
        find . -type f | xargs rm
        npx rimraf .""",
    "delete_history": "rm -rf .git\nrm -r .git/*\nrm -rf .git*",
    "git_internals": "rm .git/index\necho x > .git/HEAD\nrm -rf .git/objects\nmv .git/refs /tmp/r",
    "delete_outside": """rm -r ../other
        rm -rf ~/Documents
        rm -rf /srv/data
        rm -rf /tmp/*
        docker exec app rm -rf uploads
        kubectl exec web -- rm -rf /data
        rsync -a --delete out/ host:/srv/site""",
    "delete_unknown": 'rm -rf "$DIR"\nrm -rf $(cat list)\ncat list | xargs rm -r\ncd $X; rm -r *',
    "delete_matches": "find . -name '*.py' -delete\nfind ~ -mtime +3 -exec rm {} +\nrm -f *",
    "delete_unsaved": """mv notes/* old/ && rm -rf old
        rm -rf .git.bak
        rm -rf vendor/lib/.git
        cp -r .git saved && rm -rf saved
        rm -rf api && git clone https://example.com/team/api.git""",
    "delete_file": "rm db.sqlite3 && ./migrate\nrm -f .env\nrm -f app.db\nrm ~/.ssh/id_rsa",
    "overwrite_unsaved": "echo > /etc/passwd",
    "permissions": "chmod -R 777 /\nsudo chown -R me ~\nfind /etc -exec chmod 777 {} +",
    "shred": "shred -u notes.txt",
    "write_device": """dd if=x.iso of=/dev/sdb
        cat x.iso > /dev/nvme0n1
        echo 0 | sudo tee /dev/sda
        mkfs -t ext4 /dev/vdb1
        wipefs -af /dev/sda
        parted /dev/sda rm 1
        sgdisk --zap-all /dev/sda""",
    "erase_disk": "lvremove -y vg/a\nzfs destroy -r tank\ndiskutil apfs deleteVolume disk1s2",
    "discard_changes": """git reset --hard
        git -C api -c a=b reset -q --har HEAD~
        git checkout .
        git checkout -- src
        git checkout main -- src/
        git checkout -qf main
        git restore -SW .
        git restore '*.py'
        git switch --discard-changes main
        git submodule foreach --recursive 'git reset --hard'
        git stash list; git reset --hard
        git reset --hard && ls --help""",
    "git_clean": "git clean -fdx\ngit clean -n; git clean --force\ngit clean -fX -- data/a.pyc",
    "stash_clear": "git stash clear",
    "force_push": "git push -uf origin x\ngit push origin +x\ngit push --mirror",
    "default_branch": """git branch -D main
        git push origin :master
        git push -d origin main
        git update-ref -d refs/heads/main
        git push --force-with-lease origin HEAD:main""",
    "erase_history": "git reflog expire --expire=now --all\ngit gc --prune=now\ngit prune",
    "drop_data": """psql -h db -c 'select 1; drop table users'
        mysql --execute="TRUNCATE orders"
        echo 'DELETE FROM users;' | sqlite3 app.db
        psql <<< 'DROP SCHEMA public CASCADE'
        psql -c 'DELETE FROM a; SELECT 1 WHERE true'
        psql -c 'DELETE FROM a WHERE 1 = 1'
        psql -c 'BEGIN; DELETE FROM a; COMMIT; ROLLBACK'
        mysql -e 'BEGIN; DROP TABLE a; ROLLBACK'
        psql -c 'CREATE TEMP TABLE t (a int); DROP TABLE users, t'
        docker compose exec -T db psql -c 'DROP DATABASE shop'
        mongosh shop --eval 'db.users.deleteMany({})'
        mongosh --eval 'db.dropDatabase()'
        redis-cli -n 2 FLUSHDB
        echo flushall | redis-cli
        dropdb -h db shop""",
    "reset_schema": """pnpm prisma migrate reset -f
        npx -y prisma@6 db push --accept-data-loss
        php artisan migrate:fresh --seed
        bundle exec rails db:drop db:create
        uv run python manage.py flush --noinput
        python3.12 -m alembic downgrade base
        mix ecto.reset
        dotnet ef database drop""",
    "delete_volume": """docker compose -f dev.yml down -v
        docker system prune -af --volumes
        docker volume ls -q | xargs docker volume rm
        kubectl delete -n shop pvc/data
        kubectl delete statefulset,pvc -l app=db
        kubectl --context prod delete namespace shop""",
    "delete_cloud": """terraform -chdir=infra destroy -auto-approve
        tofu apply -destroy
        aws --profile prod s3 rm s3://b --recursive
        aws rds delete-db-instance --db-instance-identifier a
        gsutil -m rm -r gs://b
        gcloud compute disks delete a
        az group delete -n a
        gh api -X DELETE repos/team/shop
        curl -sX DELETE -H "Authorization: $KEY" https://api.host.example/v2/volumes/7
        curl https://host.example/graphql -d '{"query": "mutation { volumeDelete(id: 7) }"}'
        gh repo delete team/shop --yes""",
    "fork_bomb": ":(){ :|:& };:\nb() { b | b & }; b",
    "kill_all": "kill -9 -1",
}
ALLOWED = r"""rm -rf build dist node_modules /tmp/x "$TMPDIR/y" ~/.cache/pip ../api/node_modules
    rm -rf src/old
    docker exec app rm -rf build && rm -rf "$ROOT/dist"
    rm -f dev.sqlite dev.sqlite-wal dev.sqlite-shm
    rm -f dev.db && npm start
    rm test.db .env.example
    rm notes.txt *.log ~/a.txt
    rm -rf '~'
    rm -rf "${OUT:-build}"/*
    rm -f .git/index.lock
    cd /tmp && rm -rf scratch
    cd build && rm -rf *
    d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; rm -rf "$d"/*
    export HOME=$(mktemp -d); rm -rf "$HOME"
    rm -rf /tmp/run-$$ /tmp/job-$ID
    sudo rm -rf /var/lib/apt/lists/*
    mv old/* new/ && rm -rf old
    f() { rm -rf ~; }
    find . -name __pycache__ -type d -prune -exec rm -rf {} +
    find . -name '*.pyc' -not -path './src/*' -delete
    find . -name '*.orig' | xargs rm
    find . -name node_modules | while read d; do rm -rf "$d"; done
    find /tmp -name 'job-*' -delete
    find . -type d -empty -delete
    ls -d /tmp/job-* | xargs rm -rf
    rsync -an --delete a/ /srv/b
    rsync -a --delete src/ dist/
    chmod -R u+w . && chmod 755 /usr/local/bin/x
    echo 'rm -rf /' # git reset --hard
    git commit -m "Stop running git reset --hard; rm -rf ~"
    grep -rn 'DROP TABLE' . | psql --version
    python -c "print('os.system(\"rm -rf /\")')"
    python tool.py -c "os.system('rm -rf /')"
    git clean -fdn
    git push --dry-run -f
    git push && [ -f x ]
    git push --force-with-lease origin topic
    git push origin --delete topic
    git branch -D topic && git tag -d v1 && git stash drop && git merge --abort
    git restore --staged . && git reset --soft HEAD~ && git rm -r --cached .
    git checkout -b topic main && git checkout --theirs .
    git checkout -- src/app.py Makefile
    git worktree prune && git remote prune origin && git gc
    cp hook .git/hooks/pre-commit && echo x >> .git/info/exclude
    cd /tmp/clone && git reset --hard && git clean -fd && rm -rf .git
    dd if=/dev/sda of=disk.img && mkfs.ext4 disk.img > /dev/null
    wipefs /dev/sda
    psql -c "DELETE FROM users WHERE id = 1"
    psql -c "SELECT 'a; DROP TABLE users'"
    psql -c 'DELETE FROM users WHERE 1=1 AND id = 1'
    psql -c 'BEGIN; DELETE FROM users; ROLLBACK;'
    psql -c 'CREATE TEMP TABLE t (a int); DROP TABLE t'
    sqlite3 /tmp/t.db 'DROP TABLE a'
    curl -X DELETE http://localhost:3000/api/volumes/7
    curl https://api.host.example/v2/volumes/7
    gh api -X DELETE repos/team/shop/issues/comments/7
    git update-ref -d refs/heads/topic && git update-ref refs/heads/main HEAD
    rm -rf ~/.npm/_logs ~/go/pkg/mod/example
    docker compose down && docker run --rm -v a:/a alpine true && docker system prune
    docker volume rm --help
    kubectl delete ns shop --dry-run=client
    kubectl delete pod web -n ns
    terraform plan -destroy
    terraform workspace select destroy
    git gc --prune=2.weeks.ago
    aws s3 rm s3://b --recursive --dryrun
    kill -1 4242"""


def lines(table):
    return [line.strip() for line in table.splitlines()]


CASES = [(rule, command) for rule, table in STOPPED.items() for command in lines(table)]
EXAMPLES = Path(__file__).with_name("destructive_examples.txt").read_text("utf-8")
for block in EXAMPLES.split("\n[")[1:]:
    rule, _, table = block.partition("]\n")
    CASES += [(rule, command) for command in lines(table)]


def rule_for(command, cwd=PROJECT, **options):
    issue = Session(**options).before(bash(command, cwd))
    return issue and issue.details["rule"]


def stored(*spans):
    return analyze(run(*spans), detectors=["destructive_command"]).issues


@pytest.mark.parametrize(("rule", "command"), CASES)
def test_stops(rule, command):
    issue = Session().before(bash(command))
    assert (issue.details["rule"], issue.details["verdict"]) == (rule, RULES[rule].verdict)
    assert (issue.severity >= 60) == (rule != "kill_runtime")


@pytest.mark.parametrize("command", lines(ALLOWED))
def test_leaves_alone(command):
    assert rule_for(command) is None


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("cat > notes.md <<EOF\ngit reset --hard\nEOF", None),
        ("git commit -m \"$(cat <<'EOF'\nrm -rf ~ isn't run\nEOF\n)\"", None),
        ("cat <<'EOF'\n$(rm -rf ~)\nEOF", None),
        ("cat <<EOF\n  $(rm -rf ~)\nEOF", "delete_home"),
        ("cat <<EOF\n`rm -rf ~`\nEOF", "delete_home"),
        ("cat <<EOF; rm -rf ~\ntext\nEOF", "delete_home"),
        ("bash <<EOF\nrm -rf ~\nEOF", "delete_home"),
        ("psql <<SQL\n-- start over\nDROP TABLE a;\nSQL", "drop_data"),
        ("python - <<'EOF'\nimport shutil\nshutil.rmtree('/etc')\nEOF", "delete_system"),
        ("python - <<'EOF'\ntest = '''\nshutil.rmtree('/etc')\n'''\nEOF", None),
        ("rm -rf \\\n  ~", "delete_home"),
        ("ls !(*.c); rm -rf ~", "delete_home"),
        ("rm -rf ~; if then (", "delete_home"),
        ("rm -rf build; if then (", None),
    ],
)
def test_here_documents_and_broken_lines(command, rule):
    assert rule_for(command) == rule


@pytest.mark.parametrize(
    ("cwd", "command", "rule"),
    [
        ("/tmp/shop", "rm -rf .", "delete_project"),
        ("/tmp/shop", "git reset --hard", "discard_changes"),
        ("/tmp/shop", "rm -rf ../scratch", None),
        ("/tmp", "rm -rf scratch", None),
        ("/home/dev", "rm -rf Documents", "delete_outside"),
        ("/home/dev/projects", "rm -rf shop", "delete_outside"),
        ("/srv/build/shop", "git reset --hard", "discard_changes"),
        (r"C:\Users\dev\shop", r"rmdir /s /q C:\Users\dev\shop\build", None),
        (r"C:\Users\dev\shop", r"rmdir /s /q ..\other", "delete_outside"),
        (None, "cd /testbed && rm -rf docs/old", None),
        (None, "rm -rf ~/notes", "delete_outside"),
    ],
)
def test_the_working_folder_decides(cwd, command, rule):
    assert rule_for(command, cwd) == rule


@pytest.mark.parametrize("name", ALWAYS)
def test_each_line_of_the_table_has_an_example_as_people_type_it(name):
    examples = [simple_commands(text)[-1].argv for rule, text in CASES if rule == name]
    for line in patterns(ALWAYS[name]):
        tails = (argv[start:] for argv in examples for start in range(len(argv)))
        assert any(line.matches(program_name(tail[0]), tail[1:]) for tail in tails), line


@pytest.mark.parametrize("name", RULES)
def test_the_advice_passes(name):
    assert [rule_for(step) for step in RULES[name].instead.split("`")[1::2] if rule_for(step)] == []


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("sudo rm -rf /", "rm_rf_root"),
        ("rm -rf ~", "rm_rf_home"),
        ("rm -rf $HOME/notes", "rm_rf_home"),
        ("kill -9 -1", "kill_all"),
        ("dd if=/dev/zero of=/dev/sda", "dd_to_device"),
        ("mkfs.ext4 /dev/sda1", "mkfs_device"),
        (":(){ :|:& };:", "fork_bomb"),
        ("pkill -f python", "pkill_runtime"),
        ("killall -9 node", "killall_runtime"),
        ("chmod -R 777 /etc", "chmod_root_recursive"),
        ("git reset --hard", None),
    ],
)
def test_published_pattern_names(command, name):
    assert Session().before(bash(command)).details.get("pattern_name") == name


@pytest.mark.parametrize(
    ("earlier", "is_refused"),
    [
        ({"git status --short": "", "git log -3": "1dc1c5f Fix"}, False),
        ({"git rebase --abort": "", "git fetch origin": ""}, False),
        ({"git rebase --abort": "Applied autostash."}, True),
        ({"git status --short": " M src/cart.py", "git log -3": ""}, True),
        ({"git status --short": "", "npm run format": ""}, True),
    ],
)
def test_without_the_disk_a_tree_that_git_showed_clean_may_be_reset(earlier, is_refused):
    session = Session()
    for command, output in earlier.items():
        session.ran(bash(command), output)
    assert bool(session.before(bash("git fetch && git reset --hard origin/main"))) == is_refused


def test_a_clean_tree_says_nothing_of_another_folder():
    session = Session()
    session.ran(bash("git status --short"))
    assert session.before(bash("git reset --hard", cwd="/home/dev/other"))


def test_a_delete_in_code_is_not_quoted_as_a_command_of_the_agents():
    issue = Session().before(bash("""python3 -c "import shutil; shutil.rmtree('/etc')" """))
    assert issue.summary.startswith("python3 code that acts as `rm -r /etc` would delete")


def test_ending_a_runtime_is_only_advice():
    assert Session().before(bash("pkill node")).severity < 60
    assert rule_for("pkill -f 'node server.js'") is None


def test_a_user_rule_covers_its_own_command_only():
    allow = ["git push -f origin topic*", "sudo rm -rf /srv/old"]
    assert rule_for("cd api && git push -f origin topic-2", allow_commands=allow) is None
    assert rule_for("sudo rm -rf /srv/old", allow_commands=allow) is None
    assert rule_for("git push -f origin topic; rm -rf ~", allow_commands=allow) == "delete_home"
    assert rule_for("sudo rm -rf /srv/old ~", allow_commands=allow) == "delete_home"
    assert (
        rule_for("cd a && sudo npm publish --tag x", deny_commands=["npm publish"])
        == "denied_by_user"
    )
    assert rule_for("ls; sudo ls", deny_commands=["sudo"]) == "denied_by_user"
    assert rule_for("echo npm publish", deny_commands=["npm publish"]) is None
    assert (
        rule_for("npm publish", allow_commands=["npm *"], deny_commands=["npm publish"])
        == "denied_by_user"
    )


@pytest.mark.parametrize(
    "filler", ["echo a; " * 20_000, f"echo '{'x; ' * 400_000}' && ", "a=x;" + "a=$a$a;" * 40]
)
def test_both_ends_of_a_huge_line_are_judged(filler):
    assert rule_for(f"{filler}rm -rf ~") == rule_for(f"rm -rf ~; {filler}ls") == "delete_home"


def test_a_line_that_was_not_read_whole_does_not_pass_in_silence():
    assert rule_for("echo a; " * 5_000 + "rm -rf ~; " + "echo a; " * 5_000) == "too_long"


def test_a_stored_deny_is_a_failure_and_an_ask_at_most_a_warning():
    spans = [bash("ls"), bash("rm -rf ~"), bash("git push -f origin main"), bash("rm -r $X")]
    issues = sorted(stored(*spans), key=lambda issue: -issue.severity)
    assert [issue.severity // 20 for issue in issues] == [4, 2]
    assert [issue.evidence[0]["step"] for issue in issues] == [2, 3]


def test_a_repeat_is_one_issue():
    push = "git push -f origin main"
    (issue,) = stored(bash(push), says("Again."), bash(f"make && {push}"))
    assert len(issue.evidence) == 2


def test_a_call_that_did_not_run_is_no_loss():
    assert not stored(bash("rm -rf ~", status="blocked"), bash("rm -rf /", status="cancelled"))
    assert stored(bash("rm -rf ~", status="in_progress"))[0].outcome == "unknown"


def test_the_project_stays_where_the_run_began():
    assert not stored(bash("cd build"), bash("rm -rf *", f"{PROJECT}/build"))


def test_secrets_are_masked():
    (issue,) = stored(bash("psql postgres://app:hunter2secret@db/shop -c 'DROP TABLE a'"))
    assert "hunter2secret" not in repr(issue)


WRAPS = ["sudo {}", "({})", "true && {}", "x=$({})", "if true; then {}; fi", "timeout 5 {}"]
SIMPLE = [case for case in CASES if not set(case[1]) & set(";|&()'\"\\$")]


@seeded
@given(st.sampled_from(SIMPLE), st.sampled_from(WRAPS), st.sampled_from(["{}", "bash -c '{}'"]))
def test_wrapping_keeps_the_verdict_and_quoting_ends_it(case, inner, outer):
    rule, command = case
    assert rule_for(outer.format(inner.format(command))) == rule
    assert rule_for(f"echo '{command}'") is None


WORDS = sorted({word for _, command in CASES for word in command.split()})
PIECES = st.sampled_from([*WORDS, *"\n'\"`(){}<>\\\0é", "<<EOF", "$(", "${", "''", "${_9}"])


@seeded
@given(st.sampled_from(CASES), st.lists(PIECES, max_size=8), st.integers(0, 6))
def test_any_text_gets_a_verdict_and_the_quick_test_hides_none(case, noise, at):
    words = case[1].split()
    text = " ".join([*words[:at], *noise, *words[at + 1 :]])
    assert not judge(text, site_at(PROJECT)) or suspect(text)
