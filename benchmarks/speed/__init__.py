"""One module a family of features. Each lists its comparisons with `@case`."""
