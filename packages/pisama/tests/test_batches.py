import json
import multiprocessing
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from pisama import analyze_many
from support.commands import SCRIPTS, healthy, looping, pisama, results, save


@pytest.fixture
def runs(tmp_path):
    for number in range(12):
        save(tmp_path / f"{number:02}.json", looping() if number % 3 else healthy())
    (tmp_path / "05.json").write_text("{")
    return tmp_path


def findings(batch):
    return [(result.file, result.status, result.issues, result.stats) for result in batch]


def printed(*arguments):
    return [each | {"execution_time_ms": 0} for each in results(pisama(*arguments, "--json"))]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_results_do_not_depend_on_the_executor(runs, pool):
    alone = findings(analyze_many(runs))
    with pool(3) as executor:
        assert findings(analyze_many([runs], executor=executor)) == alone
    assert [status for _, status, *_ in alone[3:6]] == ["clean", "issues", "parse_error"]


def test_results_do_not_depend_on_the_number_of_workers(runs):
    one, two, five = (printed("check", runs, "--workers", number) for number in (1, 2, 5))
    assert one == two == five


def test_paths_are_taken_as_results_are_needed(runs):
    paths = iter([runs / "00.json"] * 1000)
    with ThreadPoolExecutor(2) as executor:
        next(analyze_many(paths, executor=executor))
    assert len(list(paths)) > 900


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="patches the workers")
def test_a_dead_worker_costs_one_result(runs, monkeypatch):
    from pisama._engine import job

    expected = findings(analyze_many(runs))
    partly_logged = job.partly_logged

    def die_on_one(trace):
        return os._exit(9) if str(trace.file).endswith("07.json") else partly_logged(trace)

    monkeypatch.setattr(job, "partly_logged", die_on_one)
    with ProcessPoolExecutor(2) as executor:
        found = findings(analyze_many(runs, executor=executor))
    assert found.pop(7)[1] == "analysis_error"
    assert found == expected[:7] + expected[8:]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_results(runs):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        assert printed("check", runs, "--dask", cluster.scheduler_address) == printed("check", runs)


@pytest.mark.slow
def test_a_scheduler_that_goes_away_ends_the_command(runs):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = [SCRIPTS / "pisama", "check", runs, "--json", "--dask", cluster.scheduler_address]
        check = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        while len(cluster.scheduler.tasks) < 12 and check.poll() is None:
            time.sleep(0.05)
    try:
        printed, errors = check.communicate(timeout=120)
    finally:
        check.kill()
    messages = [each["error"]["message"] for each in json.loads(printed)["results"]]
    assert (check.returncode, len(messages), "Traceback" in errors) == (1, 12, False), errors
    assert all("went away" in message for message in messages)
