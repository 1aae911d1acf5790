"""What comes over the air: frames and commands into nodes, and what sinks emit into the host's decoders."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from emulator.test_hostile_air import STACKS as HOSTILE_STACKS

import motefield
from motecore.frame import BadFrame
from motecore.frame.packet import unpack
from motecore.node import Node
from motecore.trace import is_event
from motefield.scenario.plan import Plan
from motefield.sink import Sink
from motefield.sink.decoders.orders import order
from motefield.sink.rawlog import sample_of

from .port import FuzzedPort
from .target import Target
from .upkeep import SETTINGS

_AWAKE = {"power.sleep": False}  # as the stored frames of format 1 are
_LOSSY = {"field.size_m": [300, 300, 20], "routing.protocol": "none", "link.loss": 0.3}
STACKS = {
    **{name: (scenario, changes | _AWAKE) for name, (scenario, changes) in HOSTILE_STACKS.items()},
    "elmda-plus": ("greenhouse", HOSTILE_STACKS["elmda-plus"][1] | {"aggregation.compact": False}),
    "compact": HOSTILE_STACKS["elmda-plus"],
    "sleep": HOSTILE_STACKS["eerfq-plus"],
    "direct": ("greenhouse", {"aggregation.scheme": "none", "routing.protocol": "none"}),
    **{
        name: ("greenhouse", HOSTILE_STACKS["sep"][1] | {"aggregation.scheme": name})
        for name in ("leach", "m-sep", "p-sep", "deec", "bpnnda")
    },
    "elmda-each": ("greenhouse", HOSTILE_STACKS["elmda"][1] | {"aggregation.prediction": "cluster"}),
    **{name: ("harbour", {"routing.protocol": name}) for name in ("flooding", "static", "vbf")},
    **{name: ("harbour", {"mac.protocol": name}) for name in ("tdma", "slotted-fama")},
    "recovery": ("harbour", _LOSSY | {"aggregation.alarm_low": {"temperature_c": 99}}),
    "secure": ("harbour", {"security.enabled": True}),
    "upkeep": ("harbour", SETTINGS | {"field.nodes": 8, "security.enabled": True}),
    "nagt": ("yard", {"field.size_m": [100, 100, 0], "locate.method": "nagt"}),
    "pings": ("harbour", {"locate.method": "posterior", "field.anchors": 4, "field.role": "tag"}),
    "dpmca": ("factory", {"mac.observe": True}),
    **{name: ("factory", {"mac.protocol": name}) for name in ("dqn", "rank", "slotted-aloha")},
    **{
        name: ("highway", {"mac.protocol": name}) for name in ("qsps", "feedback-sps", "lookahead-sps", "sps")
    },
}
_SMALL = {"field.nodes": 8, "security.enabled": False, "traffic.packets": None, "run.duration_s": 1}
_INTERVALS = 8
_LEAST_S = 6  # for vehicles to find their cells
_SEEDS_OF_A_KIND = 3
_BUOY = 1
_COMMAND = 0xFF  # in place of a level
_ORDER = order(1, "interval_us", 600_000_000)


class Life(NamedTuple):
    """An emulated node, and every event that it was given."""

    plan: Plan
    config: dict
    events: list[tuple[str, tuple]]


class _Listener:
    def __init__(self, node, events):
        self._node, self._events = node, events

    def __getattr__(self, name):
        found = getattr(self._node, name)
        if not is_event(name):
            return found
        return lambda *arguments: (self._events.append((name, arguments)), found(*arguments))


@cache
def emulate(stack):
    """The lives of the busiest node of each role, what sinks emitted, and all nodes' events."""
    scenario, changes = STACKS[stack]
    emulation = motefield.Emulation(motefield.load(scenario, _SMALL | changes))
    lives, emitted = [], []

    def make_node(config, port):
        if stack == "direct" and config["role"] == "sensor":  # only boards report their health
            config = config | {
                "health": {"use": "motecore.health:Health", "first_us": 10**6, "interval_us": 10**9}
            }
        lives.append(Life(emulation.plan, config, []))
        return _Listener(Node(config, port), lives[-1].events)

    feed = emulation.sink.feed
    emulation.sink.feed = lambda now, sink, data: (emitted.append(data), feed(now, sink, data))[1]
    emulation.make_node = make_node
    until_s = max(_INTERVALS * emulation.plan.interval_s, _LEAST_S)
    emulation.advance(until_s / 2)
    emulation.motes[0].soon("on_command", _ORDER)
    emulation.advance(until_s)
    lives.sort(key=lambda life: len(life.events))
    busiest = {life.config["role"]: life for life in lives}
    return list(busiest.values()), emitted, [event for life in lives for event in life.events]


