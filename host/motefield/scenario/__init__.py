"""Scenario files: what a field is made of, and what each of its nodes is told.

Import from the modules: `model` (the settings), `files` (load and dump), `plan` (nodes and their configs).
"""
