"""Recovery and alarms from the real firmware to the database, on virtual boards in lockstep."""

import random
import sqlite3
import sys
from contextlib import closing

import pytest
from gateway.desk import START_S, rows
from gateway.lockstep import Field

from motefield.bench.bench import chain
from motefield.gateway.database import Database
from motefield.gateway.orders import set_over_air
from motefield.gateway.progress import StoredProgress

ROUTED = {"traffic.interval_s": 20, "routing.protocol": "eerfq-plus", "health.enabled": False}


def logs(field, nodes):
    return {
        (node, sample.boot, sample.uptime_ms, sensor): steps
        for node in nodes
        for sample in field.network[node].samples()
        for sensor, steps in enumerate(sample.values)
    }


def stored(field):
    query = (
        "SELECT node, boot, uptime_ms, sensor, value, decimals FROM samples JOIN measurements ON sample = id"
    )
    return {tuple(row[:4]): round(row[4] * 10 ** row[5]) for row in rows(field.path, query)}


def assert_logs_arrive(field, nodes):
    logged = logs(field, nodes)
    field.until(lambda: logged.keys() <= stored(field).keys(), 60, 60)
    assert logged.items() <= stored(field).items() <= logs(field, nodes).items()
    assert not rows(field.path, "SELECT * FROM gone")


def test_readings_stored_before_recovery_are_not_asked_for_again(desk):
    for slot in (0, 1, 2, 5, 6):
        desk.reading(1, 10 + 300 * slot)
    desk.poll()
    progress = StoredProgress(desk.database, {1: 300})[1]
    progress.present = 1
    assert progress.gaps() == [(1, 0, 9_999), (1, 610_001, 1_509_999)]


@pytest.mark.validate
def test_a_database_restored_from_a_backup_is_made_whole(start):
    field = start(2, ROUTED)
    field.run(60)
    with closing(sqlite3.connect(":memory:")) as backup:
        field.recorder.database.connection.backup(backup)
        field.run(100)
        field.network[1].reboot()
        field.run(100)
        backup.backup(field.recorder.database.connection)
    assert_logs_arrive(Field(field.network, field.recorder.database), [1])


@pytest.mark.validate
def test_a_neighbours_clock_dates_a_boot_that_never_met_the_sink(start):
    field = start(3, ROUTED, links=chain(3), switched=[0, 2])
    network = field.network
    field.run(60)
    network[0].power(False)
    network[2].reboot()
    began_s = network.now_s
    network.run(500)
    boot, ended_s = network[2].status()["boot"], network.now_s
    network[2].power(False)
    network[1].reboot()  # it forgets the packets that it held, and their ages
    network.run(200)
    for node in (0, 2):
        network[node].power(True)
    network[0].console.hear_only([1])
    field = Field(network, field.recorder.database)
    assert_logs_arrive(field, [1, 2])
    taken_s = [at_s for at_s, name, *_ in network[2].events if name == "sample" and began_s < at_s < ended_s]
    query = "SELECT time_ms / 1000.0 - ? FROM samples WHERE node = 2 AND boot = ? ORDER BY uptime_ms"
    dated_s = [time_s for (time_s,) in rows(field.path, query, START_S, boot)]
    assert len(taken_s) > 20
    assert dated_s[-len(taken_s) :] == pytest.approx(taken_s, abs=0.5)


def test_an_ordered_limit_raises_an_alarm_between_samples_and_its_withdrawal_clears_it(start, no_waiting):
    key = "aggregation.alarm_high.temperature_c"
    field = start(2, ROUTED | {"traffic.interval_s": 600, "aggregation.watch_s": 10, "power.sleep": False})
    field.run(1)
    set_over_air(field.path, {key: -30})
    field.until(lambda: rows(field.path, "SELECT * FROM alarms"), 10, 5)
    assert rows(field.path, "SELECT node, quantity, state FROM active_alarms") == [
        (1, "temperature_c", "high")
    ]
    set_over_air(field.path, clear=key)
    field.until(lambda: not rows(field.path, "SELECT * FROM active_alarms"), 10, 8)
    assert rows(field.path, "SELECT state FROM alarms ORDER BY time_ms") == [("high",), ("clear",)]
    assert len(field.network[1].samples()) <= 1


class Killed(BaseException):
    pass


def kill_in_a_poll(field, calls):
    """The gateway's process ends after so many of its own calls, and what it had not committed is lost."""

    def count(frame, event, _):
        nonlocal calls
        if event in ("call", "c_call") and frame.f_globals["__name__"].startswith("motefield.gateway"):
            calls -= 1
            if calls < 0:
                raise Killed

    with pytest.raises(Killed):
        while True:
            sys.setprofile(count)  # an exception takes it off, even one that a closing generator swallows
            field.collector.poll()
    field.recorder.database.connection.close()


@pytest.mark.validate
@pytest.mark.long
@pytest.mark.parametrize("seed", [7])
@pytest.mark.parametrize(
    ("board", "settings"),
    [
        ("pico-xbee", ROUTED),
        ("pico-xbee", ROUTED | {"aggregation.batch": 4}),
        ("pico-nm3", ROUTED | {"traffic.interval_s": 60}),
    ],
)
def test_power_cuts_and_a_killed_gateway_leave_the_database_equal_to_the_logs(start, board, settings, seed):
    field = start(4, settings, board, links=chain(4), switched=range(4))
    network, chance = field.network, random.Random(seed)
    interval_s = settings["traffic.interval_s"]
    for _ in range(10):
        field.run(chance.uniform(1, 6) * interval_s)
        for _ in range(4):
            network.run(interval_s)
            kill_in_a_poll(field, chance.randrange(300))
            field = Field(network, Database(field.path))
        victims = chance.sample(range(4), chance.choice([1, 2, 3]))
        for node in victims:
            network[node].power(False)
            network.run(chance.uniform(0.1, 4) * interval_s)
        for node in victims:
            network[node].power(True)
            network[node].console.hear_only([peer for peer in (node - 1, node + 1) if 0 <= peer < 4])
        field.collector.attach(network[0].console)
    assert_logs_arrive(field, [1, 2, 3])
    field.recorder.database.connection.close()
    print(board, len(stored(field)), "values")
