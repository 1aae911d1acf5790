import re
import tomllib

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import motefield
from motefield.errors import InputError
from motefield.medium.field import medium_of
from motefield.scenario.plan import Plan


@pytest.mark.parametrize("nodes", [12, 50, 700])
@pytest.mark.parametrize("scenario", ["harbour", "greenhouse", "yard"])
def test_every_node_has_a_path_to_a_sink(scenario, nodes):
    plan = Plan(motefield.load(scenario, {"field.nodes": nodes}))
    tree = KDTree([member.position for member in plan.members])
    _, parts = connected_components(tree.sparse_distance_matrix(tree, plan.link.range_m))
    assert set(parts) == {parts[member.index] for member in plan.members if member.role == "sink"}


@pytest.mark.parametrize("scenario", ["harbour", "greenhouse", "yard"])
def test_built_in_fields_take_any_count_of_nodes(scenario):
    for nodes in (*range(5, 56, 2), 101, 501):
        plan = Plan(motefield.load(scenario, {"field.nodes": nodes, "seed": nodes}))
        assert len(medium_of(plan).positions()) == nodes


@pytest.mark.parametrize("scenario", ["harbour", "greenhouse", "yard"])
def test_built_in_fields_are_connected_and_filled_on_every_seed(scenario):
    for seed in range(1, 31):
        plan = Plan(motefield.load(scenario, {"seed": seed}))
        places = medium_of(plan).positions()
        near = np.linalg.norm(places[:, None] - places, axis=2) < plan.link.range_m
        assert connected_components(near)[0] == 1
        assert plan.size_m == plan.scenario.field.size_m
        assert (np.ptp(places[:, :2], axis=0) > 0.75 * np.array(plan.size_m[:2])).all()


@pytest.mark.parametrize(
    ("scenario", "size_m"),
    [("harbour", [40_000, 40_000, 40]), ("harbour", [90_000, 300, 40]), ("greenhouse", [2000, 900, 0])],
)
def test_a_sparse_field_is_refused_with_two_cures_that_each_fill_it(scenario, size_m):
    with pytest.raises(InputError, match="cannot connect") as refusal:
        motefield.run(scenario, seed=11, settings={"field.size_m": size_m})
    for cure in re.findall(r"field\.(?:nodes = \d+|size_m = \[.*?\])", str(refusal.value)):
        changes = {"size_m": size_m} | tomllib.loads(cure)["field"]
        for seed in (11, 12, 13):
            plan = Plan(
                motefield.load(scenario, {f"field.{k}": v for k, v in changes.items()} | {"seed": seed})
            )
            medium_of(plan)
            x = np.array([member.position[0] for member in plan.members]) / changes["size_m"][0]
            assert x.min() >= 0 and x.max() <= 1
            assert x.std() > 0.8 * 12**-0.5  # that of an even spread
    assert str(refusal.value).count("field.nodes = ") == str(refusal.value).count("field.size_m = ") == 1


def test_a_file_that_is_too_sparse_is_refused_but_can_still_be_flashed(tmp_path):
    (tmp_path / "a.toml").write_text("field = { nodes = 9, size_m = [40000, 40000, 9], size_for_nodes = 50 }")
    plan = Plan(motefield.load(tmp_path / "a.toml"))
    with pytest.raises(InputError, match="size_for_nodes equal to"):
        medium_of(plan)


def test_a_size_meant_for_more_nodes_or_another_link_shrinks_and_says_so():
    for settings in ({"field.nodes": 4}, {"link.kind": "xbee", "field.nodes": 9}):
        emulation = motefield.Emulation(motefield.load("harbour", settings))
        size_m = emulation.finish()["size_m"]
        assert size_m[0] == size_m[1] < 8000
        assert (emulation.medium.positions() <= size_m).all()


def test_one_seed_gives_every_protocol_the_same_field():
    def drifted(protocol):
        emulation = motefield.Emulation(motefield.load("eerfq-reference", {"routing.protocol": protocol}))
        emulation.advance(100)
        return emulation.medium.positions()

    assert np.array_equal(drifted("dbr"), drifted("eerfq-plus"))


def test_a_node_described_twice_is_refused():
    nodes = [{"id": 3, "name": "pier", "sensors": []}, {"id": 3, "position_m": [1, 2, 3]}]
    with pytest.raises(InputError, match="two entries have id = 3"):
        Plan(motefield.load("harbour", {"nodes": nodes}))
