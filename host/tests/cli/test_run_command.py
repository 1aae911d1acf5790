import json
import subprocess
import sys
from decimal import Decimal

import pytest
from common import rows_of

import motefield

SMALL = ["--set", "field.nodes=8", "--set", "traffic.packets=4"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_first_run_tells_delivery_delay_battery_and_where_the_report_is(cli, tmp_path):
    code, out, _ = cli("run", "harbour")
    assert code == 0
    assert all(word in out for word in ("Delivery", "delay", "Battery days", "report.html"))
    summary = json.loads((tmp_path / "runs/harbour/summary.json").read_text())
    assert summary["delivered"] >= 0.97 * summary["generated"] > 0
    assert len(rows_of(tmp_path / "runs/harbour/readings.csv")) == 2 * summary["delivered"]


@pytest.mark.validate
def test_a_seed_repeats_a_run_byte_for_byte_in_another_process(tmp_path):
    def files(seed, out):
        command = [sys.executable, "-m", "motefield", "run", "harbour", *SMALL, "--seed", seed, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        found = {path.name: path.read_bytes() for path in (tmp_path / out).iterdir()}
        found["summary.json"] = json.loads(found["summary.json"]) | {"cpu_s": 0}
        found[".motefield"] = json.loads(found[".motefield"])["files"] | {"summary.json": 0}
        return found

    first = files("5", "a")
    assert first == files("5", "b")
    assert first["readings.csv"] != files("6", "c")["readings.csv"]


def test_the_resolved_scenario_repeats_the_run(cli, tmp_path):
    cli("run", "harbour", *SMALL, "--seed", 9, "--out", "a")
    cli("run", "a/scenario.toml", "--out", "b")
    assert rows_of(tmp_path / "a/readings.csv") == rows_of(tmp_path / "b/readings.csv")


def test_no_output_holds_the_key(cli, tmp_path):
    cli("run", "harbour", *SMALL, "--out", "a")
    key = motefield.Emulation(motefield.load("harbour")).plan.emulation_key.hex().encode()
    assert not any(key in path.read_bytes() for path in (tmp_path / "a").iterdir())


def check_series(out, series):
    """Each row is the series' own value at that time, or an empty `unknown` where it has none."""
    source = {(row["node"], Decimal(row["time"])): row for row in rows_of(series)}
    replays = {row["id"]: row["series_node"] for row in rows_of(out / "nodes.csv")}
    measured = 0
    for row in rows_of(out / "readings.csv"):
        sensed = source.get((replays[row["node"]], Decimal(row["time"])), {}).get(row["quantity"], "")
        if sensed:
            assert (Decimal(row["value"]), row["status"]) == (Decimal(sensed), "measured")
            measured += 1
        else:
            assert (row["value"], row["status"]) == ("", "unknown")
    return measured


def test_a_series_reaches_the_sink_unchanged_through_a_reboot(cli, tmp_path):
    lines = [
        f"{900 * slot},{node},{-3.125 + slot * node},{'' if node == 2 else slot}"
        for slot in range(12)
        for node in (1, 2)
    ]
    del lines[8]
    (tmp_path / "s.csv").write_text("\n".join(["time,node,level_m,flow", *lines]))
    fault = 'faults=[{kind="reboot",node=1,at_s=5000}]'
    assert (
        cli("run", "harbour", "--series", "s.csv", "--set", "field.nodes=4", "--set", fault, "--out", "a")[0]
        == 0
    )
    assert check_series(tmp_path / "a", "s.csv") == 22 + 12 + 22


@pytest.mark.validate
def test_a_real_buoy_record_reaches_the_sink_unchanged(cli, tmp_path, reference):
    series = reference / "data/series/buoy-41002/series.csv"
    assert cli("run", "harbour", "--series", series, "--set", "field.nodes=12", "--out", "a")[0] == 0
    assert check_series(tmp_path / "a", series) >= 0.99 * 11 * len(rows_of(series))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["harbor"], ["harbor", "Did you mean harbour"]),
        (["harbour", "--set", "field.node=3"], ["field.node", "Did you mean nodes"]),
        (["harbour", "--set", "sensors.depth_m.decimal=3"], ["sensors.depth_m.decimal", "mean decimals"]),
        (["harbour", "--set", "link.loss=5"], ["link.loss", "less than or equal to 1"]),
        (["harbour", "--set", "traffic.interval_s=nan"], ["traffic.interval_s", "finite"]),
        (["harbour", "--set", "field.nodes=1000000"], ["field.nodes", "50000"]),
        (["harbour", "--set", "routing.protocol=eerfq+"], ["routing", "Did you mean eerfq"]),
        (["harbour", "--set", "routing.protocol=gone.py:Mine"], ["gone.py", "no such file"]),
        (["harbour", "--set", "field.nodes"], ["KEY=VALUE"]),
        (["harbour", "--set", "traffic.payload_bytes=60"], ["carries 64", "traffic.payload_bytes"]),
        (["harbour", "--set", "traffic.packets=900000000"], ["limits", "traffic.packets"]),
        (["harbour", "--set", 'faults=[{kind="kill",node=99,at_s=1}]'], ["faults[1]", "no node 99"]),
        (["harbour", "--nodes", "degrees.csv"], ["degrees.csv", "lat"]),
        (["harbour", "--nodes", "broken.csv"], ["broken.csv", "line 3"]),
        (["broken.toml"], ["broken.toml", "line 2"]),
        (["later.toml"], ["later.toml", "format"]),
        (["busy.toml"], ["duty cycle", "traffic.interval_s"]),
    ],
)
def test_bad_input_exits_2_with_the_place_and_the_cure(cli, tmp_path, arguments, words):
    (tmp_path / "degrees.csv").write_text("id,x,y,depth_m\n0,-1.4312,55.0101,0\n1,-1.4255,55.0123,9\n")
    (tmp_path / "broken.csv").write_text("id,x,y,depth_m\n0,0,0,0\n1,five,0,9\n")
    (tmp_path / "broken.toml").write_text("seed = 1\nname = harbour\n")
    (tmp_path / "later.toml").write_text("format = 2\n")
    (tmp_path / "busy.toml").write_text('link = {kind = "lora", region = "EU868"}\ntraffic.interval_s = 2\n')
    code, out, err = cli("run", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert all(word in err for word in words), err
    assert not list(tmp_path.glob("runs/*"))


def test_results_replace_earlier_results_but_no_file_of_the_users(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/nodes.csv").write_text("precious")
    assert cli("run", "harbour", *SMALL, "--out", "mine")[0] == 2
    assert (tmp_path / "mine/nodes.csv").read_text() == "precious"
    cli("run", "harbour", *SMALL, "--out", "a")
    (tmp_path / "a/notes.txt").write_text("precious")
    assert cli("run", "harbour", *SMALL, "--set", "field.nodes=5", "--out", "a")[0] == 0
    assert (len(rows_of(tmp_path / "a/nodes.csv")), (tmp_path / "a/notes.txt").read_text()) == (5, "precious")


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        motefield.run("harbour", out="a", progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_an_exception_in_a_users_class_names_the_node_the_time_and_the_line(cli, tmp_path):
    source = "from motecore.app import App\n"
    source += "class Mine(App):\n    def on_sample(self, *_):\n        return 1 // {}\n"
    (tmp_path / "mine.py").write_text(source.format(0))
    arguments = [
        "harbour",
        *SMALL,
        "--set",
        "app.use=mine.py:Mine",
        "--set",
        "traffic.stagger=false",
        "--set",
        "field.clock_ppm=0",
        "--set",
        "field.boot_spread_s=0",
        "--set",
        "traffic.start_s=7",
    ]
    code, _, err = cli("run", *arguments)
    assert code == 1
    assert all(word in err for word in ("node 1 at 7.0", "mine.py, line 4", "ZeroDivisionError")), err
    (tmp_path / "mine.py").write_text(source.format(1))
    assert cli("run", *arguments)[0] == 0
