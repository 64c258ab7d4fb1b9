"""Each built-in paradigm's screens."""
