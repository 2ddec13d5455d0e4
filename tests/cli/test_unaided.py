"""Awkward scans with only the distances and the pitch given: right, or refused, but never wrong."""

import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from analytic import BODY_MU, Ellipsoid, Scan, ball, body_with_beads, read_volume, rod, turn
from phantom_cases import assert_right

SCAN = Scan()
BODY = body_with_beads(19)
OPEN_BEAM = 40000


@pytest.fixture
def unaided(fdk, tmp_path):
    def run(views, *options, device="cpu", status=0):
        tifffile.imwrite(tmp_path / "views.tif", views, photometric="minisblack")
        known = ["--sod=150", "--sdd=300", "--pixel=1", "--device", device, "--force", *options]
        done = fdk("reconstruct", "views.tif", *known, "-o", "out.raw", status=status)
        return None if status else read_volume(tmp_path / "out.raw"), done.stderr

    return run


def intensities(scan, solids, kind="u2"):
    return np.rint(OPEN_BEAM * np.exp(-scan.project(solids, samples=2))).astype(kind)


def air_level(messages):
    return float(re.search(r"open-beam level: ([\d.]+)", messages)[1])


@pytest.mark.parametrize("kind", ["u2", "f4"])
def test_a_blank_border_and_dead_lines_are_bridged(unaided, device, kind):
    views = intensities(SCAN, BODY, kind)
    views[:, :, :3] = views[:, :, -2:] = views[:, :, 14:17] = views[:, 3] = 0
    volume, messages = unaided(views, device=device)
    assert_right(volume, BODY)
    assert volume.values[8:24].max() < 4 * BODY_MU
    assert "truncation" not in messages


def test_an_opaque_pin_is_neither_bridged_nor_taken_for_air(unaided):
    views = intensities(replace(SCAN, rows=4), [rod(BODY_MU, 19), rod(9, 2, 6)], "f4")
    volume, messages = unaided(views)
    assert "values: intensities" in messages
    assert volume.values[volume.inside(rod(0, 1, 6))].mean() > 50 * BODY_MU


def test_all_missing_distances_are_named_at_once(fdk, tmp_path):
    tifffile.imwrite(tmp_path / "views.tif", np.ones((9, 2, 16), "u2"), photometric="minisblack")
    message = fdk("reconstruct", "views.tif", "-o", "out.raw", status=2).stderr
    assert all(option in message for option in ("--sod", "--sdd", "--pixel"))


def test_a_dropped_frame_is_named(unaided):
    views = intensities(replace(SCAN, rows=4), BODY)
    views[37] = 0
    assert "view 37 is blank" in unaided(views, "--arc=360", status=3)[1]


def test_the_inside_of_a_tube_that_nearly_fills_the_view_is_not_air(unaided):
    views = intensities(replace(SCAN, rows=4), [rod(0.13, 23), rod(-0.13, 19.5)])
    assert "--i0" in unaided(views, status=2)[1]


@pytest.mark.parametrize("columns", [16, 24, 48])
def test_two_pixels_of_air_give_the_level_and_one_is_not_guessed_from(unaided, columns):
    scan = Scan(columns=columns, rows=2, angles=turn(30))
    for air_px, status in ((2.1, 0), (1.1, 2)):
        radius = (columns / 2 - air_px) / 2
        _, messages = unaided(intensities(scan, [rod(2 / radius, radius)]), status=status)
        assert "--i0" in messages if status else air_level(messages) == OPEN_BEAM


def test_a_horizontal_axis_is_asked_about_and_a_tilted_sample_is_not(unaided):
    views = np.rot90(intensities(SCAN, BODY), 1, (1, 2))
    assert "--axis horizontal" in unaided(views, status=2)[1]
    assert_right(unaided(views, "--axis=horizontal")[0], BODY)
    # A stack of slices, each further to the side, rocks up and down as it turns.
    disc = [Ellipsoid(BODY_MU, (x, 0, x / 4), (9, 9, 1)) for x in (-9, -3, 3, 9)]
    assert "axis-column: 47.5 " in unaided(intensities(SCAN, disc))[1]


