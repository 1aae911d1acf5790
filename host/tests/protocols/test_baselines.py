"""The usual baselines, against what their definitions and the textbooks say."""

import math

import pytest

import motefield
from motefield.medium import MISSED, Miss

RADIO = {"kind": "disc", "speed_mps": 3e8, "rate_bps": 250_000, "range_m": 300}
SOUND = {"kind": "disc", "speed_mps": 1500, "rate_bps": 10_000, "range_m": 300}
BARE = {
    "energy": {"model": "given", "battery_j": 1e9},
    "security.enabled": False,
    "downlink.protocol": "none",
    "recovery.enabled": False,
    "field.nodes_per_sink": None,
    "field.speed_mps": 0,
    "field.tether_m": None,
    "traffic.interval_s": 200,
    "traffic.packets": 10,
    "run.drain_s": 600,
}


def placed(places, link, settings):
    """Node 0 is the sink, and only the last node is a source unless `settings` says otherwise."""
    nodes = [{"id": node, "position_m": [x, y, 0]} for node, (x, y) in enumerate(places)]
    nodes[-1]["role"] = "sensor"
    field = {"field.nodes": len(places), "field.role": "relay", "field.layout": "uniform", "nodes": nodes}
    return motefield.load("harbour", BARE | field | {"link": link} | settings)


def emulate(scenario, counts=lambda node, frame: True):
    """The summary, and how many of the receptions that count were lost to another frame."""
    emulation, spoilt = motefield.Emulation(scenario, explain=True), []

    def watch(kind, at_ns, index, slot, reason, rival):
        if kind == MISSED and reason in (Miss.COLLISION, Miss.SENDING):
            spoilt.append(counts(index, emulation.medium.frames[slot]))

    emulation.engine.watchers.append(watch)
    return emulation.run(), sum(spoilt)


CHAIN = [(250 * node, 0) for node in range(5)]


def test_a_flood_is_sent_once_by_every_node_but_the_sink():
    summary, _ = emulate(placed(CHAIN, SOUND, {"routing.protocol": "flooding"}))
    assert (summary["delivered"], summary["transmissions"]) == (10, 10 * 4)


def test_a_static_route_is_the_shortest_or_the_one_that_is_listed():
    detour = [*CHAIN[:2], (375, 150), *CHAIN[2:]]
    settings = {"routing.protocol": "static", "mac.protocol": "tdma", "field.clock_ppm": 0}
    for hops, count in (({}, 4), ({"3": 2, "2": 1}, 5)):
        emulation = motefield.Emulation(placed(detour, SOUND, settings | {"routing.next_hops": hops}))
        assert emulation.run()["delivered"] == 10
        way = [5]
        while way[-1]:
            way.append(emulation.motes[way[-1]].node.state()["next_hop"])
        assert len(way) - 1 == count


def test_a_loop_of_static_routes_is_refused():
    with pytest.raises(motefield.InputError, match="from node 1 is a loop"):
        motefield.run(placed(CHAIN, SOUND, {"routing.protocol": "static", "routing.next_hops": {"1": 2}}))


def test_vbf_forwards_only_inside_its_pipe():
    aside = [(0, 0), (200, 150), (400, 0)]
    for pipe_m, delivered in ((100, 0), (200, 10)):
        settings = {"routing.protocol": "vbf", "routing.pipe_m": pipe_m}
        assert emulate(placed(aside, SOUND, settings))[0]["delivered"] == delivered


def test_under_vbf_the_best_placed_node_silences_its_neighbours():
    crowd = [(0, 0), (260, 0), (400, 40), (400, -40), (540, 0)]
    summary, _ = emulate(placed(crowd, SOUND, {"routing.protocol": "vbf", "routing.pipe_m": 100}))
    assert (summary["delivered"], summary["transmissions"]) == (10, 10 * 2)


