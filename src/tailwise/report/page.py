"""Findings as one HTML page that needs nothing from outside itself."""

import io
import os
import warnings
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

import tailwise
from tailwise.data.atomic import replacing
from tailwise.report.findings import ROWS_PRINTED, Findings, Picture, as_words, word

_ROWS_IN_FULL = 200
_LIST_BYTES = 1_500_000


def write_page(findings: Findings, path: str | os.PathLike[str], command: str = "") -> None:
    """Write the page, whole or not at all."""
    page = render(findings, command)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render(findings: Findings, command: str) -> str:
    """The page. Every text in it is escaped."""
    template = _template("page.html")
    return template.render(**vars(findings), command=command, version=tailwise.__version__)


def render_summary(findings: Findings) -> str:
    """The verdict and the head of each table, for a notebook."""
    tables = {heading: as_words(table[:ROWS_PRINTED]) for heading, table in findings.tables.items()}
    return _template("summary.html").render(verdict=findings.verdict, tables=tables)


def _template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("tailwise.report", "."), autoescape=True)
    pages.filters |= {"svg": _svg, "word": word, "in_full": _in_full, "in_brief": _in_brief}
    return pages.get_template(name)


def _svg(picture: Picture, number: int) -> Markup:
    # Text stays text, so the browser's fonts draw the scripts that Matplotlib's font lacks.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": str(number), "font.size": 9}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure, text = Figure(picture.size, dpi=150, layout="compressed"), io.StringIO()
        picture.draw(figure)
        nothing = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=nothing)
    return Markup("<svg" + text.getvalue().partition("<svg")[2])


def _in_full(table: pd.DataFrame) -> pd.DataFrame:
    return as_words(table[:_ROWS_IN_FULL])


def _in_brief(table: pd.DataFrame) -> str:
    """The rest of a long table, by as many of its leading columns as keep the page small."""
    rest = table[_ROWS_IN_FULL:]
    for width in (rest.shape[1], 2, 1):
        sample = as_words(rest.iloc[:100, :width]).to_csv(index=False)
        if len(sample) * len(rest) / 100 < _LIST_BYTES:
            return as_words(rest.iloc[:, :width]).to_csv(index=False, sep="\t") if len(rest) else ""
    if "rows" in rest:  # events, which are few enough to fit in any case
        numbers = " ".join(rest["rows"].astype(str))
        if len(numbers) < _LIST_BYTES:
            return f"By row number: {numbers}"
    return "Too many to list here; --json lists them all."
