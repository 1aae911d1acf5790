"""The slotted MACs as layers: time, the law, accounts, and MicroPython."""

import json
import os
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from interpreters import assert_same_on_micropython

import motefield
from motecore.frame import header
from motecore.mac import networks
from motecore.mac.slotted import TO_ALL, UPLINK
from motefield.boards.interpreter import micropython
from motefield.medium import SENT
from motefield.resources import CORE
from motefield.scenario.plan import Plan

SMALL = {"field.nodes": 7, "traffic.interval_s": 4, "run.duration_s": 400, "mac.period_s": 2}
STAR = SMALL | {"mac.cells": 4}
MOTES = SMALL | {"mac.protocol": "qsps", "mac.cells": 10}
BOTH = pytest.mark.parametrize("settings", [STAR, MOTES], ids=["dpmca", "qsps"])


def watched(settings, scenario="factory"):
    """An emulation, and a list that fills with (end in s, node, frame, airtime in s) for each send."""
    emulation, sends = motefield.Emulation(motefield.load(scenario, settings)), []

    def watch(kind, at_ns, index, slot, a, b):
        if kind == SENT and a:
            sends.append((at_ns / 1e9, index, emulation.medium.frames[slot], a / 1e9))

    emulation.engine.watchers.append(watch)
    return emulation, sends


@BOTH
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"security.enabled": True, "traffic.backlog": 100, "mac.period_s": 2.1},
        {"aggregation": {"scheme": "elmda-plus", "batch": 3}, "mac.period_s": 3},
    ],
    ids=["plain", "sealed-and-stored", "batched"],
)
def test_a_light_load_arrives_on_clocks_far_apart(settings, more):
    clocks = {"field.clock_ppm": 200, "traffic.packets": 30, "traffic.start_s": 60, "traffic.interval_s": 8}
    summary = motefield.run("factory", seed=2, settings=settings | more | clocks).summary
    assert summary["generated"] == 180
    assert summary["delivered"] >= 178
    assert "unaccounted" not in summary["lost"]
    assert not summary["counters"].keys() & {"sync_lost", "beacon_gaps", "bad_frames", "cells_too_late"}


@BOTH
def test_motes_fall_silent_without_beacons_and_return_with_them(settings):
    outage = {"kind": "sink-offline", "at_s": 100, "for_s": 700.7}
    emulation, sends = watched(settings | {"faults": [outage], "run.duration_s": 900})
    summary = emulation.run()
    coasting_s = 2 if settings is STAR else 255 * 2
    assert not [send for send in sends if 100 + coasting_s < send[0] < 800.7]
    assert {node for at_s, node, _, _ in sends if at_s > 850} == set(range(7))
    assert "unaccounted" not in summary["lost"]


@pytest.mark.parametrize("protocol", ["dpmca", "qsps"])
def test_the_shortest_period_keeps_within_one_percent(protocol):
    settings = {"field.nodes": 4, "link.frequency_hz": 868_100_000, "mac": {"protocol": protocol, "cells": 4}}
    emulation, sends = watched(
        settings | {"seed": 2, "traffic.interval_s": 16, "run.duration_s": 3600, "traffic.backlog": 9}
    )
    summary = emulation.run()
    airtime_s = Counter()
    for _, node, _, seconds in sends:
        airtime_s[node] += seconds
    assert 9 < airtime_s[0] <= 36
    assert max(airtime_s.values()) <= 36
    assert summary["delivered"] > 0.9 * summary["generated"]


def test_an_acknowledgement_outlasts_a_missed_beacon():
    emulation, _ = watched(
        STAR | {"link.loss": 0.15, "mac.cells": 6, "mac.lifetime": 8, "mac.protocol": "rank"}
    )
    emitted, feed = [], emulation.sink.feed
    emulation.sink.feed = lambda now, sink, data: (emitted.append(data[1:5]), feed(now, sink, data))[1]
    summary = emulation.run()
    assert summary["counters"]["beacon_gaps"] > 100
    assert 500 < len(emitted) < 1.04 * len(set(emitted))  # it takes two misses in a row, not one (15%)


