"""The first figures of a run count what was due, and name the nodes that had no part in it."""

import pytest
from common import rows_of

import motefield
from motefield.studies.comparison import Analysis
from motefield.studies.results import Results

LORA = """
board = "heltec-v3"
link = { kind = "lora", region = "EU868" }
field = { nodes = 4, size_m = [200, 200, 0] }
traffic = { interval_s = 900, packets = 24 }
"""


@pytest.fixture
def run(tmp_path, succeed):
    """Runs the command. Gives what it printed, the report and the rows of nodes.csv."""

    def run(scenario, *settings):
        (tmp_path / "lora.toml").write_text(LORA)
        path = tmp_path / scenario if scenario.endswith(".toml") else scenario
        printed = succeed("run", path, "--out", tmp_path / "out", *(f"--set={s}" for s in settings))
        nodes = rows_of(tmp_path / "out/nodes.csv")
        return printed.out, (tmp_path / "out/report.html").read_text("utf-8"), nodes

    return run


def test_delivery_is_of_the_readings_due_and_the_dead_stand_beside_it(run):
    *texts, nodes = run("harbour", "field.nodes=5", "energy.battery_j=500", "power.sleep=false")
    delivered = sum(int(node["delivered"]) for node in nodes)
    assert 0 < delivered < 2 * 48
    for text in texts:
        assert f"{delivered} of {4 * 48} readings due" in text
        assert "Dead at the end" in text and "4 of 5 nodes" in text


@pytest.mark.parametrize("routing", ["eerfq-plus", "none"])
def test_a_mote_out_of_reach_is_named(run, routing):
    far = 'nodes=[{id=3, name="hilltop", position_m=[30000,0,0]}]'
    *texts, nodes = run("lora.toml", far, f"routing.protocol={routing}")
    assert [node["unreachable"] for node in nodes] == ["false"] * 3 + ["true"]
    assert all("out of reach of a sink: node 3 (hilltop)" in text for text in texts)


@pytest.mark.parametrize(("routing", "count"), [("eerfq-plus", 2), ("none", 3)])
def test_reach_is_by_relays_only_where_they_forward(routing, count):
    nodes = [{"id": id, "position_m": [x, 0, 0]} for id, x in enumerate([0, 1500, 3000, 9000, 9100])]
    settings = {"field.nodes": 5, "nodes": nodes, "routing.protocol": routing, "traffic.packets": 0}
    assert motefield.run("harbour", settings=settings).summary["unreachable"] == count


def test_an_anchor_needs_no_path_to_a_sink():
    settings = {"field.nodes": 4, "field.anchors": 1, "traffic.packets": 0}
    settings["nodes"] = [{"id": 1, "position_m": [30_000, 0, 0]}]
    assert motefield.run("harbour", settings=settings).summary["unreachable"] == 0


def test_motes_that_never_got_a_position_are_counted(run):
    *texts, _ = run("yard", "field.nodes=6", "traffic.packets=2", "link.loss=1")
    assert all("Unlocated" in text and "2 of 2 motes" in text for text in texts)


@pytest.mark.parametrize("fault", [{"kind": "kill"}, {"kind": "reboot", "for_s": 10**6}])
def test_a_mote_that_ran_for_minutes_does_not_set_the_battery_days(fault):
    settings = {
        "field.nodes": 6,
        "field.size_m": [900, 900, 9],
        "field.boot_spread_s": 9,
        "traffic.packets": 12,
    }
    whole, struck = (
        motefield.run("harbour", settings=settings | {"faults": faults}).summary["least_battery_days"]
        for faults in ([], [fault | {"node": 4, "at_s": 300}])
    )
    assert struck == pytest.approx(whole, rel=0.03)


def test_a_sweep_sees_dead_motes_as_lower_delivery():
    rows = [
        {"energy.battery_j": joules}
        | motefield.run("harbour", seed=seed, settings={"field.nodes": 3, "energy.battery_j": joules}).summary
        for joules in (10**5, 400)
        for seed in (1, 2, 3)
    ]
    numbers = [{key: v for key, v in row.items() if isinstance(v, int | float | None)} for row in rows]
    found = {at.measure: at for at in Analysis(Results(numbers), ["energy.battery_j"]).comparisons()}
    assert list(found)[:3] == ["Delivery (%)", "Dead nodes", "Unreachable nodes"]
    assert (found["Delivery (%)"].finding, found["Dead nodes"].value.mean) == ("lower", 2)


def test_each_node_is_charged_for_its_own_board(run):
    _, page, nodes = run("lora.toml", 'nodes=[{id=2, board="pico-sx1262"}]', "power.sleep=false")
    # 97% of 3,000 mAh, against the radio's 7.4 mA and a processor awake (24 mA) or asleep (2 mA)
    awake, asleep = 2910 / (7.4 * 3.3 / 3.7 + 24) / 24, 2910 / (7.4 + 2) / 24
    days = [float(node["battery_days"]) for node in nodes[1:]]
    assert days == pytest.approx([asleep, awake, asleep], rel=0.02)
    assert "Currents of the Heltec" in page and "Currents of the Raspberry" in page


def test_a_nodes_board_brings_its_battery_and_its_clock_and_must_have_the_link():
    def members(board):
        settings = {"field.nodes": 20, "nodes": [{"id": id, "board": board} for id in range(10, 20)]}
        return motefield.Emulation(motefield.load("yard", settings)).plan.members

    mixed = members("heltec-v3")
    assert mixed[10].battery_j == pytest.approx(3 * 3600 * 3.7)
    errors_ppm = [abs(member.clock_ppm) for member in mixed]
    assert max(errors_ppm[:10]) <= 20 and 1000 < max(errors_ppm[10:]) <= 5000
    with pytest.raises(motefield.InputError, match="pico-nm3 has no lora link"):
        members("pico-nm3")
