"""The loss between any two places of a scenario's site: by its channel, its terrain or its sea."""

from typing import TYPE_CHECKING

import numpy as np

from ..channels.air import free_space_1m_db
from ..channels.diffraction import diffraction_db
from ..channels.model import NEAREST_M, Channel, Floats
from ..channels.table import LinkTable
from ..errors import InputError
from ..protocols.own_code import own_class, own_line
from .sea import Water
from .terrain import Terrain

if TYPE_CHECKING:
    from .plan import Plan

MOST_NODES = 2000
_TALLEST_M = 150  # above this, a height is taken for one above the sea
_SUNK_M = 2  # a chart and a depth gauge may differ by this much


class Propagation:
    """A place is a row of x, y and depth. Over terrain, a negative depth is an antenna's height."""

    def __init__(self, plan: "Plan") -> None:
        self._scenario, self._members = scenario, members = plan.scenario, plan.members
        self.channel = scenario.link.channel()
        self.places = np.array([member.position for member in members])
        field = scenario.field
        self.terrain = Terrain(field.terrain, members) if field.terrain else None
        self.water = None
        if plan.link.underwater and (field.terrain or field.sound_speed or field.floor_m):
            self.water = Water(scenario, self.terrain)
            self._check_depths(self.water)
        elif self.terrain:
            self._frequency_hz = scenario.link.core()["frequencies_hz"][0]
            self._check_heights(self.terrain)

    @property
    def is_by_distance(self) -> bool:
        return not (self.terrain or self.water or self._is_own)

    @property
    def _is_own(self) -> bool:
        return type(self.channel).path_loss_db is not Channel.path_loss_db

    def loss_db(self, senders: Floats, receivers: Floats) -> Floats:
        """The mean loss from each place to the same row of `receivers`."""
        if self.water:
            return self.water.loss_db(senders, receivers)
        least_db, obstacles_db = self.ground_db(senders, receivers)
        return np.maximum(self._channel_db(senders, receivers) + obstacles_db, least_db)

    def ground_db(self, senders: Floats, receivers: Floats) -> tuple[Floats, Floats]:
        """The loss over bare ground, and the part of it that hills add. Both are 0 without a terrain."""
        bare_db, obstacles_db = np.zeros((2, len(senders)))
        if self.terrain:
            length_m = np.maximum(np.linalg.norm(senders[:, :2] - receivers[:, :2], axis=1), NEAREST_M)
            usual_m = self._scenario.field.antenna_m
            first_m, last_m = (np.where(end[:, 2] < 0, -end[:, 2], usual_m) for end in (senders, receivers))
            for rows, ground_m in self.terrain.profiles(senders, receivers):
                ends = length_m[rows], first_m[rows], last_m[rows]
                bare_db[rows], obstacles_db[rows] = diffraction_db(ground_m, *ends, self._frequency_hz)
            bare_db += free_space_1m_db(self._frequency_hz) + 20 * np.log10(length_m)
        return bare_db, obstacles_db

    def among(self, places: Floats, most_db: float | None = None) -> Floats:
        """The loss by sender and receiver; NaN where the terrain has a void between them.

        A loss that is sure to be over `most_db` may be given as infinite, which saves tracing the ground.
        """
        first, second = np.triu_indices(len(places), 1)
        if most_db is not None and self.terrain and not (self.water or self._is_own):
            near = self._channel_db(places[first], places[second]) <= most_db  # hills only add to that
            first, second = first[near], second[near]
        loss_db = np.full((len(places), len(places)), np.inf)
        loss_db[first, second] = loss_db[second, first] = self.loss_db(places[first], places[second])
        if self._is_own:
            loss_db[second, first] = self.loss_db(places[second], places[first])
        return loss_db

    def among_members(self) -> Floats:
        """The loss by sender and receiver, where they start."""
        name, members = self._scenario.name, self._members
        if len(members) > MOST_NODES:
            raise InputError(
                f"{name}: loss by place is worked out for {MOST_NODES:,} nodes at most. Use fewer."
            )
        loss_db = self.among(self.places)
        if self.terrain and np.isnan(loss_db).any():
            one, other = (members[index].name for index in np.argwhere(np.isnan(loss_db))[0])
            raise InputError(
                f"{self.terrain.path}: heights are missing between nodes {one} and {other}. "
                "Fill its voids, as gdal_fillnodata does."
            )
        return loss_db

    def links(self) -> LinkTable:
        field = self._scenario.field
        if field.waypoints or (any(member.speed_mps for member in self._members) and not field.tether_m):
            raise InputError(
                f"{self._scenario.name}: loss by place holds where nodes start, and these move away. "
                + (
                    "Remove field.waypoints."
                    if field.waypoints
                    else "Set field.tether_m, or field.speed_mps = 0."
                )
            )
        return LinkTable.between_all(self.channel.source_db - self.among_members())

    def _channel_db(self, senders: Floats, receivers: Floats) -> Floats:
        try:
            loss_db = np.asarray(self.channel.path_loss_db(senders, receivers), float)
            if loss_db.shape != (len(senders),) or np.isnan(loss_db).any():
                raise ValueError("path_loss_db must give one number for each row of its places.")
        except Exception as error:
            if not (own := own_class(self._scenario.link.model or "")):
                raise
            raise InputError(own_line(error, {own[0].parent}) or f"{own[0]}: {error}") from error
        return loss_db

    def _check_heights(self, terrain: Terrain) -> None:
        for member, ground_m in zip(self._members, terrain.height_m(self.places).tolist(), strict=True):
            height_m = -member.position[2]
            if not 0 <= height_m <= _TALLEST_M or (height_m > 30 and abs(height_m - ground_m) < 15):
                raise InputError(
                    f"{self._scenario.name}: node {member.name} has a height of {height_m:g} m, on ground "
                    f"{ground_m:.0f} m above the sea. Give each antenna's height above the ground, or none."
                )

    def _check_depths(self, water: Water) -> None:
        for member, floor_m in zip(self._members, water.floor_m(self.places).tolist(), strict=True):
            if floor_m < 1 or member.position[2] > floor_m + _SUNK_M:
                cure = "The sea floor's heights must be negative." if self.terrain else "Set field.floor_m."
                raise InputError(
                    f"{self._scenario.name}: node {member.name} is {member.position[2]:.3g} m down, where "
                    + (f"the water is {floor_m:.3g} m deep. " if floor_m >= 1 else "there is no water. ")
                    + ("Correct its depth." if self.terrain and floor_m >= 1 else cure)
                )
