"""A host whose clock is wrong, and boots that no clock saw."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from gateway.desk import DAY_S, START_S, plan_of, rows

from motefield.gateway.export import export

HOURS_3 = 3 * 3600


def hear(desk, *times_s, booted_s=0, boot=1, ppm=0):
    """Each reading's first value is its true time in minutes."""
    for desk.now_s in times_s:
        desk.reading(1, (desk.now_s - booted_s) * (1 + ppm / 1e6), (desk.now_s // 60, 0), boot=boot)
        desk.poll()


def restart(desk, at_s, wrong_s=0, synchronised=False):
    desk.now_s, desk.wrong_s, desk.synchronised = at_s, wrong_s, synchronised
    desk.start_gateway()


def stamps(desk):
    """In seconds from the true time: the stored time, its error, and the bounds."""
    query = (
        "SELECT time_ms / 1e3 - true_s, time_error_ms / 1e3, earliest_ms / 1e3 - true_s, "
        "latest_ms / 1e3 - true_s "
        "FROM (SELECT *, ? + 6000 * value AS true_s FROM readings WHERE quantity = 'temperature_c') "
        "ORDER BY true_s"
    )
    return rows(desk.path, query, START_S)


def assert_right(found, count):
    assert len(found) == count
    for miss_s, error_s, *bounds in found:
        assert abs(miss_s) <= error_s < 3
        assert bounds == [None, None]


def assert_in_dispute(found, count, width_s=HOURS_3):
    assert len(found) == count
    for miss_s, error_s, earliest_s, latest_s in found:
        assert abs(miss_s) < 1
        assert earliest_s <= 0 <= latest_s
        assert (error_s, latest_s - earliest_s) == pytest.approx((width_s, width_s), abs=5)


def assert_mended(desk, count):
    (assert_right if desk.synchronised else assert_in_dispute)(stamps(desk), count)


@pytest.mark.parametrize("synchronised", [True, False])
@pytest.mark.parametrize("wrong_s", [-HOURS_3, HOURS_3])
@pytest.mark.parametrize("mote_reboots", [False, True])
def test_the_clock_is_put_right_while_the_sink_is_replugged(desk, wrong_s, synchronised, mote_reboots):
    restart(desk, 0, wrong_s)
    hear(desk, 60, 120)
    desk.now_s, desk.wrong_s, desk.synchronised = 150, 0, synchronised
    desk.reboot()
    hear(desk, 180, booted_s=150 * mote_reboots, boot=1 + mote_reboots)
    assert_mended(desk, 3)


@pytest.mark.parametrize(("wrong_s", "synchronised"), [(-HOURS_3, True), (HOURS_3, True), (-HOURS_3, False)])
@pytest.mark.parametrize("sink_reboots", [False, True])
def test_a_whole_run_is_wrong_and_the_next_is_right(desk, wrong_s, synchronised, sink_reboots):
    restart(desk, 0, wrong_s)
    hear(desk, 60, 120)
    if sink_reboots:
        desk.reboot()
    restart(desk, 600, 0, synchronised)
    hear(desk, 660)
    assert_mended(desk, 3)


@pytest.mark.parametrize("synchronised", [True, False])
@pytest.mark.parametrize("wrong_s", [-HOURS_3, HOURS_3])
def test_one_wrong_step_and_a_restart_with_the_right_clock(desk, wrong_s, synchronised):
    hear(desk, 60, 120)
    desk.wrong_s = wrong_s
    hear(desk, 180)
    restart(desk, 600, 0, synchronised)
    hear(desk, 660)
    assert_mended(desk, 4)


@pytest.mark.parametrize("synchronised", [True, False])
def test_a_host_that_lost_time_in_a_power_cut_is_corrected_by_the_motes(desk, synchronised):
    desk.synchronised = synchronised
    hear(desk, 60, 120)
    desk.now_s = HOURS_3 + 180
    desk.reboot()
    restart(desk, desk.now_s, -HOURS_3)
    hear(desk, HOURS_3 + 240)
    (assert_right if synchronised else assert_in_dispute)(stamps(desk), 3)


def test_a_dispute_ends_when_the_clock_is_known_to_be_right_and_a_broker_is_told(desk):
    restart(desk, 0, HOURS_3)
    hear(desk, 60)
    restart(desk, 120)
    hear(desk, 180)
    assert all(abs(miss_s) <= error_s and early <= 0 <= late for miss_s, error_s, early, late in stamps(desk))
    ((published,),) = rows(desk.path, "SELECT max(revision) FROM samples")
    desk.synchronised = True
    desk.poll()
    assert_right(stamps(desk), 2)
    assert rows(desk.path, "SELECT count(*) FROM samples WHERE revision > ?", published) == [(2,)]


def test_a_clock_that_only_claims_to_be_synchronised_gives_way_within_a_day(desk):
    restart(desk, 0, -HOURS_3, synchronised=True)
    hear(desk, 60)
    restart(desk, 120, synchronised=True)
    hear(desk, 180)
    assert_in_dispute(stamps(desk), 2)
    hear(desk, DAY_S + 180)
    assert_right(stamps(desk), 3)


def test_a_host_that_was_frozen_with_both_its_clocks(desk):
    desk.synchronised = True
    hear(desk, 60)
    desk.slept_s, desk.wrong_s, desk.synchronised = HOURS_3, -HOURS_3, False
    hear(desk, HOURS_3 + 120)
    assert_right(stamps(desk), 2)


def test_a_clock_that_went_back_over_a_power_cut_of_the_whole_site(desk):
    desk.synchronised = True
    hear(desk, 60, 120)
    desk.now_s = 600
    desk.reboot()
    restart(desk, 600, -HOURS_3)
    hear(desk, 660, booted_s=600, boot=2)
    assert_right(stamps(desk)[:2], 2)
    assert stamps(desk)[2] == (None, None, pytest.approx(-481, abs=1), None)  # the cut may have been brief
    desk.wrong_s, desk.synchronised = 0, True
    desk.poll()
    assert_right(stamps(desk), 3)


@pytest.mark.parametrize("first_boot", [1, 65534, 65535])
def test_the_boots_around_two_power_cuts_confine_the_readings_between(desk, first_boot):
    hear(desk, 540, boot=first_boot)
    desk.now_s = 600
    desk.reboot()
    for desk.now_s in (720, 1800):
        desk.reading(1, desk.now_s - 600, (desk.now_s // 60, 0), boot=(first_boot + 1) % 65536)
    desk.now_s = 2100
    desk.reboot()
    restart(desk, 2400)
    desk.poll()
    assert stamps(desk)[1:] == [(None, None, pytest.approx(-60, abs=1), pytest.approx(600, abs=1))] * 2
    hear(desk, 2460, booted_s=2100, boot=(first_boot + 2) % 65536)
    assert stamps(desk)[1:3] == [(None, None, pytest.approx(-60, abs=1), pytest.approx(300, abs=1))] * 2

    table, lines = io.StringIO(), io.StringIO()
    assert export(desk.path, table).uncertain == export(desk.path, lines, form="jsonl").uncertain == 2
    for row in (
        next(csv.DictReader(io.StringIO(table.getvalue()))),
        json.loads(lines.getvalue().splitlines()[0]),
    ):
        assert not row["time"]
        assert "2027-01-15T08:10:59" < row["time_earliest"] < "2027-01-15T08:11:00.001"
        assert "2027-01-15T08:17:00" < row["time_latest"] < "2027-01-15T08:17:01"


def test_the_boots_of_another_board_confine_nothing(desk):
    hear(desk, 60, boot=500)
    desk.now_s = 300
    desk.reading(1, 5, (2, 0), age_s=None, boot=40_000)
    desk.poll()
    assert stamps(desk)[1] == (None, None, None, pytest.approx(180, abs=1))  # when it was stored


@pytest.mark.parametrize("ppm", [3300, -3300])
def test_a_sleeping_esp32_has_the_error_of_its_board(desks, ppm):
    desk = desks(plan_of({"board": "heltec-v3", "link": None, "aggregation": None}))
    hear(desk, 60, ppm=ppm)
    desk.now_s = 20 * DAY_S
    desk.reading(1, 10 * DAY_S * (1 + ppm / 1e6), (14_400, 0), age_s=None)
    desk.poll()
    miss_s, error_s, *_ = stamps(desk)[1]
    assert 2800 < abs(miss_s) <= error_s < 4400
    hear(desk, 20 * DAY_S + 60, ppm=ppm)
    assert abs(stamps(desk)[1][0]) < 1


def test_wrong_times_that_version_1_stored_are_mended(desks, tmp_path):
    """Its first run was three hours slow, as the mote's uptime in the second shows."""
    with closing(sqlite3.connect(tmp_path / "field.db")) as old:
        old.executescript(Path(__file__).with_name("database-1.sql").read_text("utf-8"))
        old.execute("INSERT INTO ties VALUES (1, 1, 100000, ?, 62, 2)", (1000 * (START_S + HOURS_3 + 160),))
        old.execute("DELETE FROM orders")
        old.commit()
    desk = desks()
    query = "SELECT time_ms / 1000 - ?, time_uncertain FROM readings WHERE node = 1 LIMIT 1"
    assert rows(desk.path, query, START_S) == [(HOURS_3 + 100, 1)]
    desk.synchronised = True
    hear(desk, HOURS_3 + 300, booted_s=HOURS_3 + 60)
    assert rows(desk.path, query, START_S) == [(HOURS_3 + 100, 0)]


def test_a_board_that_keeps_gaining_is_not_taken_for_a_host_that_keeps_halting(desk, caplog):
    desk.ppm = 99e6  # a hundred times as fast
    for poll in range(1, 200):
        desk.now_s = poll / 4
        desk.poll()
    assert rows(desk.path, "SELECT count(*) FROM runs") == [(3,)]  # the first two gains could be halts
    assert caplog.text.count("runs far faster") == 1
    assert "has been wrong" not in caplog.text
