"""Change: when the behaviour changed."""
