from collections import Counter

import pytest
from fake_port import FakePort
from hypothesis import given
from hypothesis import strategies as st

from motecore.frame import BadFrame, is_newer, varint
from motecore.frame.packet import Packet, stamped, unpack
from motecore.frame.reading import put_values, take_values
from motecore.rng import Rng

MESSAGE = bytes([1, 0, 1, 5])


def test_a_reading_is_laid_out_as_documented():
    """Version 1 of the frame format. Motes in the field send these bytes."""
    mote = FakePort(
        0x0102, aggregation={"code": "ab", "code_bytes": 1}, app={"interval_us": 10**6, "first_us": 300_000}
    )
    mote.run(400_000)
    assert mote.sent == [(300_000, bytes.fromhex("40 0102  0102 1001 0000  01 0001 ac02  ab 0f"))]


@pytest.mark.parametrize(("value", "data"), [(0, "00"), (127, "7f"), (150, "9601"), (2**32, "8080808010")])
def test_varints_are_leb128(value, data):
    out = bytearray()
    varint.put(out, value)
    assert out.hex() == data
    assert varint.take(bytes(out), 0) == (value, len(out))


@pytest.mark.parametrize("data", [b"", b"\x80", b"\xff" * 20])
def test_an_unfinished_varint_is_a_bad_frame(data):
    with pytest.raises(BadFrame):
        varint.take(data, 0)


@given(st.lists(st.none() | st.integers(-(2**40), 2**40), max_size=8))
def test_values_come_back(values):
    out = bytearray()
    put_values(out, values)
    assert take_values(bytes(out), 0, len(values)) == (values, len(out))


@given(st.integers(0, 49 * 86400 * 10**6))
def test_an_age_is_kept_to_its_stated_precision(age_us):
    packet = unpack(0, Packet(b"abcd", 5, MESSAGE).pack(5 + age_us), 0)
    assert abs(-packet.born_us - age_us) <= max(2**14, age_us / 2000)


@pytest.mark.parametrize("born_us", [None, -60 * 86400 * 10**6])
def test_a_lost_or_too_great_age_is_unknown(born_us):
    assert unpack(0, Packet(b"abcd", born_us, MESSAGE).pack(0), 0).born_us is None


def test_counters_compare_across_their_wrap():
    assert is_newer(0, 65535)
    assert not is_newer(65535, 0)
    assert not is_newer(9, 9)


@pytest.mark.parametrize("frame", [b"", b"\x40", b"\x80" + bytes(20), b"\x40" + bytes(5)])
def test_a_bad_frame_is_counted_and_dropped(frame):
    sink = FakePort(0, "sink")
    sink.node.on_frame(0, frame, None)
    assert (sink.node.counters, sink.emitted) == ({"bad_frames": 1}, [])


def test_draws_are_even_and_differ_between_neighbouring_seeds():
    rng = Rng(1)
    counts = Counter(rng.below(10) for _ in range(20_000))
    assert sum((counts[digit] - 2000) ** 2 / 2000 for digit in range(10)) < 27.9  # chi-square, p = 0.001
    assert len({Rng(seed).below(32768) for seed in range(100)}) >= 98


def test_a_message_that_is_still_being_built_gives_its_stamp():
    assert Packet(b"abcd", 0, stamped(1, 7, 5_000_000)).stamp() == (7, 5000, 5)
