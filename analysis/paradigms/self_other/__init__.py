"""Learning for self and other."""
