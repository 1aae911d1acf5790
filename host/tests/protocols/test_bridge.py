"""A field of two media, in the emulator."""

from collections import Counter

import pytest
from common import rows_of

import motefield
from motefield.emulator import Emulation
from motefield.emulator.explain.journey import why
from motefield.errors import InputError
from motefield.medium import SENT
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.sink import Heard

BUOY = 1
HOUR_S, DAY_S = 3600, 86_400
SMALL = {"field.nodes": 4, "traffic.packets": 24}  # two motes for six hours
SHORE_OFF = {"kind": "sink-offline", "at_s": HOUR_S, "for_s": 3 * HOUR_S}


def reboots(*times_s):
    return [{"kind": "reboot", "node": BUOY, "at_s": at_s} for at_s in times_s]


@pytest.mark.validate
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3, 4))])
def test_the_fish_farm_loses_nothing_to_reboots_of_its_buoy_and_a_day_without_the_shore(seed):
    shore_off = {"kind": "sink-offline", "at_s": DAY_S / 2, "for_s": DAY_S}
    faults = [shore_off, *reboots(20_000, DAY_S, 1.6 * DAY_S)]
    summary = motefield.run(
        "fishfarm", seed=seed, settings={"faults": faults, "traffic.packets": 250}
    ).summary
    assert summary["delivered"] == summary["due"] == 2000


def test_packets_outlast_a_reboot_in_the_bridges_flash():
    """Without recovery, nothing else could bring them."""
    faults = [SHORE_OFF, *reboots(2 * HOUR_S, 3 * HOUR_S)]
    field = Emulation(load("fishfarm", SMALL | {"faults": faults, "recovery.enabled": False}))
    field.advance(4 * HOUR_S - 1)
    assert len(field.motes[BUOY].queue) >= 20
    summary = field.run()
    assert (summary["delivered"], summary["lost"]) == (48, {})


def test_a_full_bridge_leaves_packets_with_their_motes():
    settings = {"faults": [SHORE_OFF], "recovery.enabled": False, "traffic.backlog": 12, "power.sleep": False}
    field = Emulation(load("fishfarm", SMALL | settings))
    field.advance(4 * HOUR_S - 1)
    assert len(field.motes[BUOY].queue) == 12 <= sum(len(mote.queue) for mote in field.motes[2:]) + 2
    assert field.run()["delivered"] == 48


def test_a_packets_age_includes_its_wait_in_the_bridge():
    field, errors_s, ages_s = Emulation(load("fishfarm", SMALL | {"faults": [SHORE_OFF]})), [], []
    feed = field.sink.feed

    def dated(now_us, sink, data):
        outputs = feed(now_us, sink, data)
        for heard in outputs:
            if isinstance(heard, Heard) and heard.age_us is not None:
                ages_s.append(heard.age_us / 1e6)
                errors_s.append(abs((now_us - heard.age_us) / 1e6 - field.true_s(*heard[:3])))
        return outputs

    field.sink.feed = dated
    field.run()
    assert max(ages_s) > 2.5 * HOUR_S
    assert all(error_s < 0.5 + 0.0005 * age_s for error_s, age_s in zip(errors_s, ages_s, strict=True))


def test_an_alarm_passes_the_packets_that_wait_in_the_bridge():
    field = Emulation(load("fishfarm", SMALL | {"faults": [SHORE_OFF], "recovery.enabled": False}))
    field.advance(3.9 * HOUR_S)
    field.motes[2].soon("on_watched", (1100, 100))
    field.advance(4 * HOUR_S - 1)
    arrived, emitted = [], field.emitted
    field.emitted = lambda mote, data: (arrived.append(data[7] & 0x1F), emitted(mote, data))
    field.run()
    assert arrived.index(10) <= 1 and len(arrived) > 40


