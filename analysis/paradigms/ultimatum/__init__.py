"""The ultimatum game."""
