"""How strong each link of a site is: as observed where it was, and else as predicted."""

import copy
import logging
import math
from dataclasses import replace

import numpy as np

from ..channels.model import Floats
from ..channels.table import LinkTable
from ..scenario.links import KINDS
from ..scenario.plan import Plan
from .fit import LEAST_LINKS, Fit, fit_channel

_DEVIATIONS = 2.5  # of shadowing: one link in 160 is worse
_LEAST_MARGIN_DB = 3
_LEAST_PDR = 0.5
_Z_90 = 1.645


class Margins:
    """Squares are by sender and receiver among the members, with NaN where nothing is known."""

    def __init__(self, plan: Plan, margin_db: float | None) -> None:
        self.plan, self.propagation = plan, plan.propagation
        self._given_db = 0 if margin_db is None and plan.scenario.link.kind == "disc" else margin_db
        self.sensitivity_db = plan.link.sensitivity / 10
        places = self.propagation.places
        self.distance_m = np.linalg.norm(places[:, None] - places, axis=2)
        self.observed_db, self.pdr = np.full((2, len(places), len(places)), np.nan)
        if plan.trace and plan.links:
            self._observe(plan.links)
        self.fit = self._fit()
        if self.fit:
            self.propagation = copy.copy(self.propagation)
            slopes = [(self.fit.loss_1m_db, 10 * self.fit.exponent)]
            self.propagation.channel = replace(self.propagation.channel, slopes=slopes)
        self.predicted_db = np.full_like(self.pdr, np.nan)
        if plan.has_places:
            self.predicted_db = self.propagation.channel.source_db - self.propagation.among_members()

    @property
    def needed_db(self) -> float:
        """The margin that a predicted link must have, to be counted on."""
        if self._given_db is not None:
            return self._given_db
        channel = self.propagation.channel
        shadowing_db = self.fit.summary()["band_90_db"] / _Z_90 if self.fit else channel.shadowing_db
        needed_db = _DEVIATIONS * math.hypot(shadowing_db, channel.asymmetry_db) + channel.fading_db
        return round(max(needed_db, _LEAST_MARGIN_DB), 1)

    def margin_db(self) -> Floats:
        """Above the sensitivity. A survey's missing link is none, but a gateway learns only of the best."""
        trace = self.plan.trace
        unobserved_db = self.predicted_db if not trace or trace.of_gateway else np.nan
        return np.where(np.isnan(self.observed_db), unobserved_db, self.observed_db) - self.sensitivity_db

    def spare_db(self) -> Floats:
        """The margin beyond what is needed, the worse way. A measured link has no shadowing to fear."""
        measured_db = _LEAST_MARGIN_DB + self.propagation.channel.fading_db
        measured_db = measured_db if self._given_db is None else self._given_db
        spare_db = self.margin_db() - np.where(np.isnan(self.observed_db), self.needed_db, measured_db)
        spare_db = np.where(np.isnan(self.pdr), spare_db, np.where(self.pdr >= _LEAST_PDR, 0, -np.inf))
        return _worse_way(spare_db)

    def spare_among(self, candidates: Floats) -> Floats:
        """As `spare_db`, for the members and then these places."""
        members = len(self.pdr)
        most_db = self.propagation.channel.source_db - self.sensitivity_db
        loss_db = self.propagation.among(np.vstack([self.propagation.places, candidates]), most_db)
        spare_db = _worse_way(self.margin_for(loss_db) - self.needed_db)
        spare_db[:members, :members] = self.spare_db()
        return spare_db

    def margin_for(self, loss_db: Floats) -> Floats:
        return np.asarray(self.propagation.channel.source_db - loss_db - self.sensitivity_db)

    def _observe(self, links: LinkTable) -> None:
        """Means over time and channels. A link's level counts only while it is heard."""
        assert self.plan.trace
        count, held = len(self.pdr), links.shares_of_time()
        pair = links.sender * count + links.receiver

        def total(values: Floats) -> Floats:
            return np.bincount(pair, values, count * count).astype(float).reshape(count, count)

        if links.pdr is not None:
            channels = 1 if links.channel is None else self.plan.link.channels
            self.pdr = np.where(total(held) > 0, total(held * links.pdr) / channels, np.nan)
        weights = held * links.has_level if links.has_level is not None else held
        with np.errstate(invalid="ignore"):
            self.observed_db = total(np.where(weights > 0, links.level_db, 0) * weights) / total(weights)

    def _fit(self) -> Fit | None:
        """The two directions of a pair share their shadowing, so they count as one."""
        link, places = self.plan.scenario.link, self.propagation.places
        if not self.plan.has_places or link.model or "exponent" not in KINDS[link.kind].defaults:
            return None
        level_db = (
            np.fmax(self.observed_db, self.observed_db.T) + np.fmin(self.observed_db, self.observed_db.T)
        ) / 2
        loss_db = self.propagation.channel.source_db - level_db
        ceiling_db = self._ceiling_db(loss_db)
        first, second = pairs = np.nonzero(
            np.triu(loss_db < (np.inf if ceiling_db is None else ceiling_db), 1)
        )
        ground_db = self.propagation.ground_db(places[first], places[second])
        if len(first) < LEAST_LINKS or np.isnan(ground_db).any():
            return None
        if not self.plan.placed_by_hand:
            logging.getLogger(__name__).warning("The fit takes the nodes to be where the seed drew them.")
        ceilings_db = None if ceiling_db is None else ceiling_db[pairs]
        return fit_channel(self.distance_m[pairs], loss_db[pairs], ground_db, link.exponent, ceilings_db)

    def _ceiling_db(self, loss_db: Floats) -> Floats | None:
        """A gateway learns of a pair if it is no worse than the worst that either of its ends reports."""
        trace, ids = self.plan.trace, list(self.plan.by_id)
        if not (trace and trace.of_gateway):
            return None
        trace = trace.among(ids)
        heard, reporter = np.searchsorted(ids, trace.sender), np.searchsorted(ids, trace.receiver)
        worst_db = np.full(len(ids), -np.inf)
        np.fmax.at(worst_db, reporter, loss_db[heard, reporter])
        return np.asarray(np.maximum(worst_db, worst_db[:, None]))


def _worse_way(spare_db: Floats) -> Floats:
    worse_db = np.minimum(spare_db, spare_db.T)
    return np.where(np.isnan(worse_db), -np.inf, worse_db)
