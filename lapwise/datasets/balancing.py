"""Chooses which samples, and how many copies of each, make one pass over the data."""

import operator
import re
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from lapwise.core.settings import Settings
from lapwise.datasets.samples import Samples

CONDITION = re.compile(r"\s*(?P<bar>\|?)\s*(?P<column>\w+)\s*(?P=bar)\s*(?P<sign>[<>]=?)\s*(?P<bound>-?\d*\.?\d+)\s*")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Tier(Settings):
    when: str
    copies: int = Field(ge=0, le=1000)  # Extra ones. A sample gets those of every tier that it meets.

    @field_validator("when")
    @classmethod
    def _is_a_condition(cls, text: str) -> str:
        if not CONDITION.fullmatch(text):
            raise ValueError(f"'{text}' should look like '|w| > 1' or 'v <= 2.5'")
        return text

    def met_by(self, samples: Samples) -> np.ndarray:
        match = CONDITION.fullmatch(self.when)
        assert match is not None
        values = samples.column(match["column"])
        return np.asarray(COMPARISONS[match["sign"]](np.abs(values) if match["bar"] else values, float(match["bound"])))


class Balancing(Settings):
    tiers: list[Tier] = []
    copies_for_each_frame: bool = False  # Rather than once for a sequence that has any frame in the tier.
    flatten: Literal["none", "resample", "discard"] = "none"
    bins: int = Field(23, ge=2, le=1000)
    most_repeats: float = Field(5, ge=1)  # When resampling, so that a few stray labels do not fill their bins.


class Balancer:
    def __init__(self, samples: Samples, settings: Balancing, rng: np.random.Generator) -> None:
        copies = np.ones(len(samples))
        for tier in settings.tiers:
            met = tier.met_by(samples)
            copies += tier.copies * (met.sum(axis=1) if settings.copies_for_each_frame else met.any(axis=1))
        if settings.flatten != "none":
            steering = samples.column(samples.controls.steering)
            sharpest = np.take_along_axis(steering, np.abs(steering).argmax(axis=1)[:, None], axis=1)[:, 0]
            bins = np.digitize(sharpest, np.histogram_bin_edges(sharpest, settings.bins)[1:-1])
            counts = np.bincount(bins, copies, settings.bins)
            if settings.flatten == "resample":
                copies *= np.minimum(counts.mean() / counts[bins], settings.most_repeats)
            else:
                copies *= rng.random(len(copies)) < counts.mean() / 2 / counts[bins]
        self.copies = copies  # Of each sample in a pass, on average.

    def __len__(self) -> int:
        return round(self.copies.sum())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One shuffled pass. Whole copies are exact, and fractions are drawn anew each time."""
        order = rng.permutation(len(self.copies))
        edges = np.cumsum(self.copies[order])
        spokes = (np.arange(len(self)) + rng.uniform(0.001, 0.999)) * edges[-1] / len(self)
        return rng.permutation(order[np.searchsorted(edges, spokes)])
