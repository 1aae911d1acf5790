"""A scenario worked out: its nodes, and the config that each one's core is given.

The emulator, virtual boards, `flash` and the gateway all start from a `Plan`, so they agree.
"""

import copy
import hashlib
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from motecore.frame.reading import put_values
from motecore.link import Link

from ..boards import Board, load_board
from ..boards.layout import Layout
from ..boards.power import Power
from ..channels.table import LinkTable
from ..errors import InputError
from ..files.section import closest
from ..protocols.bridge import Bridge
from ..protocols.description import Feature
from ..protocols.member import Member
from ..protocols.sps import Sps
from ..protocols.stack import Stack
from .bridging import check_bridgeable, tiers_of
from .checks import check
from .composition import compose
from .density import fitted_size
from .fitting import Device, devices_of, sample_s, vigil
from .heap import waking_kb
from .measured import measured_links
from .model import NodeSettings, Scenario
from .placement import Site, hops, place
from .propagation import Propagation
from .spreading import by_spreading_factor
from .staying import reason_to_stay
from .streams import stream
from .traces import read_trace
from .waypoints import read_waypoints

if TYPE_CHECKING:
    from .series import Series

__all__ = ["Member", "Plan"]

_USUAL_STEPS = 1_000_000  # the most that a real sensor is taken to read, either side of zero


