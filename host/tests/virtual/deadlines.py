"""What must hold of a field with slots, on virtual boards as on the real image."""

from itertools import pairwise

import pytest

from motecore.mac.slotted import BEACON, UPLINK
from motefield.bench.bench import Bench
from motefield.scenario.files import load
from motefield.scenario.plan import Plan


def check_a_factory(seconds, image=None):
    """The grid is that of all 50 motes. Eight are there, and a host collects. Nodes 0 to 2 run `image`."""
    plan = Plan(load("factory"))
    members = [{"id": one.id, "role": one.role, "position_m": one.position} for one in plan.members]
    settings = {"nodes": members, "field.nodes": len(members), "traffic.interval_s": plan.interval_s}
    with Bench(scenario="factory", image=image) as bench:
        network = bench.start(9, settings, on_image=[0, 1, 2])
        world, sent = network.rig.world, []
        network.run(5)
        world.listeners.append(lambda node, signal: sent.append((node, world.now_ns / 1e3, signal.payload)))
        network.run(seconds)
        grid = network.plan.config(network.plan.members[0])["mac"]
        delivered = [len(network.readings(node)) for node in (1, 2)]

    beacons = [(at_us, BEACON.unpack(frame)[-1]) for node, at_us, frame in sent if node == 0]
    assert len(beacons) >= seconds * 1e6 // grid["period_us"]
    for (earlier_us, earlier), (later_us, later) in pairwise(beacons):
        assert later == earlier + 1, "a beacon was skipped"
        assert later_us - earlier_us == pytest.approx(grid["period_us"], abs=grid["guard_us"])
    errors_us = [
        at_us
        - max(began_us for began_us, _ in beacons if began_us < at_us)
        - grid["first_us"]
        - UPLINK.unpack(frame)[4] * grid["slot_us"]
        for node, at_us, frame in sent
        if node in (1, 2) and at_us > beacons[0][0]
    ]
    assert len(errors_us) > len(beacons) and min(delivered) > len(beacons) / 2
    assert max(map(abs, errors_us)) <= grid["guard_us"], errors_us
