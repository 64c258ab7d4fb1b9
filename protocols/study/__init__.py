"""A whole study: its file, its factors, its questionnaires and who is enrolled in it."""
