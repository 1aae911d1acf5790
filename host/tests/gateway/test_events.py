"""What the gateway tells of, and how that reaches a webhook."""

import base64
import io

import pytest
from common import eventually, in_thread
from gateway.desk import MARKUP, START_S, plan_of, rows

from motecore.downlink import check
from motefield.errors import InputError
from motefield.gateway import applied
from motefield.gateway.export import export
from motefield.gateway.notifier import Webhook, begin, notify
from motefield.gateway.orders import set_over_air
from motefield.gateway.overview import overview
from motefield.gateway.watcher import Watcher
from motefield.sink.decoders.orders import INTERVAL, Confirmation, setting

HOUR_S = 3600  # a greenhouse's mote sends 12 readings of 300 s in a packet


def look(desk, polls=True):
    """The events so far. Each look is a new watcher's, as after a restart."""
    if polls:
        desk.poll()
    watcher = Watcher(desk.database, desk.plan, desk.sinks)
    watcher.take_alarms()
    watcher.review(round(1000 * (START_S + desk.now_s)))
    return rows(desk.path, "SELECT node, event FROM events")


def silent(desk):
    states = overview(desk.database, desk.plan, desk.sinks, 1000 * (START_S + desk.now_s))
    return [state.member.id for state in states if state.silent]


def notifying(desk, url):
    webhook = Webhook(url)
    begin(desk.database, webhook)
    return in_thread(notify, desk.path, webhook)


def test_a_mote_is_silent_after_three_packets_that_did_not_come_and_is_told_of_once(desk):
    desk.reading(1, 0)
    desk.now_s = 3 * HOUR_S - 1
    assert (look(desk), silent(desk)) == ([], [])
    for desk.now_s in (3 * HOUR_S + 1, 9 * HOUR_S):
        desk.reading(2, desk.now_s)  # a busy sink has something at every poll
        assert (look(desk), silent(desk)) == ([(1, "silent")], [1])
    desk.reading(1, desk.now_s)
    assert (look(desk), silent(desk)) == ([(1, "silent"), (1, "heard_again")], [])


@pytest.mark.parametrize(
    ("ordered_s", "after_s", "before", "after"), [(7200, 4 * HOUR_S, [1, 2], [2]), (60, HOUR_S, [], [1])]
)
def test_an_order_changes_who_is_silent_only_once_confirmed(
    desk, no_waiting, ordered_s, after_s, before, after
):
    desk.reading(1, 0)
    desk.reading(2, 0)
    desk.poll()
    set_over_air(desk.path, {INTERVAL: ordered_s})
    desk.now_s = after_s
    assert silent(desk) == before
    desk.database.execute("UPDATE orders SET version = 40")
    applied.confirm(
        desk.database, Confirmation(1, 40, 1, 1, (check(setting(40, INTERVAL, ordered_s).packed()),))
    )
    assert silent(desk) == after
    set_over_air(desk.path, {INTERVAL: 300})
    assert silent(desk) == after


def test_motes_are_not_blamed_for_the_sink_or_the_gateway(desk):
    desk.reading(1, 0)
    desk.poll()
    desk.now_s = 10 * HOUR_S  # the sink has been off
    assert look(desk, polls=False) == [(0, "silent")]
    desk.reboot()
    assert look(desk) == [(0, "silent"), (0, "heard_again")]
    desk.now_s = 20 * HOUR_S  # the gateway has been off, and the sink has kept a packet
    desk.reading(1, desk.now_s)
    desk.start_gateway()
    assert len(look(desk, polls=False)) == len(look(desk)) == 2


def test_a_battery_that_hovers_at_the_limit_is_told_of_once(desk):
    desk.reading(1, 0)
    desk.poll()
    for desk.now_s, share in enumerate((0.5, 0.19, 0.24, 0.18, 0.9), 1):
        desk.battery(1, share)
        told = look(desk)
    assert told == [(1, "battery_low"), (1, "battery_ok")]


def test_a_webhook_gets_each_event_once_in_order_through_outages_and_restarts(desks, hook, caplog):
    desk = desks(plan_of({"nodes": [{"id": 1, "name": MARKUP}]}))

    def happens(node, state, steps):
        desk.now_s += 10
        desk.alarm(node, state, steps)
        look(desk)

    for past in ((2, "low", 100), (2, "clear", 300), (1, "low", 150)):
        happens(*past)
    url = hook.url.replace("//", "//ada:s3cret%2F@")
    with notifying(desk, url), notifying(desk, url):
        eventually(lambda: hook.posts, "what is wrong now")
        for hook.status in (503, 302):
            happens(3, "high" if hook.status == 503 else "clear", 3500)
            eventually(lambda: f"status {hook.status}" in caplog.text, "the failure to be logged")
    desk.database.execute("UPDATE alarms SET revision = revision + 100")  # as when their times are mended
    hook.status = 200
    with notifying(desk, url):
        happens(1, "clear", 320)
        eventually(lambda: len(hook.posts) >= 4, "the rest")
    assert [(post["node"], post["event"]) for post in hook.posts] == [
        (1, "alarm_low"),
        (3, "alarm_high"),
        (3, "all_clear"),
        (1, "all_clear"),
    ]
    first = hook.posts[0]
    assert first["text"].startswith(f"Temperature at node 1 ({MARKUP}) is too low: 1.5 °C.")
    assert (first["time"], first["value"]) == ("2027-01-15T08:00:30.000Z", 1.5)
    assert first["headers"]["Authorization"] == "Basic " + base64.b64encode(b"ada:s3cret/").decode()
    assert "s3cret" not in caplog.text + str(rows(desk.path, "SELECT * FROM published"))


def test_an_alarm_that_arrives_after_its_all_clear_says_so(desk):
    for desk.now_s, state in ((100, "low"), (200, "clear")):
        desk.alarm(1, state, 100)
    desk.queue.reverse()
    look(desk)
    assert rows(desk.path, "SELECT event, outdated FROM events") == [("all_clear", 0), ("alarm_low", 1)]
    export(desk.path, out := io.StringIO(), kind="alarms")
    assert [line.split(",")[2:] for line in out.getvalue().splitlines()[1:]] == [
        ["temperature_c", state, "1.0"] for state in ("low", "clear")
    ]


@pytest.mark.parametrize(
    "url", ["s3cret", "file:///s3cret", "http://", "http://host:s3cret/", "http://a..b/s3cret"]
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(InputError, match="--notify") as refused:
        Webhook(url)
    assert "s3cret" not in str(refused.value)
