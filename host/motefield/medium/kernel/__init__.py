"""The medium's inner loops, compiled by numba. `entries` is all that Python calls."""
