"""The dates of a live stream, read one at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tailwise.io.cells import to_number
from tailwise.io.times import from_text, is_dayfirst, number_reader


class Clock:
    """Reads times as a file's are read. The first clear date says if the day comes first."""

    def __init__(self, dayfirst: bool | None) -> None:
        self._dayfirst = dayfirst

    def read(self, text: str) -> pd.Timestamp | None:
        """The date, or None if the text holds none or has two readings."""
        if (number := to_number(text, ".")) is not None:
            reader = number_reader("date", numbers := np.array([number]))
            return reader[1](numbers)[0] if reader else None
        cells = pa.array([text])
        if self._dayfirst is None and not text[:4].isdecimal():
            self._dayfirst = is_dayfirst([cells])
        date = from_text(cells, self._dayfirst)[0]
        return None if date is pd.NaT else date
