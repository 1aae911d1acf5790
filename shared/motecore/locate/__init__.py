"""Localisation: the solvers, and the layers that feed them. docs/localisation.md describes both.

A solver is a generator. Each step does a bounded piece of work and yields how many residuals it
evaluated, so a mote can serve its radio in between. The host compiles these same functions with
numba, which is why they keep to numbers, tuples and arrays that the caller owns.
"""
