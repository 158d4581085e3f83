"""The value and spread to expect, from cycles, groups and other columns."""
