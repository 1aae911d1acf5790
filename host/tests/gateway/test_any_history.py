"""Random histories of a field that runs the real firmware. The truth is each mote's own log."""

import bisect
import random
from contextlib import ExitStack

import pytest
from common import LONG
from gateway.desk import START_S, rows
from gateway.lockstep import KEY, last_intervals_s, reflash

from motefield.bench.bench import Bench
from motefield.gateway import orders
from motefield.gateway.collector import Collector
from motefield.gateway.database import Database
from motefield.gateway.download import merge_log
from motefield.gateway.host_clock import HostClock
from motefield.gateway.recorder import Recorder
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

pytestmark = pytest.mark.usefixtures("no_waiting")

MOTES = (1, 2)
INTERVAL, TOLERANCE = "traffic.interval_s", "aggregation.tolerance.temperature_c"
FLASHED = {INTERVAL: 10, TOLERANCE: 0.2}
CHOICES = {INTERVAL: (6, 15, 20), TOLERANCE: (0, 0.1, 0.3, 1.5)}
ON_A_MOTE = {INTERVAL: "interval_us", TOLERANCE: "tolerance.temperature_c"}
SENSORS = (
    {"temperature_c": 2, "humidity_pct": 2},
    {"temperature_c": 1, "humidity_pct": 2},
    {"humidity_pct": 1, "temperature_c": 3},
    {"temperature_c": 2},
)


def settings_with(sensors):
    wired = {
        name: {"driver": "sht4x", "decimals": decimals, "noise": 0.6} for name, decimals in sensors.items()
    }
    aggregation = {"scheme": "elmda-plus", "clusters": False, "batch": 4}
    return {"sensors": wired, "aggregation": aggregation} | FLASHED


