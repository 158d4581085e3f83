"""What each command does, callable from Python: read, check, choose, fit, return a result."""
