"""Run by real MicroPython: a mote with the given config decides while the heap is locked."""

import json
import sys

import micropython

from motecore.node import Node


class Port:
    def __getattr__(self, name):
        return lambda *arguments: None


with open(sys.argv[1]) as file:
    node = Node(json.load(file), Port())
node.boot(0, {}, 0)
mac = node.mac
mac.beacon = bytes(range(mac.table_at + mac.motes))
mac.explore_per_mille = 500  # so that every action is taken
cells = [0] * 100
micropython.heap_lock()
for turn in range(100):
    mac.age, mac.priority, mac.place = turn % 5, turn % 15, turn % 50
    cells[turn] = mac.choose()
micropython.heap_unlock()
print(len(set(cells)))
