"""The console's frames."""

import base64
import zlib

from hypothesis import given
from hypothesis import strategies as st

from motecore.console import STATUS, decode, encode

frames = st.tuples(st.integers(0, 255), st.integers(0, 0xFFFF), st.binary(max_size=300))


def test_a_frame_is_what_the_docs_say():
    content = b"\x01\x12\x34hi"
    checked = content + zlib.crc32(content).to_bytes(4, "big")
    assert encode(STATUS, 0x1234, b"hi") == b"~:" + base64.b64encode(checked).replace(b"C", b"-") + b"\r\n"


@given(frames, st.binary(max_size=40))
def test_a_frame_is_found_after_any_noise_and_no_single_wrong_bit_makes_a_ctrl_c(frame, noise):
    line = encode(*frame).removesuffix(b"\r\n")
    assert decode(noise + line) == frame
    assert all((byte ^ 3).bit_count() > 1 for byte in encode(*frame))


@given(frames, st.data())
def test_a_damaged_frame_is_never_taken_for_another(frame, data):
    line = bytearray(encode(*frame).removesuffix(b"\r\n"))
    at = data.draw(st.integers(0, len(line) - 1))
    assert decode(bytes(line[:at])) in (None, frame)
    line[at] ^= data.draw(st.integers(1, 255))
    assert decode(bytes(line)) in (None, frame)


@given(st.binary(max_size=60))
def test_noise_is_no_frame(noise):
    assert decode(noise) is None
    assert decode(b"~:" + noise) is None
