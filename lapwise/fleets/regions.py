"""Chooses between a fleet's global brain and its regional ones, by country or by position."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from lapwise.brains.brain_file import BRAIN_FILE
from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text, write_atomically
from lapwise.core.folders import read_manifest
from lapwise.fleets.data import PLACE
from lapwise.fleets.partitions import on_the_globe

INDEX = "regions.json"
EARTH_RADIUS_KM, FURTHEST_KM = 6371, 300


def write_index(folder: Path, regions: dict[str, list[str]], training: pd.DataFrame) -> None:
    """It holds each region's countries, and to a tenth of a degree where every country's frames were taken."""
    places = {
        country: own[PLACE].round(1).drop_duplicates().to_numpy().tolist()
        for country, own in training.groupby("country_code")
    }
    write_atomically(folder / INDEX, json.dumps({"regions": regions, "places": places}))


def pick_brain(study: str | Path, country: str | None = None, position: tuple[float, float] | None = None) -> Path:
    """`position` is latitude and longitude. Where no region applies, this gives the global brain."""
    folder = Path(study)
    read_manifest(folder, "study")
    if (country is None) == (position is None):
        raise LapwiseError("Give either a country or a position.")
    if country is not None and not (len(country.strip()) == 2 and country.strip().isalpha()):
        raise LapwiseError(f"'{country}' is not a country's two-letter code, such as GB.")
    if position and not (abs(position[0]) <= 90 and abs(position[1]) <= 180):
        raise LapwiseError("A position is a latitude and then a longitude, in degrees.")
    if not (folder / INDEX).is_file():
        raise LapwiseError(f"{folder} holds no regional brains. Run 'lapwise fleet' on a study with 'regions: {{}}'.")
    try:
        index = json.loads(read_text(folder / INDEX))
        code = _nearest_country(index["places"], position) if position else str(country).strip().upper()
        region = next((name for name, countries in index["regions"].items() if code in countries), None)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LapwiseError(f"{folder / INDEX} is damaged. Run the study again to restore it.") from None
    return folder / "regions" / f"{region}.onnx" if region else folder / BRAIN_FILE


def _nearest_country(places: dict[str, list[list[float]]], position: tuple[float, float]) -> str | None:
    """That of the nearest frame, which knows no borders."""
    here = on_the_globe(*np.array(position))
    distances = {
        country: EARTH_RADIUS_KM * np.linalg.norm(on_the_globe(*np.transpose(points)) - here, axis=1).min()
        for country, points in places.items()
    }
    nearest = min(distances, key=distances.__getitem__)
    return nearest if distances[nearest] < FURTHEST_KM else None
