"""The patterns and families of version 1."""

from tailwise.io.migration.steps import TRANSFORMER, Step, drop, rename

STEPS: dict[str, list[Step]] = {
    "EOF": TRANSFORMER,
    "MCF": TRANSFORMER,
    "Gamma": [drop("mean", "covariance", "largest_radius")],
    "Gaussian": [drop("skew", "lean_", "mean", "covariance"), rename(scale="cov")],
    "SkewNormal": [drop("lean_", "mean", "covariance")],
}
