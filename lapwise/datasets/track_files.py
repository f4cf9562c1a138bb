"""GPS fixes from GPX and CSV files."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_bytes
from lapwise.core.tables import Row, check_width, column_name, read_numbers, read_rows
from lapwise.datasets.gps import LEAST_FIXES, Fixes

COLUMNS = {
    "time": ("time", "timestamp", "t", "seconds", "utc", "datetime", "date_time", "time_s", "time_ms", "timestamp_ms"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
}
LARGEST_GPX_MB = 100
FASTEST = 100.0  # m/s
METRES_PER_DEGREE = 111_000
CLOCK = re.compile(r"(?P<day>.*?)\b(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d([.,]\d+)?)")


def read_fixes(path: Path) -> Fixes:
    """In order of time. Rows with no position, which receivers write while they have no fix, are left out."""
    table = _from_gpx(path) if path.suffix.lower() == ".gpx" else _from_csv(path)
    table = table[np.isfinite(table).all(axis=1) & table[:, 1:].any(axis=1)]
    if (np.abs(table[:, 1:]) > (90, 360)).any():
        raise LapwiseError(f"{path} has a latitude or longitude that is not in degrees, or has the two swapped.")
    _, firsts = np.unique(table[:, 0], return_index=True)
    if len(firsts) < LEAST_FIXES:
        raise LapwiseError(f"{path} has {len(firsts)} positions with times, and a track needs {LEAST_FIXES}.")
    if len(np.unique(table, axis=0)) > 1.5 * len(firsts):
        raise LapwiseError(f"{path} has several positions for each time. Save it with fractions of a second.")
    table = table[firsts]
    # Loggers that write faster than their receiver repeat each fix, which would read as stopping and leaping.
    is_new = np.append(True, np.diff(table[:, 1:], axis=0).any(axis=1))
    age = table[:, 0] - np.maximum.accumulate(np.where(is_new, table[:, 0], -np.inf))
    fixes = Fixes(*table[is_new | (age > 1.05)].T)
    step_s = np.median(np.diff(table[:, 0]))
    if step_s > 2 or METRES_PER_DEGREE * np.median(np.abs(np.diff(table[:, 1]))) / step_s > FASTEST:
        raise LapwiseError(
            f"{path} has a fix every {step_s:g} s. Labels need one every 2 s or less, "
            "with times in seconds or as dates."
        )
    return fixes


def _from_gpx(path: Path) -> np.ndarray:
    try:
        points = ElementTree.fromstring(read_bytes(path, LARGEST_GPX_MB).strip()).iterfind(".//{*}trkpt[{*}time]")
        rows = [(point.findtext("{*}time", ""), point.attrib["lat"], point.attrib["lon"]) for point in points]
        return np.reshape([(unix_seconds(time), float(lat), float(lon)) for time, lat, lon in rows], (-1, 3))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LapwiseError(f"{path} is not a readable GPX track: {error}.") from None


def _from_csv(path: Path) -> np.ndarray:
    rows = read_rows(path)
    position = next((number for number, row in enumerate(rows[:50]) if all(_found_in(row))), None)
    if position is None:
        raise LapwiseError(f"{path} is not a track: it needs a header with {', '.join(COLUMNS)}.")
    header = rows[position]
    names, found = [column_name(cell) for cell in header.cells], _found_in(header)
    if any(names.count(name) > 1 for name in found if name):
        raise LapwiseError(f"{path}, line {header.line}: two columns have the same name. Keep one.")
    columns = [names.index(str(name)) for name in found]
    rows = [row for row in rows[position + 1 :] if row.cells != header.cells and len(row.cells) > max(columns)]
    for row in rows:
        check_width(path, row, len(names))
    table = np.reshape(read_numbers(path, rows, columns), (-1, 3))
    if re.search(r"[\W_]ms\b|milli", header.cells[columns[0]].lower()) or (table[:, 0] > 1e11).sum() > len(table) / 2:
        table[:, 0] /= 1000
    days: set[str] = set()
    for values, row in zip(table, rows, strict=True):
        if np.isnan(values[0]) and np.isfinite(values[1:]).all():
            values[0] = _moment(row.cells[columns[0]].strip(), days, f"{path}, line {row.line}")
    if len(rows) >= LEAST_FIXES and not np.isfinite(table[:, 1:]).all(axis=1).any():
        raise LapwiseError(f"{path}, line {rows[-1].line}: latitude and longitude should be plain decimal degrees.")
    return table


def _found_in(header: Row) -> list[str | None]:
    names = [column_name(cell) for cell in header.cells]
    return [next((name for name in aliases if name in names), None) for aliases in COLUMNS.values()]


def _moment(text: str, days: set[str], where: str) -> float:
    """A date such as 04/03/2026 has two readings, so it is only taken as the name of one day that all rows share."""
    with suppress(ValueError):
        return unix_seconds(text)
    clock = CLOCK.fullmatch(text)
    days.add(clock["day"] if clock else "")
    if not clock or len(days) > 1:
        raise LapwiseError(f"{where}: '{text}' is neither seconds, an ISO date, nor a time on the first row's day.")
    return 3600 * int(clock["hour"]) + 60 * int(clock["minute"]) + float(clock["second"].replace(",", "."))


def unix_seconds(iso_date: str) -> float:
    moment = datetime.fromisoformat(iso_date.strip())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
