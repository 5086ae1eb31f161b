"""What the HTML report embeds. `test_html_report.py` reads it in a browser."""

import json
import random
import re
import shutil

import pytest

from pisama._reports.html import budget
from pisama.plugin import mask
from support.commands import DEMO, ROOT, healthy, looping, pisama, pisama_cc, sample_traces, save
from support.histories import forked, request, started, waits
from support.pages import Page, texts
from support.secret_spellings import invent, spellings
from support.spans import call, run, says, user
from support.transcripts import CWD, STALE, session

KEY = "sk-ant-api03-" + invent("a60", random.Random(1))


@pytest.fixture
def page_of(tmp_path):
    def write(command, *arguments):
        command(*arguments, "--html", tmp_path / "page.html")
        return Page(tmp_path / "page.html")

    return write


@pytest.fixture
def page_of_spans(page_of, tmp_path):
    return lambda *spans: page_of(pisama, "analyze", save(tmp_path / "run.json", run(*spans)))


def test_the_same_input_gives_the_same_page_over_the_earlier_one(page_of):
    first = page_of(pisama, "check", ROOT / "examples", DEMO, "--workers", 1)
    assert page_of(pisama, "check", ROOT / "examples", DEMO, "--workers", 1).source == first.source
    assert len(first.rows) == 5


def test_ids_stay_when_logs_move_grow_and_get_neighbours(page_of, tmp_path):
    def ids(folder):
        rows = page_of(pisama, "check", folder, "--workers", 1).rows
        return {(row["id"], *(each["id"] for each in row["findings"])) for row in rows}

    save(tmp_path / "runs" / "b.json", trace := looping())
    before = ids(tmp_path / "runs")
    moved = shutil.move(tmp_path / "runs", tmp_path / "moved")
    trace.spans.append(says("I give up."))
    save(tmp_path / "moved" / "b.json", trace)
    save(tmp_path / "moved" / "a.json", looping("other.py"))
    assert before < ids(moved)


def test_runs_that_open_alike_in_files_of_one_name_get_ids_of_their_own(page_of, tmp_path):
    for name in "ab":
        (trace := healthy()).spans.append(says(name))
        save(tmp_path / "runs" / name / "run.json", trace)
    assert (
        len({row["id"] for row in page_of(pisama, "check", tmp_path / "runs", "--workers", 1).rows})
        == 2
    )


@pytest.mark.slow
def test_every_format_has_lanes_and_each_cited_step(page_of):
    page = page_of(pisama, "check", *sample_traces(), "--workers", 1)
    assert len({row["format"] for row in page.rows}) >= 6
    for row in page.rows:
        transcript = page.transcript(row)
        assert transcript["lanes"], row["file"]
        for item in (item for issue in page.detail(row)["issues"] for item in issue["proof"]):
            assert "step" not in item or "parts" in transcript["steps"][item["step"]]


def test_a_brief_and_a_report_are_whole_and_a_long_output_keeps_its_ends(page_of, tmp_path):
    brief, report = ("\n".join(f"{word} line {n}" for n in range(4000)) for word in ("Do", "Did"))
    lead = session(tmp_path)
    lead.delegate("Long job", brief, report)
    lead.child("a9", f"{brief}!").say("Done.")
    lead.bash("make", "first\n" + "middle\n" * 2000 + "last")
    found = texts(page_of(pisama_cc, "analyze", lead.save()).transcript())
    assert [found.count(text) for text in (brief, report, f"{brief}!")] == [1, 1, 1]
    (output,) = (text for text in found if text.startswith("first"))
    left_out = int(re.search(r"([\d,]+) characters left out", output)[1].replace(",", ""))
    assert output.endswith("last")
    assert len(output) < 2_200
    assert left_out + len(output) == pytest.approx(14_010, abs=60)


def test_written_by_has_shell_writes_and_no_refused_ones(page_of, tmp_path):
    lead = session(tmp_path)
    shell, refused = lead.child("shell", "Set it."), lead.child("refused", "Set it too.")
    lead.read("config.py")
    shell.bash("cd . && echo 'A = 1' > config.py")
    refused.write("config.py", "A = 2", STALE)
    transcript = page_of(pisama_cc, "analyze", lead.save()).transcript()
    (file,) = transcript["shared_files"]

    def agents(key):
        lanes = (transcript["steps"][at].get("lane", 0) for at in file[key])
        return [transcript["lanes"][lane]["name"] for lane in lanes]

    assert file["path"] == f"{CWD}/config.py"
    assert list(map(agents, ("writes", "refusals", "reads"))) == [["shell"], ["refused"], ["main"]]


