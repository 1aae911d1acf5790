"""The real gateway and the real commands' logic, on a whole field that is emulated."""

import hashlib

from gateway.desk import START_S, rows

from motefield.console import Batch, Emitted
from motefield.emulator import Emulation
from motefield.flash.builds import Builds
from motefield.flash.nodes import firmware_for
from motefield.flash.scaffold import new
from motefield.gateway.collector import Collector
from motefield.gateway.database import Database
from motefield.gateway.diagnosis import diagnose
from motefield.gateway.host_clock import HostClock
from motefield.gateway.recorder import Recorder
from motefield.gateway.rekey import queue as queue_rekey
from motefield.gateway.update import queue as queue_update
from motefield.gateway.update import standing
from motefield.scenario.files import load
from motefield.scenario.owner import read_owner
from motefield.scenario.project import read_key


class EmulatedField(Emulation):
    """With `builds`, the project knows what its motes run."""

    def __init__(self, folder, source, settings=None, builds=False):
        settings = {"update.enabled": True, "run.duration_s": 10**7, **(settings or {})}
        new(folder, source, region="EU868" if source in ("vineyard", "fishfarm") else None, settings=settings)
        super().__init__(load(folder / "field.toml"))
        self.project, self.path, self.queue, self.gateway_runs = folder, folder / "field.db", [], True
        self.keys = dict.fromkeys(self.plan.by_id, read_key(folder))
        self._owner, self.make_node = read_owner(folder), self._keyed_node
        for mote in self.motes:
            mote.stored["firmware"] = hashlib.sha256(b"%d" % mote.index).digest()[:8]
            if builds:
                built = firmware_for(
                    self.plan, mote.member.id, read_key(folder), folder=folder, owner=self._owner
                )
                Builds(folder).keep(built)
                mote.stored["firmware"] = bytes.fromhex(built.hash)
        self.database = Database(self.path, "rwc")
        self.database.execute("PRAGMA synchronous = OFF")
        self.database.register(self.plan)
        self.advance(0.001)
        clock = HostClock(lambda: START_S + self.now_s, lambda: self.now_s, lambda: True)
        self.collector = Collector(Recorder(self.database, self.plan), clock)
        self.collector.attach(Sink(self))

    def _keyed_node(self, config, port):
        config["security"]["key"] = self.keys[config["id"]].hex()
        config["keys"]["key"] = self._owner.key_of(self.scenario.identity, config["id"]).hex()
        return self._own_node(config, port)

    def emitted(self, mote, data):
        self.queue.append(Emitted(0, mote.node.boot_number, mote.local_us(), data))

    def go(self, seconds, until=lambda: False, step_s=30):
        """Returns how long it ran."""
        start_s = self.now_s
        while self.now_s < start_s + seconds and not until():
            self.advance(self.now_s + step_s)
            while self.gateway_runs and self.collector.poll():
                pass
        return self.now_s - start_s

    def until_reported(self):
        self.go(48 * 3600, lambda: all(one.firmware for one in self.statuses().values()), 600)

    def catches_up(self):
        """Whether every reading made so far is stored within a day."""
        made = dict(self.ledger.generated_by_node)

        def is_stored():
            stored = self.stored_counts()
            return all(stored.get(node, 0) >= count for node, count in made.items())

        self.go(24 * 3600, is_stored, 600)
        return is_stored()

    def off(self, node):
        self.halt(self.motes[node], "off")

    def on(self, node):
        self.switch_on(self.motes[node])

    def update(self, nodes=()):
        return queue_update(
            self.database, self.plan, self.project, read_owner(self.project), nodes, self.wall_s
        )

    def rekey(self, without=()):
        queue_rekey(self.database, self.plan, self.project, read_owner(self.project), without, self.wall_s)

    def states(self, kind="update"):
        return standing(self.database, kind).states

    def statuses(self):
        return {one.node: one for one in diagnose(self.database, self.plan, round(1000 * self.wall_s))}

    def stored_counts(self):
        return dict(rows(self.path, "SELECT node, count(*) FROM samples GROUP BY node"))

    @property
    def wall_s(self):
        return START_S + self.now_s


class Sink:
    name = "the emulated sink"

    def __init__(self, field):
        self._field, self._mote = field, field.motes[0]

    def status(self):
        node = self._mote.node
        about = {
            "node": 0,
            "role": "sink",
            "boot": node.boot_number,
            "state": node.state(),
            "reset_cause": "reset",
        }
        firmware, uptime_s = self._mote.stored["firmware"].hex(), self._mote.local_us() / 1e6
        return about | {"field": self._field.scenario.identity, "uptime_s": uptime_s, "firmware": firmware}

    def emitted(self):
        return Batch(self._mote.node.boot_number, self._mote.local_us(), self._field.queue.copy(), 0, 0)

    def acknowledge(self, batch):
        del self._field.queue[: len(batch.records)]

    def command(self, data):
        self._mote.soon("on_command", data)
        self._field.engine.run(self._field.engine.now)
