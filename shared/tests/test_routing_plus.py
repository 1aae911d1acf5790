"""`eerfq-plus` under lost frames, lost neighbours, reboots and overload."""

import random
from collections import Counter

import pytest
from routing_rig import SECOND, Rig, chain

ACK, HELLO, ASK = 0x43, 0x44, 0x45
SLOW_START = {"airtime": [305_000, 12_500, 8, 0], "reach_us": SECOND}  # an NM3's


def plus(pairs, **options):
    return Rig("eerfq-plus", pairs, **options).run(200)


def test_a_still_field_is_silent_between_readings():
    rig = plus(chain(5))
    assert len(rig.sent) == 5
    rig.submit(4)
    sent = len(rig.run(10).sent)
    assert len(rig.run(30 * 86400).sent) == sent
    rig.submit(4)
    assert len(rig.run(10).sent) - sent == 5  # four hops, and the sink's ack


def deafen(rig, node, frames):
    """Make a node miss the next few frames."""
    missed = []
    rig.loses = lambda frame, to: to == node and len(missed) < frames and not missed.append(frame)


@pytest.mark.parametrize(("link", "carriers"), [({}, [2, 1]), (SLOW_START, [2, 1, 2])])
def test_a_lost_ack_makes_no_second_copy_and_costs_only_a_reminder_where_that_is_cheaper(link, carriers):
    rig = plus(chain(3), link=link)
    deafen(rig, 2, 1)
    key = rig.submit(2)
    assert rig.run(60).carriers(key) == carriers
    assert rig.delivered == [key]
    assert not rig.held()


def test_a_reminder_of_a_packet_that_never_arrived_brings_the_packet_again():
    rig = plus(chain(3))
    deafen(rig, 1, 1)
    key = rig.submit(2)
    assert rig.run(10).carriers(key) == [2, 2, 1]
    assert rig.delivered == [key]


def test_relays_send_acks_only_while_packets_follow_each_other_closely():
    rig = plus(chain(4))
    keys = [rig.run(1).submit(3) for _ in range(2)]
    assert rig.run(60).delivered == keys
    assert [frame[2] for _, frame in rig.sent if frame[0] == ACK] == [0, 2, 1, 0]


def test_packets_go_round_a_dead_relay():
    rig = plus([(0, 1), (1, 4), (0, 2), (2, 3), (3, 4)])
    del rig.nodes[1]
    key = rig.submit(4)
    assert rig.run(30).delivered == [key]


@pytest.mark.parametrize("lost", [0, 1])
def test_packets_wait_out_a_power_cut_cheaply_and_leave_soon_after(lost):
    rig = plus([*chain(5), (2, 4)])
    del rig.nodes[lost]
    keys = [rig.submit(id) for id in (2, 3, 4, 4)]
    before = len(rig.run(3600).sent)
    assert len(rig.run(3600).sent) - before < 60
    assert rig.held() == set(keys)
    rig.boot(lost)
    assert sorted(rig.run(30).delivered) == sorted(keys)
    assert not rig.dropped


def test_a_full_queue_with_no_route_drops_under_that_cause():
    rig = Rig("eerfq-plus", [(1, 2)], queue=3)
    keys = [rig.run(1).submit(2) for _ in range(4)]
    assert rig.dropped == [(2, keys[3], "no_route")]


def test_a_key_that_has_wrapped_is_not_taken_for_a_duplicate():
    rig = plus(chain(3))
    first = rig.submit(2)
    for _ in range(4095):
        rig.nodes[2].originate(0, b"")
    assert rig.run(10).submit(2) == first
    assert rig.run(10).delivered == [first, first]


def test_a_node_uses_the_nearer_sink():
    rig = plus(chain(6), sinks=(0, 5))
    keys = rig.submit(2), rig.submit(3)
    assert [rig.run(10).carriers(key) for key in keys] == [[2, 1], [3, 4]]


def test_a_busy_source_does_not_starve_a_quiet_one():
    rig = plus([(0, 1), (1, 2), (1, 3), (1, 4)])
    for tick in range(1200):
        rig.submit(2)
        rig.submit(1)
        if tick % 100 == 0:
            rig.submit(3)
        rig.run(0.05)
    shares = Counter(key[1] for key in rig.delivered)
    assert shares[3] == 12
    assert shares[1] == pytest.approx(shares[2], rel=0.5)
    assert all(id == key[1] for id, key, _ in rig.dropped)  # only a source ever drops


def test_packets_that_are_late_go_first_but_hold_up_no_other_for_good():
    rig = plus([(0, 1), (1, 2), (1, 3), (1, 4)], grace_us=SECOND)
    for tick in range(1200):
        rig.submit(2)
        rig.submit(1)
        if tick == 600:
            rig.submit(3)
        rig.run(0.05)
    assert [key[1] for key in rig.delivered].count(3) == 1


