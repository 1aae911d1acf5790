"""The ledger against the rule that it keeps, worked out for each reading from the whole history."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from motecore.frame.packet import Packet
from motefield.emulator.ledger import Ledger

READINGS = range(6)
RUNS = [(0, 2), (1, 3), (4, 4), (5, 5)]  # the first and last reading of each packet
runs = st.sampled_from(RUNS)
holdings = st.lists(runs, max_size=2)
events = st.one_of(
    st.tuples(st.sampled_from(["no_ack", "unheard"]), st.lists(runs, min_size=1, max_size=1)),
    st.tuples(st.just("arrived"), st.sampled_from(READINGS).map(lambda one: [(one, one)])),
    st.tuples(st.just("settled"), holdings),
)


def packet(run):
    return Packet(b"", None, bytes(run))


def fate(reading, history):
    cause, was_missing = None, False
    for event, about in history:
        concerned = any(first <= reading <= last for first, last in about)
        if event == "ended":
            return "queued" if concerned else cause or "unaccounted"
        if event == "settled":
            if cause and was_missing and not concerned:
                return cause
            was_missing = not concerned
        elif concerned and event == "arrived":
            return "delivered"
        elif concerned:
            cause, was_missing = event, False


@given(st.lists(events, max_size=14), holdings)
def test_a_reading_is_lost_by_its_last_drop_once_it_has_been_missing_twice(history, held):
    history = [*history, ("ended", held)]
    ledger = Ledger(lambda packet: [(1, 1, *packet.message)], window=100)
    for reading in READINGS:
        ledger.made((1, 1, reading), 0)
    for event, about in history:
        if event == "arrived":
            ledger.arrived((1, 1, about[0][0]), 1000)
        elif event in ("settled", "ended"):
            ledger.settle(map(packet, about), final=event == "ended")
        else:
            ledger.dropped(packet(about[0]), event)
    found = ledger.lost + Counter(delivered=ledger.delivered, queued=len(ledger.open))
    assert found == Counter(fate(reading, history) for reading in READINGS)
