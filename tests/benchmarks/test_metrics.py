import math

import numpy as np
import pytest

from lapwise.core.trace import Trace, wrap_angle
from lapwise.reports.metrics import measure
from lapwise.simulator.line import Line

RADIUS = 20
ANGLES = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
CIRCLE = Line.through(RADIUS * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]))


def circling(laps, lap_seconds=10.37, outward=0.0, crab_deg=0.0):
    t = np.arange(0, laps * lap_seconds, 0.05)
    angle, radius = 2 * np.pi * t / lap_seconds, RADIUS + outward
    yaw = wrap_angle(angle + np.pi / 2 + np.radians(crab_deg))
    return Trace(np.column_stack([100 + t, radius * np.cos(angle), radius * np.sin(angle), yaw, 0 * t, 0 * t]))


def test_a_lap_is_timed_between_samples_and_errors_are_true_angles_and_distances():
    found = measure(circling(1.3, outward=0.2, crab_deg=-3), CIRCLE)
    assert found["lap_seconds"] == pytest.approx(10.37, abs=0.002)
    assert found["orientation_mae_deg"] == pytest.approx(3, abs=0.02)
    assert found["orientation_total_deg_s"] == pytest.approx(3 * found["driven_seconds"], rel=0.01)
    assert found["position_mae_m"] == pytest.approx(0.2, abs=0.001)
    assert found["average_speed"] == pytest.approx(2 * np.pi * RADIUS / 10.37, rel=0.001)


def test_further_laps_add_distance_and_leave_the_lap_time_and_the_mean_error():
    one, three = (measure(circling(laps, crab_deg=2), CIRCLE) for laps in (1.1, 3))
    assert three["percentage_completed"] == pytest.approx(300, abs=0.5)
    assert (three["lap_seconds"], three["orientation_mae_deg"]) == pytest.approx((one["lap_seconds"], 2), abs=0.01)


def test_an_unfinished_lap_has_no_time():
    found = measure(circling(0.99), CIRCLE)
    assert math.isnan(found["lap_seconds"]) and 98 < found["percentage_completed"] < 100


def test_going_to_and_fro_gains_no_distance():
    there = circling(0.4).rows
    rows = np.vstack([there, there[::-1], there])
    rows[:, 0] = np.arange(len(rows)) * 0.05
    assert measure(Trace(rows), CIRCLE)["percentage_completed"] == pytest.approx(40, abs=0.5)
