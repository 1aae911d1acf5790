"""Depth on the air: decimetres, modulo 2**16. Only differences are used, so any ocean fits."""


def depth_field(depth_mm: int) -> bytes:
    return ((depth_mm + 50) // 100 & 0xFFFF).to_bytes(2, "big")


def rise_dm(frame: bytes, at: int, depth_mm: int) -> int:
    """How far `depth_mm` is above the depth written at `frame[at]`."""
    return ((frame[at] << 8 | frame[at + 1]) - (depth_mm + 50) // 100 + 0x8000 & 0xFFFF) - 0x8000
