import json
import re

import pytest

import motefield
from motefield.emulator.explain.telling import tell


def field(tmp_path, protocol, places, **more):
    """Node 0 is the sink. Each place is (x, depth, role); sources read at 60, 70 ... 150 s."""
    nodes = [
        {"id": id, "position_m": [x, 0, depth], "role": role} for id, (x, depth, role) in enumerate(places)
    ]
    settings = {
        "field": {"nodes": len(places), "boot_spread_s": 0},
        "nodes": nodes,
        "link.loss": 0,
        "run": {"drain_s": 2000},
        "energy.battery_j": 1000,
        "traffic.interval_s": 10,
        "traffic.packets": 10,
        "sensors.level_m.mean": 1,
        "routing.protocol": protocol,
    }
    motefield.run("eerfq-reference", settings=settings | more, out=tmp_path / "run")
    return tmp_path / "run"


CHAIN = [(0, 0, "sink"), (0, 100, "relay"), (0, 200, "sensor")]


@pytest.mark.parametrize("secure", [False, True])
def test_a_delivered_reading_is_followed_hop_by_hop(tmp_path, secure):
    journey = motefield.why(field(tmp_path, "eerfq-plus", CHAIN, **{"security.enabled": secure}), 2, 81)
    assert (journey.time, journey.fate) == ("80.000", "delivered")
    path = [(step.event, step.node, sorted(step.heard)) for step in journey.steps]
    assert path == [("made", 2, []), ("sent", 2, [1]), ("sent", 1, [0, 2]), ("delivered", 0, [])]


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("batch", [1, 4])
def test_a_reading_is_followed_through_bundles(tmp_path, batch, compact):
    """The last mote is beyond the sink's range, and heads hold many packets besides this one."""
    settings = {
        "field.nodes": 13,
        "field.boot_spread_s": 0,
        "nodes": [{"id": node, "position_m": [17 * node, 5 * (node % 2), 0]} for node in range(13)],
        "link.shadowing_db": 0,
        "traffic.packets": 40,
        "energy.model": "first-order" if compact else "board",
        "aggregation.batch": batch,
    }
    motefield.run("greenhouse", settings=settings, out=tmp_path)
    journey = motefield.why(tmp_path, 12, 6000)
    hops = [step for step in journey.steps if step.event == "sent" and step.next_hop in step.heard]
    assert journey.fate == "delivered"
    assert len(hops) >= 2
    assert [step.node for step in hops] + [0] == [12] + [step.next_hop for step in hops]


def test_a_collision_names_the_other_sender(tmp_path):
    hidden = [(100, 0, "sink"), (0, 0, "sensor"), (200, 0, "sensor")]
    journey = motefield.why(field(tmp_path, "none", hidden), 1)
    assert journey.fate == "lost"
    assert "missed by 0: collision with node 2" in "\n".join(tell(journey))


def test_a_dead_relay_is_named_for_the_first_reading_that_did_not_arrive(tmp_path):
    run = field(tmp_path, "dbr", CHAIN, faults=[{"kind": "kill", "node": 1, "at_s": 95}])
    journey = motefield.why(run, 2)
    assert (journey.time, journey.cause) == ("100.000", "node_killed")
    assert "missed by 1: off or dead" in "\n".join(tell(journey))


def test_a_full_queue_is_named_and_what_it_holds_is_queued(tmp_path):
    run = field(tmp_path, "eerfq-plus", [(0, 0, "sink"), (0, 400, "sensor")], **{"traffic.backlog": 3})
    assert list(tell(motefield.why(run, 1, 90)))[-1].startswith("Lost at node 1: queue_full")
    assert motefield.why(run, 1, 80).fate == "queued"


@pytest.mark.parametrize("protocol", ["dbr", "eerfq", "eerfq-plus"])
def test_a_void_is_named(tmp_path, protocol):
    run = field(tmp_path, protocol, [(0, 0, "sink"), (0, 400, "sensor")], **{"run.drain_s": 5000})
    assert "a void" in "\n".join(tell(motefield.why(run, 1)))


def test_a_run_that_no_longer_repeats_is_not_explained(tmp_path):
    run = field(tmp_path, "dbr", CHAIN)
    (run / "scenario.toml").write_text(
        (run / "scenario.toml").read_text().replace("mean = 1.0", "mean = 2.0")
    )
    with pytest.raises(motefield.RunError, match="has changed"):
        motefield.why(run, 2, 150)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--node", "2", "--json"], 0),
        (["--node", "1"], 2),
        (["--node", "2", "--time", "noon"], 2),
        (["--node", "2", "--time", "900"], 2),
    ],
)
def test_the_command(tmp_path, cli, arguments, code):
    status, out, _ = cli("why", field(tmp_path, "dbr", CHAIN), *arguments)
    assert status == code
    assert code or json.loads(out)["fate"] == "delivered"


@pytest.mark.parametrize("edit", ["NaN", "Infinity", "null", '"long"', "true", "[1]", "-5", "1e300"])
def test_an_edited_summary_gives_a_message(tmp_path, cli, edit):
    path = field(tmp_path, "dbr", CHAIN) / "summary.json"
    path.write_text(re.sub(r'(?<="duration_s": )[^,]+', edit, path.read_text()))
    status, _, err = cli("why", path.parent, "--node", "2")
    assert status == 2
    assert re.fullmatch(r".*summary\.json: duration_s .*Run the scenario again.*\n", err)