def test_two_sound_hops_beat_one_marginal_one():
    link = {"has_level": True, "sensitivity": -1000}
    rig = plus([(0, 1, -800), (1, 2, -800), (0, 2, -995)], link=link)
    assert rig.nodes[2].state()["next_hop"] == 1


def test_a_neighbour_that_cannot_hear_us_is_given_up():
    rig = plus([*chain(4), (0, 3)])
    del rig.links[3, 0]
    keys = [rig.run(30).submit(3) for _ in range(20)]
    rig.run(30)
    assert rig.delivered == keys
    assert sum(len(rig.carriers(key)) for key in keys) < 20 * 3 * 1.5


def test_a_shorter_way_volunteers():
    rig = plus([*chain(5), (0, 5)])
    rig.join(4, 5)
    rig.submit(4)
    key = rig.run(30).submit(4)
    assert rig.run(10).carriers(key) == [4, 5]


def test_a_node_that_does_not_relay_still_sends_its_own():
    rig = plus([(0, 1), (1, 4), (0, 2), (2, 3), (3, 4)])
    rig.nodes[1].routing.relaying = False
    own, other = rig.submit(1), rig.submit(4)
    assert set(rig.run(30).delivered) == {own, other}
    assert 1 not in rig.carriers(other)


def offer(rig, key, hops):
    """Node 2 offers node 1 a packet that has come so many hops. Gives what node 1's acks say of it."""
    sent = len(rig.sent)
    frame = bytes((0x42, 0, 2, 0, 99, hops, 255, 0, 1)) + key + b"\0\0\1\0\1\7".ljust(30, b"\0")
    rig.nodes[1].on_frame(rig.now, frame, None)
    return [frame[5:] for _, frame in rig.run(3000).sent[sent:] if frame[:3] == bytes((ACK, 0, 1))]


@pytest.mark.parametrize("later", [2, 127, 128, 129, 200, 253, 254])
def test_a_packet_is_taken_again_however_long_its_loop(later):
    rig, key = plus(chain(3)), b"\0\x09\x10\x06"
    offer(rig, key, 0)
    rig.cut(0, 1)
    rig.cut(1, 2)
    offer(rig, key, later)
    assert [packet.message[:4] for packet in rig.nodes[1].held()] == [b"\1\0\1\7"]


def test_the_last_hop_is_acknowledged_by_the_old_key_and_goes_on_once():
    rig, key = plus(chain(3)), b"\0\x09\x10\x06"
    assert offer(rig, key, 254) == offer(rig, key, 254) == [b"\xff" + key]
    assert (len(rig.delivered), rig.held()) == (1, set())


def busy_pair(loses):
    """Node 1 sends a packet a second to the sink. Gives the data frames of the last ten."""
    rig = plus(chain(2), repeats=True)
    rig.loses = loses
    keys = [rig.run(1).submit(1) for _ in range(150)]
    assert rig.run(600).delivered == keys
    return [len(rig.carriers(key)) for key in keys[-10:]]


def test_random_loss_is_met_with_copies():
    chance = random.Random(1)
    frames = busy_pair(lambda frame, to: chance.random() < 0.3)
    assert min(frames) == 2


def test_loss_that_never_parts_copies_is_not():
    """Every packet's first answer is lost, so each is answered again, in copies that all arrive."""
    frames = busy_pair(lambda frame, to: frame[0] == ACK and len(frame) == 10)
    assert set(frames) == {2}


def crossings_s(rig):
    """What each node passes on when it next says hello; 0 for a still field."""
    sent = len(rig.sent)
    for node in rig.nodes.values():
        node.routing.advertise(rig.now)
    return {frame[2]: sum(frame[5:]) ** 2 for _, frame in rig.sent[sent:] if frame[0] in (HELLO, ASK)}


def passing_relays():
    """Node 9 has one relay at a time, and another each minute."""
    rig = plus([(0, id) for id in range(1, 9)] + [(1, 9)])
    keys = []
    for relay in range(1, 8):
        keys += [rig.run(10).submit(9) for _ in range(6)]
        rig.cut(relay, 9)
        rig.join(relay + 1, 9)
    assert rig.run(100).delivered == keys
    return rig


def test_a_node_whose_next_hops_keep_leaving_learns_how_soon():
    assert 30 <= crossings_s(passing_relays())[9] <= 240


def test_one_dead_relay_is_not_taken_for_drift():
    rig = plus([(0, 1), (1, 4), (0, 2), (2, 3), (3, 4)])
    del rig.nodes[1]
    for _ in range(5):
        rig.run(60).submit(4)
    assert crossings_s(rig.run(60)) == {0: 0, 2: 0, 3: 0, 4: 0}


def test_a_field_that_has_come_to_rest_forgets_its_drift():
    rig = passing_relays()
    for _ in range(30 * 24):
        rig.run(3600).submit(9)
    assert set(crossings_s(rig.run(60)).values()) == {0}
