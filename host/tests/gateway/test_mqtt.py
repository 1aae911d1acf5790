"""Publishing, against a real mosquitto."""

import datetime
import ipaddress
import subprocess

import pytest
from common import eventually, in_thread
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from gateway.desk import MARKUP, plan_of, rows
from paho.mqtt.client import Client

from motefield.errors import InputError
from motefield.gateway.broker import Mqtt
from motefield.gateway.publisher import publish
from motefield.gateway.watcher import Watcher

PASSWORD = "s3cret/#word"


def publishing(desk, mqtt):
    return in_thread(publish, desk.path, desk.plan, mqtt.broker(desk.plan.scenario.name))


def test_two_gateways_publish_each_reading_once_and_catch_up(desks, mosquitto, caplog):
    desk = desks(plan_of({"name": "a/b #+", "nodes": [{"id": 1, "name": MARKUP}]}))
    mosquitto.start()
    mosquitto.subscribe()
    desk.reading(1, 5, (2150, None), age_s=None)
    desk.poll()
    with publishing(desk, Mqtt(mosquitto.url)), publishing(desk, Mqtt(mosquitto.url)):
        eventually(lambda: len(mosquitto.messages) == 2, "a reading and the sink's health")
        eventually(lambda: len(rows(desk.path, "SELECT * FROM published")) == 2, "the broker's answers")
        assert mosquitto.messages[0] == (
            "motefield/a%2Fb%20%23%2B/1/reading",
            {
                **{"node": 1, "name": MARKUP, "boot": 1, "uptime_ms": 5000, "revision": 2},
                **{"time": None, "time_error_s": None, "time_uncertain": True},
                **{"time_earliest": None, "time_latest": "2027-01-15T08:00:00.002Z"},
                "values": {"temperature_c": 21.5, "humidity_pct": None},
                "status": {"temperature_c": "measured", "humidity_pct": "unknown"},
            },
        )
        mosquitto.stop()
        eventually(lambda: "Cannot publish" in caplog.text, "the outage to be noticed")
        for desk.now_s in range(1, 601):
            desk.reading(1, 5 + desk.now_s)
        desk.poll()
        mosquitto.start()
        eventually(lambda: mosquitto.readings()[-1]["uptime_ms"] == 605_000, "the backlog")
    later = [said for said in mosquitto.readings() if said["time"]]
    assert sorted(said["uptime_ms"] for said in later) == list(range(5000, 605_001, 1000))
    # The first is sent again, now that it has a time.
    assert min(said["time"] for said in later) == "2027-01-15T08:00:00.000Z"


def test_a_reading_has_its_nodes_name_and_degrees(desks, file, mosquitto):
    desk = desks(plan_of({"field.file": file("Name,Lat,Lon", "Barn,51.5,-1.25", "Süd/#,51.5002,-1.2501")}))
    mosquitto.start()
    mosquitto.subscribe()
    desk.reading(1, 5)
    desk.poll()
    with publishing(desk, Mqtt(mosquitto.url)):
        eventually(mosquitto.readings, "the reading")
    assert [mosquitto.readings()[0][key] for key in ("name", "lat", "lon")] == ["Süd/#", 51.5002, -1.2501]


@pytest.mark.parametrize("most", [1, 10])
def test_a_backlog_keeps_to_the_brokers_receive_maximum(desk, mosquitto, monkeypatch, most):
    """mosquitto states its limit but forgives a breach, so the messages in flight are counted here."""
    messages, in_flight, send = [], [], Client.publish

    def counted(*arguments, **named):
        messages[:] = [message for message in messages if not message.is_published()]
        messages.append(send(*arguments, **named))
        in_flight.append(len(messages))

    monkeypatch.setattr(Client, "publish", counted)
    mosquitto.start(f"max_inflight_messages {most}")
    mosquitto.subscribe()
    for uptime_s in range(500):
        desk.reading(1, uptime_s)
    desk.poll()
    with publishing(desk, Mqtt(mosquitto.url)):
        eventually(lambda: len(mosquitto.readings()) >= 500, "the backlog")
    assert [said["uptime_ms"] for said in mosquitto.readings()] == list(range(0, 500_000, 1000))
    assert max(in_flight) == most


