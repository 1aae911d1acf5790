"""Recovery in emulated fields."""

import random
import tracemalloc

import pytest

import motefield
from motefield.emulator import emulation as emulating
from motefield.emulator.reach import unreachable
from motefield.errors import InputError
from motefield.scenario.plan import Plan

DAY_S = 86_400
OFF = {"recovery.enabled": False}


def emulation_of(scenario, settings):
    return motefield.Emulation(motefield.load(scenario, settings))


def run(scenario, settings):
    return emulation_of(scenario, settings).run()


def reboots(nodes, at_s):
    return [{"kind": "reboot", "node": node, "at_s": at_s} for node in range(1, nodes)]


OUTAGE = {"kind": "sink-offline", "at_s": 20_000, "for_s": 20_000}
CASES = {
    "relays lose power": ("harbour", {"field.nodes": 14, "faults": [OUTAGE, *reboots(14, 39_000)]}),
    "open batches": ("greenhouse", {"field.nodes": 8, "traffic.packets": 48, "faults": reboots(8, 5000)}),
    "heads lose power": (
        "greenhouse",
        {"aggregation.clusters": True, "traffic.packets": 120}
        | {"faults": [OUTAGE | {"for_s": 3000}, *reboots(50, 22_900)]},
    ),
    "a full backlog": ("harbour", {"field.nodes": 2, "traffic.backlog": 4, "faults": [OUTAGE]}),
    "the last packets": (
        "harbour",
        {
            "field.nodes": 14,
            "run.drain_s": DAY_S,
            "faults": [OUTAGE | {"at_s": 75_000}, *reboots(14, 94_000)],
        },
    ),
    "no acknowledgements": (
        "harbour",
        {"field.nodes": 4, "field.size_m": [500, 500, 20], "routing.protocol": "none"}
        | {"link.loss": 0.2, "run.drain_s": DAY_S},
    ),
}


QUICK = ("open batches", "a full backlog", "no acknowledgements")


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[] if case in QUICK else pytest.mark.validate) for case in CASES]
)
def test_what_would_be_lost_is_recovered(case):
    scenario, settings = CASES[case]
    assert run(scenario, settings | OFF)["lost"]
    summary = run(scenario, settings)
    assert (summary["delivered"], summary["lost"]) == (summary["generated"], {})
    assert 0 < summary["recovered"] < summary["delivered"] / 2


@pytest.mark.parametrize("scenario", ["harbour", "greenhouse", "vineyard"])
def test_it_costs_nothing_where_nothing_fails_and_no_alarm_is_confirmed(scenario):
    settings = {"field.nodes": 8, "traffic.packets": 24, "aggregation.alarm_low": {}}
    settings["update.enabled"] = False  # updates need recovery, and so would be counted as its cost
    with_it, without = run(scenario, settings), run(scenario, settings | OFF)
    for cost in ("transmissions", "energy_j"):
        assert with_it[cost] == pytest.approx(without[cost], rel=0.01)


def test_a_mote_that_sleeps_lets_go_of_what_an_alarm_and_a_reboot_made_it_load():
    settings = {"field.nodes": 8, "traffic.packets": 96, "aggregation.alarm_low": {"temperature_c": 99}}
    settings["run.drain_s"] = 1800  # a longer silence would have it send its last sample again
    emulation = emulation_of("vineyard", settings | {"faults": [OUTAGE, *reboots(8, 30_000)]})
    summary = emulation.run()
    assert (summary["delivered"], summary["alarms"]) == (summary["generated"], 7)
    assert not any(mote.node.recovery.repair or mote.node.post._bag for mote in emulation.motes[1:])


def test_readings_that_pile_up_do_not_each_take_a_packet():
    """Under overload a mote gets few turns, and would spend them all on these."""
    summary = run(
        "harbour", {"field.nodes": 2, "faults": [{"kind": "sink-offline", "at_s": 0, "for_s": 54_000}]}
    )
    assert (summary["delivered"], summary["lost"]) == (48, {})
    assert summary["recovered"] >= 54_000 / 1800 - 2


