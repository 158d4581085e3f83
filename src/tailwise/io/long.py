"""Long tables, with a row for each reading of a tag, as tables with a column for each tag."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.data.limits import require_memory
from tailwise.io.alignment import align, look_like_series
from tailwise.io.cells import as_numbers, as_text, holds_measurements, is_number, is_value
from tailwise.io.frames import Converter
from tailwise.io.grid import Batch, Source, Stored
from tailwise.io.options import TableOptions
from tailwise.io.roles import Roles, find_column, is_id_name, listed, match_column
from tailwise.io.times import is_time_name

TAG = re.compile(
    r"(tag|_field|sensor|signal|channel|variable|parameter|metric|point|node|messstelle|messpunkt)"
    r"[ _.]?(name|id|index|path|no)?",
    re.I,
)
_TAG_LIKE = re.compile(r"name|id|key|item|series|measurement|attribute", re.I)
_VALUE = re.compile(r"(.*[ _])?(value|val|reading|wert|messwert|valeur|valor)|pv", re.I)
_QUALITY = re.compile(r"(.*[ _])?(quality|qualität|status|qual|qc|q)([ _]?(code|flag))?", re.I)
_CODE = r"[A-Za-z].*\d\d"  # such as TI101
_BAD = r"bad|fail|error|invalid|timeout|offline|not connected|schlecht"
_OPC_GOOD, _OPC_UNCERTAIN = 192, 64
_MAX_COLUMNS = 16  # a wider table is taken for long only if --long says so
_ROWS_JUDGED = 2**20
_BYTES_A_ROW = 200


def pivoted(source: Source, options: TableOptions) -> tuple[Source, TableOptions]:
    """A long table in its wide form, with the options that then apply. Others stay as they are."""
    names = source.names
    # Until the tags are columns, only the names of real columns mean anything.
    ignored = [name for name in options.ignore if match_column(name, names)]
    plain = replace(options, columns=None, ignore=ignored, keep=(), labels=None, categories=False)
    tags = _possible_tags(source, options)
    try:
        roles = Roles(source, plain) if tags or options.long else None
    except ValueError:  # the caller's choice of columns may mend it, or else it is raised again
        roles = None
    if roles and not roles.time and (options.long or any(map(TAG.fullmatch, tags))):
        # Tag after tag, a time that is a plain number is not in order.
        plain = replace(plain, time=[*filter(is_time_name, roles.measurements)][:1])
        roles = Roles(source, plain)
    if options.long:
        tag, value = (find_column(name, names, "--long") for name in options.long)
    elif roles and (found := _recognise(source, roles, tags, plain, _named(source, options))):
        tag, value = found
    else:
        return source, options
    ignore = [name for name in options.ignore if name not in ignored]
    quality = _quality_column([n for n in names if n not in (tag, value, *ignored)])
    wide = _pivot(source, plain, tag, value, quality)
    stated = "number" if is_number(wide.sample[0][0]) else None
    return wide, replace(
        options, ignore=ignore, time=wide.names[:1], time_format=stated, decimal="."
    )


def _named(source: Source, options: TableOptions) -> list[str]:
    """The real columns that the caller has given a role."""
    given = (*options.keep, options.labels or "")
    return [found for name in given if (found := match_column(name, source.names))]


def _possible_tags(source: Source, options: TableOptions) -> list[str]:
    """The likeliest first. A glance at one row spares most tables any further work."""
    named = _named(source, options)
    if not 2 <= len(source.names) <= _MAX_COLUMNS or any(map(TAG.fullmatch, named)):
        return []
    tags = [
        name
        for name, cell in zip(source.names, source.sample[0], strict=True)
        if name not in named and (TAG.fullmatch(name) or is_id_name(name) or not is_value(cell))
    ]
    return sorted(tags, key=lambda name: (not TAG.fullmatch(name), not _TAG_LIKE.fullmatch(name)))


def _recognise(
    source: Source, roles: Roles, tags: list[str], options: TableOptions, named: list[str]
) -> tuple[str, str] | None:
    """The columns of tags and of values, if one measurement holds several series."""
    quality = _quality_column(source.names)
    tags = [name for name in tags if name in roles.cells and name not in (*roles.time, quality)]
    tags = [name for name in tags if TAG.fullmatch(name) or name not in roles.measurements]
    values = [name for name in roles.measurements if name not in (*tags, *named, quality)]
    value = next(filter(_VALUE.fullmatch, values), None)
    is_single = bool(roles.time) and len(values) == 1
    for tag in tags:
        is_tag = TAG.fullmatch(tag)
        if not (is_tag and value) and (named or not is_single):
            continue
        labels, times = _first_readings(source, options, tag, value or values[0])
        is_several = labels.nunique() > 1
        if is_tag and is_several and not is_single:
            raise ValueError(
                f"It seems to have a row for each reading of a {tag!r}. Give --long {tag} {value}"
                f"{' and --time' * (not roles.time)}, or keep the rows apart with --by {tag}."
            )
        is_coded = _TAG_LIKE.fullmatch(tag) or labels[:100].str.contains(_CODE).all()
        if is_tag and is_single and (is_several or quality):
            return tag, values[0]
        if is_several and look_like_series(times, labels, bool(value and is_coded)):
            return tag, values[0]
    return None


def _quality_column(names: list[str]) -> str | None:
    found = sorted(filter(_QUALITY.fullmatch, names), key=lambda name: "qual" not in name.lower())
    return found[0] if found else None


def _readings(
    source: Source, converter: Converter, names: list[str]
) -> Iterator[tuple[Batch, pd.Index]]:
    for batch in source.batches([*converter.roles.time, *names], {}):
        if len(batch.table):
            yield batch, converter.index(batch, 0)


def _first_readings(
    source: Source, options: TableOptions, tag: str, value: str
) -> tuple[pd.Series, pd.Index]:
    """Far more than the sample, since an export may list one tag after another."""
    converter = Converter(source, replace(options, columns=[value], keep=[tag]))
    labels, times = [], []
    for batch, index in _readings(source, converter, [tag]):
        labels.append(as_text(batch.table[tag]).to_pandas())
        times.append(index)
        if not TAG.fullmatch(tag) and sum(map(len, times)) > _ROWS_JUDGED:
            break
    return pd.concat(labels, ignore_index=True), times[0].append(times[1:])


def _pivot(
    source: Source, options: TableOptions, tag: str, value: str, quality: str | None
) -> Stored:
    require_memory(_BYTES_A_ROW * source.n_rows, "Giving each tag a column", "Export fewer tags.")
    converter = Converter(source, replace(options, columns=[value]))
    if not converter.roles.time or tag in converter.roles.time:
        raise ValueError(
            "A long table needs the time of each reading. Name its column with --time."
        )
    read = [tag, value, *filter(None, [quality])]
    batches, indexes = zip(*_readings(source, converter, read), strict=True)
    table = pa.table({name: pa.chunked_array(_chunks(batches, name)) for name in read})
    places, times = np.concatenate([b.places for b in batches]), indexes[0].append(indexes[1:])
    codes, tags = _numbered(as_text(table[tag]))
    for code, name in enumerate(tags):
        if not name or "\ufffd" in name:
            fault = f"the tag {name!r} is garbled. Name the --encoding" if name else "it has no tag"
            raise ValueError(f"{source.place} {places[(codes == code).argmax()]:,}: {fault}.")

    notes = [f"Gave each {tag!r} a column of its {value!r}."]
    is_bad = _is_bad(as_text(table[quality])) if quality else np.zeros(len(table), bool)
    if is_bad.any():
        notes.append(f"Took {is_bad.sum():,} readings of bad {quality!r} as gaps.")
    if others := [n for n in converter.roles.cells if n not in (*read, *converter.roles.time)]:
        notes.append(f"Did not use {listed(others)}.")
    is_text = _text_tags(pc.if_else(is_bad, None, table[value]), codes, len(tags), options)
    if is_text.any():
        notes.append(f"Set aside as text: {listed(tags[is_text].tolist())}.")
    if is_text.all():
        raise ValueError(f"Column {value!r} holds no numbers. See --long TAG VALUE.")
    cells = pc.if_else(is_bad | is_text[codes], None, table[value])
    values = np.empty((1, len(table)))
    converter.values(Batch(pa.table({value: cells}), places), values)

    used = ~is_text[codes]
    codes, names = (np.cumsum(~is_text) - 1)[codes[used]], tags[~is_text].tolist()
    index, columns, how = align(times[used], codes, values[0, used], names)
    wide = pa.Table.from_arrays(
        [pa.array(column, from_pandas=True) for column in (index, *columns)], [times.name, *names]
    )
    return Stored(wide, [*converter.notes, *notes, *how, *source.notes])


def _numbered(cells: pa.ChunkedArray) -> tuple[Array, pd.Index]:
    """Each row's tag as a number, and the tags. Spellings that look the same are one tag."""
    codes, spellings = pd.factorize(cells.to_pandas())
    tidy = [" ".join(unicodedata.normalize("NFC", s).replace("\0", "").split()) for s in spellings]
    merged, tags = pd.factorize(pd.Index(tidy))
    return merged[codes], tags


