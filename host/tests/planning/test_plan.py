"""`motefield plan`"""

import itertools
import json

import numpy as np
import pytest
from common import rows_of, write_levels
from scipy.sparse.csgraph import connected_components
from sites import hill

import motefield
from motefield.planning.graph import Network
from motefield.planning.relays import fewest_relays

DISC = {"link.kind": "disc", "link.speed_mps": 3e8, "link.range_m": 100, "energy.model": "given"}


def stranded(linked, present, lost):
    alive = present & (np.arange(len(linked)) != lost)
    labels = connected_components(linked & alive & alive[:, None])[1]
    return set(np.flatnonzero(alive & (labels != labels[0])).tolist())


def random_field(seed, count, reach):
    places = np.random.default_rng(seed).random((count, 2))
    spare = reach - np.linalg.norm(places[:, None] - places, axis=2)
    np.fill_diagonal(spare, -np.inf)
    return spare


@pytest.mark.parametrize("seed", range(8))
def test_breaks_are_those_that_trying_each_loss_finds(seed):
    linked, everyone = random_field(seed, 25, 0.27) >= 0, np.ones(25, bool)
    found = {}
    for lost, nodes in Network(linked, np.arange(25) == 0).breaks():
        found.setdefault(lost, set()).update(np.flatnonzero(nodes).tolist())
    apart = stranded(linked, everyone, -1)
    expected = {None: apart} | {lost: stranded(linked, everyone, lost) - apart for lost in range(1, 25)}
    assert found == {lost: nodes for lost, nodes in expected.items() if nodes}


@pytest.mark.parametrize("seed", range(8))
def test_the_relays_are_as_few_as_trying_every_set_finds(seed):
    spare, nodes = random_field(seed, 13, 0.42), np.arange(13)

    def harm(relays):
        present = np.isin(nodes, [*range(5), *relays])
        apart = stranded(spare >= 0, present, -1)
        return {
            (lost, mote)
            for lost in [-1, *range(1, 13)]
            for mote in (stranded(spare >= 0, present, lost) if lost > 0 and present[lost] else apart)
            if mote < 5 and mote != lost
        }

    incurable = harm(range(5, 13))
    sets = (relays for size in range(9) for relays in itertools.combinations(range(5, 13), size))
    choice = fewest_relays(spare, 5, nodes == 0, (nodes > 0) & (nodes < 5))
    assert harm(choice.relays) == incurable
    assert (
        len(choice.relays)
        == choice.least
        == len(next(relays for relays in sets if harm(relays) == incurable))
    )


def test_a_plan_names_weak_points_and_writes_a_field_that_has_none(command, file, tmp_path):
    nodes = file("name,lat,lon", "barn,45,9", "=pump</script>,45.0008,9", "well,45.0016,9", "far,44.9985,9")
    settings = [part for key, value in DISC.items() for part in ("--set", f"{key}={value}")]
    status, said = command("plan", "greenhouse", "--nodes", nodes, "--out", tmp_path / "plan", *settings)
    summary = json.loads((tmp_path / "plan/summary.json").read_text())
    assert status == 0
    assert "2 on node 1" in said
    assert (summary["out_of_reach"], len(summary["relays"])) == ([3], 3)
    again = motefield.plan("greenhouse", settings=DISC, nodes=tmp_path / "plan/nodes.csv").summary
    assert (again["nodes"], again["out_of_reach"], again["hanging"]) == (7, [], [])
    features = json.loads((tmp_path / "plan/plan.geojson").read_text())["features"]
    assert features[3]["geometry"]["coordinates"] == [9, 44.9985]
    assert rows_of(tmp_path / "plan/nodes.csv")[1]["name"] == "'=pump</script>"
    assert "pump</script>" not in (tmp_path / "plan/plan.html").read_text("utf-8")


def test_a_relay_stands_beside_a_node_that_no_other_place_goes_round(file, tmp_path, monkeypatch):
    monkeypatch.setattr("motefield.planning.site.candidates", lambda margins: np.array([[0.0, 500, 0]]))
    nodes = file("x,y", "0,0", "90,0", "180,0")
    summary = motefield.plan("greenhouse", settings=DISC, nodes=nodes, out=tmp_path / "plan").summary
    assert [(relay["x"], relay["y"]) for relay in summary["relays"]] == [(90, 0)]
    again = motefield.plan("greenhouse", settings=DISC, nodes=tmp_path / "plan/nodes.csv").summary
    assert (again["nodes"], again["hanging"]) == (4, [])


def test_a_trace_without_places_gives_its_weak_points(file, tmp_path):
    links = file("from,to,pdr", "0,1,1", "1,0,1", "1,2,0.9", "2,1,0.8", "2,3,0.9", "3,2,0.1")
    summary = motefield.plan("greenhouse", links=links, out=tmp_path / "plan").summary
    assert (summary["out_of_reach"], summary["hanging"], summary["relays"]) == (
        [3],
        [{"on": 1, "motes": [2]}],
        [],
    )


