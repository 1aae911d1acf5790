import getpass
import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from common import eventually
from gateway.desk import Desk
from gateway.emulated import EmulatedField
from gateway.lockstep import Field

from motefield.bench.bench import Bench
from motefield.gateway import orders
from motefield.gateway.database import Database


@pytest.fixture
def desks(tmp_path):
    """desks(plan, node) is a sink on a desk, with a gateway. All share one database."""
    made = []

    def make(plan=None, node=0):
        made.append(Desk(tmp_path / "field.db", plan, node))
        return made[-1]

    yield make
    for desk in made:
        desk.close()


@pytest.fixture
def desk(desks):
    return desks()


@pytest.fixture
def no_waiting(monkeypatch):
    """In lockstep no gateway runs while `set` waits."""
    monkeypatch.setattr(orders, "_PICKUP_S", 0)


@pytest.fixture
def reported(tmp_path):
    """reported(scenario, settings, builds) is an emulated field, once every node has told its firmware."""
    with ExitStack() as stack:

        def make(*arguments):
            field = EmulatedField(tmp_path / "site", *arguments)
            stack.enter_context(field.database)
            field.until_reported()
            return field

        yield make


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def field(count, settings, board="pico-xbee", **options):
            network = stack.enter_context(Bench(boards=[board])).start(count, settings, **options)
            return Field(network, stack.enter_context(Database(tmp_path / "field.db", "rwc")))

        yield field


class Hook(ThreadingHTTPServer):
    """A webhook on loopback, which answers with `status`. `posts` has those that it accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            hook, said = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = hook.status
            if status == 200:
                hook.posts.append(said | {"at_s": time.time(), "path": self.path, "headers": self.headers})
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url, self.status, self.posts = f"http://127.0.0.1:{self.server_port}/s3cret", 200, []


@pytest.fixture
def hook():
    with Hook() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


class Mosquitto:
    """A broker on loopback. `port` is open to all; `guarded_port` has whatever `start` is given."""

    def __init__(self, program, folder):
        self._program, self._folder = program, folder
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            second.bind(("127.0.0.1", 0))
            self.port, self.guarded_port = first.getsockname()[1], second.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.messages, self.states = [], {}
        self.process = self.client = None

    def start(self, guard=""):
        config = self._folder / "mosquitto.conf"
        config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {self._folder}/\n"
            f"listener {self.guarded_port} 127.0.0.1\n{guard}\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )
        self.process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        eventually(self._listens, "the broker")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def subscribe(self):
        """Collect every topic and message, in a session that outlasts a restart."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        subscribed = threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2, "subscriber", clean_session=False)
        client.reconnect_delay_set(0.1, 0.2)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, got: self._take(got.topic, json.loads(got.payload))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        assert subscribed.wait(120)

    def readings(self):
        return [said for topic, said in list(self.messages) if topic.endswith("/reading")]

    def _take(self, topic, said):
        if topic.endswith(("/state", "/status", "/config")):
            self.states.setdefault(topic, []).append(said)
        else:
            self.messages.append((topic, said))

    def _listens(self):
        assert self.process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def mosquitto(program, tmp_path):
    broker = Mosquitto(program("mosquitto", "mosquitto"), tmp_path)
    yield broker
    if broker.client:
        broker.client.disconnect()
        broker.client.loop_stop()
    broker.stop()
