"""Sampling the hierarchical posterior of any model."""
