"""Detectors: whether a row is abnormal."""
