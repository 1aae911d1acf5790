"""The host's end of the downlink: orders for a sink, and what comes back."""

from typing import NamedTuple

from motecore import downlink
from motecore.frame import BadFrame
from motecore.frame.packet import Packet

from ...errors import InputError
from ..sink import Decoder, Sink

LAST_VERSION = 0xFFFF


class Answer(NamedTuple):
    """A sink refuses an order that is no newer than its `version`, or that finds no room."""

    sink: int
    version: int
    taken: bool


class Confirmation(NamedTuple):
    """A mote has applied every order for it up to this version."""

    node: int
    version: int


def order(version: int, name: str, value: int, node: int | None = None) -> bytes:
    """The command that gives a sink an order for one mote, or for all. Give every sink the same.

    `name` is `interval_us`, or `tolerance`, `alarm_low` or `alarm_high` with `.QUANTITY`, whose `value`
    is in the quantity's steps. Version 0 changes nothing, and so only asks for the sink's version.
    """
    if not 0 <= version <= LAST_VERSION:
        raise InputError(f"a field takes {LAST_VERSION:,} orders. Flash its motes with the settings instead.")
    packed = downlink.pack(version, downlink.EVERYONE if node is None else node, name, value)
    if len(packed) > downlink.MOST_ORDER_BYTES or abs(value) >= 2**54:
        raise InputError(
            f"{name} = {value} is too long to send over the air. Flash the motes with it instead."
        )
    return bytes((downlink.ORDER,)) + packed


class Orders(Decoder):
    messages = (downlink.CONFIRMED,)
    emits = (downlink.ORDER,)

    def decode(self, now_us: int, sink_id: int, packet: Packet) -> tuple[Confirmation]:
        body = packet.message[packet.stamp()[2] :]
        if len(body) != 2:
            raise BadFrame("a confirmation of the wrong length")
        return (Confirmation(packet.origin(), int.from_bytes(body)),)

    def emitted(self, now_us: int, sink_id: int, data: bytes) -> tuple[Answer]:
        if len(data) != 4:
            raise BadFrame("an answer of the wrong length")
        return (Answer(sink_id, int.from_bytes(data[1:3]), bool(data[3])),)


def make(sink: Sink) -> Decoder:
    return Orders(sink)
