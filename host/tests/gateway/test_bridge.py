"""What crosses a bridge downwards, behind the real gateway: in the emulator, and on virtual boards."""

import random

import pytest
from common import LONG
from gateway.desk import START_S, rows
from gateway.lockstep import Field, last_intervals_s

from motefield.bench.bench import Bench
from motefield.gateway import switching
from motefield.gateway.database import Database
from motefield.gateway.orders import set_over_air

pytestmark = pytest.mark.usefixtures("no_waiting")

BUOY = 1
HOUR_S = 3600
INTERVAL = "traffic.interval_s"


@pytest.fixture
def farm(reported):
    """Two motes, with a tenth of frames lost on each link."""

    def make(settings=None, builds=False):
        small = {"field.nodes": 4, "traffic.packets": 10**6, "link.loss": 0.1, "above.link.loss": 0.1}
        return reported("fishfarm", small | (settings or {}), builds)

    return make


def test_an_order_and_a_switch_cross_and_the_order_outlasts_a_reboot_of_the_bridge(farm):
    field = farm({"outputs.feeder": {"pin": 8, "longest_s": 7200, "nodes": [2]}})
    field.off(3)
    set_over_air(field.path, {INTERVAL: 1800})
    field.go(6 * HOUR_S, lambda: field.motes[2].node.app.interval_us == 1800e6, 120)
    field.off(BUOY)
    field.off(2)  # so only the bridge can tell the other
    field.on(BUOY)
    field.on(3)
    field.go(6 * HOUR_S, lambda: set_over_air(field.path, {})[0].state == "confirmed", 600)
    assert field.motes[3].node.app.interval_us == 1800e6
    field.on(2)
    field.go(2 * HOUR_S, step_s=600)
    switching.order(field.database, field.plan, 2, "feeder", "on", 7200, field.wall_s)
    field.go(2 * HOUR_S, field.motes[2].node.outputs.is_active, 120)
    assert field.motes[2].node.outputs.is_active()


def test_what_a_bridge_took_with_its_flash_is_asked_for_again(farm):
    field = farm()
    field.off(0)
    field.gateway_runs = False
    field.go(3 * HOUR_S, step_s=HOUR_S)
    field.off(BUOY)
    assert len(field.motes[BUOY].queue) > 16
    field.motes[BUOY].queue.clear()
    field.on(BUOY)
    field.on(0)
    field.gateway_runs = True
    assert field.catches_up()


def test_a_dead_bridge_is_blamed_and_a_live_one_is_not(farm):
    field = farm()
    field.go(12 * HOUR_S, step_s=HOUR_S)
    field.off(3)
    field.go(2 * HOUR_S, step_s=HOUR_S)
    assert field.statuses()[3].silent and field.statuses()[3].cause != "relay"
    field.off(BUOY)
    field.go(2 * HOUR_S, step_s=HOUR_S)
    assert "node 1, which is silent too" in field.statuses()[2].why


@pytest.mark.validate
def test_a_new_key_crosses_also_to_a_mote_that_was_off(farm):
    field = farm()
    field.off(3)
    field.rekey()
    field.go(48 * HOUR_S, lambda: field.states("rekey")[2] == "done", 120)
    field.off(BUOY)
    field.off(2)
    field.on(BUOY)
    field.on(3)
    field.go(96 * HOUR_S, lambda: field.states("rekey")[3] == "done", 120)
    assert set(field.states("rekey").values()) == {"done"}
    field.on(2)
    assert field.catches_up()


@pytest.mark.validate
@pytest.mark.parametrize("sleep", [True, pytest.param(False, marks=LONG)], ids=["asleep", "awake"])
def test_an_update_reaches_every_node_on_both_sides(farm, sleep):
    field = farm({"power.sleep": sleep, "above.power.sleep": sleep}, builds=True)
    with (field.project / "app.py").open("a") as file:
        file.write(f"\nTABLE = {random.Random(1).randbytes(1200)!r}\n")  # several pages
    field.update()
    took_s = field.go(96 * HOUR_S, lambda: set(field.states().values()) == {"done"}, 120)
    assert field.states() == dict.fromkeys(range(4), "done"), took_s
    assert field.catches_up()


@pytest.mark.validate
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))])
def test_on_boards_readings_cross_rightly_dated_and_a_set_crosses_back(tmp_path, seed):
    with Bench(scenario="fishfarm") as bench, Database(tmp_path / "field.db", "rwc") as database:
        network = bench.start(3, {INTERVAL: 240, "seed": seed}, roles={BUOY: "bridge"}, switched=[0])
        field, mote = Field(network, database), network[2]
        assert network[BUOY].console.self_test() == dict.fromkeys(("battery", "sx1262", "nm3"))
        field.until(lambda: rows(field.path, "SELECT * FROM samples"), 60)
        network[0].power(False)
        network.run(600)
        assert network[BUOY].status()["queued"] >= 2
        network[BUOY].reboot()
        network.run(300)
        network[0].power(True)
        field.collector.attach(network[0].console)
        set_over_air(field.path, {INTERVAL: 480}, node=2)
        field.until(lambda: set_over_air(field.path, {})[0].state == "confirmed", 120)
        field.until(lambda: last_intervals_s(mote) and min(last_intervals_s(mote)) > 400, 240)
        taken_s = [event[0] - mote.member.sample_s for event in mote.events if event[1] == "sample"]
        stored = "SELECT time_ms / 1000.0 - ? FROM samples WHERE node = 2 ORDER BY uptime_ms"
        field.until(lambda: len(rows(field.path, stored, START_S)) >= len(taken_s), 60)
        stored_s = [time_s for (time_s,) in rows(field.path, stored, START_S)]
        assert stored_s[: len(taken_s)] == pytest.approx(taken_s, abs=0.5)
        assert not network[BUOY].crashed
