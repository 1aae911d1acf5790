"""Two projects that are alike in all but their field, and a board that goes from one to the other."""

import sqlite3
import threading
from contextlib import closing

import pytest
from flash.conftest import Project

from motefield.console import Console
from motefield.errors import InputError
from motefield.gateway.service import run_gateway


def project_of(folder, field_id):
    project = Project(folder / field_id / "site")
    lines = project.scenario.read_text().splitlines()
    kept = [line for line in lines if not line.startswith("field_id")]
    project.scenario.write_text("\n".join([f'field_id = "{field_id}"', *kept]))
    return project


@pytest.fixture
def north(tmp_path):
    return project_of(tmp_path, "north")


@pytest.fixture
def south(tmp_path):
    return project_of(tmp_path, "south")


def take_a_reading(board):
    with Console.open(board.port) as console:
        console.sample(report=True)
        return console.status()


def dumped(db):
    with closing(sqlite3.connect(db)) as connection:
        return list(connection.iterdump())


def test_download_refuses_another_fields_mote_and_writes_nothing(
    north, south, flash_image, boards, cli, tmp_path
):
    flash_image(north.firmware(), index=0)
    flash_image(south.firmware(), index=1)
    db = tmp_path / "south.db"
    with boards(2) as (theirs, ours):
        assert [take_a_reading(board)["field"] for board in (theirs, ours)] == ["north", "south"]

        def refused(*options):
            code, _, err = cli("download", "--port", theirs.port, "--db", db, *options)
            return code == 2 and '"north"' in err and '"south"' in err and err.count("\n") == 1

        assert refused("--scenario", south.scenario) and not db.exists()
        assert cli("download", "--port", ours.port, "--db", db, "--scenario", south.scenario)[0] == 0
        before = dumped(db)
        south.scenario.write_text(south.scenario.read_text().replace("start_s = 2", "start_s = 3"))
        assert refused() and refused("--scenario", south.scenario) and refused("--scenario", north.scenario)
        assert dumped(db) == before


def test_a_gateway_refuses_another_fields_sink_and_makes_no_database(
    north, south, flash_image, boards, tmp_path
):
    flash_image(north.firmware(0))
    stop = threading.Event()
    stop.set()
    with boards() as (sink,):
        with Console.open(sink.port) as console:
            console.status()
        with pytest.raises(InputError, match='field "north", not "south"'):
            run_gateway(south.scenario, sink.port, tmp_path / "south.db", stop=stop)
    assert not (tmp_path / "south.db").exists()
