"""What `stats` does for any paradigm: the sample, exclusions, tables and their report."""
