"""The tests behind `compare`."""
