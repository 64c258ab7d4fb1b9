"""Building the site that a participant's browser loads."""
