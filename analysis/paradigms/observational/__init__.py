"""Observational learning."""