def test_an_apps_priorities_decide_who_gets_through():
    emulation, _ = watched(SMALL | {"mac.cells": 2, "traffic.interval_s": 1})
    emulation.advance(emulation.plan.boot_spread_s)
    for mote in emulation.motes[1:]:
        mote.node.mac.priority_of = lambda packet: 99 if packet.origin() == 3 else 2
    emulation.run()
    delivered = emulation.ledger.delivered_by_node
    assert delivered.pop(3) >= 190  # of 199 periods
    assert list(delivered.values()) == pytest.approx([199 / 5] * 5, abs=5)  # the rest share the other cell


def test_dead_motes_give_up_their_cells():
    deaths = [{"kind": "kill", "node": node, "at_s": 5} for node in range(26, 51)]
    summary = motefield.run("factory", settings={"faults": deaths, "run.duration_s": 200}).summary
    assert summary["utilisation"] > 0.75  # each of the 25 is polled once in 6 periods: 1 - 25 / 6 / 20 = 0.79


def test_time_reaches_vehicles_far_beyond_the_source():
    road = {
        "field.nodes": 100,
        "field.size_for_nodes": 100,
        "field.size_m": [4000, 21, 0],
        "run.duration_s": 6,
    }
    emulation, sends = watched(road | {"field.speed_mps": 0, "field.speed_spread_mps": 0}, "highway")
    emulation.run()
    assert max(emulation.medium.path(0, node)[0] for node in range(1, 100)) > 4 * emulation.plan.link.range_m
    beacon_s = next(at_s for at_s, node, _, _ in sends if node == 0 and at_s > 5)
    late = [(node, at_s - beacon_s) for at_s, node, _, _ in sends if 0 <= at_s - beacon_s < 0.2]
    assert len({node for node, _ in late}) == 100
    assert max(abs((since_s + 0.0005) % 0.001 - 0.0005) for _, since_s in late) < 35e-6  # the guard time


@pytest.mark.parametrize("protocol", ["sps", "lookahead-sps", "qsps"])
def test_a_node_that_follows_its_rate_sends_each_reading_at_even_gaps(protocol):
    settings = {"field.nodes": 6, "field.size_for_nodes": 6, "field.size_m": [200, 21, 0]}
    settings |= {"mac.protocol": protocol, "mac.follow_rate": True, "mac.keep_probability": 1}
    emulation, sends = watched(settings | {"run.duration_s": 4}, "highway")
    emulation.advance(2)
    for layer in (mote := emulation.motes[3]).node.layers:
        layer.change(mote.local_us(), "interval_us", -1, 20_000)
    emulation.advance(3)
    sends.clear()
    before = emulation.ledger.delivered_by_node[3]
    emulation.advance(4)
    assert Counter(node for _, node, _, _ in sends) == {0: 10, 1: 10, 2: 10, 3: 50, 4: 10, 5: 10}
    times_s = [at_s for at_s, node, _, _ in sends if node == 3]
    assert [b - a for a, b in pairwise(times_s)] == pytest.approx([0.02] * 49, abs=1e-4)
    assert emulation.ledger.delivered_by_node[3] - before == 50


def lone_vehicle(protocol, **mac):
    """A MAC, and a function that gives it a near neighbour's frame with these fields of its own."""
    settings = {"field.nodes": 3, "mac.protocol": protocol} | {f"mac.{key}": mac[key] for key in mac}
    emulation, _ = watched(settings, "highway")
    emulation.advance(emulation.plan.boot_spread_s)
    mac = emulation.motes[1].node.mac

    def hear(sender, extra, cell=0):
        mac.node.on_frame(0, TO_ALL.pack(sender, mac.code, cell, 255) + extra, mac.near)

    return mac, hear


def test_lookahead_makes_way_for_whoever_announces_its_next_cell():
    mac, hear = lone_vehicle("lookahead-sps")
    mac.cell, mac.scores = 9, [1] * mac.cells
    mac.move([50])
    mac.scores, mac._sweeps = [], 0
    assert mac.extra(0) == bytes([0, 50])
    hear(2, bytes([0, 51]))
    assert mac.extra(0) == bytes([0, 50])
    hear(2, bytes([0, 50]))
    assert mac.extra(0) not in (bytes([0, 50]), bytes([0, 51]), b"\xff\xff")


