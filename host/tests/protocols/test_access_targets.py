"""What the slotted MACs must reach, on seeds that nothing was tuned on. Run with -s to see the figures."""

import time

import numpy as np
import pytest

import motefield
from motefield.learn.training import train
from motefield.studies.access import measure
from motefield.studies.dpmca import SIZES, sized
from motefield.studies.qsps import motes, road

pytestmark = pytest.mark.validate

# Reception at 100, 200, 300 and 400 m in the simulation published with Miguel Hernandez University's
# C-V2X model (github.com/msepulcre/C-V2X), by vehicles/km and packets/s.
UMH = {
    (100, 10): (0.980, 0.968, 0.916, 0.715),
    (200, 10): (0.945, 0.906, 0.784, 0.558),
    (100, 20): (0.959, 0.925, 0.795, 0.571),
}


def quick_then_long(cases):
    return [pytest.param(*case, marks=[pytest.mark.long] * bool(number)) for number, case in enumerate(cases)]


def figures(scenario, settings, *keys):
    summary = motefield.run(scenario, settings=settings).summary
    print(*(f"{key}={summary[key]}" for key in keys), end="  ")
    return [summary[key] for key in keys]


@pytest.mark.parametrize(
    ("size", "seed"), quick_then_long((s, n) for s in SIZES[::-1] for n in range(21, 31))
)
def test_training_fills_the_cells_with_urgent_packets(size, seed, tmp_path):
    settings = sized(*size) | {"mac.period_s": 2.8, "mac.policy": tmp_path / "policy.json"}
    started_s = time.process_time()
    train("factory", seed=seed, settings=settings, out=tmp_path / "policy.json")
    print(f"\n{size} trained in {time.process_time() - started_s:.1f} CPU s", end="  ")
    settings["seed"] = seed + 1000
    utilisation, urgent, starved = figures(
        "factory", settings, "utilisation", "urgent_access", "starved_motes"
    )
    assert (utilisation >= 0.99, urgent >= 0.9, starved) == (True, True, 0)

    emulation = motefield.Emulation(
        motefield.load("factory", settings | {"run.duration_s": 800 * 20 / size[1]})
    )
    random, make = np.random.default_rng(seed), emulation.make_node

    def missing_beacons(config, port):
        node = make(config, port)
        hear = node.on_frame
        node.on_frame = lambda *event: (node.is_sink or random.random() >= 0.05) and hear(*event)
        return node

    emulation.make_node = missing_beacons
    print("at 5% beacon loss:", utilisation := emulation.run()["utilisation"], end=" ")
    assert utilisation >= 0.94


@pytest.mark.long
@pytest.mark.parametrize(("per_km", "rate"), UMH)
def test_plain_sps_agrees_with_an_outside_simulation(per_km, rate):
    settings = {"link.variant": "umh", "mac.protocol": "sps", "mac.keep_probability": 0, "seed": 11}
    settings |= {"traffic.interval_s": 1 / rate, "run.duration_s": 5, "mac.warm_up_s": 3}
    curve = measure(motefield.load("highway", settings | road(3000, per_km)))["probe"]["distance"]
    print("\n", ours := np.interp([100, 200, 300, 400], curve["distance_m"], curve["prr"]).round(3))
    assert ours == pytest.approx(UMH[per_km, rate], abs=0.05)


@pytest.mark.parametrize(("rate", "seed"), quick_then_long((r, n) for r in (20, 10, 5) for n in (21, 22, 23)))
def test_qsps_hardly_collides_up_to_20_packets_a_second(rate, seed):
    prr, collisions = figures(
        "highway", {"traffic.interval_s": 1 / rate, "seed": seed}, "prr", "collision_ratio"
    )
    assert prr >= 0.985
    assert collisions < 0.001


@pytest.mark.long
@pytest.mark.parametrize("seed", [21, 22, 23])
def test_qsps_leads_lookahead_at_50_packets_a_second(seed):
    settings = {"traffic.interval_s": 0.02, "seed": seed, "run.duration_s": 15, "mac.warm_up_s": 6}
    (ours,), (theirs,) = (
        figures("highway", settings | {"mac.protocol": name}, "prr") for name in ("qsps", "lookahead-sps")
    )
    assert ours >= theirs + 0.07


@pytest.mark.parametrize("seed", range(21, 26))
@pytest.mark.parametrize("radio", ["no capture", "lora"])
def test_36_motes_settle_in_40_slots(radio, seed):
    settings = motes(37) | {"mac.protocol": "qsps", "seed": seed}
    if radio == "lora":
        del settings["link"]
        settings |= {"traffic.interval_s": 7.6, "run.duration_s": 3800, "mac.warm_up_s": 1520}
    assert figures("factory", settings, "prr")[0] >= 0.995
