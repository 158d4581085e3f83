"""The cells of one sheet of a workbook."""

import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from tailwise.data.limits import require_memory
from tailwise.io.cells import is_number, spelled
from tailwise.io.grid import Numbered, sample_of

# The library allots every cell between the first and the last, whether it is filled or not.
_MAX_SPAN, _MAX_SPARSENESS = 5_000_000, 10
_MAX_UNPACKED, _MAX_GROWTH = 2**26, 100  # real workbooks unpack to about ten times their size
_BYTES_A_CELL = 200
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>(?!</)')


def read_sheet(path: Path, choice: str | int | None) -> tuple[list[Numbered], list[str]]:
    """The rows of the chosen sheet, or else of the first that holds numbers, and any notes."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        parts = _sheet_parts(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        chosen = names if choice is None else [_sheet_name(choice, names)]
        for name in [*chosen, chosen[0]]:
            if name in parts:
                _check_xlsx(path, parts[name], name)
            rows = _cells(book.get_sheet_by_name(name, load_merged_cells=False))
            if len(chosen) == 1 or _has_numbers(rows):
                break
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, LookupError) as error:
        raise ValueError(
            f"It is not a readable workbook ({error}). Unpack or save it anew."
        ) from None
    return rows, [f"Read sheet {name!r} of {names}; --sheet chooses another."] * (len(chosen) > 1)


def _sheet_parts(path: Path) -> dict[str, str]:
    """The member of an xlsx archive that holds each sheet. Refuses an archive of too much."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > max(_MAX_UNPACKED, _MAX_GROWTH * path.stat().st_size):
            raise ValueError(
                f"It unpacks to {size / 1e6:,.0f} MB, and the limit is {_MAX_GROWTH} times its "
                "size. Save the sheet as CSV."
            )
        require_memory(2 * size, "The workbook", "Save the sheet as CSV.")
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {
            link.get("Id"): str(PurePosixPath("/xl", link.get("Target", ""))) for link in links
        }
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    return {
        sheet.attrib["name"]: targets[link][1:]
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _check_xlsx(path: Path, part: str, name: str) -> None:
    """From the cells themselves, since the size that a sheet declares is often wrong."""
    columns, rows, n_filled = set(), set(), 0
    with zipfile.ZipFile(path) as archive, archive.open(part) as member:
        rest = b""
        while block := member.read(2**22):
            text, _, rest = (rest + block).rpartition(b"row>")
            found = _FILLED_CELL.findall(text)
            columns |= {column for column, _ in found}
            rows |= {row for _, row in found}
            n_filled += len(found)
    if n_filled:
        numbers = [sum(26**i * (letter - 64) for i, letter in enumerate(c[::-1])) for c in columns]
        lines = list(map(int, rows))
        _check_span(name, max(lines) - min(lines) + 1, max(numbers) - min(numbers) + 1, n_filled)


def _check_span(name: str, height: int, width: int, n_filled: int) -> None:
    if height * width > max(_MAX_SPAN, _MAX_SPARSENESS * n_filled):
        raise ValueError(
            f"Sheet {name!r} spans {height:,} rows and {width:,} columns, and is nearly empty. "
            f"The limit for such a sheet is {_MAX_SPAN:,} cells. Delete the stray cells far from "
            "the table."
        )
    require_memory(_BYTES_A_CELL * n_filled, f"Sheet {name!r}", "Save it as CSV.")


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    name = str(sheet) if str(sheet) in names else numbered.get(str(sheet))
    if name is None:
        raise ValueError(f"It has no sheet {sheet!r}. Give --sheet one of {names}.")
    return name


def _cells(sheet: Any) -> list[Numbered]:
    """Each row with its number. An empty row has no cells."""
    if sheet.start is None:
        return []
    if sheet.height * sheet.width > _MAX_SPAN:
        n_filled = sum(len(row) - row.count("") for row in sheet.iter_rows())
        _check_span(sheet.name, sheet.height, sheet.width, n_filled)
    rows = enumerate(sheet.to_python(), sheet.start[0] + 1)
    return [(n, list(map(spelled, row)) if row.count("") < len(row) else []) for n, row in rows]


def _has_numbers(rows: list[Numbered]) -> bool:
    return sum(any(map(is_number, cells)) for _, cells in sample_of(rows)) > 2