def test_a_fit_finds_the_channel_that_made_the_levels(file, tmp_path):
    random = np.random.default_rng(1)
    places = random.random((30, 2)) * 100
    pairs = list(itertools.combinations(range(30), 2))[::2]
    losses = [47 + 26 * np.log10(np.hypot(*(places[a] - places[b]))) + random.normal(0, 5) for a, b in pairs]
    rows = [f"{a},{b},{loss}\n{b},{a},{loss}" for (a, b), loss in zip(pairs, losses, strict=True)]
    nodes, links = file("x,y", *(f"{x},{y}" for x, y in places)), file("from,to,loss_db", *rows, name="l.csv")
    fit = motefield.plan("greenhouse", nodes=nodes, links=links, out=tmp_path / "plan").summary["fit"]
    assert fit["links"] == len(pairs)
    assert fit["settings"]["link.exponent"] == pytest.approx(2.6, abs=2 * fit["exponent_90"])
    assert fit["band_90_db"] == pytest.approx(1.645 * 5, rel=0.15)
    assert float(rows_of(tmp_path / "plan/links.csv")[0]["observed_db"]) == pytest.approx(
        8 - losses[0], abs=0.1
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_to_motes_best_links_holds_for_the_links_that_they_left_out(seed, file, tmp_path):
    random = np.random.default_rng(seed)
    places = random.random((100, 2)) * 150
    distance_m = np.linalg.norm(places[:, None] - places, axis=2) + 1e6 * np.eye(100)
    shadows_db = np.triu(random.normal(0, 5, (100, 100)), 1)
    level_db = 8 - 45 - 32 * np.log10(distance_m) + shadows_db + shadows_db.T
    best = [
        (node, int(peer), 0, level_db[peer, node])
        for node in range(100)
        for peer in np.argsort(-level_db[node])[:4]
    ]
    write_levels(tmp_path / "field.db", best)
    nodes = file("x,y", *(f"{x},{y}" for x, y in places))
    fit = motefield.plan("greenhouse", nodes=nodes, links=tmp_path / "field.db", margin_db=0).summary["fit"]
    assert fit["settings"]["link.exponent"] == pytest.approx(3.2, abs=1.5 * fit["exponent_90"])
    assert fit["exponent_90"] < 0.8


@pytest.mark.validate
@pytest.mark.parametrize("survey", ["uhf-campus", "ble-office", "ble-flat"])
def test_the_band_from_half_a_real_survey_holds_the_other_half(reference, survey, file, tmp_path):
    folder, ids, places = reference / "data/rssi" / survey, {}, []
    for kind, name in (("anchor", "anchors.csv"), ("target", "truth.csv")):
        for row in rows_of(folder / name):
            ids[kind, row[kind]] = len(ids)
            places.append(f"{row['x_m']},{row['y_m']}")
    levels = [
        (ids["target", row["target"]], ids["anchor", row["anchor"]], float(row["rssi_dbm"]))
        for row in rows_of(folder / "readings.csv")
    ]
    order = np.random.default_rng(0).permutation(len(levels))
    links = file("from,to,rssi_dbm", *(",".join(map(str, levels[row])) for row in order[::2]), name="l.csv")
    nodes, direct = file("x,y", *places), {"routing.protocol": "none", "aggregation.scheme": "none"}
    motefield.plan("greenhouse", settings=direct, nodes=nodes, links=links, out=tmp_path / "plan")
    bands = {(int(row["from"]), int(row["to"])): row for row in rows_of(tmp_path / "plan/links.csv")}
    held = [
        float(bands[a, b]["low_90_db"]) <= level <= float(bands[a, b]["high_90_db"])
        for a, b, level in (levels[row] for row in order[1::2])
    ]
    print(f"{survey}: {np.mean(held):.1%} of {len(held):,}")
    assert 0.85 <= np.mean(held) <= 0.95


@pytest.mark.validate
@pytest.mark.long
def test_a_field_round_a_hill_survives_the_loss_of_any_relay(file, tmp_path):
    random = np.random.default_rng(7)
    turns, radii = random.uniform(0, 2 * np.pi, 25), random.uniform(450, 1500, 25)
    nodes = file(
        "x,y",
        "1300,2000",
        *(f"{2000 + r * np.cos(t)},{2000 + r * np.sin(t)}" for t, r in zip(turns, radii, strict=True)),
    )
    site = {"field.terrain": hill(tmp_path / "hill.tif"), "link.exponent": 3.5, "traffic.packets": 12}
    relays = motefield.plan("vineyard", settings=site, nodes=nodes, out=tmp_path / "plan").summary["relays"]
    assert relays
    for seed, lost in itertools.product(range(1, 11), [None, *(relay["id"] for relay in relays)]):
        faults = [{"kind": "kill", "node": lost, "at_s": 3600}] * (lost is not None)
        settings = site | {"faults": faults, "run.drain_s": 4 * 3600}
        summary = motefield.run(
            "vineyard", seed=seed, settings=settings, nodes=tmp_path / "plan/nodes.csv"
        ).summary
        assert summary["unreachable"] == 0, (seed, lost)
        assert summary["delivered"] >= 0.98 * summary["due"], (seed, lost)
