"""Check that each public name has numpydoc Parameters, Returns and an example.

pytest runs the examples. Methods need none of their own.
"""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

from numpydoc.validate import validate

import tailwise as tw
from tailwise.change.compare import Comparison
from tailwise.patterns.evidence import Evidence
from tailwise.stats.cleaning import BadCells
from tailwise.tails.fit import Tail
from tailwise.tails.many import Tails

# Users receive these and do not build them, so their parameters need no description.
RESULTS = [BadCells, Comparison, Evidence, Tail, Tails, tw.Detection]
# A docstring with known sections in order, every parameter with its type, and what is returned.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR03", "PR04", "PR10", "RT01", "YD01"}


def public_names() -> list[Any]:
    """The classes and functions that users reach."""
    modules = [tw, tw.plot, tw.datasets, tw.families]
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    return list(dict.fromkeys(filter(callable, exported + RESULTS)))


def methods(owner: Any) -> Iterator[Any]:
    """The public methods that tailwise wrote, inherited ones included."""
    for name, method in inspect.getmembers(owner, inspect.isroutine):
        is_ours = (getattr(method, "__module__", None) or "").startswith("tailwise")
        inherits_text = method.__doc__ is None and inspect.getdoc(method)  # checked in its base
        if is_ours and not (name.startswith("_") or inherits_text):
            yield method


def faults(item: Any, checks: set[str]) -> Iterator[str]:
    """What numpydoc finds amiss in one docstring."""
    name = f"{item.__module__}.{item.__qualname__}"
    return (f"{name}: {text}" for code, text in validate(name)["errors"] if code in checks)


def main() -> int:
    """Print the faults, and return the exit status."""
    found = set()
    for item in public_names():
        found.update(faults(item, (CHECKS - {"PR01"} if item in RESULTS else CHECKS) | {"EX01"}))
        for method in methods(item):
            found.update(faults(method, CHECKS))
    sys.stdout.writelines(f"{fault}\n" for fault in sorted(found))
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
