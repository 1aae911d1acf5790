"""The product's own stack beside ns-3, on the same fields."""

import importlib.util
from pathlib import Path

import pytest
from medium.dbr_flood import flood

import motefield
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

pytestmark = pytest.mark.validate


@pytest.fixture(scope="module")
def ns3(program):
    program("g++", "g++ libns3-dev")
    spec = importlib.util.spec_from_file_location(
        "ns3_ratio", Path(__file__).parents[2] / "benchmarks/ns3_ratio.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return lambda scenario, settings: module.run_ns3(scenario, settings)[0]


def test_dbr_floods_as_much_as_in_ns3_over_twenty_fields(ns3):
    theirs, ours = [], []
    for seed in range(1, 21):
        settings = {"seed": seed, "traffic.packets": 5}
        theirs.append(by_ns3 := ns3("ns3-uan", settings))
        ours.append(motefield.run("ns3-uan", settings=settings).summary)
        field = [member.position for member in Plan(load("ns3-uan", settings)).members]
        unrounded = tuple(by_ns3[key] for key in ("delivered", "transmissions", "receptions", "mean_delay_s"))
        assert flood(field, 5) == unrounded
    for key in ("transmissions", "receptions"):
        total, ns3_total = (sum(run[key] for run in runs) for runs in (ours, theirs))
        print(key, total, ns3_total)
        assert total == pytest.approx(ns3_total, rel=0.1)


def test_beacons_are_heard_as_often_as_in_ns3(ns3):
    theirs, ours = ns3("ns3-lrwpan", {}), motefield.run("ns3-lrwpan").summary
    print("receptions", ours["receptions"], theirs["receptions"])
    assert ours["transmissions"] == theirs["transmissions"] == 10_000
    assert ours["receptions"] == pytest.approx(theirs["receptions"], rel=0.02)
