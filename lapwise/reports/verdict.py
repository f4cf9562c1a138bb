"""What the runs show, in plain sentences."""

import math
from typing import Any

import pandas as pd

from lapwise.reports.metrics import METRICS
from lapwise.reports.statistics import paired_differences, ranking, wilson_interval

MOST_BRAINS_NAMED = 6
WORDS = {
    "lap_seconds": ("shorter", "longer"),
    "orientation_mae_deg": ("smaller", "larger"),
    "position_mae_m": ("smaller", "larger"),
}


def verdict(runs: pd.DataFrame) -> list[str]:
    order = ranking(runs)[:MOST_BRAINS_NAMED]
    tally = runs.groupby("brain")["finished"].agg(["sum", "size"])
    low, high = wilson_interval(tally["sum"], tally["size"])
    sentences = [
        f"{brain} finished {tally['sum'][brain]} of {tally['size'][brain]} runs (95% interval {low[brain]:.0%} to "
        f"{high[brain]:.0%})."
        for brain in order
    ]
    differences = paired_differences(runs, [])
    against_leader = differences[(differences["brain"] == order[0]) & differences["other"].isin(order)]
    return sentences + [sentence for row in against_leader.itertuples() if (sentence := _comparison(row))]


def _comparison(row: Any) -> str | None:
    if row.metric == "finished" and row.difference:
        if row.clear:
            return f"{row.brain} finishes {'more' if row.difference > 0 else 'less'} often than {row.other}."
        return f"The difference in finish rate between {row.brain} and {row.other} is within the noise."
    if row.metric not in WORDS:
        return None
    metric = METRICS[row.metric]
    title = metric.title[0].lower() + metric.title[1:]
    if math.isnan(row.margin):
        return f"One run that both finished is too few to compare the {title} of {row.brain} and {row.other}."
    size = f"{abs(row.difference):.{metric.digits}f} ± {row.margin:.{metric.digits}f} {metric.unit}"
    basis = f"over the {row.pairs} runs that both finished"
    if row.clear:
        return f"{row.brain}'s {title} is {size} {WORDS[row.metric][row.difference > 0]} than {row.other}'s, {basis}."
    return f"The difference in {title} between {row.brain} and {row.other} is within the noise: {size}, {basis}."
