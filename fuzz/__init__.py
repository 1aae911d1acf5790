"""Fuzz targets for every parser of ours. docs/testing.md says how to run them."""
