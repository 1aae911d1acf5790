"""Fetching a package from the next hop a page at a time, and serving it to those behind.

A mote only ever answers, so this works wherever its neighbours sleep. One that is asked for pages that it
lacks fetches them in turn, and anyone who needs a chunk that it overhears keeps it.

A sink's neighbours wake in turn, and its duty cycle could not serve each apart. Once out of airtime, it
sends an empty chunk, whose index is the time to its next session in 65,536ths of a step. All listen then.

The stored value `package` is the package's name, the bytes held u24, and the hash of the next page.
"""

from hashlib import sha256

from ..frame import BROADCAST, BadFrame
from ..port import NEVER
from .wire import CHUNK, HASH_BYTES, PACKAGE_BYTES, WANT, chunks_a_page

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from .layer import Update

LARGEST_BYTES = 256 * 1024
LEAST_CHUNK_BYTES = 8
_LEAST_HOP_US = 150_000  # a board needs this long to read its flash, and to feed a serial modem
_TRIES = 4  # requests in a row that bring nothing
_INTEREST = 4  # steps for which a request keeps a neighbour fetching
_DRIFT = 200  # a sleeping clock errs by less than one part in this many
_SESSION = 16  # one lasts at most this part of a step
_ASKERS = 32
_MOST_STEPS = 16  # between tries, once many have brought nothing


def checked(package: bytes) -> bytes:
    size = int.from_bytes(package[:3], "big")
    if len(package) != PACKAGE_BYTES or size > LARGEST_BYTES or package[3] < LEAST_CHUNK_BYTES:
        raise BadFrame("no package")
    return package


