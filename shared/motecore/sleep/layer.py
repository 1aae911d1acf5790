"""A waking: it opens when the leader is heard or due, and closes once no follower has more to send."""

from ..frame import BROADCAST, sender_of
from ..layer import Layer, Wrapper
from ..port import NEVER
from .followers import Followers
from .leader import Leader
from .schedule import Schedule
from .search import LOST, Search
from .trailer import MORE, NEWS, NO_ROUTE, OVERHEAD, PRESENT, PROBE, REMINDER, News, taken_apart, with_trailer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..layer import State
    from ..node import Node

    class SleepSettings(TypedDict):
        period_us: int
        widest_us: int  # how far two clocks can part in a period
        slot_us: int  # room for one frame and its answer
        spread_us: int  # over which a leader's followers begin to send
        slack_us: int  # how long before its place a sample may come, to keep a batch evenly spaced
        follows: bool  # false where every mote just sends, and a sink hears
        on_mains: bool


# In slots.
_STAY_SLOTS = 8  # after a call
_LINGER = 2  # after each frame that a mote sends, for a searching one to join it
_RETRIES = 4  # after a follower's last frame, in case it missed the answer
_WAIT = 12  # for traffic that is due
_PROMISED = 30  # for what a follower has said that it has, over a link that may be poor

_PROBES = 5

_ASLEEP = 0
_EXPECTING = 1  # listening for the leader
_OPEN = 2


