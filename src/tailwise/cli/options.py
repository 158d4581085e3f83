"""Options that several commands share."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

if TYPE_CHECKING:
    from tailwise.io.tables import TableOptions

Source = Annotated[Path, Parameter(allow_leading_hyphen=True)]  # "-" is standard input
Method = Literal[
    "auto", "hotelling", "neighbors", "mixture", "directional", "mcf", "neighbor-odds", "bayes-odds"
]


@Parameter(name="*", group="Reading tables")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table.

    Parameters
    ----------
    columns
        Use only these columns. Without a header they are called 1, 2 and so on.
    ignore
        Leave these columns out.
    time
        The time column, or several such as year, month and day, if not those that are found.
    time_format
        How times are written: a pattern such as %y%m%d, or unix, spreadsheet or number.
    long
        The columns of tags and of values, in a table with a row for each reading.
    encoding
        The text's encoding, if it is not UTF-8, UTF-16 or cp1252.
    sheet
        A workbook's sheet, by name or by number from 1.
    fill_values
        Numbers that stand for no value, such as --fill=-999.
    missing
        Words that stand for no value, besides the usual ones.
    dayfirst
        Whether 01/02/2024 is in February.
    decimal
        The decimal mark.
    delimiter
        The character between cells, or "tab".
    header
        Whether a row names the columns.
    skip_rows
        Lines to pass over before the table.
    transpose
        The file has a row for each variable.
    """

    columns: list[str] | None = None
    ignore: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    time: list[str] | None = None
    time_format: str | None = None
    long: Annotated[tuple[str, str] | None, Parameter(consume_multiple=False)] = None
    encoding: str | None = None
    sheet: str | None = None
    fill_values: Annotated[list[float], Parameter(name="--fill", show_default=False)] = field(
        default_factory=list
    )
    missing: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    dayfirst: Annotated[bool | None, Parameter(negative="--no-dayfirst")] = None
    decimal: Literal[".", ","] | None = None
    delimiter: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    skip_rows: int = 0
    transpose: bool = False

    def table_options(self, **changes: Any) -> "TableOptions":
        """The options that say how to read a table."""
        from tailwise.io.options import TableOptions

        return TableOptions(**asdict(self) | changes)


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the findings go.

    Parameters
    ----------
    json
        Print JSON in place of the verdict.
    report
        Write one self-contained HTML page as well.
    """

    json: bool = False
    report: Path | None = None


DEFAULT_READING, DEFAULT_OUTPUT = Reading(), Output()
