"""Updates, keys and outputs on virtual boards that run the real firmware, behind the real gateway."""

import json
import random
from contextlib import ExitStack
from pathlib import Path

import pytest
from common import LONG, booted_slot
from gateway.desk import START_S, rows
from gateway.lockstep import Field

from motefield.bench.bench import chain
from motefield.bench.network import Network
from motefield.bench.rigs import VirtualRig
from motefield.flash.builds import Builds
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.flash.scaffold import new
from motefield.gateway import switching
from motefield.gateway.database import Database
from motefield.gateway.diagnosis import diagnose
from motefield.gateway.update import open_project, queue, standing
from motefield.scenario.project import read_key
from motefield.virtual import read_files, write_files

NEWEST = "SELECT value FROM readings WHERE node = ? AND quantity LIKE 'te%' ORDER BY time DESC LIMIT 1"
CONSTANT = """
class Application(App):
    def on_sample(self, now, stamp_us, values):
        super().on_sample(now, stamp_us, [4200, values[1]])
"""


class Project(Field):
    """A chain of boards, flashed from a project's folder."""

    scenario = "greenhouse"

    def __init__(self, stack, folder, count, settings=None, app="", images=None):
        new(folder, self.scenario, settings=self.settings(count) | (settings or {}))
        self.folder, self._app = folder, (folder / "app.py").read_text()
        self.edit(app)
        self.plan, _, owner = open_project(folder / "field.toml", None)
        built = [
            firmware_for(self.plan, node, read_key(folder), folder=folder, owner=owner)
            for node in range(count)
        ]
        rig = VirtualRig(self.plan, built, folder, images or {})
        for firmware in built:
            Builds(folder).keep(firmware)
            write_files(rig.virtual(firmware.node).image, installed_files(firmware))
            rig.virtual(firmware.node).power(True)
        network = stack.enter_context(Network(self.plan, rig, [firmware.hash for firmware in built]))
        network.start(chain(count))
        super().__init__(network, stack.enter_context(Database(folder / "field.db", "rwc")))
        self.database, self.links = self.recorder.database, chain(count)

    def settings(self, count):
        base = {"field.nodes": count, "field.size_m": [20, 20, 0], "traffic.interval_s": 60}
        return base | {
            "power.sleep": False,
            "aggregation": {"scheme": "none"},
            "routing.protocol": "eerfq-plus",
        }

    def run(self, seconds):
        super().run(seconds)
        for mote in self.network.motes.values():  # a bench's filter ends with the firmware that it was set on
            if mote.powered and not mote.crashed and mote.status()["neighbours"] is None:
                mote.console.hear_only(
                    [b for pair in self.links for a, b in (pair, pair[::-1]) if a == mote.id]
                )

    def edit(self, addition):
        (self.folder / "app.py").write_text(self._app + addition)

    def last_line(self):
        return (self.folder / "app.py").read_text().count("\n")

    def settle(self, *pace):
        self.until(lambda: all(one.firmware for one in self.statuses().values()), *pace)

    def update(self, settings=None, nodes=()):
        plan, folder, owner = open_project(self.folder / "field.toml", settings)
        return queue(self.database, plan, folder, owner, nodes, START_S + self.network.now_s)

    def states(self):
        return standing(self.database, "update").states

    def statuses(self):
        now_ms = round(1000 * (START_S + self.network.now_s))
        return {one.node: one for one in diagnose(self.database, self.plan, now_ms)}

    def lost(self):
        """Samples in the motes' logs that do not reach the database."""
        logged = {
            one[:3] for node in range(1, len(self.plan.members)) for one in self.network[node].samples()
        }
        stored = "SELECT node, boot, uptime_ms FROM samples"
        for _ in range(60):
            if not (missing := logged - set(rows(self.path, stored))):
                break
            self.run(60)
        return missing


class Vineyard(Project):
    """Each mote is in range of only the next, and is left alone: one that is spoken to stays awake."""

    scenario = "vineyard"

    def settings(self, count):
        nodes = [{"id": node, "position_m": [300 * node, 0, 0]} for node in range(count)]
        base = {"field.nodes": count, "nodes": nodes, "link.shadowing_db": 0, "link.fading_db": 0}
        return base | {"link.region": "EU868"}

    def run(self, seconds):
        self.network.rig.world.run(seconds)
        self.network[0].attend()
        self.collector.attach(self.network[0].console)
        while self.collector.poll():
            pass


class Fishfarm(Project):
    scenario = "fishfarm"

    def settings(self, count):
        return {"field.nodes": count, "traffic.interval_s": 240, "above.link.region": "EU868"}


