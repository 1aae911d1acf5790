"""Orders and stored readings, while boards are flashed again and databases are replaced."""

import itertools
import re

import pytest
from gateway.desk import plan_of, rows
from gateway.lockstep import KEY, Field, last_intervals_s, reflash

from motefield.boards.layout import Layout
from motefield.errors import InputError
from motefield.flash.history import overriding
from motefield.flash.nodes import firmware_for
from motefield.gateway.database import Database
from motefield.gateway.orders import set_over_air
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

pytestmark = pytest.mark.usefixtures("no_waiting")

INTERVAL, TOLERANCE = "traffic.interval_s", "aggregation.tolerance.temperature_c"
BATCHES = {"aggregation": {"scheme": "elmda-plus", "clusters": False, "batch": 4}}
VINEYARD = {"board": "heltec-v3", "link": {"kind": "lora", "region": "EU868"}, "field.nodes": 26}
VINEYARD |= {"aggregation": {"scheme": "elmda-plus"}, INTERVAL: 900}
KEYS = dict.fromkeys(range(3), KEY)


def confirmed(field, settings=None, **options):
    set_over_air(field.path, settings, **options)
    field.run(1)
    field.until(lambda: all(order.state == "confirmed" for order in set_over_air(field.path)), 10, 30)


def flash_again(field, node, settings):
    """Returns the field with its gateway started on the new scenario."""
    field.network.plan = plan = Plan(load(field.network.plan.scenario, settings))
    reflash(field.network[node], plan)
    return Field(field.network, field.recorder.database)


def test_a_tolerance_and_a_limit_outlast_a_change_of_decimals(start):
    sensors = {"sensors": {"temperature_c": {"driver": "sht4x", "mean": 21, "noise": 2, "decimals": 2}}}
    field = start(2, BATCHES | sensors | {INTERVAL: 5}, keys=KEYS)
    confirmed(field, {TOLERANCE: 0.3, "aggregation.alarm_low.temperature_c": 5})
    field = flash_again(field, 1, {"sensors.temperature_c.decimals": 1})
    field.run(200)
    mote = field.network[1]
    boot = mote.status()["boot"]
    logged = {sample.uptime_ms: sample.values[0] / 10 for sample in mote.samples() if sample.boot == boot}
    stored = rows(field.path, "SELECT uptime_ms, value FROM readings WHERE boot = ?", boot)
    assert len(stored) > 30
    assert 0 < max(abs(value - logged[uptime_ms]) for uptime_ms, value in stored) < 0.301
    assert [order.state for order in set_over_air(field.path)] == ["confirmed"] * 2
    # A limit of 500 steps would now be 50 degrees, and every sample would go at once, as an alarm.
    assert mote.status()["counters"]["frames_sent"] < len(stored)


def test_a_new_sink_and_database_confirm_only_what_is_applied(start, tmp_path):
    field = start(2, {INTERVAL: 20}, keys=KEYS)
    network, scenario = field.network, field.network.plan.scenario
    confirmed(field, {INTERVAL: 30})
    reflash(network[0], Plan(load(scenario, {"field_id": "another"})))  # which erases its state
    reflash(network[0], network.plan)
    network[0].console.hear_only([])
    with Database(tmp_path / "second.db", "rwc") as database:
        field = Field(network, database)
        set_over_air(field.path, {INTERVAL: 5}, node=1)
        field.run(1)
        assert [(order.state, order.waiting) for order in set_over_air(field.path)] == [("sent", [1])]
        network[0].console.hear_only(None)
        confirmed(field)
        field.run(45)
    assert last_intervals_s(network[1]) == {5}


def test_the_latest_word_wins_whether_flashed_ordered_or_cleared(start, succeed):
    field = start(2, {INTERVAL: 2}, keys=KEYS)
    mote = field.network[1]
    confirmed(field, {INTERVAL: 3})
    field = flash_again(field, 1, {"sensors.temperature_c.decimals": 1})
    field.run(15)
    assert last_intervals_s(mote) == {3}
    assert overriding(mote.status(), firmware_for(field.network.plan, 1, KEY)) == {INTERVAL: 3}

    field = flash_again(field, 1, {INTERVAL: 1})
    field.run(15)
    assert last_intervals_s(mote) == {1}
    assert [(order.state, order.overruled) for order in set_over_air(field.path)] == [("overruled", [1])]

    confirmed(field, {INTERVAL: 3})
    field.run(10)
    assert last_intervals_s(mote) == {3}

    assert f"{INTERVAL} cleared" in succeed("set", field.path, "--clear", INTERVAL).out
    confirmed(field)
    mote.reboot()
    field.run(15)
    assert last_intervals_s(mote) == {1}
    assert set_over_air(field.path) == []


def test_a_mote_whose_own_order_is_cleared_is_back_under_the_order_for_all(start):
    field = start(3, {INTERVAL: 10})
    confirmed(field, {INTERVAL: 5})
    confirmed(field, {INTERVAL: 7}, node=1)
    confirmed(field, clear=INTERVAL, node=1)
    field.run(20)
    assert last_intervals_s(field.network[1]) == {5}
    assert [(order.value, order.confirmed) for order in set_over_air(field.path)] == [(5, [1, 2])]


@pytest.mark.parametrize(
    "settings",
    [
        {"aggregation.scheme": "none"},
        {"link.spreading_factor": 9},
    ],
)
def test_an_interval_that_the_duty_cycle_cannot_carry_is_refused(desks, settings):
    desk = desks(plan_of(VINEYARD | settings))
    with pytest.raises(InputError, match=r"airtime|duty"):
        set_over_air(desk.path, {INTERVAL: 10})
    assert [order.value for order in set_over_air(desk.path, {INTERVAL: 600})] == [600]


def test_a_refusal_names_an_interval_that_is_taken(desks):
    desk = desks(plan_of(VINEYARD | {"aggregation.scheme": "none"}))
    with pytest.raises(InputError, match="cannot carry") as refusal:
        set_over_air(desk.path, {INTERVAL: 20})
    fitting_s = float(re.search(r"interval_s of (\S+) or more", str(refusal.value))[1])
    assert [order.value for order in set_over_air(desk.path, {INTERVAL: fitting_s})] == [fitting_s]
    with pytest.raises(InputError, match="cannot carry"):
        set_over_air(desk.path, {INTERVAL: 0.8 * fitting_s})


def test_a_download_keeps_old_names_though_the_layouts_share_a_byte(start):
    old = Layout(("temperature_c", "humidity_pct"), (2, 2))
    assert Layout(("battery_v", "temperature_c"), (2, 3)).code == old.code
    field = start(2, {INTERVAL: 5}, keys=KEYS)
    mote = field.network[1]
    field.network[0].console.hear_only([])
    field.run(20)
    sensors = {
        "battery_v": {"driver": "battery"},
        "temperature_c": {"driver": "sht4x", "mean": 21, "decimals": 3},
    }
    field = flash_again(field, 1, {"sensors": sensors})
    field.network[0].console.hear_only(None)
    field.run(20)
    assert field.download(1).refused == 0
    query = "SELECT quantity, value FROM readings ORDER BY boot != ?, uptime_ms"
    stored = rows(field.path, query, mote.first_boot)
    plausible = {"temperature_c": (10, 30), "humidity_pct": (35, 75), "battery_v": (3, 4.3)}
    assert all(plausible[name][0] < value < plausible[name][1] for name, value in stored)
    assert {name for name, _ in itertools.islice(stored, 6)} == set(old.quantities)
    assert {name for name, _ in stored[-4:]} == set(sensors)
