import csv
import io
import json
import math

import numpy as np
import pytest

from motefield.errors import InputError
from motefield.locate.api import locate

ANCHORS = {"a": (0, 0), "b": (20, 0), "c": (40, 0), "d": (40, 30), "e": (20, 30), "f": (0, 30), "g": (18, 14)}


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def levels(name, at, offsets=None):
    return [
        (name, anchor, round(-45 - 25 * math.log10(math.dist(at, place)) + (offsets or {}).get(anchor, 0), 1))
        for anchor, place in ANCHORS.items()
    ]


@pytest.fixture
def files(tmp_path):
    anchors = write(tmp_path / "anchors.csv", "anchor,x_m,y_m", [(name, *at) for name, at in ANCHORS.items()])
    return lambda rows: (anchors, write(tmp_path / "readings.csv", "target,anchor,rssi_dbm", rows))


@pytest.fixture
def located(succeed):
    def run(anchors, readings, *options):
        return succeed("locate", "--anchors", anchors, "--readings", readings, *options)

    return run


def test_prints_a_row_for_every_target_and_says_why_one_has_no_fix(files, located, tmp_path):
    rows = [*levels("=cart", (10, 22)), ("lost", "a", -70), ("lost", "b", ""), ("<b>silent", "a", "")]
    _, out, err = located(*files(rows), "--map", tmp_path / "map.html")
    header, cart, lost, silent = csv.reader(io.StringIO(out))
    assert header == ["target", "x_m", "y_m", "radius_m"]
    assert cart[0] == "'=cart"
    assert math.dist(map(float, cart[1:3]), (10, 22)) < 0.5
    assert (lost, silent) == (["lost", "", "", ""], ["<b>silent", "", "", ""])
    assert "too few anchors" in err
    assert "1 of 3 targets located" in (tmp_path / "map.html").read_text(encoding="utf-8")


def test_repeated_readings_are_averaged_in_any_order(files):
    clean = levels("t", (31, 8))
    repeated = [(t, anchor, level + change) for change in (3, -4, 1) for t, anchor, level in reversed(clean)]
    once, thrice = (locate(*files(rows)).fixes[0] for rows in (clean, repeated))
    assert (thrice.x_m, thrice.y_m, thrice.radius_m) == pytest.approx((once.x_m, once.y_m, once.radius_m))


def test_anchors_in_degrees_give_degrees_back(files, located):
    anchors, readings = files(levels("t", (10, 22)))
    # On the equator a degree of latitude is 110,574 m and one of longitude 111,319 m.
    write(anchors, "anchor,lat,lon", [(n, y / 110_574, 30 + x / 111_319) for n, (x, y) in ANCHORS.items()])
    fix = json.loads(located(anchors, readings, "--json").out)["fixes"][0]
    assert (fix["lat"], fix["lon"]) == pytest.approx((22 / 110_574, 30 + 10 / 111_319), abs=5e-6)


def test_an_area_settles_which_side_of_a_line(files):
    anchors, readings = files(
        [("t", x, round(-45 - 25 * math.log10(math.hypot(x - 17, 9)), 1)) for x in range(0, 41, 5)]
    )
    write(anchors, "anchor,x_m,y_m", [(x, x, 0) for x in range(0, 41, 5)])
    fix = locate(anchors, readings, area=(0, 0, 40, 20)).fixes[0]
    assert math.dist((fix.x_m, fix.y_m), (17, 9)) < 1.5


def test_calibration_removes_each_anchors_offset(files, tmp_path):
    places = dict(enumerate(np.random.default_rng(1).uniform((1, 1), (39, 29), (60, 2)).tolist()))
    offsets = dict(zip(ANCHORS, (9, -6, 0, 4, -10, 7, -3), strict=True))
    paths = files([row for name, at in places.items() for row in levels(name, at, offsets)])
    known = write(tmp_path / "known.csv", "target,x_m,y_m", [(name, *places[name]) for name in range(20)])

    def error(**options):
        fixes = locate(*paths, **options).fixes[20:]
        return np.mean([math.dist((fix.x_m, fix.y_m), places[int(fix.target)]) for fix in fixes])

    assert error(calibrate=known) < 0.5 < 4 < error()


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_calibration_on_next_to_nothing_still_gives_a_fix(files, tmp_path, rows):
    sparse = [(k, "abc"[k], -70) for k in range(3)]
    known = write(tmp_path / "known.csv", "target,x_m,y_m", [(k, 9, 5) for k in range(rows)])
    fix = locate(*files([*levels("t", (10, 22)), *sparse]), calibrate=known).fixes[0]
    assert math.dist((fix.x_m, fix.y_m), (10, 22)) < fix.radius_m < 40


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("t", "z", -60), {}, "line 9: anchor = 'z' is not in"),
        (("t", "a", 127), {}, "line 9: rssi_dbm = '127' is not a received level"),
        (("t", "a", 0), {}, "line 9: rssi_dbm = '0' is not a received level"),
        (("t", "a", -999), {}, "line 9: rssi_dbm = '-999' is not a received level"),
        (("t", "a", -60), {"method": "ngat"}, "Did you mean nagt"),
        (("t", "a", -60), {"height_m": 1}, "Add a column z_m"),
        (("t", "a", -60), {"area": (5, 0, 1, 9)}, "the area is empty"),
    ],
)
def test_bad_input_is_named(files, row, options, message):
    with pytest.raises(InputError, match=message):
        locate(*files([*levels("t", (10, 22)), row]), **options)


def test_known_points_must_have_readings(files, tmp_path):
    known = write(tmp_path / "known.csv", "target,x_m,y_m", [("other", 9, 5)])
    with pytest.raises(InputError, match="line 2: target = 'other' has no readings"):
        locate(*files(levels("t", (10, 22))), calibrate=known)