class Sleep(Wrapper):
    """Routing sends only when `allows` says so. Other layers send from `on_waking` and `on_news`."""

    overhead = OVERHEAD

    def __init__(self, node: "Node", settings: "SleepSettings") -> None:
        super().__init__(node, settings)
        period_us, widest_us = settings["period_us"], settings["widest_us"]
        self.leader = BROADCAST
        self.candidate = BROADCAST  # while a frame is being handled: its sender, if that could lead us
        self.slot_us = slot_us = settings["slot_us"]
        self.schedule = Schedule(period_us, widest_us, 2 * widest_us + 4 * slot_us)
        self.followers = Followers()
        self.search = Search(node, period_us + widest_us + _WAIT * slot_us)
        self._follows = settings["follows"] and not node.is_sink
        self._route = Leader(self, 0 if node.is_sink else NO_ROUTE if self._follows else 1)
        self._calls = None
        if not node.region:
            from .calls import Calls  # it takes heap, so only fields that may call load it

            self._calls = Calls(self)
        self._spread_us = settings["spread_us"]
        self._slack_us = settings["slack_us"]
        self._on_mains = settings["on_mains"]
        self._news = News(node)
        self._state = _ASLEEP
        self._timer = node.timer(self._step)

        # Of the present waking.
        self._is_regular = False  # not one out of turn
        self._reaches_leader = False
        self._introduces = False  # whether we must be heard in it
        self._said_more = self._said_lost = False  # in our last frame
        self._probes = 0  # left. Hearing the leader ends them
        self._first_key = b""  # of the packet that was first in line
        self._sent_at = self._listen_until = self._wait_until = self._kept_until = self._ends_by = 0
        node.handle(PRESENT.kind, PRESENT.size, _ignore)
        node.handle(REMINDER.kind, REMINDER.size, _ignore)
        node.handle(PROBE.kind, PROBE.size, self._heard_probe)

    def start(self, now: int) -> None:
        node, schedule = self.node, self.schedule
        self._wakers = [layer for layer in node.layers if type(layer).on_waking is not Layer.on_waking]
        if node.is_sink:
            return
        first_us = node.config.get("app", {}).get("first_us", node.rng.below(schedule.period_us))
        schedule.next_us = now + first_us % schedule.period_us + self.slot_us
        if self._follows:
            self.search.begin(now)
            self._expect(now, now + node.rng.below(_WAIT * self.slot_us), True, True)
        else:
            self._timer.start(schedule.next_us)
        if not self._on_mains:
            node.radio.allow_sleep()

    def state(self) -> "State":
        if not self._follows:
            return {}
        return {"followers": len(self.followers.absences), "searching": self.search.is_on()}

    # For other layers

    def allows(self, now: int) -> bool:
        """Is the leader listening? A sink always is, so its neighbours wake out of turn if they are asked."""
        if self._state == _OPEN:
            return self._reaches_leader
        is_free = self._state == _ASLEEP and self._route.depth == 1 and self.search.trouble < LOST
        if is_free and self._timer.due > now + self._slack_us + _WAIT * self.slot_us:
            self._expect(now, now, True, False)
        return bool(self.node.is_sink)

    def surcharge(self, peer: int) -> int:
        """What routing should add to the price of a next hop, in sixteenths of a hop.

        It rules out those that are asleep, and spreads motes over the branches.
        """
        return self._route.surcharge(peer)

    def has_route(self, now: int) -> bool:
        return self._route.stated_depth(now) < NO_ROUTE

    def nearer(self) -> int:
        """Of the leader and the candidate, the one with fewer hops to a sink."""
        return self.candidate if self.candidate != BROADCAST and self._route.is_outdone() else self.leader

    def keep_open(self, until_us: int) -> None:
        """Stay awake until then, and have the leader wait."""
        self._kept_until = max(self._kept_until, until_us)

    def set_version(self, name: str, version: int) -> None:
        """Of something that spreads from the sink. Where a leader's differ, its followers get `on_news`."""
        self._news.set_version(name, version)

    def show_presence(self, now: int) -> None:
        self.node.mac.send(now, PRESENT.pack(self.node.id))

    # Frames

    def _transmit(self, frame: bytes, at_us: int) -> None:
        node, depth = self.node, self._route.depth
        if depth:
            packet = node.mac.queue[0][1]
            if packet:
                self.search.sent(packet)
            if self._state == _ASLEEP and not self.search.is_on():  # there may be an answer
                self._expect(at_us, at_us, depth == 1, False)
            if frame[0] != REMINDER.kind:
                self._stay(at_us + node.airtime_us(len(frame)), _LINGER)
            self._sent_at = at_us
            depth = self._route.stated_depth(at_us) if self._follows else 1
            self._said_lost = depth == NO_ROUTE
            is_kept = bool(self.followers.awaited) or at_us < self._kept_until
            self._said_more = not self._said_lost and (
                is_kept or self._backlog() > (packet.count if packet else 0)
            )
        flags = self._news.digest | MORE * self._said_more
        self._send(with_trailer(frame, self.schedule.gap(at_us), self.leader, depth, flags), at_us)

    def _on_frame(self, now: int, frame: bytes, level: "int | None") -> None:
        node, parts = self.node, taken_apart(frame)
        if not parts:
            node.count("bad_frames")
            return
        frame, sender, gap, their_leader, depth, flags = parts
        if node.is_sink:
            self._pass_up(now, frame, level)
            is_lost = depth == NO_ROUTE and frame[0] == PRESENT.kind
            if (is_lost or (depth == 1 and flags & NEWS != self._news.digest)) and not node.mac.queue:
                self.show_presence(now)
            return
        if their_leader == node.id:
            self.followers.heard(sender, flags & MORE)
            self._stay(now, _RETRIES)
            if flags & MORE and frame[0] != REMINDER.kind:
                self._wait_until = max(self._wait_until, now + _PROMISED * self.slot_us)
        elif sender in self.followers.absences:
            self.followers.forget(sender)
        elif their_leader == BROADCAST and depth == NO_ROUTE and self._calls and self._calls.heeds(now):
            self._stay(now, _STAY_SLOTS)
        is_stranger = their_leader != node.id and sender != self.leader
        if is_stranger and self.search.is_looking():
            began_us = now - node.airtime_us(len(frame))
            if self._route.admits(depth, began_us, gap):
                if self._route.weigh(now, frame, level, self._pass_up):
                    self._heard_leader(now, began_us, gap, depth, flags, True)
                return
        self._pass_up(now, frame, level)
        if sender == self.leader or not (depth or self._follows):
            if depth and frame[0] != REMINDER.kind:  # or each would keep the other awake
                self._stay(now, 0)
            self._heard_leader(now, now - node.airtime_us(len(frame)), gap, depth, flags, False)

    def _heard_probe(self, now: int, frame: bytes, level: "int | None") -> None:
        if sender_of(frame) in self.followers.absences and not self.node.mac.queue:
            self.node.routing.advertise(now)

    def _heard_leader(self, now: int, began_us: int, gap: int, depth: int, flags: int, is_new: bool) -> None:
        rng, slot_us = self.node.rng, self.slot_us
        if depth:
            self._route.keep_time(began_us, gap, is_new)
        elif self._route.is_relayed():  # a new branch must not wake with the old one
            self._route.keep_time(now, rng.below(1 << 16), True)
        self._route.heard(now, depth)
        self._news.is_due |= flags & NEWS != self._news.digest
        is_first, self._probes = self._probes > 0, 0
        if self._state == _OPEN and self._reaches_leader and not is_new:
            self._news.tell(now)
        elif depth or is_new:
            # A leader that may not know of us listens only briefly after its frame.
            is_awaited = self._is_regular and not (is_new or self.search.trouble)
            opens_us = now + slot_us // 2 + rng.below(self._spread_us if is_awaited else slot_us * 2 // 3)
            if self._state != _EXPECTING:
                self._expect(now, opens_us, True, is_new)
            elif is_first or not is_awaited or self._timer.due < now + slot_us // 2:
                self._reaches_leader = True
                self._timer.start(opens_us)

    # A waking

    def _step(self, now: int) -> None:
        until = min(max(self._listen_until, self._kept_until), self._ends_by)
        if self._state == _ASLEEP:
            self._wake(now)
        elif self._state == _EXPECTING:
            self._open(now)
        elif now < until:
            self._timer.start(until)
        elif self.node.mac.queue:
            self._timer.start(now + self.slot_us)
        elif now < min(self._wait_until, self._ends_by) and self._has_traffic(now):
            self._timer.start(now + self.slot_us)
            self._speak_up(now)
        elif self._is_awaited() and not self._backlog():
            self._timer.start(now + self.slot_us)
            self._said_more, self._kept_until, self.followers.awaited = False, 0, []
            self.node.mac.send(now, REMINDER.pack(self.node.id), to=self.leader)
        else:
            self._close(now)

    def _wake(self, now: int) -> None:
        schedule, route = self.schedule, self._route
        self._is_regular = not schedule.owes_farewell()
        if self._is_regular:
            opens_us = schedule.next_us
            if route.is_relayed():  # by then the leader listens, heard or not
                opens_us += schedule.guard_us()
                if self.search.trouble or not self._backlog():  # it has time to wait for the leader's word
                    opens_us += (route.depth - 1) * self.slot_us
                opens_us += self.node.rng.below(self._spread_us)
                self._probes = _PROBES
            schedule.next_us += schedule.period_us
            route.waking_begins()
        else:
            opens_us, schedule.farewell_us = schedule.farewell_us, NEVER
        self.followers.awaited = list(self.followers.absences)
        self._expect(now, opens_us, self._is_regular, self._follows)
        if opens_us <= now:
            self._open(now)
        elif not (self.followers.awaited or self.search.trouble or self.node.link.underwater):
            # A leaf with a packet needs no word before its turn: the answer tells it the time.
            self.node.radio.hold(self, not self._backlog())

    def _expect(self, now: int, opens_us: int, reaches_leader: bool, introduces: bool) -> None:
        if self._state == _ASLEEP:
            self._ends_by = now + self.schedule.period_us // 2
            self._news.waking_begins()
        self._state, self._reaches_leader, self._introduces = _EXPECTING, reaches_leader, introduces
        self.node.radio.hold(self, True)
        self._timer.start(max(now, opens_us))

    def _open(self, now: int) -> None:
        node = self.node
        self._state = _OPEN
        node.radio.hold(self, True)
        self._stay(now, 0)
        if self.followers.awaited:  # until those that do not hear us have given up waiting to
            self._wait_until += self._route.depth % NO_ROUTE * self.slot_us
            self._wait_until += 2 * self.schedule.widest_us * bool(self.followers.learning)
        held = list(node.routing.held()) if self._reaches_leader else []
        self._first_key = held[0].key if held else b""
        for layer in self._wakers:
            layer.on_waking(now, True)
        if self._introduces and not (self._probe(now) or held):
            node.routing.advertise(now)
        if self._reaches_leader:
            self._news.tell(now)
        self._timer.start(now + _LINGER * self.slot_us if node.mac.queue or held else now)

    def _speak_up(self, now: int) -> None:
        """While waiting: find the leader, tell followers of a route that is back, and keep the leader up."""
        node = self.node
        if self._probe(now):
            return
        if self._said_lost and self.followers.absences and self.has_route(now):
            node.routing.advertise(now)
        elif (
            self._is_awaited()
            and now > self._sent_at + self._spread_us + (_WAIT - 3) * self.slot_us
            and node.duty_cycle_allows(now, node.mtu())  # or it would spend what routing is saving up
        ):
            node.mac.send(now, REMINDER.pack(node.id), to=self.leader)

    def _probe(self, now: int) -> bool:
        node = self.node
        if not self._probes or (self._backlog() and self._route.is_used(now)):  # packets serve as well
            return False
        self._probes -= 1
        node.mac.send(now, PROBE.pack(node.id), to=self.leader)
        return True

    def _stay(self, now: int, slots: int) -> None:
        """Something has happened: listen for so many slots at least, and wait afresh for what is due."""
        self._listen_until = max(self._listen_until, now + slots * self.slot_us)
        self._wait_until = max(self._wait_until, now + self._spread_us + _WAIT * self.slot_us)
        if self._state == _OPEN and NEVER != self._timer.due < self._listen_until <= self._ends_by:
            self._timer.start(self._listen_until)

    def _backlog(self) -> int:
        """At least how many packets are here. Routing has the first of the outbox's."""
        node = self.node
        return len(list(node.routing.held())) + bool(node.outbox and node.outbox.queued > 1)

    def _is_awaited(self) -> bool:
        return self._said_more and self._reaches_leader and self._route.is_relayed() and not self._probes

    def _has_traffic(self, now: int) -> bool:
        if self.followers.awaited or self._probes or (self._reaches_leader and self._backlog()):
            return True
        return self._follows and (self._said_lost or not self._route.is_used(now))

    def _close(self, now: int) -> None:
        node, schedule, route = self.node, self.schedule, self._route
        schedule.learn()
        if self._is_regular and self._follows:
            has_it_still = self._first_key in [packet.key for packet in node.routing.held()]
            was_on = self.search.is_on()
            self.search.waking_over(now, route.judge(now, has_it_still), route.is_relayed())
            if self._calls:
                self._calls.waking_over(now, self.search.is_on() and not was_on)
            self.followers.waking_over()
        self._state, self._probes, self.followers.awaited = _ASLEEP, 0, []
        self._is_regular = self._said_more = False
        self._timer.start(schedule.wakes_us(now, route.is_relayed()))
        for layer in self._wakers:
            layer.on_waking(now, False)
        if not self.search.is_on():
            sample_us = (
                self._timer.due if schedule.farewell_us == NEVER else schedule.next_us
            ) - self.slot_us
            node.app.align(now, sample_us, schedule.period_us, schedule.nominal_us, self._slack_us)
        node.radio.hold(self, False)


def _ignore(now: int, frame: bytes, level: "int | None") -> None:
    """All that matters is in the trailer."""
