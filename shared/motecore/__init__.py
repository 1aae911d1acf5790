"""The protocol stack of a mote. It does no I/O, and runs unchanged on MicroPython and CPython."""
