"""The `[aggregation]` section."""

from .slot import Slot


class AggregationSettings(Slot):
    slot = "aggregation"
    chooser = "scheme"

    scheme: str = "none"