class Transfer:
    def __init__(self, layer: "Update") -> None:
        self._layer = layer
        self._node = node = layer.node
        hop_us = node.mac.hop_us(node.mac.mtu) + node.mac.latency_us(node.mtu())
        self.hop_us: int = max(hop_us, _LEAST_HOP_US)
        self.is_ours = False  # whether this node has a ticket for the package
        self.asked_us = -1  # when a neighbour last asked for it
        self._step_us = layer.settings["step_us"]
        self._timer = layer.transfer_timer
        self._tries = 0  # left in this exchange
        self._idle_steps = self._rested_until = 0
        self._server = self._sink = BROADCAST  # whom it last asked, and the last to have named a session
        self._session_us = 0
        self._askers: dict[int, tuple[int, int]] = {}  # the page that each last asked a sink for, and when
        self._keeps_sessions = False  # as a sink does once it has run out of airtime
        self._sending = self._unsent = 0  # a page, and a bit for each of its chunks
        self._is_busy = False  # reading or sending one of those
        self._missing = 0  # a bit for each chunk of the page that it is fetching
        self._open(layer.holding or bytes(3) + b"\xff" + bytes(HASH_BYTES + 3))

    def is_whole(self) -> bool:
        return self._held == self.size

    def is_wanted(self, now: int) -> bool:
        return self.is_ours or 0 <= self.asked_us > now - _INTEREST * self._step_us

    def begin(self, now: int, package: bytes) -> None:
        """Hold this package in place of any other, and fetch what is missing of it."""
        if package != self.package:
            self.hold(package + bytes(3) + package[4:])
            self._unsent, self._keeps_sessions = 0, False
        self._idle_steps = self._rested_until = 0
        self.on_contact(now)

    # Fetching

    def on_contact(self, now: int) -> None:
        """The next hop may be listening."""
        is_resting = now < max(self._rested_until, self._session_us)
        if not (self._tries or self.is_whole() or self._node.is_sink or is_resting):
            self._tries = _TRIES
            self._idle_steps += 1
            self._wait(now, 1)

    def on_timer(self, now: int) -> None:
        node = self._node
        if self.is_whole() or not self.is_wanted(now):
            self._tries = 0
            node.radio.hold(self._layer, False)
        elif now < self._session_us:
            self._tries = _TRIES
            self._wait(self._session_us, 0)
        elif not self._tries:
            self.on_contact(now)
        else:
            self._tries -= 1
            self._ask(now)

    def heard_chunk(self, now: int, frame: bytes) -> None:
        _, sender, code, index = CHUNK.unpack(frame)
        if code == self._code and len(frame) == CHUNK.size:
            if sender == self._server and self._tries:
                self._await_session(now + (index * self._step_us >> 16), sender)
        elif code == self._code:
            if index // self._chunks == self._sending:
                self._unsent &= ~(1 << index % self._chunks)  # another has answered
            self.take(now, index, frame[CHUNK.size :])
            if self._tries:
                # Whoever is furthest behind asks first, so that one chunk serves many.
                ahead = self._held // self._page_bytes - index // self._chunks
                self._tries = _TRIES if sender == self._server else self._tries
                self._session_us = 0
                self._wait(now, 3 if ahead > 0 else 1)

    def take(self, now: int, index: int, chunk: bytes) -> None:
        page, at = self._page, index * self.chunk_bytes - self._held
        if not 0 <= at < len(page) or len(chunk) != min(self.chunk_bytes, len(page) - at):
            return
        if self._missing >> index % self._chunks & 1:
            page[at : at + len(chunk)] = chunk
            self._missing &= ~(1 << index % self._chunks)
            self._tries = self._tries and _TRIES
            self._idle_steps = self._rested_until = 0
        if self._missing:
            return
        if sha256(page).digest()[:HASH_BYTES] != self._layer.holding[-HASH_BYTES:]:
            self._node.count("forged_pages")
            self._missing = self._all
            return
        self._node.port.write_package(self._held, bytes(page))
        held = (self._held + len(page)).to_bytes(3, "big")
        self.hold(self.package + held + (bytes(HASH_BYTES) + page)[-HASH_BYTES:])
        if self.is_whole():
            self._layer.job_timer.start(now)

    def _await_session(self, at_us: int, sink: int) -> None:
        guard_us = self._step_us // _DRIFT
        self._sink, self._session_us = sink, at_us + guard_us
        self._tries = self._idle_steps = self._rested_until = 0
        self._node.radio.hold(self._layer, False)
        self._timer.start(at_us - guard_us)

    def _ask(self, now: int) -> None:
        node = self._node
        to = node.sleep.leader if node.sleep else node.routing.state().get("next_hop")
        if to is None or (self._idle_steps % 4 == 0 < self._idle_steps and not node.sleep):
            to = BROADCAST  # a neighbour may have it, though the next hop cannot get it
        listens = not node.sleep or to == self._sink != BROADCAST or node.sleep.allows(now)
        if self._tries and listens and self._has_airtime(now, 32):
            self._server = to
            want = WANT.pack(node.id, to, self._held // self._page_bytes, self._missing)
            node.mac.send(now, want + self.package, to=to)
            self._wait(now, (2 + _TRIES - self._tries) * (3 if to == self._sink else 1))
            return
        self._tries = 0
        node.radio.hold(self._layer, False)
        steps = min(1 + self._idle_steps // 8, _MOST_STEPS)
        self._rested_until = now + (steps - 1) * self._step_us
        if not node.sleep:
            self._timer.start(self._rested_until + node.rng.between(self._step_us // 4, self._step_us // 2))

    def _wait(self, now: int, hops: int) -> None:
        until_us = now + hops * self.hop_us + self._node.rng.below(self.hop_us)
        self._timer.start(until_us)
        self._node.radio.hold(self._layer, True)
        self._stay(until_us)

    # Serving

    def heard_want(self, now: int, frame: bytes) -> None:
        _, sender, to, page, missing = WANT.unpack(frame)
        package = checked(frame[WANT.size :])
        if package != self.package and (self.is_wanted(now) or self._node.is_sink):
            return
        self.asked_us = now
        if package != self.package or page * self._page_bytes >= self._held:
            self.begin(now, package)
        elif self._keeps_sessions:
            self._gather(now, sender, page, missing & (1 << self._chunks) - 1)
        elif not self._unsent or page == self._sending:
            self._sending = page
            self._unsent |= missing & (1 << self._chunks) - 1
            if to != BROADCAST:
                self.serve(now)
            else:
                self._layer.serve_timer.start(now + self._node.rng.below(2 * self.hop_us))

    def _gather(self, now: int, sender: int, page: int, missing: int) -> None:
        """Serve only those who are furthest behind, so all come to need one page and share its chunks."""
        askers = {one: was for one, was in self._askers.items() if now - was[1] < 2 * self._step_us}
        if sender in askers or len(askers) < _ASKERS:
            askers[sender] = page, now
        self._askers = askers
        lowest = min([page] + [was[0] for was in askers.values()])
        if lowest != self._sending:
            self._sending, self._unsent = lowest, 0
        if page == lowest:
            self._unsent |= missing
        timer, into_us = self._layer.serve_timer, now % self._step_us
        if into_us > self._step_us // _SESSION:
            self._name_session(now)
        elif timer.due == NEVER and not self._is_busy:
            timer.start(now + max(2 * self.hop_us, 2 * self._step_us // _DRIFT - into_us))

    def on_read(self, now: int, at: int, chunk: bytes) -> None:
        node = self._node
        head = CHUNK.pack(node.id, self._code, at // self.chunk_bytes & 0xFFFF)
        self._stay(now + 4 * self.hop_us)
        node.mac.send(now, head + chunk, None, self._sent)

    def serve(self, now: int) -> None:
        for chunk in range(self._chunks):
            at = self._sending * self._page_bytes + chunk * self.chunk_bytes
            if self._unsent >> chunk & 1 and not self._is_busy:
                self._unsent &= ~(1 << chunk)
                size = min(self.chunk_bytes, self._held - at)
                if size > 0 and self._has_airtime(now, CHUNK.size + size):
                    self._is_busy = True
                    self._node.port.read_package(at, size)
                elif size > 0:
                    self._keeps_sessions = self._node.is_sink and "sleep" in self._node.config
                    self._unsent = (self._unsent | 1 << chunk) * self._keeps_sessions
                    self._name_session(now)
                    return

    def _name_session(self, now: int) -> None:
        node, step_us = self._node, self._step_us
        if node.is_sink and node.duty_cycle_allows(now, CHUNK.size):
            node.mac.send(now, CHUNK.pack(node.id, self._code, (-now % step_us << 16) // step_us))

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        self._is_busy = False
        self.serve(now)

    # Both

    def _has_airtime(self, now: int, size: int) -> bool:
        """A frame that waited in the MAC for the duty cycle would hold up the readings behind it."""
        return self._node.duty_cycle_allows(now - self._layer.settings["reserve_us"], size)

    def _stay(self, until_us: int) -> None:
        if self._node.sleep:
            self._node.sleep.keep_open(until_us + self.hop_us)

    def hold(self, holding: bytes) -> None:
        self._layer.holding = holding
        self._node.port.store("package", holding)
        self._open(holding)

    def _open(self, holding: bytes) -> None:
        self.package = holding[:PACKAGE_BYTES]
        self.size, self.chunk_bytes = int.from_bytes(holding[:3], "big"), holding[3]
        self._code = holding[4] << 8 | holding[5]
        self._chunks = chunks_a_page(self.chunk_bytes)
        self._page_bytes = self._chunks * self.chunk_bytes
        self._held = int.from_bytes(holding[PACKAGE_BYTES : PACKAGE_BYTES + 3], "big")
        self._page = bytearray(min(self._page_bytes, self.size - self._held))
        self._missing = self._all = (1 << -(-len(self._page) // self.chunk_bytes)) - 1
