"""`eerfq-plus` in whole emulated fields, under water and on radio."""

import statistics

import pytest

import motefield
from motefield.errors import InputError

PLAIN_RADIO = {"aggregation.scheme": "none", "traffic.packets": 10, "power.sleep": False}
LORA = PLAIN_RADIO | {
    "board": "pico-sx1262",
    "link": {"kind": "lora", "region": "EU868", "power_dbm": 2, "loss_1m_db": 40, "exponent": 3.5},
    "field.nodes": 24,
}


def run(name, settings, seed=21):
    summary = motefield.run(name, seed=seed, settings=settings).summary
    assert "unaccounted" not in summary["lost"]
    return summary


def frames_each(summary):
    return summary["transmissions"] / summary["delivered"]


@pytest.mark.parametrize(("nodes", "seed"), [(2, 21), (12, 22), (50, 23), (50, 24), (99, 25), (240, 26)])
def test_harbour_delivers_at_any_size(nodes, seed):
    summary = run("harbour", {"field.nodes": nodes, "traffic.packets": 6}, seed)
    assert summary["delivered"] >= 0.97 * summary["generated"]
    assert summary["lost"] == {}


@pytest.mark.parametrize(("kind", "side_m"), [("xbee", 500), ("ieee802154", 200)])
def test_a_fading_radio_field_is_crossed_in_several_hops_with_few_retries(kind, side_m):
    field = {"link.kind": kind, "link.fading_db": 2, "field.size_m": [side_m, side_m, 0]}
    summary = run("greenhouse", PLAIN_RADIO | field)
    assert summary["delivered"] == summary["generated"]
    assert frames_each(summary) > 3
    assert summary["counters"].get("retries", 0) < 0.15 * summary["transmissions"]


def test_lora_relays_within_the_duty_cycle():
    summary = run("greenhouse", LORA | {"field.size_m": [900, 900, 0]})
    assert summary["delivered"] == summary["generated"]
    assert "duty_cycle" not in summary["counters"]
    assert 2.5 < frames_each(summary) < 6


def test_a_lora_sink_keeps_up_with_more_readings_than_it_could_acknowledge_singly():
    # An ack takes 57 ms, so 23 a minute would be a duty cycle of 2.2%.
    busy = {"traffic.interval_s": 60, "traffic.packets": 60, "run.drain_s": 120}
    summary = run("greenhouse", LORA | busy)
    assert summary["delivered"] >= 0.98 * summary["generated"]
    assert frames_each(summary) < 2.5


def test_routing_by_depth_is_refused_on_radio():
    with pytest.raises(InputError, match=r"routing\.protocol: dbr needs depths to route by"):
        run("greenhouse", PLAIN_RADIO | {"routing.protocol": "dbr"})


def test_ten_times_the_overload_delivers_no_less():
    load = {"field.nodes": 30, "run.duration_s": 6000, "traffic.packets": 10_000}
    heavy, absurd = (run("harbour", load | {"traffic.interval_s": interval_s}) for interval_s in (150, 15))
    assert absurd["delivered"] >= 0.8 * heavy["delivered"] > 300
    assert absurd["lost"] == {}


OVERLOADS = {  # the interval, the readings of each mote, and other settings
    "harbour-12": (10, 900, {"field.nodes": 12}),
    "harbour-30": (30, 480, {"field.nodes": 30}),
    "harbour": (60, 360, {}),
    "vineyard": (20, 720, {"link.loss": 0.2}),
    "greenhouse": (0.1, 1500, {"aggregation.scheme": "none"}),
}


@pytest.mark.parametrize(
    "field",
    [pytest.param(field, marks=[pytest.mark.validate] * (field != "harbour-12")) for field in OVERLOADS],
)
def test_under_overload_no_mote_starves_while_others_deliver_everything(field):
    interval_s, packets, more = OVERLOADS[field]
    settings = {"seed": 31, "traffic.interval_s": interval_s, "traffic.packets": packets, "run.drain_s": 1}
    emulation = motefield.Emulation(motefield.load(field.partition("-")[0], settings | more))
    emulation.run()
    made, delivered = emulation.ledger.generated_by_node, emulation.ledger.delivered_by_node
    shares = [delivered[node] / count for node, count in made.items() if count]
    mean = sum(shares) / len(shares)
    print(f"{field}: worst {min(shares):.0%}, mean {mean:.0%}, best {max(shares):.0%}")
    assert min(shares) > 0.75 * mean and mean > 0.25


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_relay_stops_standing_aside_once_its_late_rival_has_gone(seed):
    """Mote 3 dies while it catches up on a day. From then on, relay 1 overhears only its follower."""
    places = [[1000, 1000, 5], [2500, 1000, 20], [4000, 1000, 20], [1500, 2000, 20]]
    settings = {
        "seed": seed,
        "field.nodes": 4,
        "field.speed_mps": 0,
        "traffic.interval_s": 120,
        "traffic.packets": 1440,
        "nodes": [{"id": node, "position_m": place} for node, place in enumerate(places)],
        "faults": [
            {"kind": "cut", "node": 3, "at_s": 3600, "for_s": 86_400},
            {"kind": "kill", "node": 3, "at_s": 91_300},
        ],
    }
    emulation = motefield.Emulation(motefield.load("harbour", settings))
    emulation.advance(130_000)
    delays_s = []
    emulation.readers.append(
        lambda reading: delays_s.append(emulation.now_s - emulation.true_s(*reading[:3]))
    )
    emulation.advance(170_000)
    assert len(delays_s) > 650  # two motes make 667
    assert statistics.median(delays_s) < 10  # two hops take about 4 s


def test_naps_save_energy_and_lose_nothing():
    short = {"traffic.packets": 200, "traffic.interval_s": 2}
    napping, awake = (run("eerfq-reference", short | {"routing.naps": naps}) for naps in (True, False))
    assert napping["delivered"] == awake["delivered"] == 200
    assert napping["energy_j"] < 0.8 * awake["energy_j"]
