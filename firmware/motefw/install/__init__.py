"""The board's end of `motefield flash`. The host pastes these scripts into the raw REPL; none is installed."""
