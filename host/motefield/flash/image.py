"""A board's files as `flash` would leave them, for putting straight into an image."""

from . import layout
from .build import Firmware
from .history import carried_over


def installed_files(firmware: Firmware) -> dict[str, bytes]:
    """All that a board holds once `firmware` has passed its trial. Each call draws a fresh epoch."""
    slot = layout.SLOTS[0]
    return {
        layout.MAIN: layout.MAIN_SOURCE,
        layout.LOADER: firmware.loader,
        layout.RECORD: layout.boot_record(firmware.field, slot),
        **layout.fresh_state(new_node=True),
        **carried_over(None, firmware),
        **{f"{layout.ROOT}/{slot}/{path}": data for path, data in firmware.files.items()},
    }
