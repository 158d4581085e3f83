"""Extreme values: how far a series can go."""
