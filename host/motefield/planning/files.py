"""What a plan is written as: nodes for a run, links for a spreadsheet, and GeoJSON for a phone."""

import math
from typing import Any

import numpy as np

from ..files.spreadsheet import csv_text
from .site import Site

_ALL_PAIRS_UP_TO = 500  # nodes. With more, links that are far from working are left out
_HOPELESS_DB = -10
_MOST_DRAWN = 4  # links of each node


def nodes_csv(site: Site) -> str:
    """Degrees that only the terrain gave are left out: x and y might not point east and north."""
    rows = [site.describe(node) for node in range(len(site.ids))]
    own = sorted({key for cells in site.plan.listed.values() for key in cells})
    for node, row in zip(site.ids, rows, strict=True):
        row |= dict.fromkeys(own) | site.plan.listed.get(node, {})
    has_degrees = any(member.degrees for member in site.plan.members)
    columns = [name for name in rows[0] if has_degrees or name not in ("lat", "lon")]
    return csv_text([columns, *([row[name] for name in columns] for row in rows)])


def links_csv(site: Site) -> str:
    margins, added = site.margins, (0, len(site.relays))
    propagation = margins.propagation
    distance_m = np.linalg.norm(site.places[:, None] - site.places, axis=2)
    observed_db, pdr, margin_db, predicted_db = (
        np.pad(square, added, constant_values=np.nan)
        for square in (margins.observed_db, margins.pdr, margins.margin_db(), margins.predicted_db)
    )
    new = np.arange(len(site.ids)) >= site.relays.start
    lists_all = site.plan.has_places and len(site.ids) <= _ALL_PAIRS_UP_TO
    if new.any():
        source_db = propagation.channel.source_db
        most_db = None if lists_all else source_db - margins.sensitivity_db - _HOPELESS_DB
        predicted_db = np.where(
            new | new[:, None], source_db - propagation.among(site.places, most_db), predicted_db
        )
        margin_db = np.where(new | new[:, None], predicted_db - margins.sensitivity_db, margin_db)
    band_db = margins.fit.band_db(distance_m) if margins.fit else np.nan
    columns = {
        "distance_m": distance_m if site.plan.has_places else np.nan * distance_m,
        "margin_db": margin_db,
        "predicted_db": predicted_db,
        "low_90_db": predicted_db - band_db,
        "high_90_db": predicted_db + band_db,
        "observed_db": observed_db,
        "pdr": pdr,
    }
    columns = {name: square for name, square in columns.items() if np.isfinite(square).any()}
    listed = (margin_db > _HOPELESS_DB) | np.isfinite(observed_db) | np.isfinite(pdr)
    listed |= lists_all
    np.fill_diagonal(listed, False)
    cells = [
        [
            value if math.isfinite(value) else None
            for value in square[listed].round(1 + 2 * (name == "pdr")).tolist()
        ]
        for name, square in columns.items()
    ]
    reliable = np.where(site.spare_db[listed] >= 0, "true", "false").tolist()
    rows = zip(
        *(np.array(site.ids)[end].tolist() for end in np.nonzero(listed)), reliable, *cells, strict=True
    )
    return csv_text([["from", "to", "reliable", *columns], *rows])


def strongest_links(site: Site) -> list[tuple[int, int]]:
    """Enough to show the network, and not so many that they hide the map."""
    best = np.argsort(-site.spare_db, axis=1, kind="stable")[:, :_MOST_DRAWN].tolist()
    for relay in site.relays:
        best[relay] = list(range(len(best)))
    pairs = {
        (min(a, b), max(a, b)) for a, peers in enumerate(best) for b in peers if site.spare_db[a, b] >= 0
    }
    return sorted(pairs)


def geojson(site: Site) -> dict[str, Any]:
    rows = [site.describe(node) for node in range(len(site.ids))]
    points = [[row.pop("lon"), row.pop("lat")] for row in rows]
    terrain = site.margins.propagation.terrain
    for node, row in enumerate(rows):
        row |= {"new": node in site.relays, "out_of_reach": node in site.after[None]}
        if terrain and "z_m" in row:
            row["antenna_m"] = row.pop("z_m") or site.plan.scenario.field.antenna_m

    def feature(kind: str, coordinates: object, properties: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": properties,
        }

    features = [feature("Point", point, row) for point, row in zip(points, rows, strict=True)]
    for a, b in strongest_links(site):
        link = {
            "name": f"{site.names[a]} to {site.names[b]}",
            "spare_db": round(float(site.spare_db[a, b]), 1),
        }
        features.append(feature("LineString", [points[a], points[b]], link))
    return {"type": "FeatureCollection", "features": features}
