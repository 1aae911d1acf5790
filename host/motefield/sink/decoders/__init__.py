"""One module for each family of messages; see `Decoder`."""