def test_lookahead_takes_a_cell_that_is_being_left_for_free():
    mac, hear = lone_vehicle("lookahead-sps")
    mac.scores, mac._sweeps = [0] * mac.cells, 0
    hear(2, b"\xff\xff", cell=20)
    hear(2, bytes([0, 40]), cell=30)
    assert mac.scores[30] < mac.scores[20] == mac.scores[40]


def test_at_equal_loss_qsps_is_punished_more_for_one_long_silence():
    def target(pattern, delay_weight):
        mac, hear = lone_vehicle("qsps", delay_weight=delay_weight, explore=0)
        targets = []
        mac.learn = lambda at, value: targets.append(value)
        mac.decide()
        for heard in pattern:
            mac.extra(0)
            hear(2, bytes([255 * heard]))
        mac.decide()
        return targets[-1]

    scattered, together = [0, 1] * 4, [0] * 4 + [1] * 4
    assert target(together, 0) == target(scattered, 0)
    assert target(together, 0.5) < target(scattered, 0.5)


@BOTH
def test_a_mote_of_another_grid_stays_silent(settings):
    emulation, sends = watched(settings)
    stranger = Plan(motefield.load("factory", settings | {"mac.period_s": 2.5}))
    config, make = stranger.config(stranger.by_id[2]), emulation.make_node
    emulation.make_node = lambda given, port: make(config if given["id"] == 2 else given, port)
    emulation.run()
    assert {node for _, node, _, _ in sends} == {0, 1, 3, 4, 5, 6}


@BOTH
def test_frames_do_not_nest(settings):
    emulation, _ = watched(settings)
    emulation.advance(0)
    sink = emulation.motes[0].node
    kind, fields = (UPLINK.kind, 3) if settings is STAR else (TO_ALL.kind, 4)
    outer = bytes([sink.mac.code, *bytes(fields)])
    sink.on_frame(0, header(kind, 1) + (outer + bytes([kind])) * 40, -500)
    assert sink.counters == {"bad_frames": 1}


@pytest.mark.parametrize(
    "settings",
    [
        STAR | {"mac.observe": True, "mac.explore": 0.2, "mac.cells": 2},
        STAR | {"mac.protocol": "dqn"},
        STAR | {"mac.protocol": "slotted-aloha"},
        MOTES | {"mac.explore": 0.3},
    ],
    ids=["dpmca", "dqn", "slotted-aloha", "qsps"],
)
def test_motes_give_the_same_bytes_on_micropython(settings, tmp_path):
    trouble = {
        "link.loss": 0.1,
        "faults": [{"kind": "reboot", "node": 0, "at_s": 101}],
        "traffic.interval_s": 2,
    }
    assert_same_on_micropython("factory", settings | trouble | {"run.duration_s": 200}, tmp_path)


@pytest.mark.parametrize("protocol", ["qsps", "lookahead-sps", "sps"])
def test_vehicles_give_the_same_bytes_on_micropython(protocol, tmp_path):
    settings = {
        "field.nodes": 16,
        "field.size_for_nodes": 16,
        "field.size_m": [900, 21, 0],
        "run.duration_s": 1.5,
    }
    settings |= {"traffic.interval_s": 0.01, "mac.protocol": protocol, "mac.keep_probability": 0}
    if protocol == "lookahead-sps":
        settings |= {"mac.period_s": 0.02, "mac.follow_rate": True}
    assert_same_on_micropython("highway", settings, tmp_path, nodes=4)


@pytest.mark.parametrize("protocol", ["dpmca", "dqn"])
def test_a_decision_allocates_nothing(protocol, tmp_path):
    plan = Plan(motefield.load("factory", {"mac.protocol": protocol}))
    (config := tmp_path / "config.json").write_text(json.dumps(plan.config(plan.by_id[1])))
    done = subprocess.run(
        [micropython(), Path(__file__).with_name("decide_on_micropython.py"), config],
        env=os.environ | {"MICROPYPATH": str(CORE.parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout) > 10


def test_a_decision_takes_at_most_500_multiplications():
    products = []

    class Weight(int):
        def __mul__(self, other):
            products.append(other)
            return int(self) * other

    network = networks.Recurrent([Weight(9)] * networks.Recurrent.size)
    network.decide(False)
    assert len(products) == 3 * 8 * 15 + 8 * 3
    assert len(products) + 2 * networks.GRU_UNITS <= 500  # and each unit's two gates