@pytest.mark.validate
@pytest.mark.long
def test_an_update_crosses_a_bridge_and_changes_it_too(tmp_path, request):
    """With --bench-image, the bridge runs that."""
    image = request.config.getoption("motefield_image")
    with ExitStack() as stack:
        field = Fishfarm(stack, tmp_path / "farm", 3, images={1: image and Path(image)})
        field.settle(120)
        field.edit(CONSTANT)
        field.update()
        field.until(lambda: set(field.states().values()) == {"done"}, 120, 200)
        field.run(300)
        assert rows(field.path, NEWEST, 2) == [(42,)]
        assert not field.lost() and not field.network[1].crashed


@pytest.fixture
def project(tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **options: Project(stack, tmp_path / "site", *arguments, **options)


@pytest.mark.parametrize("count", [2, pytest.param(5, marks=LONG)])
def test_an_edit_reaches_every_mote_and_one_that_was_off(project, count):
    field, last = project(count), count - 1
    field.settle()
    field.network[last].power(False)
    field.edit(CONSTANT)
    assert field.update().forecast.package_bytes < 400
    if count > 2:
        field.until(lambda: list(field.states().values()).count("done") >= count - 2, steps=200)
    assert field.states()[last] == "waiting"
    field.network[last].power(True)
    field.until(lambda: set(field.states().values()) == {"done"}, steps=200)
    assert not field.lost()
    assert [rows(field.path, NEWEST, node) for node in range(1, count)] == [[(42.0,)]] * last
    assert not any(field.network[node].status()["loader"]["trial"] for node in range(count))
    assert set(field.update().states.values()) == {"up to date"}


SHREDDING = """
class Application(App):
    def on_sample(self, now, stamp_us, values):
        super().on_sample(now, stamp_us, values)
        if self.node.update.job and not hasattr(self, "wedges"):
            self.wedges = wedges = [None] * 200
            try:
                for at in range(200):
                    wedges[at] = bytes(2000)
            except MemoryError:
                while at >= 0:
                    wedges[at] = None
                    at -= 2
"""


@pytest.mark.validate
@pytest.mark.long
def test_a_mote_whose_heap_is_in_small_pieces_installs_after_a_reset(project):
    field = project(2, app=SHREDDING, settings={"traffic.interval_s": 10})
    field.settle()
    resets = field.network[1].virtual.resets
    field.edit(CONSTANT)
    field.update(nodes=[1])
    field.until(lambda: field.states()[1] in ("done", "failed"))
    assert (field.states()[1], field.network[1].virtual.resets) == ("done", resets + 2)


@pytest.mark.validate
@pytest.mark.parametrize(
    ("app", "settings", "why"),
    [
        (CONSTANT.replace("4200", "1 // 0"), None, "app.py:{last} ZeroDivisionError"),
        pytest.param("", {"link.first_channel": 20}, "reached no sink", marks=LONG),
    ],
    ids=["crash", "channel"],
)
def test_a_bad_update_reverts_says_why_and_goes_no_further(project, app, settings, why):
    field = project(3)
    field.settle()
    field.edit(app)
    field.update(settings)
    field.until(lambda: "reverted" in field.states().values(), 30)
    field.run(120)
    found = standing(field.database, "update")
    assert found.states == {0: "held back", 1: "reverted", 2: "held back"}
    assert why.format(last=field.last_line()) in found.reasons[1]
    assert [field.network[node].status()["firmware"] for node in range(3)] == [
        field.network[node].firmware for node in range(3)
    ]
    assert len(field.lost()) == bool(app)  # what crashed the app was never corrected, so it stays in the log


@pytest.mark.validate
@pytest.mark.long
def test_an_update_reaches_boards_that_sleep_deeply_while_it_is_under_way(tmp_path):
    with ExitStack() as stack:
        field = Vineyard(stack, tmp_path / "site", 4)
        motes = [field.network[node] for node in (1, 2, 3)]
        for mote in motes:
            mote.console.watch(False)
        field.settle(120, 400)
        field.edit(CONSTANT + f"BALLAST = {random.Random(1).randbytes(12_000)}\n")
        size, slept = field.update().forecast.package_bytes, set()

        def is_done():
            for mote in motes:
                if mote.virtual.state == "deep":
                    held = len(read_files(mote.virtual.image).get("motefield/package", b""))
                    slept.update([mote.id] * (0 < held < size))
            return set(field.states().values()) == {"done"}

        field.until(is_done, 450, 200)
        assert slept == {1, 2, 3}, "with a part of the package"
        field.run(1800)
        assert [rows(field.path, NEWEST, mote.id) for mote in motes] == [[(42.0,)]] * 3
        for mote in motes:
            mote.reboot()
        assert not field.lost()


@pytest.mark.validate
@pytest.mark.long
def test_a_power_cut_at_any_step_leaves_wholly_old_or_wholly_new_firmware(project):
    """Each attempt is cut one flash operation later than the last, until one gets through."""
    field = project(2)
    field.settle()
    mote, board = field.network[1], field.network[1].virtual
    old = _slot(read_files(board.image))
    field.edit(CONSTANT)
    field.update(nodes=[1])
    plan, folder, owner = open_project(field.folder / "field.toml", None)
    built = firmware_for(plan, 1, read_key(folder), folder=folder, owner=owner)
    wanted = built.files | {"config.json": json.loads(built.files["config.json"])}
    field.until(lambda: mote.status()["state"]["package_bytes"] > 0, 1, 600)
    mote.power(False)
    start, world, outcomes = board.image.read_bytes(), field.network.rig.world, []
    while len(outcomes) < 3 or not all(outcomes[-3:]):
        board.image.write_bytes(start)
        board.power(True)
        board.cut_after(len(outcomes) + 1)
        world.run(900, until=lambda: not board.powered)
        assert not board.powered
        found = _slot(read_files(board.image))
        assert found in (old, wanted)
        outcomes.append(found == wanted)
        if len(outcomes) % 16 == 0:  # and it finishes from there
            board.power(True)
            world.run(400)
            board.power(False)
            assert _slot(read_files(board.image)) == wanted
    assert outcomes == sorted(outcomes)
    print(f"{len(outcomes)} cuts, of which {outcomes.count(False)} left the old firmware")


def _slot(files):
    found = booted_slot(files)
    return found | {"config.json": json.loads(found["config.json"])}


@pytest.mark.validate
def test_no_power_cut_lets_recovery_send_a_value_that_the_app_had_yet_to_correct(project):
    field = project(2, app=CONSTANT)
    field.settle()
    board = field.network[1].virtual
    for operations in range(1, 9):
        taken = len(field.network[1].samples())
        field.until(lambda: len(field.network[1].samples()) > taken, 10)  # noqa: B023
        field.run(20)  # the next to touch the flash is a sample
        board.cut_after(operations)
        field.network.rig.world.run(200, until=lambda: not board.powered)
        field.network[1].power(True)
    assert not field.lost()
    assert {sample.values[0] for sample in field.network[1].samples()} == {4200}
    assert rows(field.path, "SELECT DISTINCT value FROM readings WHERE quantity LIKE 'te%'") == [(42.0,)]


def test_a_valve_closes_on_time_without_a_gateway_and_a_bug_is_a_reported_failed_read(project):
    settings = {"outputs.valve": {"pin": 22, "longest_s": 3600, "on_level": 0}, "sensors.flow_lpm": {}}
    field = project(2, settings, app="\ndef flow_lpm():\n    return {}['k']\n")
    field.settle()
    mote, network = field.network[1], field.network
    is_open = lambda: mote.virtual.hardware.pin_read(22) == 0  # noqa: E731
    assert not is_open()
    serial = switching.order(field.database, field.plan, 1, "valve", "on", 600, START_S + network.now_s)
    field.until(is_open, 1)
    opened_s = network.now_s
    field.run(10)
    assert switching.standing(field.database, serial, START_S + network.now_s).state == "confirmed"
    network[0].power(False)
    network.run(opened_s + 597 - network.now_s)
    assert is_open()
    network.run(4)
    assert not is_open()

    status = field.statuses()[1]
    assert status.sensor_fault == f"flow_lpm: app.py:{field.last_line()} KeyError: k"
    assert (status.crash, mote.status()["boot"]) == (None, mote.first_boot + 1)
    assert status.firmware == mote.firmware[:8] and list(status.levels_dbm) == [0]


@pytest.mark.validate
def test_a_crash_loop_is_named_with_its_line(project):
    crashing = CONSTANT.replace(
        "4200", "values[0] // (self.node.stored.get('crashed') is None and now < 3e8)"
    )
    field = project(2, app=crashing)
    field.until(lambda: field.statuses()[1].cause, 30)
    status = field.statuses()[1]
    assert status.cause == "crashes" and f"app.py:{field.last_line()} ZeroDivisionError" in status.why
