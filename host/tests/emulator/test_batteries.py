"""Batteries that run low, and the sun."""

import pytest

import motefield
from motefield.emulator import Emulation
from motefield.scenario.heap import waking_kb
from motefield.sink.outputs import Reading

DAY_S = 86_400
LONE = {
    "field.nodes": 2,
    "field.size_m": [50, 50, 0],
    "routing.protocol": "none",
    "traffic.packets": 200,
    "health.enabled": False,
}


def diamond(**energy):
    """Node 3 reaches the sink by 1 or by 2."""
    places = [(0, 0, 0), (300, 60, 0), (300, -60, 0), (600, 0, 0)]
    nodes = [{"id": node, "position_m": place} for node, place in enumerate(places)]
    settings = {
        "field.nodes": 4,
        "nodes": nodes,
        "link.shadowing_db": 0,
        "link.fading_db": 0,
        "energy": energy,
    }
    return Emulation(motefield.load("vineyard", settings | {"traffic.packets": 96 * 12}))


def test_a_mote_stops_relaying_then_sending_then_sampling():
    emulation = diamond(battery_mah=300)
    emulation.advance(DAY_S / 4)
    leader = emulation.motes[3].node.state()["next_hop"]
    made, arrived = emulation.ledger.generated_by_node, emulation.ledger.delivered_by_node

    def hours_at(share):
        medium = emulation.medium
        medium.spend(leader, medium.charge(leader, 0.0) - share * emulation.plan.members[leader].battery_j)
        emulation.advance(emulation.now_s + 3600)
        before = made[leader], arrived[leader]
        emulation.advance(emulation.now_s + 2 * 3600)
        return made[leader] - before[0], arrived[leader] - before[1]

    assert hours_at(0.045) == (8, 8)
    assert emulation.motes[3].node.state()["next_hop"] == 3 - leader
    assert hours_at(0.025) == (8, 0)
    assert emulation.batteries.left()[leader] > 0.025 - 3 * 0.4 / 300  # under 0.4 mA: no retries without end
    assert hours_at(0.01) == (0, 0)
    assert made[3] - arrived[3] <= 1


def test_solar_motes_come_back_after_a_dark_week_with_nothing_lost():
    emulation = diamond(battery_mah=25, panel_w=0.1, dark_days=[1, 8])
    readings: list[Reading] = []
    emulation.readers.append(readings.append)
    emulation.advance(8 * DAY_S)
    assert not any(mote.running for mote in emulation.motes[1:])
    summary = emulation.run()
    assert all(mote.running for mote in emulation.motes)
    assert (summary["charge_outages"], summary["dead_nodes"]) == (3, 0)
    assert summary["delivered"] == summary["generated"] == summary["due"] - summary["never_made"]
    assert 2 * 96 * 3 < summary["never_made"] < 6 * 96 * 3
    assert emulation.batteries.left().min() > 0.5


def test_battery_days_foretell_when_a_mote_falls_silent():
    small = LONE | {"energy.battery_mah": 30, "power.wake_s": 900}
    days = Emulation(motefield.load("vineyard", small)).run()["least_battery_days"]
    summary = Emulation(motefield.load("vineyard", small | {"traffic.packets": 1200})).run()
    assert summary["delivered"] / 96 == pytest.approx(days, rel=0.02)
    assert summary["first_death_s"] / DAY_S > days > 5


def test_the_mean_current_of_a_lone_sender_adds_up():
    emulation = Emulation(motefield.load("vineyard", LONE))
    summary, stack = emulation.run(), emulation.plan.stack
    by_state = summary["mean_ma_by_state"]
    loading_s = 0.012 * waking_kb(stack) / 1.5 + 0.045  # at 1.5 times a Pico's speed, and an erase
    assert by_state["waking"] == pytest.approx((26 + 45 * loading_s) / 900, rel=0.03)  # heltec-v3's mC and mA
    assert by_state["base"] == pytest.approx(30 / 730, rel=0.01)  # 1% of 3,000 mAh a month
    assert 0.026 <= by_state["sleep"] < 0.03
    assert summary["mean_ma"] == pytest.approx(sum(by_state.values()), rel=0.001)
    assert summary["least_battery_days"] == pytest.approx(0.973 * 3000 / 24 / summary["mean_ma"], rel=0.01)
