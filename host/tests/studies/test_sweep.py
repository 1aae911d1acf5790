import json
import multiprocessing
import os
import time
from pathlib import Path

import pytest
from common import rows_of

import motefield
from motefield.errors import RunError
from motefield.studies import Lab, jobs, sweep
from motefield.studies.grid import parse_vary

VARY = {"routing.protocol": ["none", "mine.py:Repeat"], "link.loss": [0.3, 0.6]}


def table(folder):
    return [row | {"cpu_s": ""} for row in rows_of(Path(folder, "results.csv"))]


def log():
    """The process and the module's path, for each run of the user's protocol."""
    return [line.split(maxsplit=1) for line in Path("log").read_text().splitlines()]


def test_rows_are_the_runs_and_comparisons_find_the_better_protocol(project):
    result = sweep("small.toml", VARY, 4, "out")
    rows = table("out")
    assert list(rows[0])[:4] == ["routing.protocol", "link.loss", "seed", "hash"]
    assert [row["seed"] for row in rows] == ["1", "2", "3", "4"] * 4
    alone = motefield.run("small.toml", seed=4, settings={key: values[1] for key, values in VARY.items()})
    assert int(rows[-1]["delivered"]) == alone.summary["delivered"]
    for row in rows:
        lost = sum(int(count) for key, count in row.items() if key.startswith("lost."))
        assert int(row["generated"]) == int(row["delivered"]) + int(row["queued"]) + lost == 40
    delivery = [found for found in result.comparisons if found.measure == "Delivery (%)"]
    assert [found.finding for found in delivery] == ["baseline", "higher"] * 2
    # Three tries get through with a chance of 1 - 0.6 ** 3, one with 0.4.
    assert delivery[-1].difference.mean == pytest.approx(38.4, abs=12)
    assert rows[0]["first_death_s"] == ""
    assert "Not reached in any run: Time to the first death" in result.report.read_text("utf-8")


def test_two_processes_give_the_same_table(project):
    sweep("small.toml", VARY, 2, "two", workers=2)
    assert str(os.getpid()) not in {pid for pid, _ in log()}
    sweep("small.toml", VARY, 2, "one")
    assert table("two") == table("one")


@pytest.mark.validate
def test_dask_gives_the_same_table_from_shipped_files_though_a_worker_dies(project):
    distributed = pytest.importorskip("distributed")
    Path("log.kill").touch()
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory="scratch", **loopback
    ) as cluster:
        sweep("small.toml", VARY, 3, "dask", scheduler=cluster.scheduler_address)
    assert len(log()) > 6  # the dead worker's run was made again
    assert all("scratch" in path for _, path in log())
    sweep("small.toml", VARY, 3, "one")
    assert table("dask") == table("one")


def test_an_interrupted_sweep_shows_no_result_and_resumes_without_repeating(project):
    def interrupt(share):
        if share >= 0.75:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep("small.toml", VARY, 2, "out", progress=interrupt)
    assert not Path("out/results.csv").exists()
    result = sweep("small.toml", VARY, 2, "out")
    assert (result.reused, result.ran, len(log())) == (6, 2, 4)
    sweep("small.toml", VARY, 2, "whole")
    assert table("out") == table("whole")


@pytest.mark.parametrize(
    ("file", "old", "new", "reruns"),
    [
        ("mine.py", "range(COPIES)", "range(1)", 2),
        ("tuning.py", "3", "1", 2),
        ("nodes.csv", "40,0,20", "41,0,20", 4),
        ("small.toml", "packets = 20", "packets = 21", 4),
    ],
)
def test_an_edit_reruns_what_it_touches(project, file, old, new, reruns):
    before = sweep("small.toml", VARY, 1, "out").results.rows[-1]
    Path(file).write_text(Path(file).read_text().replace(old, new))
    result = sweep("small.toml", VARY, 1, "out")
    assert result.ran == reruns
    after = result.results.rows[-1]
    assert (after["transmissions"], after["mean_delay_s"]) != (
        before["transmissions"],
        before["mean_delay_s"],
    )


def test_a_file_that_a_users_code_opens_counts_too(project):
    Path("copies.txt").write_text("3")
    Path("tuning.py").write_text(f"COPIES = int(open({str(Path('copies.txt').resolve())!r}).read())")
    assert [sweep("small.toml", VARY, 1, "out").ran for _ in range(2)] == [4, 0]
    Path("copies.txt").write_text("1")
    assert sweep("small.toml", VARY, 1, "out").ran == 2


def test_new_code_or_a_damaged_result_is_rerun(project, monkeypatch):
    sweep("small.toml", {}, 2, "out")
    next(Path("out/finished").iterdir()).write_text("{")
    assert sweep("small.toml", {}, 2, "out").ran == 1
    monkeypatch.setattr(jobs, "code_hash", lambda: "newer")
    assert sweep("small.toml", {}, 2, "out").ran == 2