@pytest.fixture
def guarded(mosquitto, program, tmp_path):
    """The broker's guarded port wants TLS and a password, and allows only topics under allowed/."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test broker")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    ca, both = tmp_path / "ca.pem", tmp_path / "both.pem"
    ca.write_bytes(builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    both.write_bytes(ca.read_bytes() + private)
    passwords = [program("mosquitto_passwd", "mosquitto"), "-c", "-b", tmp_path / "users", "ada", PASSWORD]
    subprocess.run(passwords, check=True)
    (tmp_path / "acl").write_text("user ada\ntopic write allowed/#\n")
    mosquitto.start(
        f"certfile {both}\nkeyfile {both}\ncafile {ca}\nrequire_certificate true\n"
        f"password_file {tmp_path}/users\nacl_file {tmp_path}/acl"
    )
    mosquitto.subscribe()
    return mosquitto.guarded_port, ca, both


def test_tls_and_credentials(desk, mosquitto, guarded, caplog):
    port, ca, both = guarded
    desk.reading(1, 5)
    desk.poll()
    url = f"mqtts://ada@127.0.0.1:{port}/allowed"
    failures = [
        (Mqtt(url, PASSWORD, None, both), "certificate verify failed"),
        (Mqtt(url.replace("127.0.0.1", "localhost"), PASSWORD, ca, both), "mismatch"),
        (Mqtt(url, "s3cret guess", ca, both), "Not authorized"),
        (Mqtt(url.replace("allowed", "other"), PASSWORD, ca, both), "Not authorized"),
    ]
    for mqtt, message in failures:
        caplog.clear()
        with publishing(desk, mqtt):
            eventually(lambda: "Cannot publish" in caplog.text, message)
        assert message in caplog.text
        assert "s3cret" not in caplog.text + repr(mqtt) + repr(mqtt.broker("field"))
    assert mosquitto.messages == rows(desk.path, "SELECT * FROM published") == []
    with publishing(
        desk, Mqtt(url.replace("ada", "ada:s3cret%2F%23word"), None, ca, both, home_assistant=True)
    ):
        eventually(lambda: rows(desk.path, "SELECT * FROM published") and mosquitto.messages, "the reading")
    assert mosquitto.messages[0][0] == "allowed/1/reading"
    assert "under homeassistant/" in caplog.text
    assert "s3cret" not in str(rows(desk.path, "SELECT * FROM published"))


@pytest.mark.parametrize(
    "url",
    [
        "ada:s3cret@host",
        "http://ada:s3cret@host",
        "mqtt://ada:s3cret/x@host",
        "mqtt://ada:12/s3cret@host",
        "mqtt://ada:12#s3cret@host",
        "mqtt://ada:s3cret@host:port",
        "mqtt://:s3cret@host",
        "mqtt://ada:s3cret@host/a/+/b",
        "mqtt://ada:s3cret@a..b",
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(InputError, match="--mqtt") as refused:
        Mqtt(url).broker("field")
    assert "s3cret" not in str(refused.value)


def test_the_retained_state_is_the_newest_whatever_the_order_of_arrival(desk, mosquitto):
    mosquitto.start()
    desk.now_s = 9000
    desk.reading(1, 9000, (150, 6000))
    desk.alarm(1, "low", 150)
    desk.poll()
    Watcher(desk.database, desk.plan, desk.sinks).take_alarms()
    with publishing(desk, Mqtt(mosquitto.url + "/farm")):
        eventually(lambda: ("samples",) in rows(desk.path, "SELECT kind FROM published"), "the reading")
        mosquitto.subscribe()
        for uptime_s in range(0, 9000, 300):
            desk.reading(1, uptime_s, (2000, 5000), age_s=9000 - uptime_s)
        desk.now_s = 9001
        desk.alarm(2, "high", 4000)
        desk.poll()
        Watcher(desk.database, desk.plan, desk.sinks).take_alarms()
        eventually(
            lambda: len(mosquitto.readings()) >= 30 and "farm/2/event" in dict(mosquitto.messages),
            "the backlog",
        )
    eventually(lambda: not mosquitto.states["farm/status"][-1]["online"], "the will")
    assert mosquitto.states["farm/status"][0] == {"online": True, "sink_answers": True}
    assert {said["values"]["temperature_c"] for said in mosquitto.states["farm/1/state"]} == {1.5}
    assert mosquitto.states["farm/1/state"][-1]["alarms"] == {"temperature_c": "low"}
    assert dict(mosquitto.messages)["farm/2/event"]["event"] == "alarm_high"
    assert not [topic for topic in mosquitto.states if topic.startswith("homeassistant")]


def test_a_broker_that_retains_nothing_still_gets_readings(desk, mosquitto):
    mosquitto.start("retain_available false")
    mosquitto.subscribe()
    desk.reading(1, 5)
    desk.poll()
    with publishing(desk, Mqtt(mosquitto.url)):
        eventually(mosquitto.readings, "the reading")