def test_no_nonce_repeats_between_the_links_or_across_reboots():
    field = Emulation(load("fishfarm", SMALL | {"faults": reboots(HOUR_S, 2 * HOUR_S)}))
    nonces, stations = Counter(), Counter()

    def watch(kind, at_ns, station, slot, a, b):
        if kind == SENT and field.plan.stations[station].id == BUOY:
            nonces[field.medium.frames[slot][1:10]] += 1
            stations[station] += 1

    field.engine.watchers.append(watch)
    field.run()
    assert len(stations) == 2 and min(stations.values()) >= 48
    assert set(nonces.values()) == {1}


def test_both_links_drain_the_bridges_battery():
    """Its modem listens at 2.5 mA and its radio at 7.4, beside a processor that takes 20."""
    watts = 2.5e-3 * 5 + 7.4e-3 * 3.3 + 20e-3 * 5
    nodes = [{"id": BUOY, "role": "bridge", "battery_j": 500}]
    quiet = {"traffic.packets": 0, "run.duration_s": 2 * HOUR_S, "field.boot_spread_s": 0}
    settings = SMALL | quiet | {"nodes": nodes, "above.power.sleep": False, "energy.battery_j": 1e6}
    summary = motefield.run("fishfarm", settings=settings).summary
    assert summary["first_death_s"] == pytest.approx(500 / watts, rel=0.03)


def test_a_relay_above_and_a_mote_beyond_the_bridge(tmp_path):
    places = {
        0: [0, 6000, 0],
        1: [0, 0, 2],
        2: [0, 3000, 0],
        3: [1500, 0, 10],
        4: [3000, 0, 10],
        5: [9000, 0, 0],
    }
    roles = {1: "bridge", 2: "relay"}
    nodes = [
        {"id": n, "position_m": at} | ({"role": roles[n]} if n in roles else {}) for n, at in places.items()
    ]
    settings = {
        "field.nodes": 6,
        "nodes": nodes,
        "above.nodes": [2],
        "traffic.packets": 12,
        "run.capture": True,
    }
    summary = motefield.run("fishfarm", settings=settings | {"run.drain_s": 3 * HOUR_S}, out=tmp_path).summary
    assert (summary["delivered"], summary["unreachable"]) == (24, 1)
    hops = Counter((row["node"], row["hops"]) for row in rows_of(tmp_path / "deliveries.csv"))
    assert hops["3", "3"] >= 9 and hops["4", "4"] >= 9
    steps = [(step.node, step.event) for step in why(tmp_path, 4).steps]
    assert list(dict.fromkeys(steps)) == [
        (4, "made"), (4, "sent"), (3, "sent"), (1, "crossed"), (1, "sent"), (2, "sent"), (0, "delivered"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"above": None}, r"needs both \[above\]"),
        ({"nodes": []}, r"needs both \[above\]"),
        ({"above.bridge_board": "pico-nm3"}, "a pico-nm3 cannot"),
        ({"above.link": {"kind": "nm3"}}, "both are nm3"),
        ({"above.nodes": [77]}, "no node 77"),
        ({"traffic.backlog": 0}, "traffic.backlog"),
        ({"mac.protocol": "rank", "routing.protocol": "none"}, "mac.protocol"),
        ({"above.link": {"kind": "disc", "mtu": 48}}, "above.link: packets from below"),
    ],
)
def test_what_a_bridge_cannot_do_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Plan(load("fishfarm", settings))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan", "plan takes one link"),
        ("run --real 2=nowhere", "--real takes a field of one link"),
        ("run --set locate.method=posterior", "cannot locate"),
        ("run --links links.csv", "no measured links"),
        ("run --set above.link.file=links.csv", "no measured links"),
        ("run --set energy.model=given", "only a board file"),
    ],
)
def test_commands_refuse_a_bridge_for_what_it_is(arguments, message, command, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file("from,to,pdr", "1,2,1", name="links.csv")
    status, said = command(*arguments.split(), "fishfarm", "--out", "out")
    assert (status, message in said, (tmp_path / "out").exists()) == (2, True, False), said
