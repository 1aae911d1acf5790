"""The board's end of `motefield flash`. These scripts are pasted into the raw REPL, never installed."""
