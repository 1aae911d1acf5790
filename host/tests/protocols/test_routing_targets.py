"""What eerfq-plus must reach, on seeds that nothing was tuned on. Run with -s to see them."""

import pytest

import motefield
from motefield.studies import Lab
from motefield.studies import eerfq as study

pytestmark = pytest.mark.validate

SEEDS = range(101, 106)
RIVALS = ("eerfq", "qelar")
NM3 = {
    "link": {"kind": "nm3", "range_m": 1500, "loss": 0.05},
    "mac": {"protocol": "aloha", "carrier_sense": False},
    "field.nodes": 100,
    "field.size_m": [5000, 5000, 5000],
    "field.leg_s": 300,
    "energy.battery_j": 500,
    "energy.send_w": 1.5,
    "energy.receive_w": 0.025,
    "traffic.payload_bytes": 24,
    "traffic.interval_s": 30,
    "traffic.start_s": 600,
    "run.drain_s": 1200,
    "routing.tries": 3,  # eerfq's best here
}
NM3_DISC = {"kind": "disc", "range_m": 1500, "rate_bps": 640, "preamble_s": 0.305, "mtu": 64, "loss": 0.05}
# Packets delivered until worn out by independent prototypes of the two rivals, by nodes and interval.
PROTOTYPES = {(300, 1): (1005, 1228), (300, 10): (1577, 1663), (500, 1): (894, 711), (500, 10): (1527, 1651)}


def delivery(row):
    """Up to the first death, or over the whole run if nothing died."""
    if row["first_death_s"] is None:
        return row["delivered"] / row["generated"]
    return row["delivered_at_first_death"] / row["generated_at_first_death"]


def joules(row):
    if row["first_death_s"] is None:
        return row["energy_j"] / row["delivered"]
    return row["energy_at_first_death_j"] / max(row["delivered_at_first_death"], 1)


def measure(protocols, settings, seeds=SEEDS):
    with Lab() as lab:
        found = lab.runs("eerfq-reference", {"routing.protocol": protocols}, seeds, settings=settings)
    groups = found.by("routing.protocol")
    for name, runs in groups.items():
        metrics = (delivery, joules, "delivered_at_first_death", "delivered_at_80pct", "mean_delay_s")
        print(name, f"{runs.estimate(delivery).mean:.2%}", *map(runs.estimate, metrics[1:]), sep=" | ")
    assert not any(row.get("lost.unaccounted") for row in found.rows)
    return groups


def assert_outlives(groups):
    lives = {name: runs.estimate("delivered_at_80pct") for name, runs in groups.items()}
    assert not any(life.missing for life in lives.values())
    assert groups["eerfq-plus"].estimate(delivery).mean >= 0.995
    assert lives["eerfq-plus"].mean >= 2 * max(lives[name].mean for name in RIVALS)


def test_one_reference_field_lasts_twice_as_long():
    assert_outlives(measure(["eerfq-plus", *RIVALS], {"traffic.interval_s": 10}, SEEDS[:1]))


def test_a_busy_sources_stragglers_do_not_hold_up_its_fresh_packets():
    """Once relays die, some packets lag. Standing aside for those would overflow the source's queue."""
    settings = study._PAPERS_ENERGY | {"seed": 201, "routing.naps": False}
    summary = study.measure(motefield.load("eerfq-reference", settings), packets=1000, until="80% delivery")
    assert summary["delivered_at_80pct"] > 2 * max(PROTOTYPES[300, 1])


@pytest.mark.long
@pytest.mark.parametrize(("nodes", "interval_s"), PROTOTYPES)
def test_reference_fields_last_twice_as_long_against_sound_rivals(nodes, interval_s):
    groups = measure(["eerfq-plus", *RIVALS], {"field.nodes": nodes, "traffic.interval_s": interval_s})
    assert_outlives(groups)
    for name, least in zip(RIVALS, PROTOTYPES[nodes, interval_s], strict=True):
        assert groups[name].estimate("delivered_at_80pct").mean >= least


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"link.kind": "thorp", "traffic.packets": 1000}, id="thorp-1s", marks=pytest.mark.long),
        pytest.param(
            {"link.kind": "thorp", "traffic.packets": 1000, "traffic.interval_s": 10, "routing.tries": 4},
            id="thorp-10s",
            marks=pytest.mark.long,
        ),
        pytest.param(NM3, id="nm3"),
        pytest.param(NM3 | {"link": NM3_DISC, "routing.tries": 4}, id="nm3-disc", marks=pytest.mark.long),
    ],
)
def test_harder_channels_leave_it_no_worse_than_eerfq(settings):
    groups = measure(["eerfq-plus", "eerfq"], settings)
    ours, theirs = groups["eerfq-plus"], groups["eerfq"]
    assert ours.estimate(delivery).mean >= theirs.estimate(delivery).mean
    assert ours.estimate(joules).mean <= theirs.estimate(joules).mean


@pytest.mark.long
@pytest.mark.parametrize(
    ("settings", "ours"),
    [({"field.sinks": 9, "link.loss": 0.3}, {}), ({"field.speed_mps": 5}, {"routing.drift_mps": 0})],
    ids=["lossy", "untold-drift"],
)
def test_it_keeps_up_with_eerfq_under_heavy_loss_and_when_only_eerfq_is_told_the_drift(settings, ours):
    settings = settings | {"traffic.packets": 400, "run.drain_s": 30, "run.until_worn_out": False}
    plus = measure(["eerfq-plus"], settings | ours | {"routing.naps": False})["eerfq-plus"]
    eerfq = measure(["eerfq"], settings)["eerfq"]
    print("delivered of 400:", plus.estimate("delivered"), "against", eerfq.estimate("delivered"))
    assert plus.estimate("delivered").mean >= eerfq.estimate("delivered").mean
    assert plus.estimate("energy_j").mean < eerfq.estimate("energy_j").mean
