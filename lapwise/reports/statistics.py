"""Means, finish rates and paired differences, each with its 95% interval."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lapwise.reports.metrics import METRICS
from lapwise.reports.runs import CELL

CONFIDENCE = 0.95
UPPER = (1 + CONFIDENCE) / 2
MOST_BRAINS_PAIRED = 6  # Beyond this, each is compared with the leader only.


def counted(runs: pd.DataFrame) -> pd.DataFrame:
    """The values that enter averages, chosen so that failing never helps.

    A short run has small errors, so only finished runs count for those. A failed run counts for distance, but never
    for more than the finished runs' mean.
    """
    runs = runs.reindex(columns=runs.columns.union(list(METRICS), sort=False))  # Older runs lack the newer metrics.
    values = runs.copy()
    for name, metric in METRICS.items():
        values[name] = runs[name].where(runs["finished"])
        if metric.counts_failures:
            ceiling = values.groupby(CELL)[name].transform("mean").fillna(np.inf)
            values[name] = values[name].fillna(np.minimum(runs[name].fillna(0), ceiling))
    return values


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each brain, circuit and condition. `NAME_margin` is half the width of the mean's interval."""
    cells = counted(runs).groupby(CELL, sort=False)
    summary = cells["finished"].agg(runs="size", finished="sum")
    summary["finish_rate"] = summary["finished"] / summary["runs"]
    summary["finish_rate_low"], summary["finish_rate_high"] = wilson_interval(summary["finished"], summary["runs"])
    for name in METRICS:
        summary[name], summary[f"{name}_margin"] = cells[name].mean(), margin_of_mean(cells[name])
    summary["failures"] = causes_of_failure(runs, summary.index)
    return summary.reset_index()


def causes_of_failure(runs: pd.DataFrame, cells: pd.Index) -> list[str]:
    failures = runs[~runs["finished"]].groupby(CELL)["outcome"]
    causes = {
        cell: ", ".join(f"{count} {cause}" for cause, count in found.value_counts().items()) for cell, found in failures
    }
    return [causes.get(cell, "") for cell in cells]


def wilson_interval(successes: pd.Series, trials: pd.Series) -> tuple[pd.Series, pd.Series]:
    z = special.ndtri(UPPER)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return (centre - half).clip(0), (centre + half).clip(upper=1)


def ranking(runs: pd.DataFrame) -> list[str]:
    """By finish rate, then by lap time against the other brains on the same draws."""
    laps = runs["lap_seconds"].where(runs["finished"])
    scores = pd.DataFrame(
        {"failed": ~runs["finished"], "slowness": laps / laps.groupby(runs["draw"]).transform("mean")}
    )
    return list(
        scores.groupby(runs["brain"], sort=False).mean().sort_values(["failed", "slowness"], kind="stable").index
    )


def paired_differences(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`brain` less `other`, over the draws that both met, for each group and metric."""
    values, order, parts = counted(runs), ranking(runs), []
    pairs = combinations(order, 2) if len(order) <= MOST_BRAINS_PAIRED else ((order[0], other) for other in order[1:])
    for brain, other in pairs:
        ours, theirs = (
            values[values["brain"] == name].drop_duplicates("draw").set_index("draw") for name in (brain, other)
        )
        ours, theirs = ours.align(theirs, join="inner", axis=0)
        keys = [ours[key] for key in by] or [pd.Series("all", ours.index, name="scope")]
        for name in ("finished", "lap_seconds", "completed_distance", "orientation_mae_deg", "position_mae_m"):
            difference = ours[name].astype(float) - theirs[name].astype(float)
            found = difference.groupby(keys, sort=False).agg(pairs="count", difference="mean")
            found["margin"] = _paired_margin(difference, keys, [ours["circuit"], ours["condition"]])
            found["clear"] = found["difference"].abs() > np.maximum(found["margin"], 0.5 * 10.0 ** -_digits(name))
            if name == "finished":  # Too lumpy for a t interval: an exact sign test on the draws that differ.
                wins, losses = ((side > 0).groupby(keys, sort=False).sum() for side in (difference, -difference))
                found["margin"] = np.nan
                found["clear"] = special.bdtr(np.minimum(wins, losses), wins + losses, 0.5) < 1 - UPPER
            parts.append(found[found["pairs"] > 0].reset_index().assign(brain=brain, other=other, metric=name))
    columns = ["brain", "other", *by, "metric", "pairs", "difference", "margin", "clear"]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def _digits(name: str) -> int:
    return METRICS[name].digits if name in METRICS else 2


def _paired_margin(difference: pd.Series, groups: list[pd.Series], cells: list[pd.Series]) -> pd.Series:
    """Circuits and conditions were chosen, not drawn, so the noise is the spread within each.

    Without repetitions, the spread between them has to stand in for it.
    """
    within, overall = difference.groupby(cells), difference.groupby(groups, sort=False)
    squares = ((difference - within.transform("mean")) ** 2).groupby(groups, sort=False).sum()
    freedom = (difference.notna() * (1 - 1 / within.transform("count"))).groupby(groups, sort=False).sum().round()
    pooled = _margin(np.sqrt(squares / freedom.where(freedom > 0)), overall.count(), freedom)
    return pooled.fillna(margin_of_mean(overall))


def margin_of_mean(groups: Any) -> pd.Series:
    """Half the width of the interval round each group's mean."""
    return _margin(groups.std(), groups.count(), groups.count() - 1)


def _margin(deviation: pd.Series, count: pd.Series, freedom: pd.Series) -> pd.Series:
    return special.stdtrit(freedom.where(freedom > 0).astype(float), UPPER) * deviation / np.sqrt(count)
