"""Switching an output through a real broker."""

from common import eventually, in_thread
from gateway.desk import plan_of, rows
from paho.mqtt.publish import single

from motefield.gateway.broker import Mqtt
from motefield.gateway.publisher import publish

OUTPUTS = {
    "outputs.valve": {"pin": 2, "longest_s": 900, "mqtt": True},
    "outputs.pump": {"pin": 3, "longest_s": 900},
}


def test_only_a_fresh_order_for_an_output_that_allows_it_is_taken(desks, mosquitto):
    desk = desks(plan_of(OUTPUTS))
    mosquitto.start()

    def say(topic, payload, retain=False):
        single(f"farm/{topic}/set", payload, 1, retain, "127.0.0.1", mosquitto.port)

    def orders():
        return rows(desk.path, "SELECT node, output, is_on, for_s FROM switch_orders")

    say("3/output/valve", "ON", retain=True)
    broker = Mqtt(f"{mosquitto.url}/farm").broker("field")
    with in_thread(publish, desk.path, desk.plan, broker):
        eventually(lambda: rows(desk.path, "SELECT 1 FROM published"), "the gateway to connect")
        for topic, payload in [
            ("1/output/pump", "ON"),
            ("x/output/valve", "ON"),
            ("1/output/valve", '{"on": true, "for_s": 901}'),
            ("1/output/valve", '{"on": true, "for": 5}'),
            ("1/output/valve", b"{\xff"),
            ("1/output/valve", '{"on": true, "for_s": 600}'),
            ("2/output/valve", "OFF"),
        ]:
            say(topic, payload)
        eventually(lambda: len(orders()) >= 2, "two orders")
    assert orders() == [(1, "valve", 1, 600), (2, "valve", 0, 0)]
