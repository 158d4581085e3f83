"""A column that marks the abnormal rows."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

_NORMAL_WORDS = "0 no n false normal ok good benign inlier healthy pass"


def abnormal(marks: Array, name: Any) -> Array:
    """1 for abnormal, 0 for normal, NaN for no label. Of -1 and 1, -1 is abnormal."""
    labels = pd.Series(marks)
    known = labels.dropna()
    if pd.api.types.is_numeric_dtype(labels):
        normal = known == (1 if set(known.unique()) == {-1, 1} else 0)
    else:
        normal = known.astype(str).str.strip().str.lower().isin(_NORMAL_WORDS.split())
    if not normal.any() and known.nunique() > 1:
        raise ValueError(
            f"Cannot tell which of the labels {known.unique()[:5].tolist()} in {name!r} is "
            "normal. Use 0 or 'normal' for normal rows."
        )
    flags = np.full(len(labels), np.nan)
    flags[labels.notna().to_numpy()] = ~normal.to_numpy(bool)
    return flags
