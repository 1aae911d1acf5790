"""The WHOI Micro-Modem, sending one 64-byte frame a packet at rate 1.

It reports every packet that it hears, whoever it is for. It gives no signal level and no carrier sense,
and this driver leaves it awake: its hibernation ends only by a timer or a pin.
"""

from binascii import hexlify, unhexlify

from motecore.port import CHANNEL_BUSY, SENT

from .base import FRAME, RANGED, SEND_DONE, ChipFault
from .serial import SerialDriver, open_uart

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import UART

    from .base import Clock, Driver, Job

_BAUD = 19_200
_SHARED_ADDRESS = 15  # of every node from 15 up; those cannot be pinged
_REPLY_US = 3_000_000  # the modem can be this slow, and loses a command that comes before its last answer
_PACKET_US = 8_000_000
_TRIES = 3
_LONGEST = 300  # sentence


class MicroModem(SerialDriver):
    sizes = (1, 64)

    def __init__(self, clock: "Clock", uart: "UART", node: int) -> None:
        super().__init__(clock, uart, _BAUD)
        self._address = min(node, _SHARED_ADDRESS)

    def lead_us(self, size: int) -> int:
        return self._line_us(120 + 2 * size)  # the five sentences that come before the sound

    def _tell(self, text: str, replies: "tuple[bytes, ...]", limit_us: int = _REPLY_US) -> "Job":
        sentence = ("$%s*%02X\r\n" % (text, _checksum(text.encode()))).encode()
        return self._exchange(sentence, limit_us, replies)

    def _insist(self, text: str, *replies: bytes) -> "Job":
        for _ in range(_TRIES):
            reply = yield from self._tell(text, replies)
            if reply:
                return reply
        raise ChipFault("the Micro-Modem does not answer: check its supply, its wires and 19200 baud")

    def _start(self) -> "Job":
        if self.restarts:
            yield from self._tell("CCMSC,%d,%d,0" % (self._address, self._address), (b"CAREV",))  # reboot
        # Received data in hex and not as text, statistics, and the end of each send.
        for setting in ("SRC,%d" % self._address, "RXD,1", "RXA,0", "CST,1", "TXF,1"):
            yield from self._insist("CCCFG," + setting, ("CACFG," + setting).encode())

    def _settle(self) -> "Job":
        return self._wait(0)

    def _check(self) -> "Job":
        if (yield from self._insist("CCCFQ,SRC", b"CACFG,SRC,")) != ("CACFG,SRC,%d" % self._address).encode():
            raise ChipFault("the Micro-Modem has lost its address")

    def _send(self, frame: bytes) -> "Job":
        route = "%d,%d" % (self._address, int(self._address == 0))  # to anyone but itself
        reply = yield from self._insist("CCCYC,0,%s,1,0,1" % route, b"CADRQ", b"CAERR")
        if reply.startswith(b"CADRQ"):
            data = "CCTXD,%s,0,%s" % (route, hexlify(frame).decode())
            reply = yield from self._tell(data, (b"CATXF", b"CAERR"), _PACKET_US)
            if not reply:
                raise ChipFault("the Micro-Modem did not finish sending")
        self._answer(SEND_DONE, SENT if reply.startswith(b"CATXF") else CHANNEL_BUSY)

    def _ping(self, node: int) -> "Job":
        trip_us = None
        if node < _SHARED_ADDRESS and node != self._address:
            answer = ("CAMPR,%d,%d," % (node, self._address)).encode()
            reply = yield from self._tell("CCMPC,%d,%d" % (self._address, node), (answer,), _PACKET_US)
            one_way_us = _fixed(reply[len(answer) :], 6) if reply else None
            trip_us = None if one_way_us is None else 2 * one_way_us
        self._answer(RANGED, node, trip_us)

    def _parse(self, data: bytes) -> int:
        end = data.find(b"\r\n")
        if data[0] != 0x24 or (end < 0 and len(data) > _LONGEST):
            return 1
        if end < 0:
            return 0
        text = data[1 : max(end - 3, 1)]
        if data[1 + len(text) : end].upper() != ("*%02X" % _checksum(text)).encode():
            self.bad_frames += text.startswith(b"CARXD")
            return 1
        fields = text.split(b",")
        if fields[0] == b"CARXD":
            try:
                frame = unhexlify(fields[-1])
            except ValueError:
                frame = b""
            if frame and self._listening:
                self._report(FRAME, frame, None, self._since_us())
        elif fields[0] == b"CACST" and len(fields) > 30:
            self.quality = _fixed(fields[22], 1)
        else:
            self._offer(text)
        return end + 2


def _checksum(text: bytes) -> int:
    total = 0
    for byte in text:
        total ^= byte
    return total


def _fixed(decimal: bytes, places: int) -> "int | None":
    """A decimal number times 10**places, without a float."""
    try:
        whole, _, fraction = decimal.decode().partition(".")
        return int(whole + (fraction + "0" * places)[:places]) if whole else None
    except ValueError:
        return None


def create(board: "dict[str, Any]", link: "dict[str, Any]", node: int, clock: "Clock") -> "Driver":
    return MicroModem(clock, open_uart(board["link"], _BAUD), node)
