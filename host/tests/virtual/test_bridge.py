"""A bridge's second link, on virtual boards."""

import pytest

from motefield.bench.bench import Bench
from motefield.console import Console
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.virtual.field import virtual_field


@pytest.fixture
def network():
    with Bench(scenario="fishfarm") as bench:
        yield bench.start(3, {"traffic.interval_s": 240}, roles={1: "bridge"})


def test_a_dead_modem_fails_the_self_test_and_shows_in_the_status(network):
    buoy = network[1]
    buoy.virtual.hardware.links[1].fault = "silent"
    faults = buoy.console.self_test()
    assert faults["nm3"] and not faults["sx1262"]
    assert buoy.status()["link_fault"]


@pytest.mark.validate
def test_a_flat_bridge_switches_its_modem_off_and_carries_on_once_it_is_charged(network):
    buoy, hardware = network[1], network[1].virtual.hardware
    network.wait_for_readings({2: 1})
    buoy.virtual.serial.pull()
    buoy.powered = False  # so that the bench leaves it alone
    for share in (0.1, 0.005):
        hardware.battery_v = hardware.board.battery.volts(share)
        network.run(700)
    assert [link.tuning for link in hardware.links] == [None, None]
    hardware.battery_v = hardware.board.battery.full_v
    network.wait_for_readings({2: len(network[2].samples()) + 1}, 30)


@pytest.mark.validate
def test_a_bridge_is_not_recorded_and_runs_on(command, tmp_path):
    plan = Plan(load("fishfarm"))
    with virtual_field(plan, 2, tmp_path / "virtual") as world:
        port = world.boards[1].port
        assert command("new", tmp_path, "--from", "fishfarm", "--region", "EU868")[0] == 0
        assert command("flash", tmp_path / "field.toml", "--port", port, "--node", 1)[0] == 0
        status, said = command("record", "--port", port, "--out", tmp_path / "buoy.jsonl")
        assert (status, "is a bridge" in said, list(tmp_path.glob("*.jsonl"))) == (2, True, [])
        with Console.open(port) as console:
            assert console.status(60)["node"] == 1
