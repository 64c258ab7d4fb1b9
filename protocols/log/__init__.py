"""What is recorded: the log, and the takes, events and BIDS files that follow from it."""

from .reader import Log, read_log

__all__ = ["Log", "read_log"]
