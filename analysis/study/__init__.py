"""A study at a glance: its report, and the reliability of its scales."""
