import numpy as np
import pymap3d
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from lapwise.benchmarks.path_metrics import at_constant_velocity, frechet_distances, path_errors
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import GPS_EPOCH_S, HOLISTIC_METRES, PLAN_SECONDS
from lapwise.core.tracks import Track
from lapwise.datasets.gps import Fixes, calibrated, track_from_fixes
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.readers import comma2k19
from lapwise.datasets.track_files import read_fixes

RADIUS, SPEED = 200.0, 15.0
TIMES = np.arange(0, 60, 0.05)


def on_circle(metres):
    """Turning left from the origin, along x."""
    return RADIUS * np.stack([np.sin(metres / RADIUS), 1 - np.cos(metres / RADIUS)], axis=-1)


def fixes_at(times, metres=None, noise_m=0.0):
    points = on_circle(SPEED * times if metres is None else metres) + np.random.default_rng(0).normal(
        0, noise_m, (len(times), 2)
    )
    return Fixes(times, *pymap3d.enu2geodetic(*points.T, 0 * times, -33.9, 179.999, 0)[:2])


def misses(track):
    return np.linalg.norm(track.paths_by_time()[..., :2] - on_circle(SPEED * PLAN_SECONDS), axis=-1)


@pytest.mark.parametrize(("rate_hz", "noise_m", "tolerance_m"), [(10, 0, 0.05), (1, 0, 0.1), (5, 0.5, 0.6)])
def test_slow_noisy_fixes_give_the_path_of_every_frame(rate_hz, noise_m, tolerance_m):
    found = misses(track_from_fixes(fixes_at(np.arange(-5, 65, 1 / rate_hz), noise_m=noise_m), TIMES))
    assert np.isfinite(found[:1000]).all() and np.isnan(found[1000:, -1]).all()
    assert np.nanmean(found) < tolerance_m


def test_a_stray_fix_is_ignored():
    fixes = fixes_at(np.arange(-5, 65, 0.2))
    fixes.latitudes[150] += 0.001
    assert np.nanmax(misses(track_from_fixes(fixes, TIMES))) < 0.3


def test_no_label_is_made_in_a_gap_or_reaches_across_one():
    times = np.arange(-5, 65, 0.2)
    found = misses(track_from_fixes(fixes_at(times[(times < 30) | (times > 35)]), TIMES))
    later = TIMES[:, None] + PLAN_SECONDS
    assert np.isnan(found[(TIMES[:, None] < 35) & (later > 30.1)]).all()
    assert np.isfinite(found[later < 29.7]).all() and np.isfinite(found[750:950]).all() and np.nanmean(found) < 0.3


def test_at_a_standstill_the_vehicle_neither_drifts_nor_spins():
    times = np.arange(-5, 65, 0.2)
    metres = np.cumsum(np.clip(np.abs(times - 30) - 12, 0, 8)) * 0.2
    track = track_from_fixes(fixes_at(times, metres, noise_m=0.4), TIMES)
    assert np.abs(track.paths_by_time()[420:580]).max() == 0 and np.abs(track.turn_rates()[420:780]).max() < 0.05


def test_the_holistic_path_starts_at_its_own_moment_and_needs_165_metres():
    track = Track.on_level_ground(TIMES, on_circle(SPEED * TIMES), SPEED * TIMES / RADIUS)
    assert track.since(20.02).path_by_distance(0)[:, :2] == pytest.approx(on_circle(HOLISTIC_METRES), abs=0.01)
    assert np.isnan(track.path_by_distance(1000)[:, 0]).tolist() == [False] * 16 + [True]


@pytest.fixture
def segment(reference):
    return next((reference / "samples/comma2k19").glob("*/40"))


def test_labels_of_the_real_segment_match_the_published_values(segment):
    camera = comma2k19.track_of_poses(segment)
    right_down = camera.paths_by_time()[0, [16, 32]] * (1, -1, -1)
    assert right_down == pytest.approx(np.array([(24.85, 0.41, -1.29), (147.46, 2.04, -6.30)]), abs=0.006)
    vehicle, mounting = calibrated(camera)
    assert np.degrees(mounting) == pytest.approx([3.8, 0.8], abs=0.05)
    steady = path_errors(vehicle.paths_by_time()[..., :2], at_constant_velocity(vehicle.speeds()))
    assert (steady["ade"], steady["fde"]) == pytest.approx((3.83, 16.29), rel=0.01)


