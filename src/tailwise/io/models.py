"""Fitted objects in files: one zip of JSON and NumPy arrays, with no pickle."""

import functools
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.atomic import replacing
from tailwise.data.blocks import Array
from tailwise.data.limits import require_memory
from tailwise.io import migration, state
from tailwise.io.classes import is_known

FORMAT_VERSION = 2
_BUILDERS: dict[int, state.Builders] = {1: migration.BUILDERS, FORMAT_VERSION: state.BUILDERS}
_MANIFEST = "tailwise.json"
# `save` packs only a small manifest, so a file that unpacks to more than both was not made by it.
_MAX_UNPACKED, _MAX_GROWTH = 2**24, 20
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted object, with a monitor's running state. The file is whole or not there.

    Monitors, neighbour methods, `AutoDetector`, `MCF` and `Segmenter` carry rows of their data.

    Parameters
    ----------
    model : a tailwise model or result
    path : str or path
        A file that is there is replaced.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> path = getfixture("tmp_path") / "plant.tw"
    >>> tw.save(tw.Hotelling(alpha=0.05).fit(np.random.default_rng(0).normal(size=(50, 2))), path)
    >>> tw.load(path)
    Hotelling(alpha=0.05)
    """
    if not is_known(model):
        raise ValueError(f"Only tailwise's own objects can be saved, not a {type(model).__name__}.")
    arrays: list[Array] = []
    manifest = {"format_version": FORMAT_VERSION, "model": state.encode(model, arrays)}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps(manifest)
        packing = zipfile.ZIP_DEFLATED if 2 * len(text) < _MAX_UNPACKED else zipfile.ZIP_STORED
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, packing)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A file saved by this release or an earlier one.

    Returns
    -------
    object
        The model or result, as it was saved.

    Examples
    --------
    >>> import tailwise as tw
    >>> path = getfixture("tmp_path") / "family.tw"
    >>> tw.save(tw.families.Gamma(2, [0.5, 4]), path)
    >>> tw.load(path).mean
    array([2.5, 6. ])
    """
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > max(_MAX_UNPACKED, _MAX_GROWTH * Path(path).stat().st_size):
                raise ValueError(
                    f"it unpacks to {size / 1e6:,.0f} MB, and the limit is {_MAX_GROWTH} times "
                    "the size of the file"
                )
            require_memory(size, f"Loading {path}", "Use a larger machine.")
            manifest = json.loads(archive.read(_MANIFEST))
            version = manifest["format_version"]
            if version in _BUILDERS:
                read_array = functools.partial(_read_array, archive, set(archive.namelist()))
                return state.decode(manifest["model"], read_array, _BUILDERS[version])
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (*_DAMAGE, MemoryError) as error:
        raise ValueError(f"{path} is not a tailwise model, or is damaged ({error}).") from error
    raise ValueError(
        f"{path} has format version {version}, and this tailwise reads up to version "
        f"{FORMAT_VERSION}. Upgrade tailwise."
    )


def _read_array(archive: zipfile.ZipFile, unread: set[str], number: int) -> Array:
    unread.remove(f"{number}.npy")  # read many times, a small array could fill the memory
    with archive.open(f"{number}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)
