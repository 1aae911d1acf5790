"""Waypoints, random arrivals, positions, and the tables that a researcher reads."""

import statistics
from collections import Counter
from itertools import pairwise

import pytest
from common import rows_of

import motefield
from motefield.scenario.plan import Plan

CHAIN = {
    "field.nodes": 4,
    "field.speed_mps": 0,
    "nodes": [{"id": node, "position_m": [1500 * node, 0, 10]} for node in range(4)],
    "traffic.packets": 5,
}


def test_a_node_follows_its_waypoints_in_three_dimensions_and_goes_round_a_loop_again(file):
    track = file("Time;ID;X;Y;Depth", "0;1;0;0;0", "100;1;100;0;20", "300;1;100;200;20", "600;1;0;0;0")
    emulation = motefield.Emulation(motefield.load("harbour", CHAIN | {"field.waypoints": track}))
    for time_s, place in ((50, (50, 0, 10)), (200, (100, 100, 20)), (450, (50, 100, 10)), (650, (50, 0, 10))):
        emulation.advance(time_s)
        assert emulation.medium.position(1) == pytest.approx(place)
    assert emulation.medium.position(2) == (3000, 0, 10)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0,9,0,0"], "line 2: id = '9' is no node"),
        (["0,1,0,0", "0,1,50,0"], "line 3: time = '0' stands twice"),
        (["0,1,0,0", "1,1,5000,0"], "needs 5,000 m/s"),
    ],
)
def test_waypoints_that_cannot_be_followed_are_refused(file, lines, message):
    with pytest.raises(motefield.InputError, match=message):
        Plan(motefield.load("harbour", CHAIN | {"field.waypoints": file("time,id,x,y", *lines)}))


def test_an_auv_that_passes_once_a_day_collects_what_lone_motes_have_kept(file):
    line_m, days = 21 * 5000, 3
    nodes = [{"id": node, "position_m": [5000 * node, 300, 30]} for node in range(1, 21)]
    out = ["0,0,0,0,10", f"70000,0,{line_m},0,10", f"72000,0,{line_m},-9000,0", "84400,0,0,-9000,0"]
    settings = {"field.nodes": 21, "field.layout": "uniform", "field.speed_mps": 0, "nodes": nodes}
    settings |= {"field.waypoints": file("time,id,x,y,depth_m", *out, "86400,0,0,0,10")}
    summary = motefield.run(
        "harbour", settings=settings | {"traffic.packets": 48 * days, "run.drain_s": 86_400}
    ).summary
    assert summary["due"] == 20 * 48 * days
    assert summary["delivered"] >= 0.99 * summary["due"]
    assert summary["unreachable"] == 0


@pytest.mark.parametrize("granted", [False, True])
def test_a_layer_knows_its_planned_position_and_the_truth_only_where_granted(file, granted):
    settings = {"field.waypoints": file("time,id,x,y,depth_m", "0,1,100,0,5", "1000,1,600,0,25")}
    scenario = motefield.load("harbour", CHAIN | settings | {"field.true_positions": granted})
    emulation = motefield.Emulation(scenario)
    assert emulation.run().get("true_positions", False) == granted
    node = emulation.motes[1].node
    assert (node.position_dm, node.depth_mm) == ([6000, 0, 250] if granted else [1000, 0, 50], 25_000)


@pytest.mark.parametrize("granted", [False, True])
def test_a_report_says_if_true_positions_were_granted(tmp_path, granted):
    motefield.run("harbour", settings=CHAIN | {"field.true_positions": granted}, out=tmp_path)
    assert ("told their true positions" in (tmp_path / "report.html").read_text("utf-8")) == granted


@pytest.mark.parametrize("burst", [1, 5])
def test_poisson_arrivals_have_exponential_gaps_with_the_mean_asked_for(tmp_path, burst):
    settings = {"field.nodes": 2, "traffic.packets": 3000, "traffic.interval_s": 100, "run.drain_s": 1e5}
    motefield.run(
        "harbour", settings=settings | {"traffic.arrivals": "poisson", "traffic.burst": burst}, out=tmp_path
    )
    times = sorted(float(row["time"]) for row in rows_of(tmp_path / "deliveries.csv"))
    gaps = [late - early for early, late in pairwise(times[::burst])]
    assert len(times) == 3000
    assert statistics.mean(gaps) == pytest.approx(100 * burst, rel=0.1)
    assert statistics.stdev(gaps) == pytest.approx(100 * burst, rel=0.15)


def test_deliveries_has_each_reading_once_with_its_fate_and_hops(tmp_path):
    faults = [{"kind": "kill", "node": 2, "at_s": 5000}]
    summary = motefield.run("harbour", settings=CHAIN | {"faults": faults}, out=tmp_path).summary
    found = rows_of(tmp_path / "deliveries.csv")
    fates = Counter(delivered=summary["delivered"], queued=summary["queued"]) + Counter(summary["lost"])
    assert Counter(row["fate"] for row in found) == fates
    arrived = [row for row in found if row["fate"] == "delivered"]
    assert {(row["node"], row["hops"]) for row in arrived} == {("1", "1"), ("2", "2"), ("3", "3")}
    mean_s = statistics.mean(float(row["delay_s"]) for row in arrived)
    assert mean_s == pytest.approx(summary["mean_delay_s"], abs=0.001)


def test_hops_are_still_right_once_packets_keys_come_round(tmp_path):
    motefield.run("harbour", settings=CHAIN | {"traffic.packets": 2200}, out=tmp_path)
    found = rows_of(tmp_path / "deliveries.csv")
    assert {(row["node"], row["hops"]) for row in found} == {("1", "1"), ("2", "2"), ("3", "3")}


def test_a_layers_own_options_lines_and_counters_reach_the_user(tmp_path):
    (tmp_path / "talks.py").write_text(
        "from motecore.routing.plus import EerfqPlus\n"
        "class Talks(EerfqPlus):\n"
        "    def __init__(self, node, settings):\n"
        "        super().__init__(node, settings)\n"
        "        self.word = settings['word']\n"
        "    def submit(self, now, packet):\n"
        "        super().submit(now, packet)\n"
        "        self.node.log(self.word)\n"
    )
    nodes = [
        *CHAIN["nodes"][:3],
        CHAIN["nodes"][3] | {"options": {"routing": {"word": "=mine"}}, "battery_j": 9e5},
    ]
    settings = {
        "routing.protocol": f"{tmp_path / 'talks.py'}:Talks",
        "routing.options.word": "all",
        "nodes": nodes,
    }
    trace = {"run.trace": [2, 3], "run.trace_from_s": 2000, "run.trace_until_s": 6000}
    motefield.run("harbour", settings=CHAIN | settings | trace, out=tmp_path / "run")
    events = rows_of(tmp_path / "run/events.csv")
    assert {(row["node"], row["detail"]) for row in events if row["event"] == "log"} == {
        ("2", "all"),
        ("3", "'=mine"),
    }
    assert all(2000 <= float(row["time"]) < 6000 for row in events)
    assert {"sample", "send", "hear", "handed_on"} <= {row["event"] for row in events}
    assert float(rows_of(tmp_path / "run/nodes.csv")[3]["battery_j"]) == 9e5
    journey = motefield.why(tmp_path / "run", 3, rows_of(tmp_path / "run/readings.csv")[-1]["time"])
    assert "=mine" in [step.cause for step in journey.steps if step.event == "logged"]
