"""``tailwise demo``."""

import shlex
import tempfile
from pathlib import Path

from tailwise.data.atomic import replacing


def run(folder: Path = Path("tailwise-demo"), /) -> int:
    """Write example files, and run detect and patterns on them.

    Parameters
    ----------
    folder
        Where to put them. Files already there are never overwritten.
    """
    from tailwise import datasets
    from tailwise.cli import main

    folder.mkdir(parents=True, exist_ok=True)
    names = ("benign.csv", "samples.csv", "samples.html", "sst.nc", "sst.html")
    if any((folder / name).exists() for name in names):
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
    reference, samples, samples_page, field, field_page = (str(folder / name) for name in names)
    for path, table in zip((reference, samples), datasets.tumours(), strict=True):
        with replacing(path) as draft:
            table.to_csv(draft, index=False)
    sea = datasets.sea_surface()
    with replacing(field) as draft:
        sea.to_netcdf(draft)

    steps = {
        "Which tumour samples are unlike the benign ones? (Wolberg, Street and Mangasarian)": (
            ["detect", samples, "--reference", reference, "--labels", "malignant"],
            samples_page,
        ),
        f"What do the extremes look like? ({sea.attrs['source']})": (
            ["patterns", field, "--detrend"],
            field_page,
        ),
    }
    for question, (command, page) in steps.items():
        arguments = [*command, "--report", page]
        print(f"# {question}\n$ {shlex.join(['tailwise', *arguments])}\n", flush=True)
        if status := main(arguments):
            return status
        print()
    return 0
