"""The usual models of a plain bandit."""