def test_what_a_fork_repeats_is_not_spent_again(page_of, tmp_path):
    request(first := started(tmp_path, 1), read=1_000_000)
    fork = forked(first)
    fork.wait(3 * 86_400)
    request(fork, read=2_000_000)
    request(first, read=100_000)
    page = page_of(pisama_cc, "analyze", first.save().parent, "--workers", 1)
    spent = sum(usd for row in page.rows for usd in row["spend"].values())
    assert f"${spent:.2f}" == page.summary["cost"]
    later = sum(row["spend"].get("2026-03-05", 0) for row in page.rows)
    assert spent / 2 < later < spent * 0.7


def test_no_cut_leaves_a_piece_of_a_secret(page_of_spans):
    """Wherever it stands in relation to the ends that are kept."""
    filler = "word " * 4_000
    outputs = [f"{filler[:at]} {KEY} {filler}" for at in range(880, 1_300, 15)]
    outputs += [f"{filler} {KEY} {filler[:at]}" for at in range(880, 1_300, 15)]
    page = page_of_spans(
        *(call("Bash", text, command=f"cat {n}") for n, text in enumerate(outputs))
    )
    assert "<token>" in "".join(texts(page.transcript()))
    assert not [at for at in range(13, len(KEY) - 7) if KEY[at : at + 8] in page.text]


def test_nor_does_the_readers_own_cut(page_of, tmp_path):
    lead = session(tmp_path)
    for _ in range(8):  # A loop, whose steps are shown at length.
        lead.bash("env", f"{'word ' * 596}{KEY} {'word ' * 900}{KEY} {'word ' * 598}")
    page = page_of(pisama_cc, "analyze", lead.save())
    assert max(map(len, texts(page.transcript()))) > 5_000
    assert KEY[13:20] not in page.text and KEY[-8:] not in page.text


def test_secrets_are_masked_by_their_names_and_where_they_recur(page_of_spans):
    rng = random.Random(2)
    field, header, echoed = (invent("word", rng) + "42" for _ in range(3))
    listing = json.dumps([{"name": "Authorization", "value": header}, *["padding"] * 900])
    page = page_of_spans(
        user(f"Sign in with {echoed}."),
        call("sign_in", listing, password=field),
        call("Bash", f"DB_PASSWORD={echoed}", command="cat .env"),
        call("Write", "ok", file_path=f"keys/{KEY}.txt", content=KEY),
    )
    assert [secret for secret in (field, header, echoed, KEY[13:]) if secret in page.text] == []
    assert "Sign in with <redacted>." in texts(page.transcript())


PLACES = {
    "result": lambda text: call("Bash", text, command="env"),
    "command": lambda text: call("Bash", command=text),
    "edit": lambda text: call("Edit", file_path="a", old_string=text, new_string=f"{text}\n"),
    "argument": lambda text: call("post", body=text),
    "reply": says,
}


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
def test_no_step_shows_what_masking_hides(page_of_spans, place):
    hidden = [each for each in spellings() if not each.leaks_into(mask(each.text))]
    page = page_of_spans(*(PLACES[place](each.text) for each in hidden))
    steps = page.transcript()["steps"]
    shown = ["\n".join(text for _, text in step["parts"]) for step in steps]
    pairs = zip(hidden, shown, strict=True)
    assert [each.label for each, text in pairs if each.leaks_into(text)] == []


@pytest.mark.slow
def test_without_room_proof_comes_first_and_then_reports_and_the_conversation(
    page_of, tmp_path, monkeypatch
):
    rng = random.Random(3)

    def noise(label):
        return " ".join([label, *(invent("word", rng) for _ in range(100))])

    for day in (1, 2, 3):
        log = started(tmp_path, day)
        log.delegate("Survey", noise("brief"), noise("report"))
        for number in range(12):
            log.bash(f"cat {day}-{number}.txt", noise("far" if number < 6 else "near"))
        waits(log, 400, command="git status")  # The proof of a lesson.
        for number in range(6):
            log.bash(f"ls {day}-{number}", "nothing")
        log.say(noise("final"))
        log.save()
    order, met = ["near", "report", "final", "far"], []
    for room in range(0, 30_000, 1_000):
        monkeypatch.setattr(budget, "ROOM", room)
        page = page_of(pisama_cc, "analyze", tmp_path / "projects", "--workers", 1)
        transcripts = [page.transcript(row) for row in page.rows]
        assert {len(each["steps"]) for each in transcripts} == {24}
        kept = [{text.split(" ")[0] for text in texts(each)} & set(order) for each in transcripts]
        assert all(labels == set(order[: len(labels)]) for labels in kept)
        met.append(sorted(map(len, kept)))
    assert (met[0], met[-1]) == ([0, 0, 0], [4, 4, 4])
    assert [2, 2, 2] in met or [3, 3, 3] in met  # No run has all while another lacks its proof.
    monkeypatch.setattr(budget, "ROOM", 0)
    assert all(
        "parts" in step for step in page_of(pisama_cc, "analyze", log.path).transcript()["steps"]
    )
