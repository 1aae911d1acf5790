"""Nothing is lost, and nothing is stored twice."""

import sqlite3
import struct

import pytest
from gateway.desk import plan_of, rows
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from motecore.frame.kinds import OBSERVED
from motecore.frame.packet import stamped
from motecore.locate.wire import pack_fix
from motecore.mac.star import STEP_BYTES
from motefield.errors import InputError
from motefield.gateway.database import Database, StorageError
from motefield.gateway.recorder import Source
from motefield.gateway.service import run_gateway
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.sink import Reading

VALUES = "SELECT node, quantity, value, status FROM readings ORDER BY node, quantity"


def test_two_sinks_and_a_repeated_batch_store_a_reading_once(desks):
    first, second = (desks(plan_of({"field.sinks": 2}), node) for node in (0, 1))
    for desk in (first, second, first):
        desk.reading(2, 10, (-305, None))
        desk.poll()
    assert rows(first.path, VALUES) == [
        (2, "humidity_pct", None, "unknown"),
        (2, "temperature_c", -3.05, "measured"),
    ]
    assert [desk.collector.counts["duplicates"] for desk in (first, second)] == [1, 1]


def test_a_better_source_replaces_a_worse_one_and_never_the_reverse(desk):
    def after(source, value, status):
        with desk.recorder.recording():
            desk.recorder.reading(Reading(1, 1, 5, [value, value], [status] * 2), source)
        return rows(desk.path, "SELECT DISTINCT value, status FROM readings")

    assert after(Source.FORECAST, 100, "provisional") == [(1, "provisional")]
    assert after(Source.AIR, 200, "confirmed") == [(2, "confirmed")]
    assert after(Source.FORECAST, 100, "provisional") == [(2, "confirmed")]
    assert after(Source.LOG, 210, "measured") == [(2.1, "measured")]
    assert after(Source.AIR, 200, "confirmed") == [(2.1, "measured")]


def test_a_full_disk_acknowledges_nothing(desk):
    desk.database.execute("PRAGMA max_page_count = 1")  # so, no more than it has
    for second in range(300):
        desk.reading(1, second, age_s=300 - second)
    with pytest.raises(StorageError, match=r"field\.db: database or disk is full\. Free some space"):
        desk.poll()
    assert desk.queue
    assert len(desk.times_s(1)) + len(desk.queue) == 300
    desk.database.execute("PRAGMA max_page_count = 100000")
    desk.poll()
    assert desk.times_s(1) == pytest.approx(list(range(-300, 0)), abs=0.6)
    assert rows(desk.path, "PRAGMA integrity_check") == [("ok",)]


def test_what_a_full_sink_dropped_is_counted_once(desk, caplog):
    for desk.lost in (40, 40, 55, 3):  # the last is another board
        desk.start_gateway()
        desk.poll()
    assert rows(desk.path, "SELECT dropped FROM nodes WHERE node = 0") == [(58,)]
    assert "sink 0 was full, and it dropped its 15 oldest packets" in caplog.text


def test_a_mote_with_other_sensors_is_kept_until_the_scenario_fits(desk, caplog):
    other = plan_of({"sensors.humidity_pct.decimals": 1})
    desk.now_s = 50
    for _ in range(2):
        desk.reading(1, 10, (2000, 555), age_s=8, layout=other.by_id[1].layout)
        desk.poll()
    assert "flashed with other sensors" in caplog.text
    assert (desk.recorder.retry_refused(), rows(desk.path, VALUES)) == (0, [])
    desk.plan, desk.now_s = other, 5000
    desk.start_gateway()
    assert desk.recorder.retry_refused() == 1
    assert rows(desk.path, VALUES)[0] == (1, "humidity_pct", 55.5, "measured")
    assert desk.times_s(1) == pytest.approx([42], abs=0.1)
    assert rows(desk.path, "SELECT * FROM refused") == []


def test_positions_and_health(desks):
    desk = desks(plan_of({"locate.method": "posterior", "field.anchors": 3, "field.nodes": 6}))
    for _ in range(2):
        desk.deliver(4, stamped(14, 3, 9000) + struct.pack(">BHHB", 51, 2, 6, 17) + b"watchdog")
        desk.deliver(4, pack_fix(3, 9000, 0, 3, (125, -30, 40)))
        desk.poll()
    query = "SELECT next_hop, settings_version, backlog, reset_cause FROM health WHERE node = 4"
    assert rows(desk.path, query) == [(2, 6, 17, "watchdog")]
    assert rows(desk.path, "SELECT node, x_m, y_m, radius_m, anchors FROM positions") == [(4, 12.5, -3, 4, 3)]


def test_observations_are_stored_for_training(desks):
    desk = desks(Plan(load("factory", {"mac.protocol": "dpmca", "mac.observe": True})))
    desk.emit(struct.pack(">BHH", OBSERVED, 3, 900) + b"\xff" * STEP_BYTES + (5).to_bytes(STEP_BYTES))
    desk.poll()
    assert rows(desk.path, "SELECT * FROM observations") == [(3, 899, 256**STEP_BYTES - 1), (3, 900, 5)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([1, 2, 3, 13, 14]), st.integers(0, 2**55), st.binary(max_size=20))
def test_no_packet_blocks_those_behind_it(desk, kind, uptime_ms, body):
    code = bytes([desk.plan.by_id[1].layout.code])
    desk.deliver(1, stamped(kind, 1, 1000 * uptime_ms) + code + body)
    desk.emit(body)
    desk.poll()
    assert desk.queue == []


def test_other_files_are_left_as_they_are(tmp_path):
    text, other = tmp_path / "notes.txt", tmp_path / "other.db"
    text.write_text("my notes\n" * 100)
    sqlite3.connect(other).execute("CREATE TABLE mine (x)").connection.close()
    for path in (text, other):
        before = path.read_bytes()
        with pytest.raises(InputError, match="not a motefield database"):
            Database(path, "rwc")
        assert path.read_bytes() == before


def test_a_database_knows_its_field_by_id_and_not_by_name(desks):
    desk = desks(plan_of({"name": "site", "field_id": "site-01"}))
    with pytest.raises(InputError, match=r'holds the field "site-01", not "site-02".*field_id = "site-01"'):
        desk.database.register(plan_of({"name": "site", "field_id": "site-02"}))
    desk.database.register(plan_of({"name": "moved", "field_id": "site-01"}))
    assert rows(desk.path, "SELECT id, name FROM field") == [("site-01", "moved")]


def test_a_sink_that_is_swapped_for_another_fields_keeps_its_readings(desk):
    desk.field = "orchard"
    desk.reboot()
    desk.reading(2, 5)
    with pytest.raises(InputError, match='field "orchard", not "greenhouse"'):
        desk.poll()
    assert len(desk.queue) == 1 and not rows(desk.path, "SELECT * FROM samples")


def test_mistakes_are_named(desk, tmp_path):
    with pytest.raises(InputError, match='holds the field "greenhouse", not "orchard"'):
        desk.database.register(plan_of({"name": "orchard"}))
    desk.node = 2
    with pytest.raises(InputError, match="node 2, not a sink"):
        desk.start_gateway()
    with pytest.raises(InputError, match="no readings to store"):
        run_gateway("greenhouse", str(tmp_path / "tty"), desk.path, settings={"aggregation.scheme": "leach"})
    with pytest.raises(StorageError, match="folder exists"):
        Database(tmp_path / "nowhere" / "field.db", "rwc")
    desk.database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match=r"version 3.*Upgrade"):
        Database(desk.path)
