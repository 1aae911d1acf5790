"""The security slot. docs/security.md says what it does and does not protect.

    kind u8, sender u16, epoch u32, counter u24     in the clear; together they are the nonce
    the rest of the frame, then a 4-byte tag        AES-CCM

The platform stores a random epoch, with a counter of zero, as "nonce" before the first boot.
"""

from ..frame import HEADER_BYTES, kind_of
from ..frame.kinds import STRANGERS
from ..layer import Wrapper
from ..memo import remembered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..node import Node
    from .ccm import Ccm

    Opened = tuple[bytes, int, bytes]

    class SecuritySettings(TypedDict):
        key: str  # in hexadecimal


NONCE_FIELDS = "epoch:32 counter:24"  # after the header
OVERHEAD = 11
_NONCE_END = 10
_KEY = STRANGERS + 1  # a frame for one who lacks our key. It holds only a ticket, which is sealed already
_KEY_BYTES = 33
_SOURCE = 6  # bytes: a sender and its epoch
_BLOCK = 1024  # counters reserved by one write to flash
_TRACKED = 48  # senders whose counters are remembered
_SWEEP_US = 1_800_000_000  # a sender that is silent for two of these gives up its place in a full table


class LinkSecurity(Wrapper):
    overhead = OVERHEAD

    def __init__(self, node: "Node", settings: "SecuritySettings") -> None:
        super().__init__(node, settings)
        self._ccm = node.port.cipher(bytes.fromhex(settings["key"]))
        self._next = self._reserved = 0  # epoch and counter as one number
        self._supply = self  # whose `_unused` it draws blocks from
        self._sources = b""  # those tracked, end to end: a dict of them takes three times the heap
        self._marks: list[int] = []  # for each, twice its counter, plus 1 if lately heard
        self._sweep_at = 0
        self.heard_us = 0  # when it last heard a frame that was authentic and fresh
        self._own_id = node.id.to_bytes(2, "big")

    def start(self, now: int) -> None:
        self._unused = int.from_bytes(self.node.stored["nonce"], "big")

    def use(self, key: bytes) -> None:
        """The counter runs on, so no nonce repeats even if a key does."""
        self._ccm = self.node.port.cipher(key)

    def _transmit(self, frame: bytes, at_us: int) -> None:
        if kind_of(frame) == _KEY:
            self._send(frame[:_KEY_BYTES], at_us)
            return
        if self._next == self._reserved:
            supply = self._supply
            self._next = supply._unused
            supply._unused = self._reserved = self._next + _BLOCK
            supply.node.port.store("nonce", _field(self._reserved))
        nonce = frame[:HEADER_BYTES] + _field(self._next)
        self._next += 1
        self._send(nonce + self._ccm.seal(nonce, frame[HEADER_BYTES:]), at_us)

    def _on_frame(self, now: int, frame: bytes, level: "int | None") -> None:
        opened = opened_by(self._ccm, frame) or self._open_otherwise(now, frame)
        if not opened:
            return
        source, mark, plain = opened
        at = self._sources.find(source)
        while at > 0 and at % _SOURCE:
            at = self._sources.find(source, at + 1)
        if at >= 0 and mark > self._marks[at // _SOURCE] | 1:
            self._marks[at // _SOURCE] = mark
        elif at >= 0 or source.startswith(self._own_id):
            self.node.count("replayed_frames")
            return
        elif len(self._marks) < _TRACKED or (now >= self._sweep_at and self._make_room(now)):
            self._sources += source
            self._marks.append(mark)
        self.heard_us = now
        self._pass_up(now, plain, level)

    def _open_otherwise(self, now: int, frame: bytes) -> "Opened | None":
        node = self.node
        opened = node.keys.open(now, frame) if node.keys else None
        if not opened:
            node.count("forged_frames")
            for layer in node.layers if len(frame) >= HEADER_BYTES + OVERHEAD else ():
                layer.on_stranger(now, frame)
        return opened

    def _make_room(self, now: int) -> bool:
        """Only silence frees a place, so a burst of replays cannot push a live neighbour out."""
        self._sweep_at = now + _SWEEP_US
        sources, marks = self._sources, self._marks
        self._sources, self._marks = b"", []
        for mark in marks:
            if mark & 1:
                self._sources += sources[:_SOURCE]
                self._marks.append(mark - 1)
            sources = sources[_SOURCE:]
        return len(self._marks) < _TRACKED


@remembered
def opened_by(ccm: "Ccm", frame: bytes) -> "Opened | None":
    """An authentic frame's source, its counter as a mark, and the frame as its sender's layers made it."""
    plain = ccm.open(frame[:_NONCE_END], frame[_NONCE_END:])
    if plain is None:
        return None
    return frame[1:7], frame[7] << 17 | frame[8] << 9 | frame[9] << 1 | 1, frame[:HEADER_BYTES] + plain


def _field(number: int) -> bytes:
    return (number & 0xFFFFFFFFFFFFFF).to_bytes(7, "big")
