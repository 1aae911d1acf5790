"""The settings of a scenario. docs/settings.md lists them, and is made from these classes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, model_validator

from ..boards import PinId
from ..files.section import Section
from ..protocols.member import Point, Role
from ..protocols.outputs import MOST_OUTPUTS, OutputName, OutputSettings
from ..protocols.recovery import RecoveryOptions
from ..protocols.services import HealthOptions
from ..protocols.sleep import PowerOptions
from ..protocols.upkeep import UpdateOptions
from .energy import EnergySettings
from .link import LinkSettings
from .messages import MessageSettings
from .slots import (
    AggregationSettings,
    AppSettings,
    DownlinkSettings,
    LocateSettings,
    MacSettings,
    RoutingSettings,
    Slot,
)

MOST_NODES = 50_000
MOST_SECONDS = 20 * 365 * 86400
MOST_SENSORS = 16

NodeId = Annotated[int, Field(ge=0, le=65_534)]
Seconds = Annotated[float, Field(ge=0, le=MOST_SECONDS)]
Metres = Annotated[float, Field(ge=0, le=1e6)]
Quantity = Annotated[str, StringConstraints(min_length=1, max_length=64)]


class RunSettings(Section):
    duration_s: Annotated[Seconds, Field(gt=0)] | None = None
    """How long to emulate. Left out, it is until `traffic.packets` are made, plus `drain_s`."""
    drain_s: Seconds = 120
    """Time for the last readings to arrive."""
    until_worn_out: bool = False
    """Stop early once a mote has died and delivery has fallen under 80%."""
    capture: bool = False
    """Write every frame to air.pcapng."""
    trace: list[NodeId] = Field(default_factory=list)
    """Write all that happens at these nodes to events.csv."""
    trace_from_s: Seconds = 0
    trace_until_s: Seconds | None = None


class FieldSettings(Section):
    nodes: int = Field(20, ge=2, le=MOST_NODES)
    """How many nodes to place, sinks included."""
    file: Path | None = None
    """A CSV file of nodes to use instead (`--nodes`)."""
    terrain: Path | None = None
    """A GeoTIFF of the ground's heights, or of the sea floor's, which are negative."""
    antenna_m: float = Field(2, ge=0.1, le=150)
    """Over a terrain: how high the antenna of a node with no height of its own stands above the ground."""
    sound_speed: Path | None = None
    """A CSV file of `depth_m,speed_mps`. With it, `terrain` or `floor_m`, Bellhop gives the loss."""
    floor_m: float | None = Field(None, ge=1, le=11_000)
    """The depth of a level sea floor. Left out, the last depth of `sound_speed`."""
    seabed: Literal["clay", "silt", "sand", "gravel", "rock"] = "sand"
    layout: Literal["connected", "uniform", "road"] = "connected"
    """uniform places nodes at random; connected also closes the gaps that leave any without a path to a
    sink, and refuses a field too sparse for that; road spreads them over six lanes of a ring as long as the
    field."""
    size_m: tuple[Metres, Metres, Metres] = (1000, 1000, 0)
    """Length, width and depth."""
    size_for_nodes: int | None = Field(None, ge=1)
    """The count that `size_m` is meant for. With more nodes the field grows, at the same density. With fewer,
    a connected one shrinks if it must."""
    grows_deeper: bool = False
    """Whether it grows in depth too."""
    sinks: int = Field(1, ge=0, le=MOST_NODES)
    """They take the first ids, and lie on a grid at the surface. One sink is in the middle."""
    nodes_per_sink: int | None = Field(None, ge=2)
    """Unless `sinks` is 0, add sinks until each has at most this many nodes."""
    anchors: int = Field(0, ge=0, le=MOST_NODES)
    """Nodes that know and beacon their position. They take the ids after the sinks, on a grid."""
    nodes_per_anchor: float | None = Field(None, gt=1)
    """Add anchors until there is one for this many nodes."""
    role: Role = "sensor"
    """What the other nodes are. A relay takes no readings; a tag locates itself, and senses too.
    For a bridge, see `[above]`."""
    bottom_source: bool = False
    """Make the first of them a fixed sensor at the bottom centre."""
    speed_mps: float = Field(0, ge=0, le=100)
    """Horizontal drift of all but sinks and anchors; on a road, the mean speed."""
    speed_spread_mps: float = Field(0, ge=0, le=100)
    """The standard deviation of speed between nodes."""
    leg_s: float = Field(30, ge=0.1, le=MOST_SECONDS)
    """Time between changes of heading."""
    tether_m: Annotated[Metres, Field(gt=0)] | None = None
    """How far a moored node can stray."""
    waypoints: Path | None = None
    """A CSV file of time, id, x, y and depth_m (or lat and lon). The nodes listed follow it, sinks too."""
    true_positions: bool = False
    """Tell moving nodes where they truly are, as no real one is told. The report then says so."""
    clock_ppm: float = Field(0, ge=0, le=50_000)
    """Each clock runs fast or slow by up to this."""
    boot_spread_s: Seconds | None = None
    """In an emulation, the first sink and any bridges are switched on at the start, and each other node at
    random within this time. Left out, the sampling interval, but at most a tenth of the run."""


class NodeSettings(Section):
    """What sets one node apart."""

    id: NodeId
    name: str | None = Field(None, max_length=100)
    role: Role | None = None
    position_m: Point | None = None
    """x, y and depth."""
    board: str | None = None
    """Its board, where that is not the scenario's. It brings its currents, its battery and a worse clock."""
    sensors: list[Quantity] | None = None
    """Which of the scenario's sensors it has. Left out, a sensing node has all."""
    battery_j: float | None = Field(None, gt=0, le=1e12)
    """Its own battery."""
    interval_s: float | None = Field(None, ge=0.001, le=MOST_SECONDS)
    """Its own time between readings."""
    spreading_factor: int | None = Field(None, ge=7, le=12)
    """LoRa: its own. It then hears only the nodes that share it, one of which must be a sink."""
    options: dict[Literal["app", "aggregation", "routing", "mac"], dict[str, JsonValue]] = Field(
        default_factory=dict
    )
    """By section: settings for your own class on this node, over those of the section's `options`."""
    library: Path | None = None
    """A shared library built against motefield.h, to emulate in place of the Python layers."""


