"""Orders from a sink to one mote or to all: numbered, kept in flash, and passed from neighbour to neighbour.

An order is its version u16, target u16, value varint, and name (`setting` or `setting.quantity`). The host
gives it as the command ORDER, and the sink answers with its version u16, and 1 if it was taken. A CONFIRMED
message holds its origin's version u16, how many checks it has u8, and some of them.

A name after `=` is of a value in millionths of its unit, folded and plus one; 0 withdraws the order. One
after `#` counts the mote's own steps. A quantity's setting with neither is for the first firmware alone,
since nothing says what its steps are.

Every node keeps the orders that are still in force, whoever they are for. One that hears of an older
version sends the next order, so a mote that was off catches up from any neighbour. A mote applies its
orders through `Layer.change`, again at each boot, and reports a check of each to the sink.
Until the first order is given, only a rebooted mote sends anything.

The stored value `orders` is each order after a byte of its length, oldest first. A target of 0xFFFF is every
mote. A sink refuses an order that is no newer than its own version, or a 25th that overrides none in force.
"""

from binascii import crc32

from .frame import BadFrame, Frame, varint
from .frame.kinds import CONFIRMED, DOWNLINK, ORDER
from .frame.packet import stamped
from .layer import Layer
from .port import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from .layer import Settings, State
    from .node import Node

    class DownlinkSettings(TypedDict):
        repeat_us: int
        steps_micro: list[int]  # each sensor's step, in millionths of its unit


ADVERT = Frame(DOWNLINK, "orders advert", "version:16")
NEXT = Frame(DOWNLINK + 1, "order", "follows:16")  # then the order

EVERYONE = 0xFFFF
MOST_ORDERS = 24
MOST_ORDER_BYTES = 48
CHECK_BYTES = 4
IN_MILLIONTHS = b"="
IN_STEPS = b"#"
MARKS = b"=#"
BY_QUANTITY = ("tolerance", "alarm_low", "alarm_high")
NO_LIMIT = 0x3FFFFFFF << 10

_CHECKS_A_PACKET = 4
_REPORTS = 3  # of each version, since nothing acknowledges one from end to end


def check(order: bytes) -> bytes:
    """What a mote reports of an order that it has applied."""
    crc: int = crc32(order)
    return crc.to_bytes(CHECK_BYTES, "big")


def set_aside(applied: bytes) -> bytes:
    """What it reports instead if it was flashed since with another value, or has no such setting."""
    return check(applied)


def parse(order: bytes) -> "tuple[int, int, bytes, int]":
    value, at = varint.take(order, 4)
    if len(order) > MOST_ORDER_BYTES:
        raise BadFrame("long order")
    return order[0] << 8 | order[1], order[2] << 8 | order[3], order[at:], varint.unfold(value)


def by_quantity(config: "Settings") -> "dict[str, Any]":
    """A node's flashed value of each of BY_QUANTITY: a list by sensor, or None if no layer takes it."""
    return {
        name: config.get("alarms", {}).get(name) or config.get("aggregation", {}).get(name)
        for name in BY_QUANTITY
    }


def split(kept: bytes) -> "list[bytes]":
    orders = []
    while kept:
        orders.append(kept[1 : 1 + kept[0]])
        kept = kept[1 + kept[0] :]
    return orders


