"""The size that a classic NetCDF file must have. The library reads a lost end as zeros."""

import math
from pathlib import Path
from typing import BinaryIO

_ITEM_BYTES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], 1))  # by the code of the type


def refuse_if_cut_short(path: Path) -> None:
    """Check a file that the library has opened. NetCDF-4 files are checked by the library."""
    with path.open("rb") as file:
        magic = file.read(4)
        if magic.startswith(b"CDF") and _Header(file, magic[3]).data_end() > path.stat().st_size:
            raise ValueError("It is shorter than its variables need. Copy or download it again.")


class _Header:
    """Big-endian lists of dimensions, attributes and variables, padded to four bytes."""

    def __init__(self, file: BinaryIO, version: int) -> None:
        self._file = file
        self._count_bytes, self._offset_bytes = {1: (4, 4), 2: (4, 8), 5: (8, 8)}[version]

    def data_end(self) -> int:
        """Where the last value of any variable ends."""
        n_records = self._number()
        lengths = [self._dimension() for _ in self._list()]
        self._skip_attributes()
        variables = [self._variable(lengths) for _ in self._list()]
        slabs = [size for _, size, by_record in variables if by_record]
        record = sum(map(_padded, slabs)) if len(slabs) > 1 else sum(slabs)
        ends = (
            begin + size + by_record * (n_records - 1) * record
            for begin, size, by_record in variables
            if n_records or not by_record
        )
        return max(ends, default=0)

    def _dimension(self) -> int:
        self._skip()
        return self._number()

    def _variable(self, lengths: list[int]) -> tuple[int, int, bool]:
        """Where it begins, its bytes (in each record), and whether it runs along the records."""
        self._skip()
        shape = [lengths[self._number()] for _ in range(self._number())]
        self._skip_attributes()
        size = _ITEM_BYTES[self._number(4)] * math.prod(filter(None, shape))
        self._number()  # its stated size, which overflows in a large variable
        return self._number(self._offset_bytes), size, 0 in shape

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip()
            self._skip(_ITEM_BYTES[self._number(4)])

    def _list(self) -> range:
        self._number(4)  # what it is a list of
        return range(self._number())

    def _skip(self, item_bytes: int = 1) -> None:
        """Pass over a name, or an attribute's values."""
        self._file.seek(_padded(item_bytes * self._number()), 1)

    def _number(self, n_bytes: int | None = None) -> int:
        if not (digits := self._file.read(n_bytes or self._count_bytes)):
            raise ValueError("It ends within its header. Copy or download it again.")
        return int.from_bytes(digits)


def _padded(n_bytes: int) -> int:
    return n_bytes + -n_bytes % 4
