"""The sections of a run's report. Each module here is one, and is found by being here.

A module holds `ORDER`, its place on the page, and `parts(run: RunFolder) -> list[Part]`, which returns
nothing when the run has no data for it.
"""
