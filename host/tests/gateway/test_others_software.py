"""Home Assistant's own code and a real ntfy server, each given what the gateway sends."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from common import LONG, eventually
from gateway.desk import START_S, plan_of, rows
from gateway.test_events import HOUR_S, look, notifying
from gateway.test_mqtt import publishing

from motefield.gateway.broker import Mqtt
from motefield.report.quantities import quantity

pytestmark = LONG

NAME = 'Süd "door" {{ 1 + 1 }}'
UNITS = {
    "temperature_c": "°C", "humidity_pct": "%", "pressure_hpa": "hPa", "supply_mv": "mV",
    "water_us_cm": "μS/cm", "sun_w_m2": "W/m²", "flow_mps": "m/s", "soil_moisture_pct": "%",
    "co2_ppm": "ppm", "rain_mm": "mm", "oxygen_mg_l": "mg/L", "ph": None, "items": None,
}  # fmt: skip


@pytest.fixture
def home_assistant(tmp_path, mosquitto):
    """`with home_assistant() as ask`: ask() is each device's entities. It must log no complaint."""
    python = os.environ.get("MOTEFIELD_HOME_ASSISTANT") or pytest.skip(
        "needs Home Assistant: with the newest Python, `python -m venv ~/ha && ~/ha/bin/pip install "
        "homeassistant paho-mqtt aiohasupervisor`, then set MOTEFIELD_HOME_ASSISTANT=~/ha/bin/python"
    )
    script, log = Path(__file__).with_name("in_home_assistant.py"), tmp_path / "home-assistant.log"
    (tmp_path / "configuration.yaml").touch()

    @contextmanager
    def running():
        command = [python, "-P", script, tmp_path, str(mosquitto.port)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with log.open("a") as errors, subprocess.Popen(command, **pipes, stderr=errors, text=True) as process:

            def ask(service=""):
                print(service, file=process.stdin, flush=True)
                return json.loads(process.stdout.readline() or pytest.fail(log.read_text()))

            yield ask

    yield running
    assert [line for line in log.read_text().splitlines() if "MQTT server" not in line] == []


def test_home_assistant_shows_each_mote_through_restarts(desks, mosquitto, home_assistant, tmp_path):
    sensors = {key: {"decimals": 2} for key in UNITS}
    outputs = {"valve": {"pin": 20, "longest_s": 600, "mqtt": True}, "pump": {"pin": 21, "longest_s": 60}}
    desk = desks(
        plan_of({"name": "a/b #", "sensors": sensors, "outputs": outputs, "nodes": [{"id": 1, "name": NAME}]})
    )
    rest = [700] * (len(UNITS) - 2)

    def shows(ask, entity, state):
        eventually(lambda: ask().get(NAME, {}).get(entity, {}).get("state") == state, f"{entity} {state}")
        return ask()

    mosquitto.start()
    desk.now_s = 9000
    desk.reading(1, 9000, (150, None, *rest))
    desk.alarm(1, "low", 150)
    desk.battery(1, 0.5)
    look(desk)
    with publishing(desk, Mqtt(mosquitto.url, home_assistant=True)):
        with home_assistant() as ask:
            shows(ask, "Temperature", "1.5")
            first = shows(ask, "Alarm", "on")
            assert set(first) == {NAME, "a/b # 0", "a/b # 2", "a/b # 3"}
            mote = first[NAME]
            measured = [mote[quantity(key).name] for key in UNITS]
            assert [entity.get("unit_of_measurement") for entity in measured] == list(UNITS.values())
            assert [entity["state"] for entity in measured] == ["1.5", "unknown", *["7.0"] * len(rest)]
            assert (mote["Temperature"]["device_class"], mote["Battery"]["state"]) == ("temperature", "50")
            for uptime_s in range(0, 9000, 300):
                desk.reading(1, uptime_s, (2000, 5000, *rest), age_s=9000 - uptime_s)
            desk.now_s += 1
            desk.alarm(1, "clear", 300)
            look(desk)
            assert shows(ask, "Alarm", "off")[NAME]["Temperature"]["state"] == "1.5"
            ask(f"switch.turn_on {mote['valve']['id']}")
            ordered = "SELECT node, output, is_on FROM switch_orders"
            eventually(lambda: rows(desk.path, ordered) == [(1, "valve", 1)], "the order")
            for revision, output in enumerate(outputs, 1):
                said = "INSERT INTO switchings VALUES (1, 1, 9000, ?, 0, ?, ?, 1, 'order', 60, NULL, NULL)"
                desk.database.execute(said, (1000 * (START_S + desk.now_s), revision, output))
                shows(ask, output, "on")

        mosquitto.stop()
        (tmp_path / "mosquitto.db").unlink()  # it forgets all that it retained
        mosquitto.start()
        with home_assistant() as ask:
            again = shows(ask, "Temperature", "1.5")
            assert {entity["id"] for entity in again[NAME].values()} == {
                entity["id"] for entity in mote.values()
            }
            mosquitto.stop()
            shows(ask, "Temperature", "unavailable")
            (tmp_path / "mosquitto.db").unlink()
            mosquitto.start()
            shows(ask, "Temperature", "1.5")
            desk.now_s += 4 * HOUR_S
            look(desk)
            shows(ask, "Heard", "off")
            shows(ask, "Temperature", "unavailable")
    with home_assistant() as ask:
        time.sleep(3)
        assert {entity["state"] for device in ask().values() for entity in device.values()} == {"unavailable"}


def test_ntfy_shows_an_alarm_as_a_sentence(desks, tmp_path):
    program = shutil.which("ntfy") or pytest.skip(
        "needs ntfy's server: micromamba install -c conda-forge ntfy"
    )
    desk = desks(plan_of({"nodes": [{"id": 1, "name": NAME}]}))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (tmp_path / "ntfy.yml").write_text(f'listen-http: "{address}"\n')

    def messages():
        try:
            with urllib.request.urlopen(f"http://{address}/frost/json?poll=1") as answer:
                return list(map(json.loads, answer))
        except OSError:
            return []

    desk.alarm(1, "low", 150)
    look(desk)
    with subprocess.Popen([program, "serve", "--config", tmp_path / "ntfy.yml"]) as server:
        try:
            with notifying(desk, f"http://{address}/frost"):
                eventually(messages, "the alarm")
            (message,) = messages()
        finally:
            server.terminate()
    assert (message["title"], message["priority"]) == ("greenhouse: alarm", 4)
    assert message["message"].startswith(f"Temperature at node 1 ({NAME}) is too low: 1.5 °C. (2027-01-1")
