"""`field.terrain` over land, and Bellhop under water."""

import os

import numpy as np
import pytest
from sites import LORA, geotiff, hill, jacksboro

import motefield
from motefield.channels import bellhop
from motefield.channels.diffraction import diffraction_db
from motefield.errors import InputError
from motefield.medium.field import medium_of
from motefield.scenario.plan import Plan


def losses(scenario, nodes, settings):
    """From node 0, as the medium has them."""
    plan = Plan(motefield.load(scenario, {"field.file": nodes} | settings))
    medium = medium_of(plan)
    budget_db = medium.channel.source_db - medium.channel.noise_db
    return [budget_db - medium.path(0, node)[1] for node in range(1, len(plan.members))]


def on_land(terrain, nodes, **settings):
    return losses("vineyard", nodes, LORA | {"field.terrain": terrain, "link.shadowing_db": 0} | settings)


def test_a_knife_edge_costs_what_the_recommendation_says():
    ground = np.zeros((1, 101))
    ground[0, 50] = 330
    loss_db, _ = diffraction_db(ground, np.array([2000.0]), np.array([300.0]), np.array([300.0]), 299_792_458)
    edge_db = 18.7  # ITU-R P.526 for 30 m above the ray, where nu is 1.9
    assert loss_db[0] == pytest.approx(edge_db + (1 - np.exp(-edge_db / 6)) * 10.04, abs=0.2)


def test_loss_over_real_ground_is_pycrafs(tmp_path, file):
    """Each end's degrees and antenna, then P.452's median loss at 868.1 MHz by pycraf 2.1.0."""
    terrain = jacksboro(tmp_path / "jacksboro.tif")
    for *ends, loss_db in [
        (36.675747, -84.1437, 10.0, 36.685378, -84.146424, 1.0, 128.0),  # 1096 m
        (36.556635, -84.27619, 1.0, 36.556813, -84.275491, 30.0, 67.6),  # 66 m
        (36.632628, -84.333887, 1.0, 36.631623, -84.326419, 30.0, 87.9),  # 677 m
        (36.686829, -84.281519, 5.0, 36.679095, -84.286309, 1.0, 123.7),  # 959 m
        (36.605289, -84.321635, 2.0, 36.639679, -84.221639, 5.0, 160.3),  # 9725 m
        (36.694133, -84.336273, 2.0, 36.624641, -84.253469, 1.0, 155.7),  # 10690 m
        (36.505752, -84.303894, 1.0, 36.557367, -84.332189, 1.0, 161.0),  # 6263 m
        (36.645663, -84.2629, 1.0, 36.699467, -84.256754, 2.0, 163.6),  # 5996 m
    ]:
        nodes = file("lat,lon,antenna_m", *(",".join(map(str, end)) for end in (ends[:3], ends[3:])))
        assert on_land(terrain, nodes) == pytest.approx([loss_db], abs=3)


def test_a_hill_stands_in_the_way_and_a_mast_sees_over_it(tmp_path, file):
    nodes = file("x,y,antenna_m", "1000,2000,2", "3000,2000,2", "1000,3990,2", "3000,2000,150")
    behind, beside, mast = on_land(hill(tmp_path / "hill.tif"), nodes)
    assert behind > beside + 10
    assert mast < behind - 20


def test_a_given_exponent_stays_and_the_hill_adds_to_it(tmp_path, file):
    nodes = file("x,y", "1000,2000", "3000,2000", "1000,4000")
    behind, beside = on_land(hill(tmp_path / "hill.tif"), nodes, **{"link.exponent": 4})
    assert beside == pytest.approx(31.2 + 40 * np.log10(2000), abs=1)
    assert behind > beside + 15


def test_sparing_hopeless_paths_changes_no_other_loss(tmp_path, file):
    places = np.random.default_rng(1).uniform(500, 3500, (20, 2))
    nodes = file("x,y", *(f"{x},{y}" for x, y in places))
    site = {"field.file": nodes, "field.terrain": hill(tmp_path / "hill.tif")}
    propagation = Plan(motefield.load("vineyard", site)).propagation
    whole_db, spared_db = propagation.among(propagation.places), propagation.among(propagation.places, 155)
    spared = spared_db != whole_db
    assert 0.2 < spared.mean() < 0.8
    assert (whole_db[spared] > 155).all()


