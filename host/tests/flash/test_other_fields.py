"""Two projects that are alike in all but their field, and a board that goes from one to the other."""

import sqlite3
import threading
from contextlib import closing

import pytest
from common import LONG
from flash.conftest import Project

from motefield.bench.bench import Bench
from motefield.boards.bench_file import BenchBoard, bench_text
from motefield.console import Console
from motefield.errors import InputError, RunError
from motefield.flash.install import FlashError, Target, install
from motefield.gateway.service import run_gateway
from motefield.virtual import read_files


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


# A record of each journal, as in test_layout_1.py.
LOG = {"motefield/state/log.d/00000000.1": bytes.fromhex("000878b8 0007 01 0102 64 55 02")}
QUEUE = {"motefield/state/queue.d/00000000.1": bytes.fromhex("000a8c88 0001 2001 01 0102 64 55 02")}
EMITTED = {"motefield/state/emitted.d/00000000.1": bytes.fromhex("000d89bc 0102 00000000000003e8 106869") * 2}
READINGS = LOG | QUEUE | EMITTED
BROKEN = {"motefield/a/config.json": b"rot"}
QUIET = {"traffic.start_s": 9000}


def acknowledged(count):
    return EMITTED | {"motefield/state/emitted.d/cursor1": bytes([0, 0, 0, count, 0, 0, 0, 0])}


def held(status):
    return status["field"], status["logged"], status["queued"], status["emitted"]


def take_a_reading(board):
    with Console.open(board.port) as console:
        console.sample(report=True)
        console.status()  # the mote may answer this in the turn of its loop that logs the sample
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


@pytest.mark.validate
def test_flash_erases_another_fields_readings_only_when_told_to(north, south, flash_image, boards, cli):
    image = flash_image(north.firmware(1, QUIET), READINGS | {"notes.txt": b"mine"})
    with boards() as (board,):
        before = take_a_reading(board)
        flash = "flash", south.scenario, "--port", board.port, "--node", 1, "--set", "traffic.start_s=9000"
        code, _, err = cli(*flash, "--yes")
        assert code == 1 and err.count("\n") == 1
        assert all(word in err for word in ('"north"', "motefield download", "--erase-readings"))
        after = take_a_reading(board)  # with no reset, which would lose the time of this boot's readings
        assert (after["boot"], after["firmware"], after["logged"]) == (before["boot"], before["firmware"], 3)

        code, out, _ = cli(*flash, "--erase-readings")
        assert code == 0 and "erased" in out
        with Console.open(board.port) as console:
            assert held(console.status()) == ("south", 0, 0, 0)
    files = read_files(image)
    assert files["notes.txt"] == b"mine"
    keys = [
        project.firmware().config["node"]["security"]["key"].encode() in b"".join(files.values())
        for project in (north, south)
    ]
    assert keys == [False, True]


@pytest.mark.validate
@pytest.mark.parametrize("damage", [{}, BROKEN], ids=["running", "in safe mode"])
@pytest.mark.parametrize(
    ("files", "refused"),
    [({}, False), (LOG, True), (QUEUE, True), (acknowledged(1), True), (acknowledged(2), False)],
    ids=["empty", "log", "queue", "half-read sink", "emptied sink"],
)
def test_only_readings_keep_a_board_from_moving(north, south, flash_image, boards, damage, files, refused):
    image = flash_image(north.firmware(1, QUIET), files | damage)
    with boards() as (board,):
        targets = [Target(board.port, south.firmware(1, QUIET))]
        if refused:
            with pytest.raises(FlashError, match='readings of the field "north"'):
                install(targets)
        else:
            with pytest.raises(FlashError, match=r'of the field "north".*add --yes'):
                install(targets)
            assert not install(targets, lambda question: True)[0].erased
    assert (files.items() <= read_files(image).items()) == (refused or not files)


@pytest.mark.validate
@pytest.mark.parametrize("damage", [{}, BROKEN], ids=["running", "in safe mode"])
def test_readings_outlast_a_move_of_the_folder_and_a_new_key(
    north, south, flash_image, boards, cli, tmp_path, damage
):
    flash_image(north.firmware(1, QUIET), READINGS | damage)
    moved = north.folder.rename(tmp_path / "elsewhere")
    (moved / "field.key").write_bytes((south.folder / "field.key").read_bytes())
    with boards() as (board,):
        options = "--node", 1, "--set", "traffic.start_s=9000", "--erase-readings"
        assert cli("flash", moved, "--port", board.port, *options)[0] == 0
        with Console.open(board.port) as console:
            assert held(console.status()) == ("north", 1, 1, 2)


def test_readings_of_no_known_field_are_not_adopted(south, flash_image, boards):
    image = flash_image(files=LOG)
    with boards() as (board,), pytest.raises(FlashError, match=r"an unknown field.*mpremote"):
        install([Target(board.port, south.firmware())])
    assert read_files(image) == LOG


@pytest.mark.validate
def test_a_moved_board_does_not_revert_to_its_old_field(north, south, flash_image, boards):
    flash_image(north.firmware())
    south.app("import numpy\n")
    with boards() as (board,), pytest.raises(FlashError, match="safe mode"):
        install([Target(board.port, south.firmware())], erase_readings=True)


@pytest.mark.validate
@pytest.mark.parametrize(
    "every",
    [False, pytest.param(True, marks=LONG)],
    ids=["some", "every"],
)
def test_a_cut_move_never_gives_the_new_field_the_old_readings(
    north, south, flash_image, cut_updates, lockstep, every
):
    image, new = flash_image(north.firmware(1, QUIET), READINGS), south.firmware(1, QUIET)
    move_until = cut_updates(image, new)
    total = move_until(None)
    fields = []
    for cut in [
        *(range(1, total + 1) if every else [1, 3, 6, total // 2, total - 2, total - 1, total]),
        None,
    ]:
        move_until(cut)
        with lockstep(image) as (_, _, console):
            status = console.status()
        assert status["field"] == "north" or held(status) == ("south", 0, 0, 0)
        fields.append(status["field"])
    assert fields == sorted(fields) and (fields[0], fields[-1]) == ("north", "south")


@pytest.mark.validate
def test_the_bench_neither_takes_a_fields_readings_nor_leaves_it_any(north, flash_image, boards):
    firmware = north.firmware(0)
    flash_image(firmware, EMITTED)
    with boards() as (board,):
        (path := north.folder / "bench.toml").write_text(bench_text([BenchBoard(port=board.port, node=0)]))
        with Bench(path) as bench, pytest.raises(RunError, match="--bench-erase-readings"):
            bench.start(1)
        with Console.open(board.port) as console:
            assert held(console.status()) == ("north", 0, 0, 2)
        with Bench(path, erase_readings=True) as bench:
            bench.start(1, roles={0: "sensor", 1: "sink"})[0].console.sample(report=True)
        assert install([Target(board.port, firmware)])[0].erased
        with Console.open(board.port) as console:
            assert held(console.status()) == ("north", 0, 0, 0)
        with Bench(path) as bench:
            assert bench.start(1)[0].status()["field"] == "the bench"
