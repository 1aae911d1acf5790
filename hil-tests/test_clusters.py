"""Five motes elect both heads, deliver within tolerance, and survive losing either."""

import pytest

from motefield.bench.bench import Bench

MOTES = (1, 2, 3, 4, 5)
TOLERANCE_STEPS = 25
CLUSTERED = {
    "aggregation": {
        "scheme": "elmda-plus",
        "tolerance": {"temperature_c": 0.25, "humidity_pct": 0.25},
        "batch": 4,
        "slots": 8,
        "direct_m": 0,  # on a desk, every mote would otherwise send straight to the sink
    }
}


@pytest.fixture
def xbee_bench(bench):
    if bench.link_kind == "xbee":
        yield bench
    elif bench.is_real:
        pytest.skip("this bench has no 802.15.4 radios")
    else:
        with Bench(boards=["pico-xbee"]) as own:
            yield own


def offices(network):
    roles = {
        node: network[node].status()["state"].get("cluster_role") for node in MOTES if network[node].powered
    }
    return {
        role: [node for node in roles if roles[node] == role] for role in ("fusion", "transmit", "member")
    }


def wait_for_both_heads(network, members):
    for _ in range(40):
        network.run(8 * network.interval_s)
        found = offices(network)
        if [len(nodes) for nodes in found.values()] == [1, 1, members]:
            return found
    raise AssertionError(f"no single cluster with both heads: {found}")


def assert_new_samples_arrive_within_tolerance(bench, network, nodes):
    earlier = {node: len(network[node].samples()) for node in nodes}
    for step in range(12):
        if not bench.is_real:
            for node in nodes:
                network[node].virtual.place.values["temperature_c"] = 20 + node + 0.13 * step
        network.run(network.interval_s)
    logged = {
        (node, sample.boot, sample.uptime_ms): sample.values
        for node in nodes
        for sample in network[node].samples()[earlier[node] :]
    }

    def arrived():
        return {reading[:3]: reading.values for node in nodes for reading in network.readings(node)}

    network.wait(lambda: logged.keys() <= arrived().keys(), 200 * network.interval_s, "every logged sample")
    assert len(logged) >= 10 * len(nodes)
    reported = arrived()
    for name, values in logged.items():
        for sensed, value in zip(values, reported[name], strict=True):
            assert value is None if sensed is None else abs(value - sensed) <= TOLERANCE_STEPS


@pytest.mark.parametrize("lost", ["fusion", "transmit"])
def test_a_cluster_survives_losing_a_head(xbee_bench, lost):
    bench = xbee_bench
    network = bench.start(6, CLUSTERED, switched=MOTES)
    before = wait_for_both_heads(network, members=3)
    assert_new_samples_arrive_within_tolerance(bench, network, MOTES)

    network[before[lost][0]].power(False)
    after = wait_for_both_heads(network, members=2)
    assert after["fusion"] == before["transmit" if lost == "fusion" else "fusion"]
    assert_new_samples_arrive_within_tolerance(bench, network, sorted({*MOTES} - {*before[lost]}))
