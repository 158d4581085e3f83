"""Columns that name their rows and measure nothing: ids, dates and free text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{1,2}[/.]\d{1,2}[/.]\d{4}")
_MOST_SINGLES = 0.25  # of rows: where more hold a value of their own, the column is no category
_LEAST_COUNT = 20  # fewer rows may count 1, 2, 3 by chance


def is_text_id(name: Any, cells: Array) -> bool:
    """Whether a column of text holds ids, dates or free text, and so no categories."""
    places, found = pd.factorize(cells)
    counts = np.bincount(places[places >= 0])
    is_varied = np.count_nonzero(counts == 1) > max(_MOST_SINGLES * counts.sum(), 1)
    return bool(
        is_varied or ID_NAME.fullmatch(str(name)) or all(_DATE.match(str(x)) for x in found)
    )


def is_number_id(name: Any, cells: Array) -> bool:
    """Whether a column holds whole numbers that are called ids, or that count the rows."""
    if (cells[:_LEAST_COUNT] % 1).any():
        return False
    is_dense = len(cells) >= _LEAST_COUNT and np.ptp(cells) == len(cells) - 1
    return bool(ID_NAME.fullmatch(str(name)) or (is_dense and len(np.unique(cells)) == len(cells)))
