"""Simulation studies: what a protocol and its models can measure, before any data are collected."""

from .api import recover
from .result import Recovery

__all__ = ["Recovery", "recover"]
