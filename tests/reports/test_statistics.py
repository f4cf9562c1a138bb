import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lapwise.reports.metrics import METRICS
from lapwise.reports.runs import for_display
from lapwise.reports.statistics import paired_differences, summarise
from lapwise.reports.verdict import verdict


def runs_of(**laps):
    """Runs from each brain's lap times. None is an early crash with flattering figures."""
    rows = [
        {
            **dict.fromkeys(METRICS, 1.0 if lap else 0.01),
            **{"brain": brain, "circuit": "oval", "condition": "standard", "seed": 0, "repetition": repetition},
            **{"lap_seconds": lap or np.nan, "finished": bool(lap), "outcome": "finished" if lap else "hit_wall"},
        }
        for brain, times in laps.items()
        for repetition, lap in enumerate(times)
    ]
    return for_display(pd.DataFrame(rows))


def test_intervals_agree_with_scipy():
    laps = [30.0, 31.0, 33.0, 30.5]
    (cell,) = summarise(runs_of(a=[*laps, None])).itertuples()
    assert cell.lap_seconds + cell.lap_seconds_margin == pytest.approx(
        stats.ttest_1samp(laps, 0).confidence_interval().high
    )
    assert (cell.finish_rate_low, cell.finish_rate_high) == pytest.approx(
        stats.binomtest(4, 5).proportion_ci(method="wilson")
    )
    assert cell.failures == "1 hit_wall"


def test_a_failed_run_never_improves_an_average():
    runs = runs_of(clean=[30, 32], crashes=[30, 32, None, None])
    runs.loc[runs.index[-1], ["lap_seconds", "completed_distance", "average_speed"]] = 5, 1000, 50  # Fast, then a wall.
    clean, crashes = summarise(runs).itertuples()
    for name in ("lap_seconds", "orientation_mae_deg", "position_mae_m", "average_speed"):
        assert getattr(crashes, name) == getattr(clean, name)
    assert crashes.completed_distance < clean.completed_distance


def test_pairing_sees_a_small_steady_gain_and_calls_noise_noise():
    laps = np.array([30.0, 35, 40, 45, 50])
    steady = runs_of(slow=laps + np.array([0.2, 0.21, 0.19, 0.2, 0.2]), quick=laps)
    assert "quick's lap time is 0.20 ± 0.01 s shorter than slow's, over the 5 runs that both finished." in verdict(
        steady
    )
    noisy = runs_of(a=laps, b=laps + np.array([1, -1, 2, -2, 0.5]))
    assert any("lap time between a and b is within the noise" in sentence for sentence in verdict(noisy))
    assert any("too few" in sentence for sentence in verdict(runs_of(a=[30], b=[40])))


@pytest.mark.parametrize(("crashes", "clear"), [(5, False), (6, True)])
def test_finish_rates_differ_clearly_only_by_the_exact_test(crashes, clear):
    differences = paired_differences(runs_of(a=[30] * 8, b=[None] * crashes + [30] * (8 - crashes)), [])
    assert differences.set_index("metric")["clear"]["finished"] == clear


def test_a_gain_that_differs_by_circuit_is_not_mistaken_for_noise():
    runs = runs_of(quick=[30, 30.1, 60, 60.1], slow=[31, 31.2, 160, 160.2])
    runs["circuit"] = ["oval", "oval", "hills", "hills"] * 2
    assert any("lap time is 50.55 ± 0.15 s shorter" in sentence for sentence in verdict(runs))
