"""The mote's own key, and changing the field's.

A mote that has a new key goes on with the old one until it hears the new one in use, which a sink begins.
One that missed all this is a stranger to its neighbours. They report it, are given its ticket, and send that
when they next hear it. No reading ever goes to it under the old key.

Flash holds the tickets, `key` and `next_key`, so no record of what a node stored shows the field's key.
"""

from ..frame import BadFrame, kind_of, sender_of
from ..frame.kinds import OFFER, REKEY
from ..layer import Layer
from ..security.link import opened_by
from .wire import ACCEPTED, DONE, KEY, KNOCK, NOT_OURS, REKEY_BYTES, STALE, number_of, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..node import Node
    from ..security.ccm import Ccm
    from ..security.link import Opened

    class KeysSettings(TypedDict):
        key: str  # its own, in hexadecimal. With none, it takes no ticket
        step_us: int  # about the longest that a neighbour is out of reach
        grace_us: int  # how long it still takes frames under the old key


_NONCE_END = 8
_OFFERS = 4
_LISTENING = 8  # steps


class Keys(Layer):
    def __init__(self, node: "Node", settings: "KeysSettings") -> None:
        super().__init__(node, settings)
        self.floor = 0  # the number of the owner's last ticket when this board was flashed
        self._own = bytes.fromhex(settings["key"])
        self._step_us = settings["step_us"]
        self._grace_us = settings["grace_us"]
        self._key = bytes.fromhex(node.config["security"]["key"])
        self._number = 0
        self._next = b""  # the ticket of a key that is not yet in use
        self._other: Ccm | None = None  # under that key, or else the former one
        self._former_until = self._quiet_until = self._listen_at = self._steps_left = 0
        self._timer = node.timer(self._listen)
        self._again = node.timer(self._knock)
        self._offers: list[bytes] = []
        node.obey(REKEY, self._commanded)
        node.obey(OFFER, self._offered)

    def derived(self, purpose: bytes) -> "bytes | None":
        """A key for one purpose, which only this mote and the owner can work out."""
        from ..security.hmac import hmac

        return hmac(self._own, purpose)[:16] if self._own else None

    def start(self, now: int) -> None:
        stored = self.node.stored
        self._number = self.floor = number_of(stored.pop("floor", b""))
        in_use, coming = stored.pop("key", b""), stored.pop("next_key", b"")
        if key := self._unsealed(in_use):
            self._number, self._key = number_of(in_use), key
            self.node.security.use(key)
        if number_of(coming) > self._number and (key := self._unsealed(coming)):
            self._expect(coming, key)

    def open(self, now: int, frame: bytes) -> "Opened | None":
        """For the link: a frame that is not under the key in use."""
        if not (self._other and (self._next or now < self._former_until)):
            return None
        opened = opened_by(self._other, frame)
        if opened and self._next:
            self._switch(now)
        return opened

    def on_stranger(self, now: int, frame: bytes) -> None:
        node = self.node
        if kind_of(frame) == KEY.kind:
            if len(frame) == KEY.size + REKEY_BYTES and KEY.unpack(frame)[2] == node.id:
                ticket = frame[KEY.size :]
                is_news = number_of(ticket) > self._number or ticket == self._next
                if is_news and self._take(ticket) == ACCEPTED:
                    self._switch(now)
        elif now >= self._quiet_until:
            unheard_us = now - node.security.heard_us
            offers = [offer for offer in self._offers if offer[:2] == frame[1:3]]
            if offers:
                node.mac.send(now, KEY.pack(node.id, sender_of(frame)) + offers[0][2:], urgent=True)
            elif kind_of(frame) != KNOCK.kind and (
                unheard_us > 2 * self._step_us or not node.security.heard_us
            ):
                # Not every time, or it would jam each retry's answer. A sleeper has too few chances.
                if not node.sleep and node.rng.below(2):
                    return
                self._knock(now)
                if now >= self._listen_at:  # for the answer, and ever more seldom
                    self._listen_at = now + max(2 * _LISTENING * self._step_us, unheard_us)
                    self._steps_left = _LISTENING
                    self._listen(now)
                if node.sleep:  # that may meet the frame's answer, and its sender lingers for two slots
                    self._again.start(now + node.sleep.slot_us * node.rng.between(10, 16) // 10)
                    self._quiet_until = now + node.sleep.slot_us
                    return
            else:
                return
            self._quiet_until = now + max(self._step_us // 32, min(unheard_us // 64, self._step_us))

    def _knock(self, now: int) -> None:
        """Perhaps we are the stranger."""
        self.node.mac.send(now, KNOCK.pack(self.node.id))

    def _listen(self, now: int) -> None:
        """For one more step, unless it has heard its own field after all."""
        heard_us = self.node.security.heard_us
        goes_on = self._steps_left > 0 and not 0 < heard_us > now - self._step_us
        self._steps_left = (self._steps_left - 1) * goes_on
        self.node.radio.hold(self, goes_on)
        if goes_on:
            self._timer.start(now + self._step_us)

    def _commanded(self, now: int, command: bytes) -> None:
        if len(command) != 1 + REKEY_BYTES:
            raise BadFrame("a ticket of the wrong length")
        tell(self.node, now, REKEY, command[1:], self._take(command[1:]))

    def _offered(self, now: int, command: bytes) -> None:
        if len(command) != 3 + REKEY_BYTES:
            raise BadFrame("an offer of the wrong length")
        if sender_of(command) != self.node.id:
            others = [offer for offer in self._offers if offer[:2] != command[1:3]]
            self._offers = others[1 - _OFFERS :] + [command[1:]]
        elif (state := self._take(command[3:])) == ACCEPTED:
            self._switch(now)
        else:
            tell(self.node, now, REKEY, command[3:], state)

    def _take(self, ticket: bytes) -> int:
        key = self._unsealed(ticket)
        if not key:
            return NOT_OURS
        if key == self._key:
            return DONE
        if ticket != self._next:
            if number_of(ticket) <= self._number:
                return STALE
            self.node.port.store("next_key", ticket)
            self._expect(ticket, key)
        return ACCEPTED

    def _unsealed(self, ticket: bytes) -> "bytes | None":
        wrapping = ticket and self.derived(b"rekey")
        if not wrapping:
            return None
        return self.node.port.cipher(wrapping).open(ticket[:_NONCE_END], ticket[_NONCE_END:])

    def _expect(self, ticket: bytes, key: bytes) -> None:
        self._number, self._next, self._other = number_of(ticket), ticket, self.node.port.cipher(key)

    def _switch(self, now: int) -> None:
        node, ticket = self.node, self._next
        node.port.store("key", ticket)
        self._other, self._former_until = node.port.cipher(self._key), now + self._grace_us
        self._next, self._key = b"", self._unsealed(ticket) or self._key
        self._offers = []
        node.security.use(self._key)
        tell(node, now, REKEY, ticket, DONE)