@pytest.mark.parametrize("link", [RADIO, SOUND], ids=["radio", "sound"])
def test_tdma_has_no_collision_under_routing_with_drifting_clocks(link):
    grid = [(200 * (node % 4), 200 * (node // 4)) for node in range(12)]
    settings = {"field.role": "sensor", "field.clock_ppm": 40, "traffic.interval_s": 400, "run.drain_s": 3000}
    settings |= {"traffic.packets": 5} if link is SOUND else {"traffic.interval_s": 3, "run.drain_s": 30}
    summary, collisions = emulate(placed(grid, link, settings | {"mac.protocol": "tdma"}))
    assert (summary["delivered"], collisions) == (summary["due"], 0)


def test_slotted_fama_shields_data_from_hidden_senders():
    """Six sources round a sink, most of which cannot hear each other. Under ALOHA their data collides."""
    ring = [(0, 0), *((280 * math.cos(turn), 280 * math.sin(turn)) for turn in range(6))]
    load = {"field.role": "sensor", "traffic.packets": 40, "traffic.payload_bytes": 200}
    load |= {"routing.protocol": "static", "traffic.arrivals": "poisson", "traffic.interval_s": 60}
    spoilt = {}
    for mac in ("slotted-fama", "aloha"):
        scenario = placed(ring, SOUND | {"rate_bps": 1000}, load | {"mac.protocol": mac, "run.drain_s": 3000})
        summary, spoilt[mac] = emulate(scenario, lambda node, frame: node == 0 and len(frame) > 200)
        assert summary["delivered"] == 240
    assert spoilt["slotted-fama"] <= 2 < 40 < spoilt["aloha"]


def throughput(link, settings):
    """Of 100 sources next to a sink."""
    field = {"field.nodes": 101, "field.layout": "uniform", "field.size_m": [10, 10, 0], "link": link}
    plain = {
        "routing.protocol": "none",
        "traffic.backlog": 0,
        "traffic.packets": None,
        "health.enabled": False,
    }
    return motefield.run("harbour", settings=BARE | field | plain | settings).summary


@pytest.mark.parametrize("load", [0.1, 0.5, 1.5])
def test_pure_aloha_meets_its_textbook_curve(load):
    frame_s = 8 * (3 + 4 + 60) / RADIO["rate_bps"]
    settings = {"mac.protocol": "none", "traffic.arrivals": "poisson", "traffic.payload_bytes": 60}
    settings |= {"traffic.interval_s": 100 * frame_s / load, "run.duration_s": 8000 * frame_s / load}
    summary = throughput(RADIO, settings | {"traffic.start_s": 0})
    frames = summary["duration_s"] / frame_s
    assert summary["transmissions"] / frames == pytest.approx(load, rel=0.04)
    assert summary["delivered"] / frames == pytest.approx(load * math.exp(-2 * load), rel=0.1)


@pytest.mark.parametrize("load", [0.3, 1, pytest.param(2.5, marks=pytest.mark.validate)])
def test_slotted_aloha_meets_its_textbook_curve(load):
    settings = {"mac.protocol": "slotted-aloha", "mac.cells": 20, "mac.period_s": 0.2}
    settings |= {"mac.send_probability": load * 20 / 100, "traffic.interval_s": 0.1, "run.duration_s": 16}
    summary = throughput(RADIO, settings | {"traffic.start_s": 0})
    assert summary["utilisation"] == pytest.approx(load * math.exp(-load), rel=0.1)


@pytest.mark.parametrize("mac", ["tdma", "slotted-fama"])
def test_slots_carry_a_small_harbour_and_warn_of_a_large_one(mac, caplog):
    settings = {"mac.protocol": mac, "traffic.packets": 6}
    summary = motefield.run("harbour", seed=5, settings=settings | {"field.nodes": 20}).summary
    assert summary["delivered"] == 19 * 6
    assert "pile up" not in caplog.text
    motefield.Emulation(motefield.load("harbour", settings | {"field.nodes": 48}))
    assert "readings will pile up" in caplog.text
