"""Checks of parameters, with messages that name the value and what would do."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of a few values."""
    if not any(
        value is choice or (isinstance(value, str) and value == choice) for choice in choices
    ):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Require True or False, so that "no" is not taken for yes."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Require a whole number of at least `least`."""
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(name: str, value: Any, low: float, high: float = float("inf")) -> None:
    """Require a number strictly between two limits."""
    if not isinstance(value, Real) or not low < float(value) < high:
        limits = f"above {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be a number {limits}, not {value!r}.")


def require_rows(count: int, needed: int, owner: str, advice: str = "") -> None:
    """Require enough usable rows."""
    if count < needed:
        message = (
            f"{owner} needs at least {needed} usable rows, but has {count} sample(s). {advice}"
        )
        raise ValueError(message.strip())
