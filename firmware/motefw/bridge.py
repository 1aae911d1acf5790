"""The event loop of a board with two links. See `motecore.bridge`."""

from motecore.node import Node

from . import pins, watchdog
from .idle import WINDOW_US, Idle
from .mote import Mote
from .port import BoardPort
from .sensing import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from motecore.layer import Settings

    from .drivers.base import Driver
    from .resting import Resting

_NO_ALARM = -10  # the loop expects some alarm to be set
_END_US = 1 << 60


class BridgeMote(Mote):
    def __init__(self, config: "dict[str, Any]") -> None:
        self._board = dict(config["board"], link=config["board"]["link_below"])
        super().__init__(config)
        link, driver = self.below.node.link, self.below.driver
        self._idle = Idle(self.clock, driver, link, self._board["tick_us"], True, self.sensing.counters)
        self._idle.attend(self.driver)
        del self._board

    def open_below(self, config: "Settings") -> Node:
        name = self._board["link"]["driver"]
        driver = load("motefw.drivers." + name).create(
            self._board, config["link"], config["id"], self.clock.now
        )
        pins.keep_board(self._board)
        self.drivers[name] = driver
        self.below = _SecondLink(self, driver, config)
        return self.below.node

    def wait(self, until_us: int, resting: "Resting", proven: bool) -> None:
        """The second link's turn comes first. It dozes only while the first link's receiver is off."""
        below, driver = self.below, self.driver
        until_us = min(until_us, below.turn(), min(self._alarms.values())[0])
        link_us = driver.next_poll_us()
        until_us = until_us if link_us is None else min(until_us, link_us)
        now = self.clock.now()
        self.chores.collect(now, until_us)
        may_doze = now > self.console.heard_us + WINDOW_US
        if not self._listening and self.node.battery and self.node.battery.is_empty:
            resting.rest(until_us, may_doze, proven)
            below.driver.listen(below._listening)
        may_doze = may_doze and not self._listening and driver.can_doze()
        self._idle.wait(min(until_us, now + watchdog.FEED_US), may_doze, below._listening)


class _SecondLink(Mote):
    """The sink's port. It has a driver and alarms of its own, and shares the rest."""

    def __init__(self, mote: Mote, driver: "Driver", config: "Settings") -> None:
        BoardPort.__init__(self, b"")
        self.clock, self.console, self.chores, self.driver = mote.clock, mote.console, mote.chores, driver
        self._mote = mote
        self.set_alarm(_NO_ALARM, _END_US)
        self.node = Node(config, self)

    def store(self, key: str, value: bytes) -> None:
        pass

    def emit(self, data: bytes) -> None:
        self._mote.node.bridge.on_emitted(self._told_us, data)