def test_a_reading_waits_in_its_log_until_that_wraps_or_the_mote_dies(monkeypatch):
    monkeypatch.setattr(emulating, "samples_held", lambda log_bytes, quantities: 10)
    settings = {"field.nodes": 2, "traffic.backlog": 4, "traffic.packets": 30}
    for_good = {"kind": "sink-offline", "at_s": 0}
    summary = run("harbour", settings | {"faults": [for_good]})
    assert (summary["queued"], summary["lost"]) == (4 + 10, {"sink_offline": 16})
    summary = run("harbour", settings | {"faults": [for_good, {"kind": "kill", "node": 1, "at_s": 56_500}]})
    assert (summary["queued"], summary["lost"]) == (0, {"sink_offline": 26, "node_killed": 4})


def test_a_log_takes_no_memory_for_its_samples():
    log = emulation_of("harbour", {"field.nodes": 2}).motes[1].records
    tracemalloc.start()
    for number in range(20_000):
        log.add_sample(1 + number // 10_000, 1000 * (number % 10_000))
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 2000
    assert [log.would_resend(*stamp) for stamp in ((2, 9_999_000), (3, 0))] == [True, False]


def test_a_stack_that_cannot_recover_says_so():
    settings = {"aggregation.scheme": "leach"}
    stack = Plan(motefield.load("greenhouse", settings)).stack
    assert "recovery: leach delivers only means" in stack.left_out
    with pytest.raises(InputError, match="leach delivers only means"):
        Plan(motefield.load("greenhouse", settings | {"recovery.enabled": True}))


def random_faults(plan, days):
    """Each day five reboots and a mote cut off; each week a sink's outage in which half the motes reboot."""
    chance, length_s = random.Random(plan.scenario.seed), days * DAY_S
    motes = [member.id for member in plan.members if member.role != "sink"]

    def fault(kind, **more):
        return {"kind": kind, "node": chance.choice(motes), "at_s": chance.uniform(0, length_s)} | more

    faults = [fault("reboot", for_s=chance.choice([0, 60, 7200])) for _ in range(5 * days)]
    faults += [fault("cut", for_s=chance.uniform(600, DAY_S)) for _ in range(days)]
    for _ in range(days // 6):
        outage = fault("sink-offline", node=0, for_s=chance.uniform(600, DAY_S))
        for node in chance.sample(motes, len(motes) // 2):
            faults.append(
                fault("reboot", node=node, at_s=outage["at_s"] + chance.uniform(0, outage["for_s"]))
            )
        faults.append(outage)
    return faults + [fault("kill") for _ in range(3)]


@pytest.mark.validate
@pytest.mark.long
@pytest.mark.parametrize("seed", [31, 32])
@pytest.mark.parametrize("scenario", ["harbour", "greenhouse", "vineyard"])
def test_a_month_of_faults_loses_nothing_of_a_living_mote(scenario, seed):
    plan = Plan(motefield.load(scenario, {"seed": seed}))
    settings = {"seed": seed, "faults": random_faults(plan, 30), "run.drain_s": 4 * DAY_S}
    emulation = emulation_of(scenario, settings | {"traffic.packets": round(30 * DAY_S / plan.interval_s)})
    arrived = []
    emulation.readers.append(lambda reading: reading.final and arrived.append(reading[:3]))
    summary = emulation.run()
    beyond = {*emulation.deaths, *unreachable(emulation)}
    living = [member.id for member in plan.members if member.index not in beyond]
    made, delivered = emulation.ledger.generated_by_node, emulation.ledger.delivered_by_node
    print(scenario, sum(made[node] for node in living), "readings,", summary["recovered"], "recovered")
    assert {node: delivered[node] for node in living} == {node: made[node] for node in living}
    assert len(arrived) == len(set(arrived))