class History:
    def __init__(self, stack, path, seed):
        self.rng, self.path, self.stack = random.Random(seed), path, stack
        self.ppm = {node: self.rng.uniform(-90, 90) for node in (0, *MOTES)}
        bench = stack.enter_context(Bench(boards=["pico-xbee"]))
        settings = settings_with(SENSORS[0]) | {"seed": seed}
        self.network = network = bench.start(
            3, settings, keys=dict.fromkeys(self.ppm, KEY), clock_ppm=self.ppm
        )
        network.collecting = False
        self.plan, self.sensors = network.plan, dict.fromkeys(MOTES, SENSORS[0])
        self.boots = {}  # when each began, and its sensors
        self.tolerances = {node: [(0, FLASHED[TOLERANCE])] for node in MOTES}  # the most that may be in force
        self.wrong_s, self.synchronised = 0, self.rng.random() < 0.5
        for node in MOTES:
            self.note_boot(node)
        self.restart_gateway()
        self.run(20)  # so that one run with the right clock has met every board

    def note_boot(self, node):
        status = self.network[node].status()
        began_s = self.network.now_s - status["uptime_s"] / (1 + self.ppm[node] / 1e6)
        self.boots[node, status["boot"]] = began_s, self.sensors[node]

    def clock(self):
        network = self.network
        return HostClock(
            lambda: START_S + network.now_s + self.wrong_s, lambda: network.now_s, lambda: self.synchronised
        )

    def restart_gateway(self):
        database = self.stack.enter_context(Database(self.path, "rwc"))
        database.execute("PRAGMA synchronous = OFF")
        database.register(self.plan)
        self.recorder = Recorder(database, self.plan)
        self.recorder.retry_refused()
        self.collector = Collector(self.recorder, self.clock())
        self.collector.attach(self.network[0].console)

    def step_clock(self):
        self.wrong_s = self.rng.choice([0, 0, -3 * 3600, 3 * 3600, -86_400])
        self.synchronised = not self.wrong_s and self.rng.random() < 0.5

    def reboot_sink(self):
        self.network[0].reboot()
        self.collector.attach(self.network[0].console)

    def reboot_mote(self):
        node = self.rng.choice(MOTES)
        self.network[node].reboot()
        self.note_boot(node)

    def reflash(self):
        node, sensors = self.rng.choice(MOTES), self.rng.choice(SENSORS)
        self.plan, self.sensors[node] = Plan(load(self.plan.scenario, settings_with(sensors))), sensors
        reflash(self.network[node], self.plan)
        self.note_boot(node)

    def order(self):
        key, node = self.rng.choice([INTERVAL, TOLERANCE, TOLERANCE]), self.rng.choice([None, *MOTES])
        if self.rng.random() < 0.25:
            (given,) = orders.set_over_air(self.path, clear=key, node=node)
        else:
            (given,) = orders.set_over_air(self.path, {key: self.rng.choice(CHOICES[key])}, node=node)
        for mote in MOTES:
            if key == TOLERANCE and node in (None, mote):
                ordered = FLASHED[key] if given.value is None else given.value
                self.tolerances[mote].append((self.network.now_s, max(self.tolerances[mote][-1][1], ordered)))

    def download(self):
        self.check_readings()  # before the log makes them exact
        merge_log(self.network[self.rng.choice(MOTES)].console, self.recorder, self.clock())

    def run(self, seconds):
        self.network.run(seconds)
        while self.collector.poll():
            pass
        for order in orders.set_over_air(self.path):
            for node in order.confirmed:
                ordered = self.network[node].status()["state"]["ordered"].get(ON_A_MOTE[order.key])
                assert ordered == (None if order.value is None else round(1e6 * order.value)), order
                if order.key == TOLERANCE:
                    in_force = FLASHED[TOLERANCE] if order.value is None else order.value
                    self.tolerances[node].append((self.network.now_s, in_force))

    def check_readings(self):
        logged = {sample[:3]: sample.values for node in MOTES for sample in self.network[node].samples()}
        query = (
            "SELECT node, boot, uptime_ms, quantity, value, time_ms, time_error_ms, earliest_ms, latest_ms "
            "FROM readings"
        )
        stored = rows(self.path, query)
        for row in stored:
            node, boot, uptime_ms, quantity, value, time_ms, error_ms, earliest_ms, latest_ms = row
            began_s, sensors = self.boots[node, boot]
            taken_s = began_s + uptime_ms / 1000 / (1 + self.ppm[node] / 1e6)
            steps = dict(zip(sensors, logged[node, boot, uptime_ms], strict=True))[quantity]
            changes = self.tolerances[node]
            _, tolerance = changes[bisect.bisect(changes, (taken_s, 0)) - 1]
            tolerance = tolerance if quantity == "temperature_c" else 0
            assert abs(value - steps / 10 ** sensors[quantity]) <= tolerance + 1e-9, row
            true_ms = 1000 * (START_S + taken_s)
            slack_ms = 20  # a status takes that long
            assert error_ms is None or abs(time_ms - true_ms) <= error_ms + slack_ms, row
            assert (earliest_ms or true_ms) - slack_ms <= true_ms <= (latest_ms or true_ms) + slack_ms, row
        return len({row[:3] for row in stored}), len(logged)

    def check_the_end(self):
        """Left alone, the field confirms every order and obeys it, and downloads complete the record."""
        self.wrong_s, self.synchronised = 0, True
        self.restart_gateway()
        for _ in range(10):
            self.run(10)
        self.check_readings()
        standing = orders.set_over_air(self.path)
        assert {order.state for order in standing} <= {"confirmed"}, standing
        for node in MOTES:
            merge_log(self.network[node].console, self.recorder, self.clock())
            ordered = [order.value for order in standing if order.key == INTERVAL and node in order.confirmed]
            assert last_intervals_s(self.network[node]) == {[None, *ordered][-1] or FLASHED[INTERVAL]}
        stored, logged = self.check_readings()
        assert stored >= logged - len(MOTES) > 10  # each may have taken another since


def live_through(path, seed):
    with ExitStack() as stack:
        history = History(stack, path, seed)
        events = [history.step_clock, history.restart_gateway, history.order] * 2
        events += [history.reboot_sink, history.reboot_mote, history.reflash, history.order, history.download]
        history.rng.shuffle(events)
        for event in events:
            event()
            history.run(history.rng.choice([1, 15, 45]))
        history.check_the_end()


@pytest.mark.parametrize(
    "seed",
    [1, 2, *(pytest.param(seed, marks=LONG) for seed in range(3, 12))],
)
def test_values_names_times_and_confirmations_are_true(tmp_path, seed):
    live_through(tmp_path / "field.db", seed)
