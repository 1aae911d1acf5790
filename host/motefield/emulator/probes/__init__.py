"""One module for each kind of `Probe`."""