@pytest.mark.parametrize("offset", [-43.2, 43.2])
def test_the_roll_of_a_half_fan_with_a_narrow_overlap_is_found(unaided, offset):
    scan = Scan(rows=40, angles=turn(180), axis_column=47.5 + offset, roll=0.6)
    solids = body_with_beads(36, height=0.05)
    volume, messages = unaided(intensities(scan, solids))
    assert abs(float(re.search(r"roll: (\S+)", messages)[1]) - 0.6) <= 0.05
    assert "--principal-point" in messages
    assert_right(volume, solids)


@pytest.mark.parametrize("axis", ["vertical", "horizontal"])
@pytest.mark.parametrize("moved", ["axis", "detector"])
def test_a_moved_detector_is_told_from_a_moved_axis(unaided, fdk, tmp_path, moved, axis):
    point = (23.3, 19.5) if moved == "detector" else None
    scan = Scan(rows=40, angles=turn(180), axis_column=23.3, principal_point=point)
    solids = body_with_beads(29, height=0.1)
    views = intensities(scan, solids)
    volume, messages = unaided(
        np.rot90(views, 1, (1, 2)) if axis[0] == "h" else views, f"--axis={axis}"
    )
    assert ("principal-point: " in messages) == (moved == "detector")
    assert_right(volume, solids)
    known = ["views.tif", "--sod=150", "--sdd=300", "--pixel=1", f"--axis={axis}"]
    (tmp_path / "found.ini").write_text(fdk("align", *known).stdout)
    for inputs in (["out.fdk.ini"], [*known, "--scan-file=found.ini"]):
        fdk("reconstruct", *inputs, "--device=cpu", "--force", "-o", "again.raw")
        assert np.array_equal(read_volume(tmp_path / "again.raw").values, volume.values)


@pytest.mark.parametrize("arc", [360, 215])
def test_a_noisy_centred_ball_shows_no_roll(unaided, arc):
    view = Scan(columns=64, rows=48, angles=turn(1)).project([ball(0.08, (0, 0, 0), 11)], samples=2)
    for seed in range(6):
        views = np.random.default_rng(seed).poisson(1e4 * np.exp(-view), (60, 48, 64))
        _, messages = unaided(views.astype("u2"), f"--arc={arc}", "--size=4,4,1")
        assert re.search(r"axis-column: 31.5 .* roll: 0 ", messages)


def test_equal_views_and_a_sample_that_stops_the_beam_pass_as_a_turn(unaided):
    volume, _ = unaided(np.full((90, 32, 97), OPEN_BEAM, "u2"))
    assert np.abs(volume.values).max() < 1e-6
    scan = Scan(rows=4, angles=turn(60), axis_column=49.8)
    solids = [Ellipsoid(1.5, (3, 1, 0), (11, 6, np.inf)), rod(0.1, 2, -14, 5)]
    _, messages = unaided(intensities(scan, solids))
    assert abs(float(re.search(r"axis-column: (\S+)", messages)[1]) - 49.8) <= 0.1


@pytest.mark.parametrize(("kind", "dead"), [("u2", 0), ("f4", 0), ("f4", np.nan)])
def test_three_dead_rows_are_named_and_can_be_cropped_away(unaided, kind, dead):
    views = intensities(Scan(rows=48), BODY, kind)
    views[:, 3:6] = dead
    assert re.search(r"rows 3 to 5 .* --crop", unaided(views, status=3)[1])
    assert re.search(r"rows 3 to 5 ", unaided(views, "--crop=0,1,96,30", status=3)[1])
    assert_right(unaided(views, "--crop=0,6,96,42")[0], BODY)


def test_two_dead_rows_and_blank_rows_at_the_ends_are_not_refused(unaided):
    views = intensities(Scan(rows=48), BODY)
    views[:, :4] = views[:, -3:] = views[:, 8:10] = 0
    assert_right(unaided(views, "--size=96,96,32")[0], BODY)


@pytest.mark.parametrize(("kind", "scale"), [("f4", 1 / OPEN_BEAM), ("u2", 0.25)])
def test_pixels_stuck_under_the_limit_of_their_type_are_repaired(unaided, device, kind, scale):
    views = (intensities(SCAN, BODY) * scale).astype(kind)
    clean, _ = unaided(views, device=device)
    views[:, 15, 40] = views[:, 20, 61] = 65535 * scale
    volume, messages = unaided(views, device=device)
    assert " 240 saturated" in messages
    assert np.abs(volume.values - clean.values).max() < 0.2 * BODY_MU
