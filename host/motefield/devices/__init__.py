"""Byte-level models of the modems, radios and sensors. `wiring.Hardware` joins them into a board."""
