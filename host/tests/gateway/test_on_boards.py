"""The gateway's parts against the real firmware, on virtual boards in lockstep."""

import itertools

import pytest
from common import LONG
from gateway.desk import START_S, rows
from gateway.lockstep import Field

from motefield.bench.bench import chain
from motefield.errors import InputError
from motefield.gateway.database import Database
from motefield.gateway.orders import set_over_air
from motefield.sink import rawlog

INTERVAL = "traffic.interval_s"
BATCHES = {"aggregation": {"scheme": "elmda-plus", "clusters": False, "batch": 4}}


pytestmark = pytest.mark.usefixtures("no_waiting")


@pytest.mark.parametrize(
    ("board", "seed"),
    [
        ("pico-xbee", 1),
        *(pytest.param(board, seed, marks=LONG) for board in ("pico-xbee", "pico-nm3") for seed in (2, 3, 4)),
    ],
)
def test_a_set_crosses_three_lossy_hops_and_reaches_a_mote_that_was_off(start, board, seed):
    settings = {INTERVAL: 120, "link.loss": 0.2, "routing.protocol": "eerfq-plus", "seed": seed}
    field = start(5, settings, board, links=[*chain(4), (2, 4)], switched=[3, 4])
    network = field.network
    field.run(240)
    network[4].power(False)
    assert set_over_air(field.path, {INTERVAL: 200})[0].state == "queued"
    field.until(lambda: set_over_air(field.path, {})[0].confirmed == [1, 2, 3], 60)
    assert set_over_air(field.path, {})[0].waiting == [4]
    network[4].power(True)
    field.until(lambda: set_over_air(field.path, {})[0].state == "confirmed", 60)
    network[3].reboot()
    field.run(800)
    for node in (1, 2, 3, 4):
        stamps = [sample.uptime_ms for sample in network[node].samples()[-3:]]
        assert [later - earlier for earlier, later in itertools.pairwise(stamps)] == [200_000] * 2


def test_health_and_true_times_come_over_the_air(start):
    field = start(3, {INTERVAL: 20, "routing.protocol": "eerfq-plus"}, links=chain(3))
    far = field.network[2]
    far.console.reboot()
    health = "SELECT next_hop, reset_cause FROM health WHERE node = 2"
    field.until(lambda: rows(field.path, health))
    cause = far.status()["reset_cause"]
    assert cause != "power_on"
    assert rows(field.path, health) == [(1, cause)]
    taken_s = [event[0] for event in field.network[1].events if event[1] == "sample"]
    stored_s = rows(field.path, "SELECT time_ms / 1000.0 - ? FROM samples WHERE node = 1", START_S)
    assert len(stored_s) >= 3
    assert [time_s for (time_s,) in stored_s] == pytest.approx(taken_s[: len(stored_s)], abs=0.5)


def test_a_download_fills_gaps_makes_values_exact_and_adds_no_duplicates(start):
    field = start(2, BATCHES | {INTERVAL: 10, "sensors.temperature_c.noise": 0.3}, switched=[1])
    mote = field.network[1]
    field.run(5)
    set_over_air(field.path, {"aggregation.tolerance.temperature_c": 1.5})
    field.until(lambda: len(rows(field.path, "SELECT * FROM readings WHERE status = 'confirmed'")) > 12)
    field.network[0].console.hear_only([])
    field.run(50)
    for _ in range(2):  # the first of these boots is never heard
        mote.reboot()
        field.run(35)
    over_air = len(rows(field.path, "SELECT * FROM samples"))

    merged = field.download(1)
    logged = mote.samples()
    query = "SELECT boot, uptime_ms, value, time IS NULL FROM readings WHERE quantity = 'temperature_c'"
    unheard = logged[0].boot + 1
    assert sorted(rows(field.path, query)) == [
        (sample.boot, sample.uptime_ms, sample.values[0] / 100, sample.boot == unheard) for sample in logged
    ]
    assert (merged.new, merged.improved + merged.known, merged.refused) == (
        len(logged) - over_air,
        over_air,
        0,
    )
    assert min(merged.improved, merged.uncertain) > 0
    again = field.download(1)
    assert (again.new, again.improved, again.known) == (0, 0, len(logged))


def test_what_a_full_sink_drops_is_counted_and_recovered(start, monkeypatch, caplog):
    monkeypatch.setattr(rawlog, "_LOG_SHARE", 0)
    monkeypatch.setattr(rawlog, "_LEAST_LOG_KB", 8)
    field = start(2, {INTERVAL: 1, "health.enabled": False})
    field.run(330)
    accepted = sum(event[1] == "emit" for event in field.network[0].events)
    ((stored, dropped),) = rows(field.path, "SELECT (SELECT count(*) FROM samples), sum(dropped) FROM nodes")
    assert dropped > 0
    assert dropped < accepted <= stored + dropped  # some are back already
    assert f"dropped its {dropped} oldest" in caplog.text
    field.until(lambda: rows(field.path, "SELECT gaps FROM recovery") == [(0,)], 10, 20)
    first_ms, last_ms, count = rows(
        field.path, "SELECT min(uptime_ms), max(uptime_ms), count(*) FROM samples"
    )[0]
    assert count == (last_ms - first_ms) // 1000 + 1 > accepted


def test_orders_are_numbered_after_those_that_the_field_has(start, tmp_path, succeed):
    field = start(3, {INTERVAL: 20})
    set_over_air(field.path, {INTERVAL: 30})
    field.until(lambda: set_over_air(field.path, {})[0].state == "confirmed")
    with Database(tmp_path / "second.db", "rwc") as database:
        field = Field(field.network, database)
        set_over_air(field.path, {INTERVAL: 40}, node=2)
        field.until(lambda: set_over_air(field.path, {})[0].state == "confirmed")
    printed = succeed("set", field.path, "--wait", "1")
    assert printed.out == f"{INTERVAL} = 40 for node 2\n  confirmed    2\n  waiting for  none\n"


@pytest.mark.parametrize(
    ("settings", "node", "message"),
    [
        ({"interval_s": 60}, None, "Did you mean traffic.interval_s"),
        ({INTERVAL: "1,5"}, None, "give a number"),
        ({INTERVAL: 0}, None, "greater than"),
        ({INTERVAL: float("nan")}, None, "finite"),
        ({INTERVAL: 60}, 0, "does not take"),
        ({INTERVAL: 60}, 99, "no such node"),
        ({INTERVAL: 60, "aggregation.tolerance.temperature_c": -1}, None, "greater than"),
        ({"aggregation.alarm_low.temperature_c": 31}, 1, "above alarm_high"),
    ],
)
def test_a_bad_setting_queues_nothing(desk, settings, node, message):
    set_over_air(desk.path, {"aggregation.alarm_high.temperature_c": 30.129})
    with pytest.raises(InputError, match=message):
        set_over_air(desk.path, settings, node=node)
    assert rows(desk.path, "SELECT key, value FROM orders") == [
        ("aggregation.alarm_high.temperature_c", 30.129)
    ]