class TrafficSettings(Section):
    interval_s: float = Field(600, ge=0.001, le=MOST_SECONDS)
    """Time between a source's readings."""
    packets: int | None = Field(None, ge=0, le=10**9)
    """How many readings each source makes in an emulation. Flashed motes never stop."""
    start_s: Seconds = 0
    """Time from boot to the first interval."""
    arrivals: Literal["periodic", "poisson"] = "periodic"
    """With poisson, `interval_s` is the mean time for each reading."""
    burst: int = Field(1, ge=1, le=1000)
    """With poisson arrivals: how many readings come together."""
    stagger: bool = True
    """Give each source a random phase within the interval."""
    payload_bytes: int = Field(0, ge=0, le=2048)
    """Pad each reading's payload (its time stamp, age and values) to this size."""
    backlog: int = Field(2000, ge=0, le=100_000)
    """How many of its own packets a mote keeps in flash until they are handed on; 0 for none."""
    series: Path | list[Path] | None = None
    """A CSV file of readings to replay (`--series`), or a list of them. It sets the sensors and the interval,
    and ends with `packets` or `run.duration_s` if that comes first."""


class SensorSettings(Section):
    """One quantity. Its key carries the unit, as in `[sensors.temperature_c]`."""

    decimals: int = Field(2, ge=0, le=3)
    """The resolution that readings are sent in."""
    driver: str | None = None
    """What reads it on a board: analog, battery, bme280, ds18b20, ezo, modbus, ms5837, pulses, sdi12 or
    sht4x. Left out, the project's app.py does."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The driver's own settings."""
    range: tuple[float, float] | None = None
    """The least and the most that it can truly read. A value beyond is a failed read."""
    supply_pin: PinId | None = None
    """A pin that switches its supply on for each reading. Sensors may share one."""
    supply_level: Literal[0, 1] = 1
    """The level at which that is on."""
    warm_up_s: float = Field(0, ge=0, le=3600)
    """The wait before it is read."""
    reading_s: float | None = Field(None, ge=0, le=1000)
    """In an emulation: how long the read itself takes. Left out, what is usual for its driver."""
    charge_mc: float = Field(0, ge=0, le=1e6)
    """What the sensor takes for one reading: its mA times its seconds."""
    idle_ua: float = Field(0, ge=0, le=1e6)
    """What it draws between readings."""
    mean: float = Field(0, ge=-1e9, le=1e9)
    """In an emulation: the field's mean value. `depth_m` is each node's own depth instead."""
    swing: float = Field(0, ge=0, le=1e9)
    """The amplitude of its daily cycle."""
    spread: float = Field(0, ge=0, le=1e9)
    """The standard deviation between nodes."""
    noise: float = Field(0, ge=0, le=1e9)
    """The standard deviation between readings."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.range and not -1e9 <= self.range[0] < self.range[1] <= 1e9:
            raise ValueError("range is the least value, then a greater one, as in [0, 100].")
        return self


class SecuritySettings(Section):
    enabled: bool = True
    """Encrypt and authenticate every frame, for 11 bytes each."""


class AboveSettings(Section):
    """The field on the far side of a bridge, which is a node with `role = "bridge"`. The sinks are there.
    The scenario's own `board`, `[link]`, `[power]`, `[routing]`, `[mac]` and terrain are then those below."""

    link: LinkSettings
    """A table with the keys of `[link]`."""
    board: str = "pico-sx1262"
    """Of the nodes above. Left out, one that has the link."""
    bridge_board: str = "pico-nm3-sx1262"
    """Of the bridges: one with both links."""
    nodes: list[NodeId] = Field(default_factory=list)
    """The ids of any relays and sensors above."""
    power: PowerOptions = PowerOptions()
    """A table with the keys of `[power]`."""

    def holds(self, node: int, role: Role) -> bool:
        return role in ("sink", "bridge") or node in self.nodes


