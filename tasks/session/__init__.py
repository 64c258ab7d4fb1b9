"""Planning, locking, resuming and launching the runs of a session."""
