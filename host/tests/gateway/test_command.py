"""The real command, on virtual boards behind serial ports, while things go wrong around it."""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest
from common import THREE_XBEES, eventually
from gateway.desk import rows

import motefield
from motefield.console import Console
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.gateway.download import download
from motefield.scenario.plan import Plan
from motefield.sink.rawlog import sample_of
from motefield.virtual import write_files
from motefield.virtual.field import add_board, world_of


class Site:
    def __init__(self, folder, world):
        self.boards, self.db, self.log = world.boards, folder / "field.db", folder / "log"
        self.command = [sys.executable, "-m", "motefield", "gateway", folder / "site.toml", "--json"]
        self.command += ["--port", self.boards[0].port]
        self.world, self.process = world, None

    def start(self, *options):
        with self.log.open("w") as log:
            command = [*self.command, "--db", self.db, *options]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)

    def says(self, text, times=1):
        def said():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count(text) >= times

        eventually(said, text)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def catches_up(self):
        """Waits for all that the motes have logged, which includes all that the sink has accepted."""
        logged = []
        for board in self.boards[1:]:
            with Console.open(board.port) as console:
                console.timeout_s = 120
                logged += [(*sample[:3], sample.values[0] / 100) for sample in map(sample_of, console.log())]
        query = "SELECT node, boot, uptime_ms, value FROM readings WHERE time IS NOT NULL"
        eventually(lambda: set(logged) <= set(rows(self.db, query)), "every logged sample")
        stored = [row[:3] for row in rows(self.db, query)]
        assert len(stored) == len(set(stored))
        assert rows(self.db, "PRAGMA integrity_check") == [("ok",)]
        return logged


@pytest.fixture
def site(tmp_path, request):
    """Its parameter is more of the scenario."""
    (tmp_path / "site.toml").write_text(
        THREE_XBEES + getattr(request, "param", 'routing.protocol = "eerfq-plus"')
    )
    plan = Plan(motefield.load(tmp_path / "site.toml"))
    with world_of(plan) as world:
        for member in plan.members:
            board = add_board(world, plan, tmp_path, port=True)
            write_files(board.image, installed_files(firmware_for(plan, member.id, bytes(range(16)))))
            board.power(True)
        world.run(15)
        world.pace()
        site = Site(tmp_path, world)
        yield site
        if site.process and site.process.poll() is None:
            site.kill()


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.validate)])
def test_kills_a_pulled_cable_and_a_broker_restart_lose_nothing(site, mosquitto, kills):
    chance, cable = random.Random(kills), site.boards[0].serial
    mosquitto.start()
    mosquitto.subscribe()
    for count in range(kills):
        site.start("--mqtt", mosquitto.url)
        site.says("Reading the sink")
        if count % 10 == 1:
            cable.pull_after(chance.randrange(1, 60))
            site.says("Trying again")
            cable.plug()
            site.says("Reading the sink", times=2)
        if count % 10 == 2:
            mosquitto.stop()
            site.says("Cannot publish")
            mosquitto.start()
        time.sleep(chance.random() ** 3 / 2)  # mostly while it is storing the backlog
        site.kill()
    site.start("--mqtt", mosquitto.url)
    logged = site.catches_up()
    assert len(logged) > 20

    def published():
        readings = mosquitto.readings()
        return {(got["node"], got["boot"], got["uptime_ms"], *got["values"].values()) for got in readings}

    eventually(lambda: set(logged) <= published(), "every reading at the subscriber")


@pytest.mark.validate
def test_a_late_cable_a_second_gateway_a_full_disk_and_a_clean_stop(site, tmp_path):
    site.boards[0].serial.pull()
    site.start("--listen", "127.0.0.1:0")
    site.says("does not exist")
    site.boards[0].serial.plug()
    site.says("Reading the sink")
    site.says("The live page is at http://127.0.0.1:")

    second = subprocess.run([*site.command, "--db", tmp_path / "second.db"], capture_output=True, text=True)
    assert (second.returncode, (tmp_path / "second.db").exists()) == (1, False)
    assert "is busy" in second.stderr

    limits = resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE)
    size = Path(f"{site.db}-wal").stat().st_size
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (max(size, 10_000), limits[1]))
    site.says("Check that its disk is not full")
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, limits)
    site.says("can be written again")

    assert motefield_command("set", site.db, "traffic.interval_s=2", "--wait", "200")["orders"][0][
        "confirmed"
    ] == [1, 2]
    logged = site.catches_up()
    site.process.terminate()
    time.sleep(0.01)
    site.process.terminate()  # as `timeout` does
    counts = json.loads(site.process.communicate()[0])
    assert (site.process.returncode, counts["dropped"]) == (0, 0)
    assert counts["new"] == len(rows(site.db, "SELECT * FROM samples")) >= len(logged)

    merged = motefield_command("download", "--port", site.boards[1].port, "--db", site.db)
    assert merged["known"] >= sum(sample[0] == 1 for sample in logged)
    assert download(site.boards[2].port, tmp_path / "new.db", tmp_path / "site.toml").new > 0


def motefield_command(*arguments):
    command = [sys.executable, "-m", "motefield", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


FROST = 'aggregation = { scheme = "elmda-plus", batch = 1, alarm_low = { temperature_c = 2 } }'


@pytest.mark.validate
@pytest.mark.parametrize("site", [FROST], indirect=True, ids=["frost"])
def test_a_frost_reaches_a_webhook_once_though_the_gateway_restarts(site, hook, record_property):
    site.start("--notify", hook.url)
    site.says("Reading the sink")
    eventually(lambda: rows(site.db, "SELECT * FROM samples WHERE node = 2"), "the field to form")
    mild, froze_s = site.world.measure, time.time()
    site.world.measure = lambda index, *rest: -1.5 if index == 2 else mild(index, *rest)
    eventually(lambda: hook.posts, "the alarm")
    record_property("from_frost_to_webhook_s", hook.posts[0]["at_s"] - froze_s)
    eventually(lambda: rows(site.db, "SELECT * FROM published WHERE kind = 'events'"), "the answer's note")
    site.kill()
    site.start("--notify", hook.url)
    site.says("Reading the sink")
    site.world.measure = mild
    site.says("back within its limits")
    eventually(lambda: len(hook.posts) > 1, "the all-clear")
    assert [(post["node"], post["event"]) for post in hook.posts] == [(2, "alarm_low"), (2, "all_clear")]
    assert hook.posts[0]["value"] == -1.5
