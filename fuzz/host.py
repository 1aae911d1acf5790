"""What the host parses: a mote's console, and files."""

import io
import itertools
import json
import struct
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from sites import geotiff

from motecore import console as wire
from motefield.console import Console
from motefield.errors import InputError, RunError
from motefield.flash.modules import needed
from motefield.protocols.policy import SHIPPED, read_policy
from motefield.scenario.files import load
from motefield.scenario.nodes_file import read_nodes
from motefield.scenario.placement import Site
from motefield.scenario.plan import Plan
from motefield.scenario.sea import _read_profile
from motefield.scenario.series import read_series
from motefield.scenario.terrain import Terrain
from motefield.scenario.traces import both_ways, read_trace
from motefield.scenario.waypoints import read_waypoints

from .target import Target, private


class _Wire:
    """A port on which each request is answered with `reply(kind, tag)`."""

    timeout = None
    in_waiting = 0

    def write(self, data):
        self.waiting = self.reply(*wire.decode(data.rstrip())[:2])

    def read(self, size):
        data, self.waiting = self.waiting, b""
        return data


def console_host():
    """An input is a byte for the request, and then its reply's body. From 128 up raw bytes come instead."""
    batch = struct.pack(">HQIIIHHQ", 1, 10**6, 0, 1, 0, 12, 1, 10**6) + b"\1\2"
    requests = [
        (Console.status, b'{"format":1,"field":"pond","battery_mv":3700,"uptime_us":5,"node":1}'),
        (Console.self_test, b'{"nm3":null}'),
        (Console.sample, b'[["temperature_c",215,100000]]'),
        (Console.emitted, batch),
        (lambda console: list(itertools.islice(console.log(), 3)), batch),
    ]
    seeds = [bytes((number,)) + body for number, (_, body) in enumerate(requests)]
    seeds += [b"\x80text\r\n" + wire.encode(kind, 0, b'[5,"heard"]') for kind in (wire.EVENT, wire.BOOTED)]

    def start():
        port = _Wire()
        console = Console(port, "fuzz", itertools.count(step=4).__next__)

        def feed(data):
            choice, body = sum(data[:1]), data[1:]
            port.reply = lambda kind, tag: body if choice > 127 else wire.encode(kind | wire.REPLY, tag, body)
            console.timeout_s = 6
            with suppress(RunError):
                return requests[choice % len(requests)][0](console)

        return feed

    return Target(seeds, start, 300)


class _InMemory(type(Path())):
    """A file that is read without the system calls, which would take most of the time."""

    data = b""

    def open(self, mode="r", buffering=-1, encoding=None, errors=None, newline=None):
        file = io.BytesIO(_InMemory.data)
        return file if "b" in mode else io.TextIOWrapper(file, encoding, errors, newline)

    def is_file(self):
        return True

    def stat(self):
        return SimpleNamespace(st_size=len(_InMemory.data))


def _file(read, seeds, most_bytes):
    """An input is a file, which is either read or refused with a message."""
    path = _InMemory("input")

    def feed(data):
        _InMemory.data = data
        with suppress(InputError):
            return read(path)

    return Target(seeds, lambda: feed, most_bytes)


def policy():
    smallest = min((path.read_bytes() for path in SHIPPED.iterdir()), key=len)
    return _file(read_policy, [smallest, b'{"format": 1, "protocol": "dqn", "weights": [1]}'], len(smallest))


def recording():
    sample = Path(__file__).parent.parent / "host/tests/flash/recording-format-1.jsonl"
    head, *lines = sample.read_text(encoding="utf-8").splitlines()
    head = json.dumps(json.loads(head) | {"modules": {}}, separators=(",", ":"))
    seeds = [
        "\n".join([head, *lines[:count], json.dumps({"ended": "stopped", "lines": count})]).encode()
        for count in (2, len(lines) - 1)
    ]
    modules = cache(lambda *names: needed(names, []))
    rerun = private(
        "motefield.flash.recording.rerun",
        Path=lambda path: path,
        _folders=lambda recording, project: [sample.parent / "no project"],
        needed=lambda names, folders: modules(*names) and {},
    )
    return _file(rerun.replay, seeds, len(seeds[-1]) + 100)


def nodes():
    seeds = [
        b"id,x,y,depth_m,role\n0,0,0,0,sink\n1,12.5,3e2,20,\n",
        b'\xef\xbb\xbfBuoys\r\n\r\nNode;Lat;Lon;Z\r\n0;54,97;-1,61;0\r\n1;"54,971";-1,6;-1 250,5\r\n',
    ]
    return _file(read_nodes, seeds, 200)


def series():
    times = [
        ("0", "300", "610"),
        ("9:00", "9:05", "9:10:01"),
        ("2024-03-13T14:00Z", "2024-03-13T15:05+01:00", "2024-03-13 14:10:00.5Z"),
        ("3/13/24 2:00 PM", "3/13/24 2:05 PM", "13 Mar 2024 14:10"),
    ]
    text = "time;node;Temperature (°C)\n{};a;1,5\n{};a;n/a\n{};b;-2\n"
    return _file(read_series, [text.format(*column).encode() for column in times], 200)


def links():
    seeds = [
        b"time,from,to,pdr,rssi_dbm,channel\n0,1,0,0.9,-80,11\n60,1,0,0.5,,11\n0,0,1,1,-70,\n",
        b"from;to;loss_db\n1;0;95,5\n",
        b'{"location": "lab"}\ndatetime,src,dst,channel,mean_rssi,pdr\n2018-01-11 16:32:22,1,0,11,-69.9,1\n',
    ]
    return _file(lambda path: both_ways(read_trace(path)).period_s + 1, seeds, 200)


def waypoints():
    sites = [Site(0, "sink", (0, 0, 0), False, degrees=(54.97, -1.61)), Site(1, "sensor", (9, 9, 9), False)]
    seeds = [
        b"time,id,x,y,depth_m\n0,1,0,0,5\n60,1,30,40,5\n120,1,0,0,5\n",
        b"time,id,lat,lon\n2024-03-13T14:00Z,0,54.97,-1.61\n2024-03-13T15:00Z,0,54.98,-1.6\n",
    ]
    return _file(lambda path: [track.at(100) for track in read_waypoints(path, sites).values()], seeds, 200)


def sound_speeds():
    return _file(_read_profile, [b"depth_m,speed_mps\n0,1500\n10.04,1490.5\n10,1491\n"], 200)


def terrain():
    """GDAL reads only real files. Nodes are in metres if the input's length is even, and else in degrees."""
    folder = tempfile.TemporaryDirectory()
    sample, heights = Path(folder.name, "sample.tif"), np.arange(36).reshape(6, 6)
    seeds = [
        geotiff(sample, heights, **more).read_bytes().ljust(size, b"\0")
        for size, more in (
            (600, {"nodata": -9999}),
            (601, {"compress": "deflate"}),
            (601, {"west": 8.999, "north": 45.19, "step": 0.0005, "crs": "EPSG:4326"}),
        )
    ]
    listing, fields = Path(folder.name, "nodes.csv"), []
    for text in ("x,y\n20,20\n90,70", "lat,lon\n45.1892,9.0003\n45.1888,9.0011"):
        listing.write_text(text)
        fields.append(Plan(load("vineyard", {"field.file": listing})).members)

    def feed(data):
        path = Path(folder.name, "in.tif")
        path.write_bytes(data)
        members = fields[len(data) % 2]
        with suppress(InputError):
            read, places = Terrain(path, members), np.array([member.position for member in members])
            return list(read.profiles(places[:1], places[1:])), read.grid, read.degrees(places)

    return Target(seeds, lambda: feed, 700)
