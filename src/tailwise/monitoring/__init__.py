"""Rows in time order: `Monitor` and its checks, `Cusum`, and events."""
