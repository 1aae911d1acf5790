"""The letters that a node holds, and their sending. `post` says how they travel."""

import struct

from .frame import BadFrame, sender_of
from .frame.kinds import ALARM
from .port import NEVER
from .post import BUNDLE, ENVELOPE, ENVELOPE_BYTES, RECEIPT, WAY, WAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .frame.packet import Packet
    from .post import Post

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


class Postbag:
    def __init__(self, post: "Post") -> None:
        self._node = node = post.node
        self._ways = post.ways
        self._hop_us = node.mac.hop_us()
        self.letters: list[Letter] = []  # oldest first
        self._serial = 0
        self._is_sending = False  # whether the MAC has a bundle
        self._last_bundle, self._heard_at = b"", 0  # to tell a repeat by
        if not node.sleep:  # and then this is the node's only bag
            self._timer = node.timer(self._send_next)

    def is_idle(self) -> bool:
        return not (self.letters or self._is_sending)

    def found_way(self, now: int, mote: int) -> None:
        for letter in self.letters:
            if letter.mote == mote and letter.tries >= _TRIES:
                letter.tries = 0
        self._plan(now, 2)

    def receive(self, now: int, frame: bytes) -> bytes:
        """A bundle or a receipt for this node. Returns the letters in it, unless they are a repeat."""
        node = self._node
        kind, sender, _, serial = BUNDLE.unpack(frame)
        if kind == RECEIPT.kind:
            self.letters = [letter for letter in self.letters if letter.sent != (sender, serial)]
            return b""
        data = frame[BUNDLE.size :]
        _unpack(data)
        if node.duty_cycle_allows(now, RECEIPT.size, True):
            node.mac.send(now, RECEIPT.pack(node.id, sender, serial), to=sender, urgent=True)
        bundle = frame[: BUNDLE.size - 1] + data
        is_repeat = bundle == self._last_bundle and now <= self._heard_at + 256 * self._hop_us
        self._last_bundle, self._heard_at = bundle, now
        return b"" if is_repeat else data

    def enclose(self, neighbour: int, serial: int, room: int) -> bytes:
        """The letters for a neighbour. If its serial has changed, it has those that it was given last."""
        self.letters = [one for one in self.letters if one.sent[0] != neighbour or one.sent[1] == serial]
        return self._pack(neighbour, serial, room)

    def open(self, now: int, data: bytes) -> None:
        """Obey the letters that are for this node, and pass the others on."""
        node = self._node
        for letter in _unpack(data):
            if letter.mote == node.id:
                node.on_command(now, letter.command)
            elif letter.hops:
                self.keep(now, letter)

    def keep(self, now: int, letter: Letter) -> None:
        same = letter.mote, letter.command[0]
        self.letters = [one for one in self.letters if (one.mote, one.command[0]) != same]
        self.letters.append(letter)
        del self.letters[: -(_LETTERS_AT_SINK if self._node.is_sink else _LETTERS)]
        self._plan(now, 2)

    def seize_chance(self, now: int, frame: bytes) -> None:
        """In a field that sleeps, the sender of a frame just heard is listening."""
        if not self._is_sending and sender_of(frame) in self._awaited():
            self._send_bundle(now, sender_of(frame))

    def way_to(self, mote: int) -> "tuple[int, bool]":
        way = self._ways.get(mote % WAYS)
        if not way or way[0] << 8 | way[1] != mote:
            return -1, False
        _, neighbour, listens = struct.unpack(WAY, way)
        return neighbour, bool(listens)

    def _pack(self, neighbour: int, serial: int, room: int) -> bytes:
        data = b""
        for letter in self.letters:
            fits = len(data) + ENVELOPE_BYTES + len(letter.command) <= room
            if fits and letter.tries < _TRIES and self.way_to(letter.mote)[0] == neighbour:
                data += struct.pack(ENVELOPE, letter.mote, letter.hops - 1, len(letter.command))
                data += letter.command
                letter.sent = neighbour, serial
        return data

    def _plan(self, now: int, hops: int) -> None:
        """Send after a pause, in which the exchange that is under way can end."""
        if not (self._node.sleep or self._is_sending) and self._timer.due == NEVER and self._awaited():
            self._timer.start(now + self._node.rng.between(hops * self._hop_us, 4 * hops * self._hop_us))

    def _awaited(self) -> "list[int]":
        """The neighbours to send to."""
        ways = [self.way_to(letter.mote) for letter in self.letters if letter.tries < _TRIES]
        return [neighbour for neighbour, listens in ways if listens]

    def _send_next(self, now: int) -> None:
        for neighbour in self._awaited()[:1]:
            self._send_bundle(now, neighbour)

    def _send_bundle(self, now: int, neighbour: int) -> None:
        node = self._node
        # Letters may take from the duty cycle's reserve, but leave much of it, unless they confirm an alarm.
        spared = 1 if ALARM in [letter.command[0] for letter in self.letters] else 4
        if not (
            node.duty_cycle_allows(now, node.mtu()) or node.duty_cycle_allows(now, spared * node.mtu(), True)
        ):
            self._plan(now, 64)
            return
        self._serial = serial = self._serial + 1 & 255
        data = self._pack(neighbour, serial, node.mtu() - BUNDLE.size)
        for letter in self.letters:
            if letter.sent == (neighbour, serial) or (not data and self.way_to(letter.mote)[0] == neighbour):
                letter.tries += 1
                letter.spells += letter.tries == _TRIES
        self.letters = [letter for letter in self.letters if letter.spells < _SPELLS]
        self._is_sending = True
        node.mac.send(now, BUNDLE.pack(node.id, neighbour, serial) + data, None, self._sent, neighbour, True)

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        self._is_sending = False
        self._plan(now + self._node.mac.latency_us(RECEIPT.size), 3)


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
