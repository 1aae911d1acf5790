import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from medium.scenes import FRAME, MS, S, events, line

from motefield.medium import ALARM, BATCH, IDLE, MISSED, RECEIVED, SENT, Medium, Station
from motefield.scenario.link import LinkSettings

YEAR_US = 365 * 86400 * 10**6


@given(st.integers(-(10**6), 10**6), st.integers(0, 20 * YEAR_US))
def test_an_alarm_rings_when_the_drifting_clock_first_shows_its_time(drift_ppb, at_us):
    medium = line(0)
    station = Station(medium, 0)
    events(medium, 7 * S)
    station.start_clock(drift_ppb)
    station.set_alarm(3, at_us)
    kind, at_ns, _, _, alarm, _ = medium.advance(2**62)
    assert (kind, alarm, medium.clocks[0], station.local_us()) == (ALARM, 3, at_us, at_us)
    assert at_ns == 7 * S - (-at_us * 10**12 // (10**9 + drift_ppb))


def test_alarms_ring_in_the_order_of_their_latest_setting():
    medium = line(0, 10)
    first, second = Station(medium, 0), Station(medium, 1)
    for station, alarm, at_us in (
        (first, 0, 5),
        (second, 40, 9),
        (first, 1, 9),
        (first, 0, 9),
        (first, 2, 1),
    ):
        station.set_alarm(alarm, at_us)
    first.set_alarm(2, -1)
    assert [(node, alarm) for _, _, node, _, alarm, _ in events(medium, S)] == [(1, 40), (0, 1), (0, 0)]


def test_a_power_cut_cancels_alarms():
    medium = line(0)
    Station(medium, 0).set_alarm(0, 5)
    medium.power(0, False)
    medium.power(0, True)
    assert events(medium, S) == []


@pytest.mark.parametrize(("at_us", "leaves_ms"), [(0, 3), (5000, 5)])
def test_a_send_waits_for_the_turnaround(at_us, leaves_ms):
    medium = line(0)
    Station(medium, 0, turnaround_ns=3 * MS).send(FRAME, at_us)
    assert medium.advance(S)[:2] == (SENT, (leaves_ms + 80) * MS)


def busy_radio(batches, explain):
    draw = random.Random(4)
    field = [(300 * draw.random(), 300 * draw.random(), 0) for _ in range(60)]
    medium = Medium(LinkSettings(kind="ieee802154", fading_db=2).channel(), field, explain=explain, loss=0.1)
    if batches:
        medium.use_batches()
    heard, missed, at_ns = [], [], 0
    for _ in range(2000):
        at_ns += math.ceil(draw.expovariate(1 / MS))
        medium.transmit(draw.randrange(60), at_ns, bytes(draw.randrange(10, 100)))
    while (event := medium.advance(9 * S))[0] != IDLE:
        kind, _, node, slot, a, _ = event
        if kind == BATCH:
            heard += [(slot, medium.receivers[n], medium.levels[n]) for n in range(a)]
        elif kind in (RECEIVED, MISSED):
            (heard if kind == RECEIVED else missed).append((slot, node, a))
    return sorted(heard), {miss[:2] for miss in missed}


def test_batches_hold_the_same_receptions():
    heard, missed = busy_radio(batches=False, explain=True)
    assert len(heard) > 5000 and len(missed) > 5000
    assert busy_radio(batches=True, explain=True) == (heard, missed)
    assert busy_radio(batches=True, explain=False) == (heard, set())
