"""Distances learned from labels."""
