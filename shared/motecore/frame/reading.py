"""The body of a READING: one sample of each of the node's sensors.

A layout byte comes first: a hash of the sensors' names and steps, so that a host with another list
refuses the values instead of mislabelling them. Each value is a varint: 0 for a failed read, else
one more than the folded count of steps. Anything after the last value is padding.
"""

from . import varint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Values = Sequence[int | None]


def put_values(out: bytearray, values: "Values") -> None:
    for value in values:
        varint.put(out, 0 if value is None else varint.fold(value) + 1)


def take_values(data: bytes, at: int, count: int) -> "tuple[list[int | None], int]":
    values: list[int | None] = []
    for _ in range(count):
        code, at = varint.take(data, at)
        values.append(varint.unfold(code - 1) if code else None)
    return values, at
