"""Prosocial learning."""
