"""One mote by itself: it boots, senses, and keeps time."""

from itertools import pairwise
from pathlib import Path

import pytest

APPS = Path(__file__).parent / "apps"
PLAUSIBLE = {"temperature_c": (-5, 45), "humidity_pct": (1, 100), "depth_m": (-1, 300)}


def unmodelled(network):
    """A virtual board has nothing for a function of the project's, or an analogue pin, to read."""
    return [
        name for name, sensor in network.plan.scenario.sensors.items() if sensor.driver in (None, "analog")
    ]


def test_boot(bench):
    network = bench.start(2)
    for node, mote in network.motes.items():
        before = mote.status()
        assert (before["node"], before["firmware"]) == (node, mote.firmware)
        mote.reboot()
        after = mote.status()
        assert after["boot"] == (before["boot"] + 1) & 0xFFFF
        assert after["chip_id"] == before["chip_id"]
        assert after["uptime_s"] < 30


def test_every_device_passes_its_self_test(bench):
    bench.need("sensors")
    network = bench.start(2)
    mote = network[1]
    faults = mote.console.self_test()
    values = mote.console.sample()
    assert len(faults) >= 2 and set(values) == set(mote.member.layout.quantities)
    for quantity in () if bench.is_real else unmodelled(network):
        del faults[quantity], values[quantity]
    assert not any(faults.values()), faults
    for quantity, value in values.items():
        low, high = PLAUSIBLE.get(quantity, (-1e9, 1e9))
        assert low <= value <= high, quantity


def test_sensors_give_the_true_value_or_none(bench):
    bench.need("faults")
    network = bench.start(2)
    mote = network[1]
    if "temperature_c" not in mote.virtual.hardware.probes:
        pytest.skip("the scenario has no driver for temperature_c")
    mote.virtual.place.values["temperature_c"] = 7.31
    assert mote.console.sample()["temperature_c"] == pytest.approx(7.31, abs=0.06)
    for sensor in mote.virtual.hardware.probes.values():
        sensor.fault = "silent"
    assert mote.console.sample()["temperature_c"] is None
    assert any(mote.console.self_test().values())


def test_a_project_adds_sensors_of_its_own(bench):
    sensors = {"turbidity_ntu": {"decimals": 2}, "oxygen_pct": {}}
    network = bench.start(2, {"sensors": sensors, "aggregation": None, "app": None}, folder=APPS)
    network.wait_for_readings({1: 1})
    assert list(network.readings(1)[0].values) == [425, None]
    assert network[1].status()["sensor_faults"]["oxygen_pct"].endswith("the probe is dry")


def test_the_schedule_holds_across_the_wrap_of_the_ticks(bench):
    settings = {"aggregation": None, "app": None, "traffic.interval_s": 300, "power.sleep": False}
    network = bench.start(2, settings, wrap_in_s=700)
    network[1].virtual.sleep_ppm = None  # a dozing ESP32's clock wanders, which could hide a slip
    first_uptime_s = network[1].status()["uptime_s"]
    booted_s = network.now_s - first_uptime_s
    network.wait_for_readings({1: 8})  # the milliseconds wrap once, the microseconds twice, and it dozes
    stamps = [reading.uptime_ms for reading in network.readings(1)]
    taken_s = [event[0] for event in network[1].events if event[1] == "sample"]
    assert {later - earlier for earlier, later in pairwise(sorted(stamps))} == {300_000}
    assert [later - earlier for earlier, later in pairwise(taken_s)] == pytest.approx([300] * 7, abs=0.1)
    # A crystal that is 100 ppm off gains a quarter of a second.
    assert network[1].status()["uptime_s"] == pytest.approx(network.now_s - booted_s, abs=0.5)
