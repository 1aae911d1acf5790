"""Letters: small commands from a sink to one mote, sent back along the way that its packets came.

A letter is its mote u16, hops left u8, length u8, and a command for that mote's `Node.on_command`. The host
gives one to a sink as the command POST. Each hop is acknowledged, the whole way is not: a sender repeats a
letter until it sees the effect. A letter replaces a waiting one with the same mote and command code.

A neighbour that listens is sent its letters: at any time, or in a field that sleeps, just after it was heard.
In clusters it collects them: routing puts `enclose` in its answer, and gives what it finds in one to `open`.
"""

import struct

from .frame import BadFrame, Frame, sender_of
from .frame.kinds import ALARM, LETTERS, POST
from .layer import Wrapper
from .port import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .frame.packet import Packet
    from .layer import Receive, Settings
    from .node import Node

BUNDLE = Frame(LETTERS, "letters", "to:16 serial:8")  # then the letters
RECEIPT = Frame(LETTERS + 1, "letters receipt", "to:16 serial:8")

ENVELOPE = ">HBB"
ENVELOPE_BYTES = 4
MOST_HOPS = 255

_WAYS = 251  # a prime, so that ids in a pattern do not share places
_WAY = ">4sHB"  # a tuple would take twice the heap
_LETTERS = 24
_LETTERS_AT_SINK = 96
_TRIES = 4  # in a row. A letter then waits for its mote's next packet
_SPELLS = 3  # of such tries


class Letter:
    def __init__(self, mote: int, hops: int, command: bytes) -> None:
        self.mote = mote
        self.hops = hops
        self.command = command
        self.tries = self.spells = 0
        self.sent = (-1, 0)  # to which neighbour, and under which serial


