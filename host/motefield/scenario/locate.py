"""The `[locate]` section."""

from .slot import Slot


class LocateSettings(Slot):
    slot = "locate"
    chooser = "method"

    method: str = "none"
