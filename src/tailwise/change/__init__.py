"""When the behaviour changed: segments, subspace change and comparison."""