def test_places_may_be_in_degrees_the_files_metres_or_from_its_corner(tmp_path, file):
    terrain = hill(tmp_path / "hill.tif")
    forms = [
        ("x,y", "1000,2000", "3000,2000"),
        ("easting,northing", "501000,5002000", "503000,5002000"),
        ("lat,lon,ele", "45.171480,9.012726,203", "45.171474,9.038177,199"),
    ]
    first, *others = (on_land(terrain, file(*form))[0] for form in forms)
    assert others == pytest.approx([first] * 2, abs=0.1)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["x,y", "100,100", "9000,100"], "no height at node 1"),
        (["x,y", "100,1000", "3900,1000"], "missing between nodes 0 and 1"),
        (["x,y,z", "100,100,202", "200,100,202"], "height above the ground"),
        (["x,y,lat,lon", "0,0,45.17,9.01", "50,0,45.17,9.03"], "Keep one pair"),
    ],
)
def test_a_field_that_does_not_fit_its_terrain_is_refused(tmp_path, file, nodes, message):
    heights = np.full((200, 200), 200.0)
    heights[140:160, 90:110] = -9999
    with pytest.raises(InputError, match=message):
        on_land(geotiff(tmp_path / "void.tif", heights, nodata=-9999), file(*nodes))


def test_a_surveyors_own_grid_is_taken_in_metres_and_never_in_degrees(tmp_path, file):
    def local(unit):
        return geotiff(tmp_path / "local.tif", np.zeros((50, 50)), crs=f'LOCAL_CS["site",UNIT[{unit}]]')

    nodes = file("x,y", "100,100", "400,500")
    in_utm = on_land(geotiff(tmp_path / "utm.tif", np.zeros((50, 50))), nodes)
    assert on_land(local('"metre",1'), nodes) == in_utm
    with pytest.raises(InputError, match="local grid is not in metres"):
        on_land(local('"foot",0.3048'), nodes)
    with pytest.raises(InputError, match="does not say where it lies"):
        on_land(local('"metre",1'), file("lat,lon", "45.18,9.001", "45.181,9.002"))


def test_a_projection_that_cannot_show_the_field_is_refused(tmp_path, file):
    far_side = geotiff(tmp_path / "far.tif", np.zeros((9, 9)), crs="+proj=ortho +lat_0=-45 +lon_0=-170")
    with pytest.raises(InputError, match="does not reach the field"):
        on_land(far_side, file("lat,lon", "45.18,9.001", "45.181,9.002"))


def test_a_file_that_is_no_geotiff_is_refused(file):
    with pytest.raises(InputError, match="not a whole GeoTIFF"):
        on_land(file("heights", name="a.tif"), file("x,y", "0,0", "9,9"))


@pytest.fixture
def at_sea(monkeypatch, tmp_path):
    try:
        bellhop.program()
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    monkeypatch.setattr(bellhop, "CACHE", tmp_path)
    return lambda nodes, settings: losses("harbour", nodes, settings)


def test_deep_even_water_spreads_and_absorbs(at_sea, file, monkeypatch):
    nodes, sea = file("x,y,depth_m", "0,0,2000", "500,0,2000", "0,0,2100"), {"field.floor_m": 4000}
    thorp_db_per_m = 7.37e-3  # at 28 kHz
    assert at_sea(nodes, sea) == pytest.approx(
        [20 * np.log10(m) + thorp_db_per_m * m for m in (500, 100)], abs=1
    )
    monkeypatch.setattr(bellhop, "program", None)  # the second time, it is not run
    assert len(at_sea(nodes, sea)) == 2


def test_a_shadow_zone_cuts_the_link_that_lies_in_it(at_sea, file):
    """Sound bends down by 0.3 m/s a metre, so by Snell's law none from 10 m is back at 10 m beyond 640 m."""
    profile = file("depth_m,speed_mps", "0,1530", "200,1470", "3000,1470", name="summer.csv")
    nodes = file("x,y,depth_m", "0,0,10", "1200,0,10", "0,1200,250")
    settings = {"field.sound_speed": profile, "traffic.packets": 3, "routing.protocol": "none"}
    shadowed, lit = at_sea(nodes, settings)
    assert shadowed > lit + 20
    summary = motefield.run("harbour", nodes=nodes, settings=settings).summary
    assert (summary["delivered"], summary["unreachable"]) == (3, 1)


def test_an_island_blocks_sound_and_a_bank_weakens_it(at_sea, file, tmp_path):
    heights = np.full((200, 200), -60.0)
    heights[90:110, 120:130], heights[90:110, 70:80] = 5, -4
    nodes = file("x,y,depth_m", "2000,2000,40", "3000,2000,40", "1000,2000,40", "2000,3000,40")
    island, bank, open_water = at_sea(nodes, {"field.terrain": geotiff(tmp_path / "floor.tif", heights)})
    assert island == np.inf
    assert bank > open_water + 3


def test_shallow_water_loses_what_bellhops_own_front_end_gives(at_sea, file):
    """By aubellhop 0.2.1's `compute_transmission_loss`, incoherent, over sand."""
    profile = file("Depth (m);Sound speed (m/s)", "0;1510", "10;1505", "40;1480", name="cast.csv")
    nodes = file("x,y,depth_m", "0,0,5", "100,0,10", "0,800,30", "-2000,0,10", "0,-4000,30")
    assert at_sea(nodes, {"field.sound_speed": profile}) == pytest.approx([36.9, 55.6, 69.3, 92.0], abs=0.1)
