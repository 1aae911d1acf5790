"""Users' files, through the commands."""

import io
import json
import shutil

from common import rows_of
from gateway.desk import Desk, plan_of, rows

import motefield
from motefield.gateway.export import export
from motefield.scenario.series import read_series

NODES = ["Name,Latitude,Longitude", "Barn,51.5,-1.25", "=Süd/#,51.5002,-1.25", "001,51.5,-1.2503"]


def test_two_loggers_on_named_nodes(file, succeed, tmp_path):
    a = file("time,v,note", "0,1.5,x", "600,2.5,", "1200,3.5,", name="a.csv")
    b = file("time,v", "0,7", "600,", "1200,9", name="b.csv")
    out = tmp_path / "run"
    told = succeed("run", "harbour", "--nodes", file(*NODES), "--series", a, "--series", b, "--out", out).err
    assert told.count("Left out     'note'") == told.count("600 s") == 1

    nodes = rows_of(out / "nodes.csv")
    assert [(row["name"], row["lat"], row["lon"], row["series_node"]) for row in nodes[1:]] == [
        ("'=Süd/#", "51.5002", "-1.25", "a"),
        ("001", "51.5", "-1.2503", "b"),
    ]
    assert "51.500000, -1.250300" in (out / "report.html").read_text("utf-8")
    again = read_series(out / "readings.csv")
    assert [[again.value(node, slot, "v") for slot in range(3)] for node in (0, 1)] == [
        [15, 25, 35],
        [70, None, 90],
    ]
    for name, node in [("=süd/#", 1), ("001", 2), ("1", 1), ("node 2 (001)", 2)]:
        assert json.loads(succeed("why", out, "--node", name, "--json").out)["node"] == node


def test_a_series_need_not_have_the_quantities_that_the_scenario_has_tolerances_for(file):
    series = file("time,soil_pct", "0,31", "300,32", "600,34")
    assert motefield.run("greenhouse", settings={"field.nodes": 2}, series=series).summary["delivered"] == 3


def test_a_project_takes_its_list_of_series_along(file, succeed, tmp_path):
    for name in "ab":
        file("time,v", "0,1", "600,2", name=f"old/{name}.csv")
    scenario = file("[traffic]", 'series = ["a.csv", "b.csv"]', name="old/logs.toml")
    succeed("new", tmp_path / "site", "--from", scenario)
    shutil.rmtree(tmp_path / "old")
    assert "b.csv" in succeed("run", tmp_path / "site", "--out", tmp_path / "run").err


def test_names_and_degrees_reach_the_database_and_its_export_is_a_series(file, tmp_path):
    desk = Desk(tmp_path / "field.db", plan_of({"field.file": file(*NODES)}))
    for uptime_s, value in ((100, 2150), (700, 2275)):
        desk.now_s = uptime_s
        desk.reading(1, uptime_s, (value, 6000))
        desk.poll()
    desk.close()
    assert rows(desk.path, "SELECT name, lat, lon FROM nodes WHERE node = 1") == [("=Süd/#", 51.5002, -1.25)]
    export(desk.path, lines := io.StringIO(), form="jsonl")
    assert json.loads(lines.getvalue().splitlines()[0])["name"] == "=Süd/#"
    export(desk.path, path := tmp_path / "export.csv")
    assert path.read_text("utf-8").splitlines()[1].endswith(",measured,'=Süd/#")
    series = read_series(path)
    assert (series.step_s, series.counts["temperature_c"].tolist()) == (600, [[2150, 2275]])