def test_an_edit_during_a_sweep_is_never_stored_under_the_old_hash(project):
    with pytest.raises(RunError, match=r"tuning\.py changed"):
        sweep("small.toml", VARY, 1, "out", progress=lambda share: Path("tuning.py").write_text("COPIES = 1"))


def test_a_failure_ends_the_other_workers_jobs(project):
    before = set(multiprocessing.active_children())
    with pytest.raises(ValueError, match="non-negative"), Lab(workers=2) as lab:
        lab.map(time.sleep, [3600, -1])
    assert set(multiprocessing.active_children()) <= before


def test_a_users_exception_names_the_run_and_their_line(project):
    Path("tuning.py").write_text("COPIES = None")
    with pytest.raises(
        RunError, match=r"mine\.py:Repeat, link\.loss=0\.3, seed=1: node \d.*mine\.py, line 17"
    ):
        sweep("small.toml", VARY, 1, "out")


def test_the_command_writes_figures_with_their_numbers(project, succeed):
    pytest.importorskip("matplotlib")
    line = "sweep small.toml --vary link.loss=0,0.5 --seeds 2 --out o --figures pdf --json"
    printed = json.loads(succeed(*line.split()).out)
    assert (printed["ran"], len(printed["results"])) == (4, 4)
    assert Path("o/delivery.pdf").read_bytes().startswith(b"%PDF")
    points = rows_of("o/delivery.csv")
    delivered = [int(row["delivered"]) for row in table("o")[2:]]
    assert float(points[1]["Delivery (%)"]) == pytest.approx(100 * sum(delivered) / 80)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary link.los=0,1", "Did you mean loss?"),
        ("--vary link.loss=0,7", "link.loss = 7"),
        ("--vary link.loss", "KEY=A,B"),
        ("--vary link.loss=0,0", "each once"),
        ("--vary seed=1,2", "--seeds"),
        ("--seeds 0", "1 or more"),
        ("--seeds 999999999999", "limit of 100,000"),
        ("--workers 0", "1 or more"),
        ("--figures png", "pdf or svg"),
        ("--out .", "did not write"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(project, cli, arguments, message):
    status, _, err = cli("sweep", "small.toml", "--out", "out", *arguments.split())
    assert status == 2 and message in err
    assert not list(project.rglob("*.json"))


def test_commas_within_a_value_stay_there():
    assert parse_vary(["a=[1,2],[3,4]", 'b="x,y", z,1.5']) == {"a": [[1, 2], [3, 4]], "b": ["x,y", "z", 1.5]}


COUNTING = """
from motecore.routing.base import Direct

class Counting(Direct):
    def submit(self, now, packet):
        self.node.count("offers")
        super().submit(now, packet)
"""
MEASURES = """
import motefield

def alone(scenario):
    summary = motefield.run(scenario).summary
    return {"sent_at_most": scenario.traffic.packets, "delivered": summary["delivered"]}

def beside(scenario):
    return motefield.run(scenario).summary | {"mine": {"loss": scenario.link.loss}}

def wrong(scenario):
    return 3
"""


def differences(result):
    return {found.measure: found.difference.mean for found in result.comparisons if found.difference}


def test_a_users_counter_is_drawn_and_compared_and_true_positions_are_owned_up_to(project):
    Path("counting.py").write_text(COUNTING)
    vary = {"routing.protocol": ["none", "counting.py:Counting"]}
    result = sweep("small.toml", vary, 2, "out", settings={"field.true_positions": True})
    assert differences(result)["counters.offers"] == 40
    assert "Counter offers" in result.report.read_text("utf-8")
    assert "told their true positions" in result.conclusion[-1]


def test_a_users_measures_stand_alone_or_beside_the_summary_and_follow_their_file(project):
    Path("measures.py").write_text(MEASURES)
    vary = {"link.loss": [0, 0.5]}
    alone = differences(sweep("small.toml", vary, 2, "out", measure="measures.py:alone"))
    assert alone == {"sent_at_most": 0, "delivered": pytest.approx(-20, abs=20)}
    beside = sweep("small.toml", vary, 2, "out", measure="measures.py:beside")
    assert differences(beside)["mine.loss"] == 0.5
    assert "Delivery (%)" in differences(beside)
    assert sweep("small.toml", vary, 2, "out", measure="measures.py:beside").ran == 0
    Path("measures.py").write_text(MEASURES.replace("link.loss}", "link.loss * 2}"))
    assert differences(sweep("small.toml", vary, 2, "out", measure="measures.py:beside"))["mine.loss"] == 1


@pytest.mark.parametrize(
    ("measure", "problem"),
    [
        ("measures.py", "give a file and a"),
        ("measures.py:none", "no function"),
        ("measures.py:wrong", "gave a"),
    ],
)
def test_a_measure_that_is_none_is_refused(project, measure, problem):
    Path("measures.py").write_text(MEASURES)
    with pytest.raises(motefield.InputError, match=problem):
        sweep("small.toml", {}, 1, "out", measure=measure)