class Downlink(Layer):
    """Routing that `spreads_orders` calls `advertise` itself, when a neighbour is awake."""

    def __init__(self, node: "Node", settings: "DownlinkSettings") -> None:
        super().__init__(node, settings)
        self.version = 0
        self._gossips = not (node.routing.spreads_orders or node.sleep)
        self._orders = b""  # as stored: oldest first, each after its length
        self._hop_us = node.mac.hop_us()
        self._repeat_us: int = max(settings["repeat_us"], 256 * self._hop_us)
        self._period_us = 0
        self._wanted = 0  # the oldest version that a neighbour has spoken of
        self._reports = 0
        self._checks: dict[bytes, bytes] = {}  # by setting, of the latest order for this mote
        self._ordered: dict[str, int] = {}  # by setting, in millionths, where an order decides it
        self._overruled = b""  # the checks of orders that `flash` has overruled
        self._steps_micro = settings["steps_micro"]
        self._flashed = by_quantity(node.config)
        self._flashed["interval_us"] = node.config.get("app", {}).get("interval_us")
        self._advert = node.timer(self._gossip)
        self._reply = node.timer(self._send_next)
        self._report = node.timer(self._confirm)
        node.handle(ADVERT.kind, ADVERT.size, self._heard_advert)
        node.handle(NEXT.kind, NEXT.size + 5, self._heard_order)
        node.obey(ORDER, self._commanded)

    def start(self, now: int) -> None:
        self._overruled = self.node.stored.pop("overruled", b"")
        for order in split(self.node.stored.pop("orders", b"")):
            self._take(now, order)
        if self.node.boot_number > 1:
            self._hurry(now)

    def state(self) -> "State":
        return {"settings_version": self.version, "ordered": dict(self._ordered)} if self.version else {}

    def on_news(self, now: int) -> None:
        """Ask for the next order, and stay awake for it."""
        if self.node.sleep:
            self.node.sleep.keep_open(now + 4 * self.node.sleep.slot_us)
        self.advertise(now)

    def advertise(self, now: int) -> None:
        self.node.mac.send(now, ADVERT.pack(self.node.id, self.version))

    def confirm(self, now: int) -> None:
        """Tell the sink which orders this mote has applied."""
        node = self.node
        checks = sorted(self._checks.values())
        for at in range(0, len(checks) or 1, _CHECKS_A_PACKET):
            message = stamped(CONFIRMED, node.boot_number, now) + self.version.to_bytes(2, "big")
            message.append(len(checks))
            node.submit(now, node.originate(now, message + b"".join(checks[at : at + _CHECKS_A_PACKET])))

    def _commanded(self, now: int, command: bytes) -> None:
        taken = parse(command[1:])[0] > self.version and self._keep(now, command[1:])
        self.node.port.emit(bytes((ORDER, self.version >> 8, self.version & 255, taken)))

    def _heard_advert(self, now: int, frame: bytes, level: "int | None") -> None:
        version = ADVERT.unpack(frame)[2]
        if version > self.version and self.node.sleep:
            self.on_news(now)
        elif version > self.version:
            self._hurry(now)
        elif version < self.version:
            if self._reply.due == NEVER:
                self._wanted = version
                self._reply.start(now + self.node.rng.below((8 if self._gossips else 2) * self._hop_us))
            self._wanted = min(self._wanted, version)

    def _heard_order(self, now: int, frame: bytes, level: "int | None") -> None:
        order = frame[NEXT.size :]
        follows, version = NEXT.unpack(frame)[2], parse(order)[0]
        if follows <= self._wanted < version:
            self._reply.stop()
        if follows <= self.version < version:
            self._keep(now, order)
        elif version > self.version:
            self._hurry(now)

    def _send_next(self, now: int) -> None:
        follows = 0
        for order in split(self._orders):
            version = parse(order)[0]
            if version > self._wanted:
                self.node.mac.send(now, NEXT.pack(self.node.id, follows) + order)
                return
            follows = version

    def _keep(self, now: int, order: bytes) -> bool:
        if not self._take(now, order):
            return False
        self.node.port.store("orders", self._orders)
        self._period_us = 0
        self._hurry(now)
        return True

    def _take(self, now: int, order: bytes) -> bool:
        """Put an order in force, in place of those that it overrides. False if there is no room."""
        node = self.node
        version, target, name, _ = parse(order)
        orders = [
            kept
            for kept in split(self._orders)
            if parse(kept)[2] != name or target not in (EVERYONE, parse(kept)[1])
        ]
        if len(orders) >= MOST_ORDERS:
            if node.is_sink:
                return False
            orders.pop(0)  # the sink had room, so an order that we have yet to hear overrides one of ours
        self._orders = b"".join([bytes((len(kept),)) + kept for kept in orders + [order]])
        self.version = version
        if node.sleep:
            node.sleep.set_version("orders", version)
        if target in (EVERYONE, node.id):
            self._obey(now, order)
            self._reports = 0
            self._report.start(now + node.rng.between(64, 256) * self._hop_us)
        return True

    def _obey(self, now: int, order: bytes) -> None:
        _, _, marked, value = parse(order)
        name = marked.lstrip(MARKS)
        setting, _, quantity = name.partition(b".")
        if max(setting + b"0") > 127:
            return
        word = setting.decode()
        sensors = [sensor.encode() for sensor in self.node.sensors]
        sensor = sensors.index(quantity) if quantity in sensors else -1
        if word not in self._flashed:  # one for a user's layer
            if sensor >= 0 or not quantity:
                self._change(now, word, sensor, value)
        elif marked != name or (word not in BY_QUANTITY and not self._holds(IN_MILLIONTHS + name)):
            applied = check(order)
            takes_it = self._flashed[word] and (sensor >= 0 if word in BY_QUANTITY else not quantity)
            if takes_it and applied not in self._overruled:
                self._set(now, word, sensor, value, marked.startswith(IN_MILLIONTHS))
            elif marked.startswith(IN_STEPS) or value:
                applied = set_aside(applied)
            if name in self._checks or len(self._checks) < MOST_ORDERS:
                self._checks[name] = applied

    def _holds(self, name: bytes) -> bool:
        for order in split(self._orders):
            if parse(order)[1:3] in ((EVERYONE, name), (self.node.id, name)):
                return True
        return False

    def _set(self, now: int, setting: str, sensor: int, value: int, in_millionths: bool) -> None:
        name = setting if sensor < 0 else setting + "." + self.node.sensors[sensor]
        step = self._steps_micro[sensor] if 0 <= sensor < len(self._steps_micro) else 1
        sign = -1 if setting == "alarm_low" else 1  # a bound is rounded so that it can only get tighter
        if in_millionths and not value:
            self._ordered.pop(name, None)
            flashed = self._flashed[setting] if sensor < 0 else self._flashed[setting][sensor]
            steps = sign * NO_LIMIT if flashed is None else flashed
        else:
            self._ordered[name] = varint.unfold(value - 1) if in_millionths else value * step
            steps = sign * (sign * self._ordered[name] // step)
        self._change(now, setting, sensor, steps)

    def _change(self, now: int, setting: str, sensor: int, value: int) -> None:
        for layer in self.node.layers:
            layer.change(now, setting, sensor, value)

    def _hurry(self, now: int) -> None:
        """Speak soon, then ever more seldom."""
        if self._gossips and self._period_us != 16 * self._hop_us:
            self._period_us = 16 * self._hop_us
            self._advert.start(now + self.node.rng.below(self._period_us))

    def _gossip(self, now: int) -> None:
        self.advertise(now)
        self._period_us = min(4 * self._period_us, self._repeat_us)
        if self.version or self._period_us < self._repeat_us:
            self._advert.start(now + self.node.rng.between(self._period_us // 2, self._period_us))

    def _confirm(self, now: int) -> None:
        self.confirm(now)
        self._reports += 1
        if self._reports < _REPORTS:
            self._report.start(now + self._reports * self._repeat_us)