class Fault(Section):
    kind: Literal["kill", "reboot", "cut", "sink-offline"]
    at_s: Seconds
    node: NodeId | None = None
    """Left out for sink-offline, every sink."""
    peer: NodeId | None = None
    """The other end of a cut. Left out, every link of the node is cut."""
    for_s: Seconds | None = None
    """How long it lasts. Left out, a reboot is instant and the others are for good."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.node is None and self.kind != "sink-offline":
            raise ValueError(f"a {self.kind} needs a node. Add node = ID.")
        if self.peer is not None and (self.kind != "cut" or self.peer == self.node):
            raise ValueError("peer is the other end of a cut. Remove it, or name another node.")
        if self.kind == "kill" and self.for_s is not None:
            raise ValueError('a kill is for good. For an outage use kind = "reboot" with for_s.')
        return self


class Scenario(Section):
    format: Literal[1] = 1
    """The version of this file format."""
    name: str = Field("field", max_length=100)
    """Left out, the file's name, or for field.toml its folder's."""
    field_id: str | None = Field(None, min_length=1, max_length=100)
    """How boards and databases tell this field from others. Keep it once a board is flashed. Left out, the
    name stands for it."""
    seed: int = Field(1, ge=0, lt=2**63)
    board: str = "pico-nm3"
    """A built-in board, or the path of a board file. Left out, one that has the link."""
    run: RunSettings = RunSettings()
    field: FieldSettings = FieldSettings()
    nodes: list[NodeSettings] = Field(default_factory=list)
    link: LinkSettings = LinkSettings()
    above: AboveSettings | None = None
    energy: EnergySettings = EnergySettings()
    power: PowerOptions = PowerOptions()
    traffic: TrafficSettings = TrafficSettings()
    sensors: dict[Quantity, SensorSettings] = Field(default_factory=dict, max_length=MOST_SENSORS)
    outputs: dict[OutputName, OutputSettings] = Field(default_factory=dict, max_length=MOST_OUTPUTS)
    app: AppSettings = AppSettings()
    messages: dict[Quantity, MessageSettings] = Field(default_factory=dict)
    aggregation: AggregationSettings = AggregationSettings()
    locate: LocateSettings = LocateSettings()
    downlink: DownlinkSettings = DownlinkSettings()
    recovery: RecoveryOptions = RecoveryOptions()
    health: HealthOptions = HealthOptions()
    update: UpdateOptions = UpdateOptions()
    routing: RoutingSettings = RoutingSettings()
    mac: MacSettings = MacSettings()
    security: SecuritySettings = SecuritySettings()
    faults: list[Fault] = Field(default_factory=list)

    @model_validator(mode="after")
    def _numbers_messages_apart(self) -> Self:
        if len({message.number for message in self.messages.values()}) < len(self.messages):
            raise ValueError("messages: two have the same number. Give each its own.")
        return self

    @property
    def identity(self) -> str:
        return self.field_id or self.name

    def usual_board(self, node: int, role: Role) -> str:
        """Of a node that names none."""
        if not (self.above and self.above.holds(node, role)):
            return self.board
        return self.above.bridge_board if role == "bridge" else self.above.board

    def slots(self) -> list[Slot]:
        return [section for _, section in self if isinstance(section, Slot)]
