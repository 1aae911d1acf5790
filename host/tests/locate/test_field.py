import math

import numpy as np
import pytest
from common import rows_of
from interpreters import assert_same_on_micropython

import motefield
from motecore.node import Node
from motefield.errors import InputError

SEA = {"locate.method": "posterior", "field.nodes": 14, "field.anchors": 4, "field.size_m": [1500, 1500, 200]}
SEA |= {"traffic.packets": 4}


def test_yard_writes_fixes_and_a_map(tmp_path):
    summary = motefield.run("yard", out=tmp_path / "run").summary
    rows = rows_of(tmp_path / "run" / "fixes.csv")
    errors = [
        math.dist(*([float(row[f"{k}{axis}_m"]) for axis in "xy"] for k in ("", "true_"))) for row in rows
    ]
    assert len(rows) == summary["fixes_delivered"] > 0.95 * summary["fixes_made"] > 400
    assert sum(errors) / len(rows) == pytest.approx(summary["mean_fix_error_m"], abs=0.02)
    assert summary["mean_fix_error_m"] < 15
    assert 0.85 <= summary["fixes_within_radius"] <= 0.97
    assert summary["counters"].keys() <= {"requests"}  # for readings that collided
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    held = np.mean([error <= float(row["radius_m"]) for error, row in zip(errors, rows, strict=True)])
    assert f"In this run, {held:.0%} of {len(rows):,} fixes are within their radius" in page


@pytest.mark.parametrize(
    "settings",
    [
        {"field.speed_mps": 5},
        {"field.speed_mps": 20},
        {"field.speed_mps": 3, "locate.beacon_s": 10},
        {"field.speed_mps": 3, "locate.interval_s": 40, "locate.beacon_s": 40},
    ],
)
def test_the_radius_of_a_moving_tag_holds_nine_in_ten(settings):
    summary = motefield.run("yard", settings={"traffic.packets": 10} | settings).summary
    assert 0.84 <= summary["fixes_within_radius"] <= 0.97
    assert summary["mean_fix_error_m"] < 40  # the middle of the yard is 67 m from a place in it, on average


@pytest.mark.parametrize("nodes", [5, 49, 200])
def test_yard_stays_connected(nodes):
    summary = motefield.run("yard", settings={"field.nodes": nodes, "traffic.packets": 3}).summary
    assert summary["delivered"] >= 0.95 * summary["generated"] > 0
    assert summary["fixes_with_position"] >= 0.95 * summary["fixes_made"] > 0


def test_drifting_motes_locate_themselves_from_pings():
    summary = motefield.run("harbour", settings=SEA).summary
    assert summary["fixes_with_position"] >= 25
    assert summary["mean_fix_error_m"] < 2
    assert summary["fixes_within_radius"] >= 0.85
    assert summary["delivered"] == summary["generated"]


def test_fixes_come_and_hold_though_most_pings_are_lost():
    lossy = {"link.loss": 0.6, "field.speed_mps": 1, "traffic.packets": 10}
    summary = motefield.run("harbour", settings=SEA | lossy).summary
    assert summary["fixes_with_position"] > 0.3 * summary["fixes_delivered"]  # one try each would give 3%
    assert summary["fixes_within_radius"] >= 0.85


def test_motes_that_never_got_a_position_are_counted(tmp_path):
    settings = {"locate.method": "posterior", "field.anchors": 16, "traffic.packets": 2}
    summary = motefield.run("harbour", settings=settings, out=tmp_path / "run").summary
    rows = rows_of(tmp_path / "run" / "fixes.csv")
    assert 0 < summary["unlocated"] == 33 - len({row["node"] for row in rows if row["x_m"]})


def test_the_compiled_solver_changes_nothing():
    emulations = [motefield.Emulation(motefield.load("yard", {"traffic.packets": 2})) for _ in range(2)]
    emulations[1].make_node = Node
    compiled, plain = (emulation.run() | {"cpu_s": 0} for emulation in emulations)
    assert compiled == plain


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("yard", {"field.nodes": 8, "traffic.packets": 3}),
        ("yard", {"field.nodes": 8, "traffic.packets": 3, "locate.method": "nagt"}),
        ("harbour", SEA),
    ],
)
def test_micropython_reports_the_same_fixes(scenario, settings, tmp_path):
    assert_same_on_micropython(scenario, settings, tmp_path)


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ("harbour", {"locate.method": "posterior"}, "needs three anchors"),
        ("harbour", SEA | {"locate.method": "nagt"}, "needs signal levels"),
        ("harbour", SEA | {"field.nodes": 300, "field.anchors": 260}, "anchor 254 could not be pinged"),
        ("yard", {"locate.beacon_s": 1}, "Raise locate.beacon_s"),
        ("yard", {"locate.interval_s": 2}, "Raise locate.interval_s"),
    ],
)
def test_what_cannot_work_is_refused(scenario, settings, message):
    with pytest.raises(InputError, match=message):
        motefield.run(scenario, settings=settings)
