"""A rate, a battery and a spreading factor for each node."""

from collections import Counter

import pytest
from common import rows_of

import motefield
from motefield.scenario.plan import Plan

# SF7 reaches 467 m here, and SF10 784.
LORA = {"board": "pico-sx1262", "link.exponent": 4, "link.shadowing_db": 0, "link.fading_db": 0}
LORA |= {"traffic.packets": 8}


@pytest.mark.parametrize(
    "settings",
    [{}, {"power.sleep": False}, {"aggregation.scheme": "elmda-plus", "aggregation.batch": 3}],
    ids=["asleep", "awake", "batches"],
)
def test_each_node_keeps_its_own_rate_across_a_reboot(file, tmp_path, settings):
    nodes = file("id,x,y,depth_m,interval_s", "0,0,0,5,", "1,900,0,5,", "2,0,900,5,600", "3,-900,0,5,3600")
    field = {"field.file": nodes, "traffic.packets": None, "run.duration_s": 72_000, "traffic.start_s": 0}
    field |= {"field.boot_spread_s": 0, "faults": [{"kind": "reboot", "node": 3, "at_s": 30_000}]}
    summary = motefield.run("harbour", settings=field | settings, out=tmp_path / "run").summary
    found = rows_of(tmp_path / "run/nodes.csv")
    assert [int(row["generated"]) for row in found] == pytest.approx([0, 40, 120, 20], abs=1)
    assert [row["interval_s"] for row in found] == ["", "", "600.0", "3600.0"]
    assert summary["delivered"] + summary["queued"] == summary["generated"]
    assert summary["queued"] <= 12
    readings = Counter(row["node"] for row in rows_of(tmp_path / "run/readings.csv"))
    assert [readings[node] / 2 for node in "123"] == pytest.approx([40, 120, 20], rel=0.15)


def test_a_run_lasts_until_the_slowest_node_has_made_its_packets():
    settings = {"field.nodes": 3, "traffic.packets": 4, "nodes": [{"id": 2, "interval_s": 7200}]}
    assert motefield.run("harbour", settings=settings).summary["delivered"] == 8


def test_the_scenario_goes_before_the_file_and_a_runs_batteries_are_only_results(file, tmp_path):
    nodes = file("id,x,y,battery_j,interval_s", "0,0,0,,", "1,900,0,5000,900", "2,0,900,6000,")
    settings = {"field.file": nodes, "nodes": [{"id": 1, "battery_j": 7000}], "traffic.packets": 1}
    members = Plan(motefield.load("harbour", settings)).members[1:]
    assert [(member.battery_j, member.interval_s) for member in members] == [(7000, 900), (6000, 1800)]
    motefield.run("harbour", settings=settings, out=tmp_path / "run")
    members = Plan(motefield.load("harbour", {"field.file": tmp_path / "run/nodes.csv"})).members[1:]
    assert [(member.battery_j, member.interval_s) for member in members] == [(880_000, 900), (880_000, 1800)]


def test_a_radio_hears_only_its_own_spreading_factor(file):
    """Node 3 is beyond SF7's range. Node 4 is beyond SF10's, and node 5 could relay for it if it heard it."""
    lines = "0,0,0,sink,", "1,0,1,sink,10", "2,100,0,,", "3,700,0,,10", "4,-1100,0,,10", "5,-400,0,,"
    settings = LORA | {"field.file": file("id,x,y,role,sf", *lines), "power.sleep": False}
    emulation = motefield.Emulation(motefield.load("vineyard", settings))
    assert emulation.run()["unreachable"] == 1
    assert [emulation.ledger.delivered_by_node[node] for node in (2, 3, 4, 5)] == [8, 8, 0, 8]
    assert [emulation.motes[node].node.state()["next_hop"] for node in (2, 3, 4, 5)] == [0, 1, None, 0]
    plan = emulation.plan
    assert [plan.config(member)["link"]["sf"] for member in plan.members] == [7, 10, 7, 10, 10, 7]


@pytest.mark.parametrize(
    ("scenario", "cells", "problem"),
    [
        ("vineyard", ",9", "node 1 is on spreading factor 9, and no sink is"),
        ("vineyard", ",7.5", "line 3: spreading_factor = '7.5' is not allowed"),
        ("vineyard", "0,", "line 3: interval_s = '0' is not allowed"),
        ("vineyard", "1,", "Raise node 1's interval_s"),
        ("harbour", ",7", "which is for a lora link"),
    ],
)
def test_what_cannot_work_is_refused(file, scenario, cells, problem):
    nodes = file("id,x,y,interval_s,spreading_factor", "0,0,0,,", f"1,100,0,{cells}")
    with pytest.raises(motefield.InputError, match=problem):
        Plan(motefield.load(scenario, {"field.file": nodes}))