class Revived(FuzzedPort):
    """A node that has lived its emulated life again, and goes on alone with the host's decoders behind it."""

    def __init__(self, life):
        self.sink = Sink(life.plan)
        self.interval_us = round(life.plan.interval_s * 1e6)
        self.has_level = life.plan.link.has_level
        self._events = life.events
        super().__init__(**life.config)

    def reboot(self):
        self.now, self.alarms, self.answers = 0, {}, []
        self.node = Node(self.config, self)
        for event, (now, *details) in self._events:
            self.now = now
            if event == "on_alarm":
                self.alarms.pop(details[0], None)
            elif answer := next((answer for answer in self.answers if answer[1] == event), None):
                self.answers.remove(answer)
            getattr(self.node, event)(self.now, *details)

    def ping(self, peer):
        self.answers.append((self.now + 1000, "on_range", peer, None))

    def tune(self, channel, attenuation_db):
        assert channel >= 0 and attenuation_db >= 0

    def emit(self, data):
        self.sink.feed(self.now, self.node.id, bytes(data))


def _some_of_each_kind(messages, kind):
    kinds = {}
    for message in dict.fromkeys(messages):
        kinds.setdefault(kind(message), []).append(message)
    return [message for same in kinds.values() for message in same[-_SEEDS_OF_A_KIND:]]


def frames():
    """An input is a byte each for the node, the wait and the level, and then a frame or a command."""
    lives = [(life, events) for busiest, _, events in map(emulate, STACKS) for life in busiest]
    seeds = []
    for number, (_, events) in enumerate(lives):
        for event, level in (("on_frame", 80), ("on_command", _COMMAND)):
            given = [bytes(arguments[1]) for name, arguments in events if name == event]
            seeds += [bytes((number, 6, level)) + data for data in _some_of_each_kind(given, lambda d: d[0])]

    def start():
        revived = cache(lambda number: Revived(lives[number][0]))

        def feed(data):
            number, wait, level = data[:3].ljust(3, b"\0")
            port = revived(number % len(lives))
            node = port.node
            port.run(port.now + (port.interval_us >> wait % 32))
            refused = node.counters.get("bad_frames")
            if level == _COMMAND:
                node.on_command(port.now, data[3:])
            else:
                node.on_frame(port.now, data[3 : 3 + node.link.mtu], -10 * level if port.has_level else None)
            return node.counters.get("bad_frames") == refused

        return feed

    return Target(seeds, start, 3 + 255)


def _farm(sleeps):
    """A bridged field that has run for a while, and each half of its bridge with the events that it had."""
    changes = _SMALL | {"field.nodes": 4, "power.sleep": sleeps, "above.power.sleep": sleeps}
    emulation, events = motefield.Emulation(motefield.load("fishfarm", changes)), ([], [])

    def make_node(config, port):
        node = Node(config, port)
        return _Listener(node, events["above" in config]) if config["id"] == _BUOY else node

    emulation.make_node = make_node
    emulation.advance(_INTERVALS / 2 * emulation.plan.interval_s)
    emulation.motes[0].soon("on_command", _ORDER)
    emulation.advance(_INTERVALS * emulation.plan.interval_s)
    return emulation, events


def bridge():
    """An input is a byte for the field and the bridge's link, one for the wait, and then a frame."""
    seeds = [
        bytes((2 * sleeps + below, 6)) + frame
        for sleeps in (False, True)
        for below, events in enumerate(_farm(sleeps)[1])
        for frame in _some_of_each_kind(
            [bytes(arguments[1]) for name, arguments in events if name == "on_frame"], lambda frame: frame[0]
        )
    ]

    def start():
        farms = cache(lambda sleeps: _farm(sleeps)[0])

        def feed(data):
            choice, wait = data[:2].ljust(2, b"\0")
            farm, below = farms(bool(choice & 2)), choice & 1
            farm.advance(farm.now_s + farm.plan.interval_s / 2 ** (wait % 32))
            mote = farm.motes[_BUOY]
            node = mote.node.bridge.below if below else mote.node
            refused = node.counters.get("bad_frames")
            node.on_frame(mote.local_us(), data[2 : 2 + node.link.mtu], None if below else -800)
            return node.counters.get("bad_frames") == refused

        return feed

    return Target(seeds, start, 2 + 255)


def batches():
    """An input is a byte for the stack, and then what a sink emits: a reading, a batch, a fix, a report..."""
    runs = [emulate(stack) for stack in STACKS]
    seeds = [
        bytes((number,)) + data
        for number, (_, emitted, _) in enumerate(runs)
        for data in _some_of_each_kind(map(bytes, emitted), lambda data: (data[0], data[7:8]))
    ]

    def start():
        sinks = cache(lambda number: Sink(runs[number][0][0].plan))

        def feed(data):
            sink = sinks(sum(data[:1]) % len(runs))
            with suppress(BadFrame):
                sink.covers(unpack(0, data, 2))
                sample_of(data[2:4] + data[8:])  # the same message in a mote's own log
            return sink.feed(10**10, 0, data[1:])

        return feed

    return Target(seeds, start, 2 + 255)
