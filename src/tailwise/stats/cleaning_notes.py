"""Short notes on the cells that were set aside."""

from collections.abc import Sequence

from tailwise.stats.cleaning import BadCells

_DESCRIBED = 5  # a field may have thousands of findings, which nobody would read


def describe_all(findings: Sequence[BadCells]) -> list[str]:
    """A sentence for each of the first few findings, and a count of the rest."""
    rest = sum(cells.n_cells for cells in findings[_DESCRIBED:])
    more = [f"Set aside {rest:,} more bad cell{'s' * (rest > 1)} in other columns."] if rest else []
    return [cells.describe() for cells in findings[:_DESCRIBED]] + more