class Post(Wrapper):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self._hop_us = node.mac.hop_us()
        # For each origin: its last packet's key, the neighbour that brought it, and whether that one listens.
        self._ways: dict[int, bytes] = {}
        self._letters: list[Letter] = []  # oldest first
        self._serial = 0
        self._is_sending = False  # whether the MAC has a bundle
        self._last_bundle, self._heard_at = b"", 0  # to tell a repeat by
        self._timer = node.timer(self._send_next)
        node.handle(BUNDLE.kind, BUNDLE.size, self._heard_bundle)
        node.handle(RECEIPT.kind, RECEIPT.size, self._heard_receipt)
        node.obey(POST, lambda now, command: self.open(now, command[1:]))

    def inbound(self, above: "Receive") -> "Receive":
        return super().inbound(above) if self.node.sleep else above

    def overheard(self, now: int, packet: "Packet", neighbour: int, listens: bool) -> None:
        """Of those heard sending a packet, the first is the nearest to its origin."""
        way = self._ways.get(packet.origin() % _WAYS)
        if not way or not way.startswith(packet.key):
            self.came(now, packet, neighbour, listens)

    def came(self, now: int, packet: "Packet", neighbour: int, listens: bool) -> None:
        """A neighbour has handed us a packet."""
        origin = packet.origin()
        self._ways[origin % _WAYS] = struct.pack(_WAY, packet.key, neighbour, listens)
        if self._letters:
            for letter in self._letters:
                if letter.mote == origin and letter.tries >= _TRIES:
                    letter.tries = 0
            self._plan(now, 2)

    def enclose(self, neighbour: int, serial: int, room: int) -> bytes:
        """The letters for a neighbour. If its serial has changed, it has those that it was given last."""
        if not self._letters:
            return b""
        self._letters = [one for one in self._letters if one.sent[0] != neighbour or one.sent[1] == serial]
        return self._pack(neighbour, serial, room)

    def open(self, now: int, data: bytes) -> None:
        """Obey the letters that are for this node, and pass the others on."""
        node = self.node
        for letter in _unpack(data):
            if letter.mote == node.id:
                node.on_command(now, letter.command)
            elif letter.hops:
                self.keep(now, letter)

    def keep(self, now: int, letter: Letter) -> None:
        same = letter.mote, letter.command[0]
        self._letters = [one for one in self._letters if (one.mote, one.command[0]) != same]
        self._letters.append(letter)
        del self._letters[: -(_LETTERS_AT_SINK if self.node.is_sink else _LETTERS)]
        self._plan(now, 2)

    def _on_frame(self, now: int, frame: bytes, level: "int | None") -> None:
        self._pass_up(now, frame, level)
        if self._letters and not self._is_sending and sender_of(frame) in self._awaited():
            self._send_bundle(now, sender_of(frame))

    def way_to(self, mote: int) -> "tuple[int, bool]":
        way = self._ways.get(mote % _WAYS)
        if not way or way[0] << 8 | way[1] != mote:
            return -1, False
        _, neighbour, listens = struct.unpack(_WAY, way)
        return neighbour, bool(listens)

    def _pack(self, neighbour: int, serial: int, room: int) -> bytes:
        data = b""
        for letter in self._letters:
            fits = len(data) + ENVELOPE_BYTES + len(letter.command) <= room
            if fits and letter.tries < _TRIES and self.way_to(letter.mote)[0] == neighbour:
                data += struct.pack(ENVELOPE, letter.mote, letter.hops - 1, len(letter.command))
                data += letter.command
                letter.sent = neighbour, serial
        return data

    def _plan(self, now: int, hops: int) -> None:
        """Send after a pause, in which the exchange that is under way can end."""
        if self._timer.due == NEVER and not (self._is_sending or self.node.sleep) and self._awaited():
            self._timer.start(now + self.node.rng.between(hops * self._hop_us, 4 * hops * self._hop_us))

    def _awaited(self) -> "list[int]":
        """The neighbours to send to."""
        ways = [self.way_to(letter.mote) for letter in self._letters if letter.tries < _TRIES]
        return [neighbour for neighbour, listens in ways if listens]

    def _send_next(self, now: int) -> None:
        for neighbour in self._awaited()[:1]:
            self._send_bundle(now, neighbour)

    def _send_bundle(self, now: int, neighbour: int) -> None:
        node = self.node
        # Letters may take from the duty cycle's reserve, but leave much of it, unless they confirm an alarm.
        spared = 1 if ALARM in [letter.command[0] for letter in self._letters] else 4
        if not (
            node.duty_cycle_allows(now, node.mtu()) or node.duty_cycle_allows(now, spared * node.mtu(), True)
        ):
            self._plan(now, 64)
            return
        self._serial = serial = self._serial + 1 & 255
        data = self._pack(neighbour, serial, node.mtu() - BUNDLE.size)
        for letter in self._letters:
            if letter.sent == (neighbour, serial) or (not data and self.way_to(letter.mote)[0] == neighbour):
                letter.tries += 1
                letter.spells += letter.tries == _TRIES
        self._letters = [letter for letter in self._letters if letter.spells < _SPELLS]
        self._is_sending = True
        node.mac.send(now, BUNDLE.pack(node.id, neighbour, serial) + data, None, self._sent, neighbour, True)

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        self._is_sending = False
        self._plan(now + self.node.mac.latency_us(RECEIPT.size), 3)

    def _heard_bundle(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        _, sender, to, serial = BUNDLE.unpack(frame)
        if to == node.id:
            _unpack(frame[BUNDLE.size :])
            if node.duty_cycle_allows(now, RECEIPT.size, True):
                node.mac.send(now, RECEIPT.pack(node.id, sender, serial), to=sender, urgent=True)
            bundle = frame[: BUNDLE.size - 1] + frame[BUNDLE.size :]
            if bundle != self._last_bundle or now > self._heard_at + 256 * self._hop_us:
                self.open(now, frame[BUNDLE.size :])
            self._last_bundle, self._heard_at = bundle, now

    def _heard_receipt(self, now: int, frame: bytes, level: "int | None") -> None:
        _, sender, to, serial = RECEIPT.unpack(frame)
        if to == self.node.id:
            self._letters = [letter for letter in self._letters if letter.sent != (sender, serial)]


def _unpack(data: bytes) -> "list[Letter]":
    letters = []
    while data:
        end = ENVELOPE_BYTES + data[ENVELOPE_BYTES - 1] if len(data) > ENVELOPE_BYTES else 0
        if not ENVELOPE_BYTES < end <= len(data):
            raise BadFrame("short letter")
        mote, hops, _ = struct.unpack_from(ENVELOPE, data)
        letters.append(Letter(mote, hops, data[ENVELOPE_BYTES:end]))
        data = data[end:]
    return letters
