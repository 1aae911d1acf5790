"""What a mote and the sink say to each other about the mote's log.

The key of a packet of fresh readings has COUNTED and a count. Counts that follow each other tell the sink
that it has lost nothing between, at no cost in bytes. A boot's first count is 1, and no later one is.

A request is the command RESENT and some stretches: boot u16, first uptime varint, and a varint of how many
milliseconds the stretch holds, or 0 for all the rest of that boot.

A RESENT message holds all that was reported in one stretch of one boot, which starts at its stamp. After
the layout's code come:

    flags and the number of quantities u8, then DONE and the number of samples u8
    each sample: how much its distance from the last has changed, in milliseconds, folded; then for each
        value 0 for a failed read, or one more than its change, folded
    how many milliseconds the stretch holds from its last sample on, or else from its start
    if it starts the boot: one more than the boot before it in the log, or 0 if there is none
    if it ENDS the boot: one more than the present boot, if that is the next in the log, or else 0
    if its boot is the PRESENT one: the last packet's count, if it reaches the end of the log, or else 0

All but the two bytes are varints.
"""

COUNTED = 0x800  # in a key's sequence
LAST_COUNT = 0x7FF

END = 1 << 43  # an uptime in milliseconds that no boot reaches

GONE = 0x80  # the log no longer reaches back to the start of the stretch
ENDS = 0x40  # the stretch runs to the end of its boot
PRESENT = 0x20  # its boot is the mote's present one
QUANTITIES = 0x1F
DONE = 0x80  # the mote has nothing more to answer
SAMPLES = 0x7F

MOST_STRETCHES = 8  # in a request

PILED_UP = 4  # packets in the outbox, from which a mote takes itself to be in trouble
TELL_BYTES = 14  # the least in a frame of `witness`


def next_count(count: int) -> int:
    return count + 1 if count < LAST_COUNT else 2