def _chunks(batches: tuple[Batch, ...], name: str) -> list[pa.Array]:
    return [chunk for batch in batches for chunk in batch.table[name].chunks]


def _is_bad(quality: pa.ChunkedArray) -> Array:
    """Words that say so, and the codes of OPC where its 192 for "good" shows that they are used."""
    is_bad = pc.match_substring_regex(quality, _BAD, ignore_case=True).to_numpy()
    if pc.any(pc.equal(quality, str(_OPC_GOOD))).as_py():
        return is_bad | (as_numbers(quality, ".").to_numpy() < _OPC_UNCERTAIN)
    return is_bad


def _text_tags(cells: pa.ChunkedArray, codes: Array, n_tags: int, options: TableOptions) -> Array:
    """Whether each tag holds states, such as "Running", and not measurements."""
    is_text = np.zeros(n_tags, bool)
    if cells.type in (pa.string(), pa.large_string()):
        texts = as_text(cells)
        is_absent = pc.is_in(pc.utf8_lower(texts), pa.array(options.missing_words)).to_numpy()
        is_word = pc.match_substring_regex(texts, r"^\pL").to_numpy() & ~is_absent
        for code in np.unique(codes[is_word]):
            own = texts.filter((codes == code) & ~is_absent)
            is_text[code] = not holds_measurements(own.unique()[:1000].to_pylist())
    return is_text