def test_its_raw_fixes_give_the_labels_that_its_poses_do(segment):
    latitudes, longitudes, _, unix_ms, *_ = np.load(segment / "processed_log/GNSS/live_gnss_ublox/value").T
    weeks, seconds = np.load(segment / "global_pose/frame_gps_times").T
    raw = track_from_fixes(Fixes(unix_ms / 1000, latitudes, longitudes), GPS_EPOCH_S + 604_800 * weeks + seconds - 18)
    tracks = calibrated(comma2k19.track_of_poses(segment))[0], raw
    apart = np.linalg.norm(np.subtract(*(track.paths_by_time()[..., :2] for track in tracks)), axis=-1)
    assert np.isfinite(apart[:, -1]).sum() > 980
    assert np.nanmean(apart) < 0.3 and np.nanmean(apart[:, -1]) < 0.75 and np.nanmax(apart) < 2.5


def test_a_segment_without_its_video_says_so(segment):
    info = load_dataset([segment.parent]).info()
    assert (info["format"], info["labelled_rows"], info["skipped"]) == ("comma2k19", 1200, 1200)
    assert info["skipped_rows"][0]["reason"] == "missing image"


@given(st.integers(0, 10**6))
def test_the_frechet_distance_is_shapelys(seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 3, 9, 2)).cumsum(axis=2)
    theirs = shapely.frechet_distance(shapely.linestrings(first), shapely.linestrings(second))
    assert frechet_distances(first, second) == pytest.approx(theirs)


ROWS = [(second, 48 + second / 1e4, -9.5) for second in range(10)]
TRACKS = {
    "plain.csv": "time,lat,lon\n" + "".join("{},{},{}\n".format(*row) for row in ROWS),
    "backwards.csv": "Longitude;Latitude;Time (ms)\n"
    + "".join(f"{x};{y};{1000 * t}\n".replace(".", ",") for t, y, x in ROWS[::-1]),
    "dates.csv": "utc,lat,lng\n2026-01-01 00:00:00Z,0,0\n"
    + "".join(f"2026-01-01T01:00:0{t}+01:00,{y},{x}\n" for t, y, x in ROWS),
    "excel.csv": "Time,Lat,Long\n" + "".join(f"04/03/2026 10:00:0{t},{y},{x}\n" for t, y, x in ROWS),
    "held.csv": "t,lat,lon\n" + "".join(f"{t + part},{y},{x}\n" for t, y, x in ROWS for part in (0, 0.5)),
    "track.gpx": '<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'
    + "".join(f'<trkpt lat="{y}" lon="{x}"><time>2026-01-01T00:00:0{t}Z</time></trkpt>' for t, y, x in ROWS)
    + "</trkseg></trk></gpx>",
}


@pytest.mark.parametrize("name", TRACKS)
def test_tracks_as_loggers_write_them(tmp_path, name):
    (tmp_path / name).write_text(TRACKS[name])
    times, *place = read_fixes(tmp_path / name)
    assert np.transpose([times - times[0], *place]) == pytest.approx(np.array(ROWS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("time,lat,lon\n" + "".join(f"{n},4807.0{n},1131.0\n" for n in range(9)), "not in degrees"),
        ("time,lat,lon\n" + "".join(f"{n // 5},48.000{n:02},9\n" for n in range(50)), "fractions of a second"),
        ("time,lat,lon\n" + "".join(f"{10 * n},48.00{n},9\n" for n in range(9)), "every 10 s"),
        ("time,lat,lon\n" + "".join(f"1/{n + 1}/26 0:00:00,48.00{n},9\n" for n in range(9)), "line 3"),
    ],
)
def test_tracks_that_would_give_wrong_labels_are_refused(tmp_path, text, message):
    (tmp_path / "track.csv").write_text(text)
    with pytest.raises(LapwiseError, match=message):
        read_fixes(tmp_path / "track.csv")
