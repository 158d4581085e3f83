"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_output(path: Path, others: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that is one of `others`."""
    target = _resolved(path)
    for other in others:
        same = target.exists() and other.exists() and target.samefile(other)
        if same or target.is_relative_to(_resolved(other)):
            raise ValueError(f"Writing {path} would overwrite {other}. Choose another name.")
    if target.is_dir() or not target.parent.is_dir():
        reason = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise ValueError(f"Cannot write {path}: {reason}.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied.")


def _resolved(path: str | os.PathLike[str]) -> Path:
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise ValueError(f"{path} is a link that leads back to itself. Remove it.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a name to write to, which takes the place of `path` if all goes well."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe
            yield Path(path)
            return
        target = _resolved(path)
        draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
        try:
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise ValueError(f"Cannot write {path}: {reason}.") from error
