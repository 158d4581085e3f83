"""Whether two ways of writing a unit mean the same."""

import re

_SYNONYMS = {
    r"(deg(rees?)?|°)?[ _]?(kelvins?|k)": "K",
    r"(deg(rees?)?|°)[ _]?c|(deg(rees?)?[ _]?)?(celsius|centigrade)|c": "degC",
    r"(deg(rees?)?|°)[ _]?f|(deg(rees?)?[ _]?)?fahrenheit": "degF",
    r"met(er|re)s?|gpm": "m",
    r"millimet(er|re)s?": "mm",
    r"days?": "d",
    r"sec(onds?)?": "s",
    r"pascals?": "Pa",
    r"hpa|mb(ar)?|millibars?": "hPa",
    r"percent": "%",
}


def same_units(first: str | None, second: str | None) -> bool:
    """True for "m/s" and "m s**-1", or "K" and "kelvin", and if either is not stated."""
    return not first or not second or _factors(str(first)) == _factors(str(second))


def _factors(units: str) -> list[tuple[str, int]]:
    text = re.sub(r"\*\*|\^", "", re.sub(r"\b(deg|degrees?) ", r"\1_", units, flags=re.I))
    found = re.findall(r"(/?)\s*(?:([^\s/*.()\d-]+)(-?\d+)?|([\d.]+(?:e-?\d+)?))", text)
    return sorted(
        (number or _symbol(name), int(power or 1) * (-1 if divides else 1))
        for divides, name, power, number in found
    )


def _symbol(name: str) -> str:
    return next(
        (s for spelling, s in _SYNONYMS.items() if re.fullmatch(spelling, name, re.I)), name
    )
