"""The rows of many runs, and the estimates and figures made from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..report.figure import Curve, Figure
from .statistics import Estimate, estimate

Row = dict[str, Any]
Metric = str | Callable[[Row], float | None]
"""A column, or a function of the row."""


@dataclass(frozen=True)
class Results:
    """One row a run: the varied keys, `seed`, `hash`, and what was measured. Seeds vary fastest."""

    rows: list[Row]

    def where(self, wanted: Mapping[str, object]) -> "Results":
        return Results([row for row in self.rows if all(row[key] == value for key, value in wanted.items())])

    def by(self, key: str) -> dict[Any, "Results"]:
        """The rows for each value of `key`, in the order in which the values first appear."""
        groups: dict[Any, Results] = {}
        for row in self.rows:
            groups.setdefault(row[key], Results([])).rows.append(row)
        return groups

    def values(self, metric: Metric) -> list[float | None]:
        """In row order, so two selections that differ in one key pair up by seed."""
        return [row[metric] if isinstance(metric, str) else metric(row) for row in self.rows]

    def estimate(self, metric: Metric) -> Estimate:
        return estimate(self.values(metric))

    def curve(self, name: str, x: str, metric: Metric) -> Curve:
        """The mean and its interval at each value of `x`. A point that some run did not reach is a gap."""
        return curve_of(name, {value: group.estimate(metric) for value, group in self.by(x).items()})

    def figure(
        self,
        title: str,
        x: str,
        metric: Metric,
        *,
        by: str | None = None,
        x_label: str = "",
        y_label: str = "",
    ) -> Figure:
        """A curve for each value of `by`: lines if `x` holds numbers, and bars if it holds names."""
        y_label = y_label or (metric if isinstance(metric, str) else title)
        groups = self.by(by) if by else {y_label: self}
        curves = [group.curve(str(name), x, metric) for name, group in groups.items()]
        caption = "Means over seeds, with 95% intervals."
        if any(None in curve.y for curve in curves):
            caption += " A point is left out where some run did not reach the value."
        named = any(isinstance(row[x], str) for row in self.rows)
        return Figure(title, x_label or x, y_label, curves, "bar" if named else "line", caption)


def curve_of(name: str, points: Mapping[Any, Estimate]) -> Curve:
    """A curve through estimates, keyed by their x."""
    named = any(isinstance(x, str) for x in points)
    order = list(points) if named else sorted(points)
    found = [Estimate(None, None, None, 0) if points[x].missing else points[x] for x in order]
    xs = [str(x) for x in order] if named else order
    return Curve(name, xs, [at.mean for at in found], [at.low for at in found], [at.high for at in found])