class Plan:
    """With a bridge, `tiers` are the plans below and above it, and `link` and `stack` are those below.

    With several spreading factors, they are the slowest's.
    """

    stack: Stack

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        names = [scenario.board, *sorted({node.board for node in scenario.nodes if node.board})]
        names += [scenario.above.board, scenario.above.bridge_board] if scenario.above else []
        self.boards = {name: scenario.energy.fit(load_board(name), scenario.name) for name in names}
        # Guard times for a clock that is off by half a percent would leave a period room for six cells.
        self.steady_clock = bool((mac := scenario.mac.chosen()) and issubclass(mac.description, Sps))
        if self.steady_clock:
            self.boards = {name: board.with_steady_clock() for name, board in self.boards.items()}
        self.board: Board = self.boards[scenario.board]
        self._devices: dict[tuple[str, ...], list[Device]] = {}
        self.series: Series | None = None
        self.interval_s, self.packets = scenario.traffic.interval_s, scenario.traffic.packets
        if files := scenario.traffic.series:
            from .series import read_series

            self.series = read_series(*files) if isinstance(files, list) else read_series(files)
            self.interval_s = self.series.step_s
            self.packets = self.series.slots if self.packets is None else min(self.packets, self.series.slots)
        self._parts: list[Plan] = []
        self._by_factor: list[Plan] = []
        try:
            if scenario.above:
                check_bridgeable(scenario, scenario.above)
            self.trace = read_trace(scenario.link.file) if scenario.link.file else None
            self._link = self._as_driven(scenario.link.core())
            self.link = Link(self._link)
            self.size_m = fitted_size(scenario, self.link.range_m)
            sites = place(scenario, self.link, self.size_m, self.trace)
            waypoints = scenario.field.waypoints
            self.tracks = read_waypoints(waypoints, sites) if waypoints else {}
            self.listed = {site.id: site.own for site in sites if site.own}  # by a nodes file
            self.given = self._given()
            self.members = self._members(sites)
            self.by_id = {member.id: member for member in self.members}
            self._by_factor = by_spreading_factor(self)
            if self._by_factor:
                self.link, self.stack = self._by_factor[-1].link, self._by_factor[-1].stack
            elif scenario.above or any(member.role == "bridge" for member in self.members):
                self._parts = below, _ = tiers_of(self)
                self.link, self.stack, self.propagation = below.link, below.stack, below.propagation
            else:
                self.stack = compose(self)
            check(self)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{scenario.name}: {error}") from None

    @property
    def tiers(self) -> "list[Plan]":
        """Plans of one link each. One with no bridge is its own only tier."""
        return self._parts or [self]

    @property
    def subnets(self) -> "list[Plan]":
        """Plans whose members can hear each other: the tiers, or one for each spreading factor."""
        return self._by_factor or self.tiers

    def part(self, scenario: Scenario, members: list[Member], boards: Mapping[str, Board]) -> "Plan":
        """A subnet: some of the members, numbered afresh, on the link of another scenario."""
        part = copy.copy(self)
        part.scenario = scenario
        part.members = [replace(member, index=index) for index, member in enumerate(members)]
        part.by_id = {member.id: member for member in part.members}
        part.boards = {name: boards[name] for name in (scenario.board, *(m.board for m in members))}
        part.board = part.boards[scenario.board]
        part.tracks = {node: track for node, track in self.tracks.items() if node in part.by_id}
        part._link = part._as_driven(scenario.link.core())
        part.link = Link(part._link)
        part.stack = compose(part)
        return part

    def tier_of(self, node: int) -> "Plan":
        """Its subnet. A bridge's is the one above."""
        return next(tier for tier in reversed(self.subnets) if node in tier.by_id)

    @cached_property
    def stations(self) -> list[Member]:
        """One for each modem or radio: the members, and after them each bridge again, for its link below."""
        return self.members + [member for member in self.members if member.role == "bridge"]

    @cached_property
    def intervals_s(self) -> dict[int, float]:
        """Between readings, by id."""
        return {member.id: member.interval_s for member in self.members}

    @cached_property
    def boot_spread_s(self) -> float:
        """A whole interval, so that no schedule counted on motes' uptimes lines up by luck."""
        scenario = self.scenario
        if scenario.field.boot_spread_s is not None:
            return scenario.field.boot_spread_s
        length_s = scenario.run.duration_s or (self.packets or math.inf) * self.interval_s
        return min(self.interval_s, length_s / 10)

    @property
    def placed_by_hand(self) -> bool:
        listed = self.scenario.field.file or (self.trace and not self.trace.of_gateway)
        return bool(listed) or any(node.position_m for node in self.scenario.nodes)

    @property
    def has_places(self) -> bool:
        """False if the members' positions are only a sketch of a trace."""
        sketched = self.trace and not self.trace.of_gateway and not self.scenario.field.file
        return not sketched or sum(bool(node.position_m) for node in self.scenario.nodes) == len(self.members)

    @cached_property
    def links(self) -> LinkTable | None:
        """The links between the members, unless they follow from distance alone."""
        if self.trace:
            return measured_links(self.trace, self.scenario.link, list(self.by_id))
        return None if self.propagation.is_by_distance else self.propagation.links()

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self)

    def hops(self, starts: NDArray[np.bool_], most: float = math.inf) -> NDArray[np.intp]:
        """How many links lie between each member, where it starts, and one of `starts`; -1 for no path."""
        if self.links:
            return self.links.hops(starts, self.link.sensitivity / 10, most)
        places = np.array([member.position for member in self.members])
        return hops(places, starts, self.link.range_m * (1 + 1e-9), most)

    @cached_property
    def forwards(self) -> bool:
        """Whether nodes carry each other's packets, by routing or in clusters."""
        return self.stack.offers(Feature.ROUTES)

    @cached_property
    def _own_options(self) -> dict[int, Mapping[Any, Mapping[str, Any]]]:
        return {node.id: node.options for node in self.scenario.nodes}

    @cached_property
    def emulation_key(self) -> bytes:
        """Anyone who knows the seed knows this key, so it must never reach a board."""
        return hashlib.sha256(f"motefield emulation {self.scenario.seed}".encode()).digest()[:16]

    def config(self, member: Member, key: bytes | None = None, *, endless: bool = False) -> dict[str, Any]:
        """What `motecore.node.Node` takes. `endless` is for boards, which ignore `traffic.packets`."""
        if self._parts or self._by_factor:
            tiers = [tier for tier in reversed(self.subnets) if member.id in tier.by_id]
            own, *below = (tier.config(tier.by_id[member.id], key, endless=endless) for tier in tiers)
            return Bridge.joined(own, *below) if below else own
        scenario = self.scenario
        config: dict[str, Any] = {
            "id": member.id,
            "role": member.role,
            "seed": member.seed,
            "position_dm": [round(10 * metres) for metres in member.position],
            "link": self._link,
            "sensors": list(member.layout.quantities),
            "layout": member.layout.code,
            "payload_bytes": scenario.traffic.payload_bytes,
        }
        config |= self.stack.config(member, on_a_board=endless)
        for slot, options in self._own_options.get(member.id, {}).items():
            config[slot] |= options
        if "security" in config:
            config["security"]["key"] = (key or self.emulation_key).hex()
        if endless:
            config["app"].pop("packets", None)
        return config

    @cached_property
    def value_bytes(self) -> dict[str, int]:
        """The room that each quantity needs in a reading."""
        if self.series:
            most = {
                name: max(int(counts.max()), -int(counts[counts > np.iinfo(counts.dtype).min].min()))
                for name, counts in self.series.counts.items()
            }
        else:
            most = {
                name: max(_USUAL_STEPS, round((abs(sensor.mean) + sensor.swing) * 10**sensor.decimals))
                for name, sensor in self.scenario.sensors.items()
            }
        sizes = {}
        for name, steps in most.items():
            put_values(coded := bytearray(), [steps])
            sizes[name] = len(coded)
        return sizes

    @cached_property
    def powers(self) -> dict[str, Power]:
        """What a node draws, by `Member.board`."""
        return self.powers_with(waking_kb(self.stack))

    def powers_with(self, firmware_kb: float) -> dict[str, Power]:
        """A larger firmware takes longer to wake."""
        energy, deep = self.scenario.energy, self.sleeps_deeply
        sensors = [(sensor.charge_mc, sensor.idle_ua) for sensor in self.scenario.sensors.values()]
        devices = [device for quantities in list(self._devices) for device in self.devices(quantities)]
        wait_s = max(member.sample_s for member in self.members)
        return {
            name: energy.power(
                board, self.link, [*sensors, vigil(board, devices, wait_s * deep)], deep, firmware_kb
            )
            for name, board in self.boards.items()
        }

    @cached_property
    def sleeps_deeply(self) -> bool:
        """On the boards that can."""
        return self.scenario.energy.deep_sleep is not False and not reason_to_stay(self.scenario, self.boards)

    def devices(self, quantities: tuple[str, ...]) -> list[Device]:
        """The sensors that give these quantities on a board. A series has none."""
        if quantities not in self._devices:
            self._devices[quantities] = [] if self.series else devices_of(self.scenario.sensors, quantities)
        return self._devices[quantities]

    def _as_driven(self, link: dict[str, Any]) -> dict[str, Any]:
        """A link with the time that its slowest board adds. One that no board has is as its source says."""
        boards = [board for board in self.boards.values() if board.link.kind == link["kind"]]
        if not boards:
            return link
        turnaround_us = link["turnaround_us"] + max(board.timing.relay_us for board in boards)
        return link | {"turnaround_us": turnaround_us, "late_us": max(board.late_us for board in boards)}

    def _given(self) -> dict[int, NodeSettings]:
        """What sets nodes apart. The scenario's entries go before a nodes file's cells."""
        given = {node.id: node for node in self.scenario.nodes}
        for node, cells in self.listed.items():
            entry = given.get(node) or NodeSettings(id=node)
            given[node] = entry.model_copy(update={k: v for k, v in cells.items() if not getattr(entry, k)})
        return given

    def _members(self, sites: list[Site]) -> list[Member]:
        scenario, field, energy = self.scenario, self.scenario.field, self.scenario.energy
        count, seed = len(sites), scenario.seed
        speeds = np.abs(stream(seed, "speed").normal(field.speed_mps, field.speed_spread_mps, count)).tolist()
        phases = (stream(seed, "traffic").random(count) * scenario.traffic.stagger).tolist()
        clocks = (stream(seed, "clocks").uniform(-1, 1, count)).tolist()
        boots = (stream(seed, "boots").random(count) * self.boot_spread_s).round(6).tolist()
        first = next((index for index, site in enumerate(sites) if site.role == "sink"), 0)
        for index, site in enumerate(sites):
            boots[index] *= index != first and site.role != "bridge"
        seeds = stream(seed, "nodes").integers(2**30, size=count).tolist()
        on_battery = [index for index, site in enumerate(sites) if site.role not in energy.unlimited]
        chosen = stream(seed, "batteries").permutation(on_battery)
        advanced = set(chosen[: round(energy.advanced_share * len(on_battery))].tolist())
        layout_of = cache(self._layout)
        sample_s_of = cache(lambda quantities: sample_s(self.devices(quantities)))

        members, sources, plain = [], 0, NodeSettings(id=0)
        for index, site in enumerate(sites):
            node = self.given.get(site.id, plain)
            interval_s = node.interval_s or self.interval_s
            senses = bool(scenario.sensors or self.series) and node.sensors != []
            is_source = site.role == "sensor" or (site.role == "tag" and senses) or bool(node.sensors)
            series_node = None
            quantities: tuple[str, ...] = ()
            if is_source and self.series:
                series_node = sources % len(self.series.nodes)
                quantities = tuple(self.series.quantities[series_node])
            elif is_source:
                quantities = tuple(scenario.sensors if node.sensors is None else node.sensors)
            sources += is_source
            track = self.tracks.get(site.id)
            oncoming = field.layout == "road" and site.position[1] > self.size_m[1] / 2
            board = node.board or scenario.usual_board(site.id, site.role)
            battery_j = energy.ideal_j or self.boards[board].battery.joules
            size_j = battery_j * (1 + energy.advanced_extra * (index in advanced))
            members.append(
                Member(
                    index=index,
                    id=site.id,
                    name=site.name or str(site.id),
                    role=site.role,
                    position=track.at(0) if track else site.position,
                    degrees=site.degrees,
                    speed_mps=track.top_speed_mps
                    if track
                    else speeds[index] * site.moves * (-1 if oncoming else 1),
                    board=board,
                    layout=layout_of(quantities),
                    is_source=is_source,
                    series_node=series_node,
                    boot_s=boots[index],
                    interval_s=interval_s,
                    first_s=round(scenario.traffic.start_s + phases[index] * interval_s, 3),
                    battery_j=node.battery_j or (math.inf if site.role in energy.unlimited else size_j),
                    clock_ppm=clocks[index] * self.clock_ppm(self.boards[board]),
                    seed=seeds[index],
                    guards_battery=energy.guards(self.boards[board]) and site.role not in energy.unlimited,
                    sample_s=sample_s_of(quantities),
                )
            )
        return members

    def clock_ppm(self, board: Board) -> float:
        """`field.clock_ppm` is for the scenario's board. One with a worse clock than that has its own."""
        own_ppm = board.mcu.worst_clock_ppm
        return max(self.scenario.field.clock_ppm, own_ppm * (own_ppm > self.board.mcu.worst_clock_ppm))

    def _layout(self, quantities: tuple[str, ...]) -> Layout:
        if self.series:
            return Layout(quantities, tuple(self.series.decimals[name] for name in quantities))
        sensors = self.scenario.sensors
        for name in quantities:
            if name not in sensors:
                raise ValueError(f"nodes: there is no [sensors.{name}]. {closest(name, sensors)}")
        return Layout(quantities, tuple(sensors[name].decimals for name in quantities))
