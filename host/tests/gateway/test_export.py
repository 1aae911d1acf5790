import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from gateway.desk import plan_of

from motefield.gateway import export as exporting
from motefield.gateway.database import Database
from motefield.gateway.live import live_parts
from motefield.gateway.silence import Sinks
from motefield.scenario.plan import Plan

SAMPLE = Path(__file__).with_name("database-1.sql")


@pytest.fixture
def run(cli):
    def command(*arguments, status=0):
        printed = cli("export", *arguments)
        assert printed.status == status, printed.err
        return printed

    return command


@pytest.fixture
def db(desk):
    desk.now_s = 7200
    desk.reading(2, 5, (-50, None))
    desk.reading(3, 5, (1, 2), age_s=None)
    desk.poll()
    desk.reading(2, 4, (2150, 6000), age_s=None)
    desk.now_s = 10_800.25
    desk.reading(1, 9, (2200, 6100))
    desk.poll()
    return desk.path


def test_csv_has_the_columns_of_a_run_in_order_of_time(db, run):
    printed = run(db)
    assert printed.out.splitlines() == [
        "time,node,quantity,value,status",
        ",3,temperature_c,0.01,measured",
        ",3,humidity_pct,0.02,measured",
        "2027-01-15T09:59:59.000Z,2,temperature_c,21.50,measured",
        "2027-01-15T09:59:59.000Z,2,humidity_pct,60.00,measured",
        "2027-01-15T10:00:00.000Z,2,temperature_c,-0.50,measured",
        "2027-01-15T10:00:00.000Z,2,humidity_pct,,unknown",
        "2027-01-15T11:00:00.250Z,1,temperature_c,22.00,measured",
        "2027-01-15T11:00:00.250Z,1,humidity_pct,61.00,measured",
    ]
    assert "uncertain" in printed.err


def test_ranges_nodes_and_json_lines(db, run):
    def lines(*arguments):
        return [json.loads(line) for line in run(db, "--format", "jsonl", *arguments).out.splitlines()]

    chosen = lines("--from", "2027-01-15T12:00+02:00", "--to", "2027-01-15 11:00:00.25")
    assert [line["value"] for line in chosen] == [-0.5, None]
    chosen = lines("--node", 3, "--node", 1)[::2]
    assert [(line["node"], line["time_uncertain"]) for line in chosen] == [(3, True), (1, False)]
    assert lines("--table", "health")[0]["reset_cause"] == "power_on"


def test_what_was_written_is_the_result(db, run, tmp_path):
    out = tmp_path / "all.csv"
    told = json.loads(run(db, "--out", out, "--json").out)
    assert told == {"file": str(out), "table": "readings", "rows": 8, "uncertain": 1}
    assert out.read_text().startswith("time,node,quantity,value,status\n")
    out = tmp_path / "all.json"
    assert run(db, "--out", out).out == f"Wrote 8 rows to {out}.\n"
    assert len(json.loads(out.read_text())["readings"]) == 8


def test_json_with_no_file_is_one_object_that_holds_the_rows(db, run):
    readings = json.loads(run(db, "--json", "--node", 1).out)["readings"]
    assert [(row["time"], row["value"]) for row in readings] == [
        ("2027-01-15T11:00:00.250Z", 22),
        ("2027-01-15T11:00:00.250Z", 61),
    ]
    assert json.loads(run(db, "--json", "--table", "positions").out) == {"positions": []}


def test_a_name_is_no_formula(desks, run):
    name = '=HYPERLINK("x"), °'
    desk = desks(plan_of({"aggregation": None, "sensors": {name: {}}}))
    desk.reading(1, 5, [-100])
    desk.poll()
    assert list(csv.reader(io.StringIO(run(desk.path).out)))[1][2:4] == [f"'{name}", "-1.00"]


def test_a_file_is_whole_or_absent_and_replaces_none(db, run, tmp_path, monkeypatch):
    folder = tmp_path / "out"
    folder.mkdir()
    run(db, "--out", folder / "all.jsonl")
    assert "exists" in run(db, "--out", folder / "all.jsonl", status=2).err
    assert len([json.loads(line) for line in (folder / "all.jsonl").read_text().splitlines()]) == 8

    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(exporting, "as_object", interrupted)
    with pytest.raises(KeyboardInterrupt):
        exporting.export(db, folder / "half.jsonl", form="jsonl")
    assert [path.name for path in folder.iterdir()] == ["all.jsonl"]


def test_a_file_made_meanwhile_stays_and_so_does_the_export(db, run, tmp_path, monkeypatch):
    out = tmp_path / "all.csv"
    whole = run(db).out
    monkeypatch.setattr(exporting, "inert", lambda text: out.write_text("mine") and text)
    message = run(db, "--out", out, status=2).err
    assert out.read_text() == "mine"
    (kept,) = tmp_path.glob("all-*.csv")
    assert str(kept) in message
    assert kept.read_text() == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "15/1/27"], "write it as"),
        (["--node", 99], "no such node"),
        (["--from", "2027-02-01", "--to", "2027-01-01"], "Swap"),
        (["--json", "--format", "csv"], "add --out"),
    ],
)
def test_bad_options(db, run, arguments, message):
    assert message in run(db, *arguments, status=2).err


def test_a_missing_database_is_not_made(tmp_path, run):
    assert "is not a file" in run(tmp_path / "typo.db", status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], ["--node", 1], ["--node", 1, "--from", "2027-01-01"]])
@pytest.mark.parametrize("table", ["readings", "positions", "health"])
def test_nothing_is_sorted_in_memory(db, run, monkeypatch, table, options):
    queries = []
    monkeypatch.setattr(exporting, "_write_csv", lambda database, kind, rest, file: queries.append(rest))
    run(db, "--table", table, *options)
    with Database(db) as database:
        plan = str(database.execute(f"EXPLAIN QUERY PLAN SELECT * {queries[0]}").fetchall())
    assert "_by_time" in plan or "_by_node" in plan
    assert "TEMP B-TREE" not in plan


def test_a_database_of_version_1_opens(tmp_path, run):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SAMPLE.read_text("utf-8"))
    assert "2027-01-15T08:01:40.000Z,1,temperature_c,21.50,measured" in run(path).out
    with Database(path) as database:
        parts = live_parts(database, Plan(database.scenario()), Sinks(), 1_800_000_200_000)
    tables = {part.title: part.rows for part in parts if hasattr(part, "rows")}
    assert tables["Settings over the air"] == [
        ["traffic.interval_s = 600", "all", "queued", "", "node 1, node 2"]
    ]
    assert "watchdog" in str(next(part for part in parts if hasattr(part, "moments")).columns)
